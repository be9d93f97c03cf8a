/** Step 5. Truncation counts tokens and nothing else: it knows no messages, sentences or characters. */
import { checkOptions, checkValue, integerFrom } from "../core/host/options.ts";
import { checkColumns, type HasIds, mapColumns } from "../core/tokenizer/columns.ts";
import type { Truncation } from "../core/tokenizer/settings.ts";
import { SIDE, type Side } from "../core/tokenizer/tokenizer.ts";
import { keptWindows } from "../core/tokenizer/truncate.ts";

export interface TruncateOptions {
  max_length: number;
  /** The side that is cut off: "right", the end, by default. */
  truncation_side?: Side;
}

/**
 * Cuts every column of one encoding alike. On the right it takes the reply and its stop token first, and on the left
 * the system message. To drop whole turns instead, use `fit`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { truncate } from "tokenwalk";
 *
 * const row = { input_ids: [7, 8, 9], labels: [-100, 8, 9] };
 * assert.deepEqual(truncate(row, { max_length: 2 }), { input_ids: [7, 8], labels: [-100, 8] });
 * assert.deepEqual(truncate(row, { max_length: 2, truncation_side: "left" }).input_ids, [8, 9]);
 * ```
 */
export function truncate<T extends HasIds>(encoding: T, options: TruncateOptions): T {
  checkColumns("truncate: encoding", encoding);
  checkOptions("truncate", options, { max_length: integerFrom(0), truncation_side: SIDE });
  const { max_length, truncation_side } = options;
  checkValue("truncate: max_length", max_length, integerFrom(0));
  const start = truncation_side === "left" ? Math.max(0, encoding.input_ids.length - max_length) : 0;
  return mapColumns(encoding, (values) => values.slice(start, start + max_length));
}

/** For Python's further options, with which what is cut off comes back as more rows. */
export function truncateWithOverflow<T extends HasIds>(encoding: T, truncation: Truncation): T[] {
  const windows = keptWindows([encoding.input_ids.length], 0, truncation);
  return windows.map(([window]) => mapColumns(encoding, (values) => values.slice(...window)));
}
