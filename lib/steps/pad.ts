/** Step 6. Rows of different lengths become one rectangular batch. */
import { checkOptions, checkValue, integerFrom } from "../core/host/options.ts";
import { checkColumns, type HasIds, mapColumns } from "../core/tokenizer/columns.ts";
import type { Tokens } from "../core/tokenizer/sequences.ts";
import type { PadOptions } from "../core/tokenizer/settings.ts";
import { type Batch, toBatch } from "../core/tokenizer/shape.ts";
import { SIDE } from "../core/tokenizer/tokenizer.ts";
import { IGNORED } from "./mask.ts";

const RULES = {
  pad_token_id: { ...integerFrom(0), remedy: "a token's ID: tokenizer.pad_token_id, or else eos_token_id" },
  padding_side: SIDE,
  max_length: integerFrom(0),
  pad_to_multiple_of: integerFrom(1),
};

/** What a column holds for a padding token. Any other column, such as `attention_mask`, holds 0. */
function fillerOf(column: string, pad_token_id: number): unknown {
  if (column === "input_ids") return pad_token_id;
  if (column === "labels") return IGNORED;
  if (column === "reasons") return "padding";
  if (column === "special_tokens_mask") return 1;
  return column === "offset_mapping" ? [0, 0] : 0;
}

/**
 * Pads encodings, or lists of IDs, to one width, and gives them column by column. Labels are padded with -100. The
 * mask, not the ID, tells padding from text: many models pad with their stop token. A row that is longer than
 * `max_length` is an error, because `pad` never cuts.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { pad } from "tokenwalk";
 *
 * const batch = pad([[7], [7, 8]], { pad_token_id: 0, padding_side: "left" });
 * assert.deepEqual(batch, { input_ids: [[0, 7], [7, 8]], attention_mask: [[0, 1], [1, 1]] });
 * ```
 */
export function pad<T extends HasIds>(rows: readonly T[], options: PadOptions): Batch<T> & Batch;
export function pad(rows: readonly (readonly number[] | HasIds)[], options: PadOptions): Batch;
export function pad(given: readonly (readonly number[] | HasIds)[], options: PadOptions): Batch {
  checkValue("pad: rows", given, {
    accepts: Array.isArray,
    remedy: "a list of encodings, or of lists of IDs",
  });
  checkOptions("pad", options, RULES);
  checkValue("pad: pad_token_id", options.pad_token_id, RULES.pad_token_id);
  const rows = given.map(withMask);
  checkSameColumns(rows);
  checkNoneTooLong(rows, options);
  return padRows(rows, options);
}

/** `pad` without its checks. As in Python's `tokenizer(...)`, a row that is longer than `max_length` stays longer. */
export function padRows(rows: Tokens[], options: PadOptions): Batch {
  const width = widthOf(rows, options);
  function padColumn(values: unknown[], column: string): unknown[] {
    const padding = Array.from(
      { length: width - values.length },
      () => fillerOf(column, options.pad_token_id!),
    );
    return options.padding_side === "left" ? padding.concat(values) : values.concat(padding);
  }
  return toBatch(rows.map((row) => mapColumns(row, padColumn)));
}

function widthOf(rows: Tokens[], { max_length, pad_to_multiple_of }: PadOptions): number {
  const longest = rows.reduce((most, row) => Math.max(most, row.input_ids.length), 0);
  const multiple = pad_to_multiple_of ?? 1;
  return Math.ceil((max_length ?? longest) / multiple) * multiple;
}

function checkNoneTooLong(rows: Tokens[], options: PadOptions): void {
  const width = widthOf(rows, options);
  const index = rows.findIndex((row) => row.input_ids.length > width);
  if (index < 0) return;
  throw new RangeError(
    `pad: rows[${index}] has ${
      rows[index].input_ids.length
    } tokens, and max_length is ${options.max_length}. ` +
      "Call truncate on each row first, or raise max_length.",
  );
}

function withMask(given: readonly number[] | HasIds, index: number): Tokens {
  const row = (Array.isArray(given) ? { input_ids: given } : given) as Tokens;
  checkColumns(`pad: rows[${index}]`, row);
  return { ...row, attention_mask: row.attention_mask ?? row.input_ids.map(() => 1) };
}

/** A batch has one set of columns, so a column that only some rows have would be lost or have gaps. */
function checkSameColumns(rows: Tokens[]): void {
  const columns = rows.map((row) => Object.keys(row).sort().join(", "));
  const odd = columns.findIndex((names) => names !== columns[0]);
  if (odd < 0) return;
  throw new TypeError(
    `pad: rows[0] has ${columns[0]}, but rows[${odd}] has ${columns[odd]}. Give each the same.`,
  );
}
