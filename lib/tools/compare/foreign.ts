/** Other people's tokens: a prompt that a server rendered, or the IDs that a trainer was given. */
import type { Trace, TracedToken } from "../../explain/trace.ts";
import { checkValue, isRecord, quote } from "../../core/host/options.ts";
import { encode } from "../../steps/encode.ts";
import { IGNORED, type Reason } from "../../steps/mask.ts";
import { decodeStream } from "../../steps/decode.ts";
import { convertIdsToTokens } from "../../core/tokenizer/lookup.ts";
import { checkTokenizer, type Tokenizer } from "../../core/tokenizer/tokenizer.ts";

/** It has no sources, since nobody saw it being written. */
export interface ForeignTrace extends Trace {
  /** What was given. Text alone is encoded by our tokenizer, so its IDs are not theirs. */
  given: "text" | "ids" | "labels";
}

/** A batch of one is its row, llama.cpp may give `{ id, piece }`, and a table may have stored 7 as 7.0. */
function numbersOf(name: string, given: unknown, least = 0): number[] {
  const list = Array.isArray(given) && given.length === 1 && Array.isArray(given[0]) ? given[0] : given;
  checkValue(name, list, { accepts: Array.isArray, remedy: "a list of whole numbers" });
  return (list as unknown[]).map((item, i) => {
    const number = typeof item === "boolean" ? Number(item) : (Object(item).id ?? item)?.valueOf();
    if (Number.isSafeInteger(number) && number >= least) return number;
    throw new TypeError(`${name}[${i}] is ${quote(item)}. Use a whole number, ${least} or more.`);
  });
}

function columnOf(row: Record<string, unknown>, name: string, length: number): number[] | undefined {
  if (row[name] == null) return undefined;
  const column = numbersOf(name, row[name], name === "labels" ? IGNORED : 0);
  if (column.length === length) return column;
  throw new TypeError(`${name} has ${column.length} items for ${length} IDs. Give one for each ID.`);
}

/** Older versions of TRL keep masks in a row, and leave the labels to their collator. */
function labelsOf(row: Record<string, unknown>, ids: number[]): number[] | undefined {
  const masks = ["completion_mask", "assistant_masks"].flatMap((name) =>
    row[name] == null ? [] : [columnOf(row, name, ids.length)!]
  );
  if (row.labels != null || !masks.length) return columnOf(row, "labels", ids.length);
  return ids.map((id, i) => masks.every((mask) => mask[i]) ? id : IGNORED);
}

type Placed = { text: string; offsets: [number, number][] };

/** Tokens that share a character each have all of it, as in a trace of ours. */
function decodeWithOffsets(tokenizer: Tokenizer, ids: number[]): Placed {
  const stream = decodeStream(tokenizer, { clean_up_tokenization_spaces: false });
  const offsets: Placed["offsets"] = [];
  let text = "";
  ids.forEach((id, i) => {
    const start = text.length;
    text += tokenizer.pipeline.token(id) === undefined ? `${stream.end()}\ufffd` : stream.push(id);
    if (i === ids.length - 1) text += stream.end();
    while (text.length > start && offsets.length <= i) offsets.push([start, text.length]);
  });
  while (offsets.length < ids.length) offsets.push([text.length, text.length]);
  return { text, offsets };
}

function toTrace(
  tokenizer: Tokenizer,
  input_ids: number[],
  { text, offsets }: Placed,
  row: Record<string, unknown> = {},
): Trace {
  const attention_mask = columnOf(row, "attention_mask", input_ids.length) ?? input_ids.map(() => 1);
  const labels = labelsOf(row, input_ids) ?? input_ids.map(() => IGNORED);
  const spellings = convertIdsToTokens(tokenizer, input_ids);
  const tokens = input_ids.map((id, i): TracedToken => {
    const [start, end] = offsets[i];
    const trained = labels[i] !== IGNORED;
    let reason: Reason = trained ? "reply" : "input";
    if (!attention_mask[i]) reason = "padding";
    const special = Boolean(tokenizer.pipeline.added.get(id)?.special);
    const spelling = spellings[i] ?? "";
    return { id, spelling, text: text.slice(start, end), start, end, special, sources: [], trained, reason };
  });
  const unknown = input_ids.filter((_, i) => spellings[i] == null);
  const warnings = unknown.length
    ? [`ID ${unknown[0]} is not in ${tokenizer.name_or_path}'s vocabulary. Are these another model's IDs?`]
    : [];
  return { text, tokens, input_ids, attention_mask, labels, template: "", warnings };
}

/**
 * Reads what another program made of a conversation: a rendered prompt (a string, or `{ prompt }`), a list of IDs,
 * `{ tokens }`, or a row with `input_ids` and perhaps `labels`. `diff` and the views take the result as a trace.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer } from "tokenwalk";
 * import { readTokens } from "tokenwalk/serving";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * assert.equal(readTokens(tokenizer, { tokens: [1, 4093] }).text, "<|im_start|>user");
 * assert.deepEqual(readTokens(tokenizer, "<|im_start|>user").input_ids, [1, 4093]);
 * ```
 */
export function readTokens(tokenizer: Tokenizer, value: unknown): ForeignTrace {
  checkTokenizer("readTokens", tokenizer);
  const row = isRecord(value) ? value : { [typeof value === "string" ? "prompt" : "tokens"]: value };
  const name = ["input_ids", "tokens"].find((name) => row[name] != null);
  if (name) {
    const ids = numbersOf(name, row[name]);
    const traced = toTrace(tokenizer, ids, decodeWithOffsets(tokenizer, ids), row);
    return { ...traced, given: labelsOf(row, ids) ? "labels" : "ids" };
  }
  const text = row.prompt;
  if (typeof text !== "string") {
    throw new TypeError("There are no tokens here. Give input_ids, tokens, or a rendered prompt.");
  }
  const options = { add_special_tokens: false, return_offsets_mapping: true, verbose: false };
  const { input_ids, offset_mapping } = encode(tokenizer, text, options);
  return { ...toTrace(tokenizer, input_ids, { text, offsets: offset_mapping }), given: "text" };
}
