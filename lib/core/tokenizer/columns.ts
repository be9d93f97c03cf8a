/** An encoding is a table with a column for each field and a line for each token. */
import { checkValue, isRecord } from "../host/options.ts";

/** The only field that `truncate` and `pad` require. */
export interface HasIds {
  input_ids: readonly number[];
}

/** These have one value for each row of a batch, not for each token. */
const PER_ROW = ["length", "overflow_to_sample_mapping"];

/** These must have one value for each token. */
const PER_TOKEN = [
  "attention_mask",
  "token_type_ids",
  "special_tokens_mask",
  "offset_mapping",
  "labels",
  "reasons",
];

export function checkColumns(place: string, encoding: unknown): void {
  const ids = isRecord(encoding) && encoding.input_ids;
  if (Array.isArray(ids) && Array.isArray(ids[0])) {
    throw new TypeError(
      `${place} is a batch of ${ids.length} rows. Encode each text by itself, and pad them last.`,
    );
  }
  checkValue(place, encoding, {
    accepts: () => Array.isArray(ids) && (!ids.length || Number.isInteger(ids[0])),
    remedy: "an encoding, such as { input_ids: [7, 8] }",
  });
  const { length } = ids as number[];
  for (const name of PER_TOKEN) {
    const column = (encoding as Record<string, unknown>)[name];
    if (!Array.isArray(column) || column.length === length) continue;
    throw new RangeError(
      `${place} has ${length} input_ids, but ${column.length} values in ${name}. Give one for each token.`,
    );
  }
}

/** A copy in which each per-token column, the caller's own ones included, has gone through `change`. */
export function mapColumns<T extends HasIds>(
  encoding: T,
  change: (values: unknown[], name: string) => unknown[],
): T {
  const copy = { ...encoding } as HasIds & Record<string, unknown>;
  for (const [name, values] of Object.entries(copy)) {
    const isPerToken = Array.isArray(values) && values.length === encoding.input_ids.length;
    if (isPerToken && !PER_ROW.includes(name)) copy[name] = change(values, name);
  }
  if (Array.isArray(copy.length)) copy.length = [copy.input_ids.length];
  return copy as T;
}
