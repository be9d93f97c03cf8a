/** Rows to what Python returns: which keys there are, how deep they nest, and lists or tensors. */
import { isModelInput, type Row } from "./rows.ts";
import type { EncodeOptions } from "./settings.ts";
import { type IntTensor, toTensor } from "./tensor.ts";
import type { Tokenizer } from "./tokenizer.ts";

/** What each kind of field holds for one text, for a batch, and as tensors. */
interface Forms {
  one: { tokens: number[]; offsets: [number, number][]; rows: number[] };
  batch: { tokens: number[][]; offsets: [number, number][][]; rows: number[] };
  tensors: { tokens: IntTensor; offsets: IntTensor<bigint[][][]>; rows: IntTensor<bigint[]> };
}
export type Form = keyof Forms;

/** Every field but `input_ids` and `attention_mask` is present only if an option asks for it. */
export interface Encoding<F extends Form = Form> {
  input_ids: Forms[F]["tokens"];
  attention_mask: Forms[F]["tokens"];
  token_type_ids: Forms[F]["tokens"];
  special_tokens_mask: Forms[F]["tokens"];
  offset_mapping: Forms[F]["offsets"];
  /** A list even for one text, as in Python. Padding counts. */
  length: Forms[F]["rows"];
  overflow_to_sample_mapping: Forms[F]["rows"];
  labels: Forms[F]["tokens"];
}

export interface Layout {
  /** Whether the caller gave a batch. One text loses the batch dimension, except with tensors or overflow. */
  batched: boolean;
  /** Further fields, each with one list for each row. */
  columns?: Record<string, number[][]>;
}

export function shapeRows(
  tokenizer: Tokenizer,
  rows: Row[],
  options: EncodeOptions,
  { batched, columns }: Layout,
): Encoding {
  const fields: Record<string, unknown> = {};
  const single = !batched && !options.return_overflowing_tokens;
  function perToken(name: string, lists: unknown[][], ...inner: number[]) {
    fields[name] = options.return_tensors ? stack(name, lists, inner) : single ? lists[0] : lists;
  }
  function perRow(name: string, values: number[]) {
    fields[name] = options.return_tensors ? toTensor(values, [values.length]) : values;
  }
  const column = (name: Exclude<keyof Row, "sample">) => rows.map((row) => row[name]!);
  const wanted = (name: "token_type_ids" | "attention_mask") =>
    options[`return_${name}`] ?? isModelInput(tokenizer, name);

  perToken("input_ids", column("input_ids"));
  if (wanted("token_type_ids")) perToken("token_type_ids", column("token_type_ids"));
  if (wanted("attention_mask")) perToken("attention_mask", column("attention_mask"));
  if (options.return_special_tokens_mask) perToken("special_tokens_mask", column("special_tokens_mask"));
  if (options.return_offsets_mapping) perToken("offset_mapping", column("offset_mapping"), 2);
  if (options.return_length) perRow("length", rows.map((row) => row.input_ids.length));
  if (options.return_overflowing_tokens) perRow("overflow_to_sample_mapping", rows.map((row) => row.sample));
  for (const name in columns) perToken(name, columns[name]);
  return fields as unknown as Encoding;
}

function stack(name: string, lists: unknown[][], inner: number[]): IntTensor<unknown> {
  const width = lists[0]?.length ?? 0;
  const odd = lists.findIndex((list) => list.length !== width);
  if (odd >= 0) {
    throw new RangeError(
      `return_tensors needs rows of one length, but in ${name} row 0 has ${width} tokens and row ${odd} has ` +
        `${lists[odd].length}. Use padding: true, and truncation: true if rows are longer than max_length.`,
    );
  }
  return toTensor(lists.flat(2) as number[], [lists.length, width, ...inner]);
}
