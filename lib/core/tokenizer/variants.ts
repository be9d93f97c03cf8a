/**
 * The same files give two variants of a tokenizer. llama.cpp and the Rust library follow tokenizer.json. Python's
 * transformers rebuilds some stages from the tokenizer's class. So a model can be trained on one set of IDs and
 * served another.
 */
import { advice } from "../host/environment.ts";
import { checkValue, quote, TEXT } from "../host/options.ts";
import { type Part, readDefinition, type Stages, unfold } from "./definition.ts";
import { buildPipeline, type Pipeline } from "./pipeline.ts";
import { segment, type Segments } from "./segment.ts";
import { checkTokenizer, type Tokenizer } from "./tokenizer.ts";

/** A part of a text, `text.slice(start, end)`, and the IDs that each variant gives it. */
export interface ReadingDifference {
  start: number;
  end: number;
  file: number[];
  python: number[];
}

/** Whether two sets of stages are sure to give the same IDs. */
export function sameStages(a: Stages, b: Stages): boolean {
  return signature(a) === signature(b);
}

function signature({ normalizer, pre_tokenizer, model, added_tokens }: Stages): string {
  const settings = ({ trim_offsets: _, ...part }: Part) =>
    Object.entries({ use_regex: true, ...part }).sort();
  const { unk_token, continuing_subword_prefix, end_of_word_suffix, fuse_unk, byte_fallback, ignore_merges } =
    model;
  const switches = [
    unk_token,
    continuing_subword_prefix,
    end_of_word_suffix,
    fuse_unk,
    byte_fallback,
    ignore_merges,
  ];
  const tokens = added_tokens.map(({ id, content, normalized, single_word, lstrip, rstrip }) =>
    [id, content, !normalized, !single_word, !lstrip, !rstrip].join()
  );
  const parts = [normalizer, pre_tokenizer].map((whole) => unfold(whole).map(settings));
  return JSON.stringify([parts, switches.map((value) => value || null), tokens.sort()]);
}

const otherPipelines = new WeakMap<Pipeline, Pipeline>();

/** The same tokenizer in the variant that it does not follow. */
function otherVariant(tokenizer: Tokenizer): Tokenizer {
  const { pipeline, variants: { other } } = tokenizer;
  if (!otherPipelines.has(pipeline)) {
    otherPipelines.set(
      pipeline,
      buildPipeline(pipeline.file, { ...readDefinition(pipeline.file), ...other }),
    );
  }
  return { ...tokenizer, pipeline: otherPipelines.get(pipeline)! };
}

/**
 * Finds where tokenizer.json and Python's `AutoTokenizer` give a text different IDs, whichever of the two this
 * tokenizer follows. It costs nothing where both have the same stages, and throws if Python's are not known.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { compareReadings, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * assert.deepEqual(compareReadings(tokenizer, "Steps: go"), []);
 * assert.deepEqual(compareReadings(tokenizer, "Steps:\n\n1. Go"), [
 *   { start: 6, end: 8, file: [1116], python: [198, 198] },
 * ]);
 * ```
 */
export function compareReadings(tokenizer: Tokenizer, text: string): ReadingDifference[] {
  checkTokenizer("compareReadings", tokenizer);
  checkValue("compareReadings: text", text, TEXT);
  const { like, variants: { unknown } } = tokenizer;
  if (unknown) throw new Error(`Python's IDs for ${tokenizer.name_or_path} are not known: ${unknown}.`);
  // Most texts agree, and that is quicker to see without offsets.
  if (!variantsDiffer(tokenizer, text)) return [];
  const [own, other] = [tokenizer, otherVariant(tokenizer)].map((one) =>
    segment(one, text, { offsets: true })
  );
  return like === "file" ? differences(own, other) : differences(other, own);
}

/** Pass this tokenizer's `ids` for the text, if they are known, to save one encoding. */
export function variantsDiffer(tokenizer: Tokenizer, text: string, ids?: readonly number[]): boolean {
  if (!tokenizer.variants.other) return false;
  const own = ids ?? segment(tokenizer, text).ids;
  const other = segment(otherVariant(tokenizer), text).ids;
  return own.length !== other.length || own.some((id, i) => id !== other[i]);
}

/** Describes a text's differences in one sentence. `places` must not be empty. */
export function describeDifferences(text: string, places: ReadingDifference[]): string {
  const { start, end, file, python } = places[0];
  const context = start > 20 ? `…${text.slice(start - 20, start)}` : text.slice(0, start);
  const before = context ? ` after ${quote(context)}` : " at the start";
  const list = (ids: number[]) => `[${ids.slice(0, 8).join(", ")}${ids.length > 8 ? ", …" : ""}]`;
  return `tokenizer.json and Python's AutoTokenizer give different IDs in ${places.length} ` +
    `${places.length === 1 ? "place" : "places"}: ${quote(text.slice(start, end))}${before} is ${
      list(file)
    } ` +
    `by the file, and ${list(python)} in Python.`;
}

/** Steps through both lists. A difference lasts until they have the same token at the same place again. */
function differences(file: Segments, python: Segments): ReadingDifference[] {
  const found: ReadingDifference[] = [];
  let open: ReadingDifference | undefined;
  function take(variant: "file" | "python", { ids, starts, ends }: Segments, index: number): void {
    if (!open) {
      open = { start: starts[index], end: ends[index], file: [], python: [] };
      found.push(open);
    }
    open[variant].push(ids[index]);
    open.start = Math.min(open.start, starts[index]);
    open.end = Math.max(open.end, ends[index]);
  }
  for (let i = 0, j = 0; i < file.ids.length || j < python.ids.length;) {
    const fileEnd = file.ends[i] ?? Infinity;
    const pythonEnd = python.ends[j] ?? Infinity;
    if (fileEnd === pythonEnd && file.ids[i] === python.ids[j]) {
      open = undefined;
      i++;
      j++;
    } else if (fileEnd < pythonEnd || (fileEnd === pythonEnd && python.ends[j + 1] !== pythonEnd)) {
      take("file", file, i++);
    } else take("python", python, j++);
  }
  return found;
}

export function describeUnknown(reason: string): string {
  return `These are tokenizer.json's IDs, and Python's may differ: ${reason}.`;
}

/** A warning if the other variant gives this text other IDs. If that variant is not known, loading has warned of it. */
export function variantWarnings(tokenizer: Tokenizer, text: string): string[] {
  if (tokenizer.variants.unknown) return [];
  const places = compareReadings(tokenizer, text);
  if (places.length === 0) return [];
  const other = tokenizer.like === "file" ? "python" : "file";
  return [
    `${describeDifferences(text, places)} ${
      advice(`--like ${other}`, `like: "${other}"`)
    } gives the other IDs.`,
  ];
}
