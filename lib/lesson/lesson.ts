/** What a notebook needs besides the steps themselves: its model, its claims and its exercises. */
import { dataPath } from "../host/disk.ts";
import { variable } from "../host/environment.ts";
import { checkValue, oneOf } from "../options.ts";
import { loadTokenizer } from "../tokens/load.ts";
import { caption } from "../view/chips.ts";
import { table } from "../view/table.ts";
import { makeView, show, type View } from "../view/view.ts";
import { chooseModel } from "./choose.ts";
import { claimsView } from "./claims.ts";
import { exerciseView } from "./exercise.ts";

/** The layers of one run, which `verify` stores and `--compare` reads. */
export interface Run {
  template?: string;
  input_ids?: number[];
  generated_ids?: number[];
  generated_text?: string;
}

export interface Lesson {
  /** What to give `loadTokenizer` and `loadModel`. */
  source: string;
  device: "wasm" | "cpu";
  /** The model's name, and the SHA-256 of its files. */
  model: string;
  hashes: Record<string, string>;
  /** Checks the values that a cell computed, by claim ID. */
  claims(computed: Record<string, unknown[]>): View;
  exercise(id: string, answer: unknown): View;
  record(run: Run): View;
  /** The path of a sample in the project's `data/` folder. */
  sample(name: string): string;
}

/**
 * Finds the model (`TOKENWALK_MODEL`, else Qwen3, else SmolLM2), downloads it if need be, and says which it is.
 * With `weights`, that includes the weights. The result checks claims and exercises against that model.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { encode, loadTokenizer, openLesson } from "tokenwalk";
 *
 * const lesson = await openLesson();
 * const tokenizer = await loadTokenizer(lesson.source);
 * const newlines = [encode(tokenizer, "\n").input_ids, encode(tokenizer, "\n\n").input_ids];
 * assert.match(String(lesson.claims({ "encode.newline-ids": newlines })), /^✓ pass/);
 * ```
 */
export async function openLesson(options: { weights?: boolean } = {}): Promise<Lesson> {
  const device = (variable("TOKENWALK_DEVICE") ?? "wasm") as Lesson["device"];
  checkValue("TOKENWALK_DEVICE", device, oneOf("wasm", "cpu"));
  const weights = Boolean(options.weights) && !variable("TOKENWALK_SKIP_GENERATION");
  const { source, id, revision, hashes, fallback } = await chooseModel({ weights });

  // The checkers get a tokenizer of their own, which no cell has changed.
  const tokenizer = await loadTokenizer(source);
  const place = revision ? `at commit ${revision.slice(0, 7)}` : "from a folder";
  const parts = weights ? `tokenizer and weights, on ${device}` : "tokenizer only";
  await show(note(`Model: ${id}, ${place} (${parts}).`));
  if (fallback) {
    await show(note(`It stands in for ${fallback.wanted}, which cannot be had: ${fallback.reason}`));
  }
  return {
    source,
    device,
    model: id,
    hashes,
    claims: (computed) => claimsView(computed, hashes),
    exercise: (id, answer) => exerciseView(id, answer, tokenizer),
    record: (run) =>
      note(`Recorded for results.json: ${Object.keys(run).join(", ")}.`, {
        "application/vnd.tokenwalk.run+json": run,
      }),
    sample: (name) => dataPath(`samples/${name}`),
  };
}

function note(text: string, data?: Record<string, unknown>): View {
  return makeView({ table: () => table([{ text }]), text: () => text, html: () => caption(text), data });
}

/**
 * Runs a call that is expected to fail, and gives its error as a value. A call that succeeds gives its result.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { attempt } from "tokenwalk";
 *
 * assert.ok(attempt(() => JSON.parse("[1,")) instanceof SyntaxError);
 * assert.deepEqual(attempt(() => JSON.parse("[1]")), [1]);
 * ```
 */
export function attempt<T>(call: () => T): T | Error {
  try {
    return call();
  } catch (error) {
    return error as Error;
  }
}
