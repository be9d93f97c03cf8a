/** Gives a batch the shape that Python returns: which keys there are, how deep they nest, and lists or tensors. */
import { isModelInput, type Tokens } from "./sequences.ts";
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

/** What `encode` gives. An optional field is there only if an option, or the model, asks for it. */
export interface Encoding<F extends Form = Form> {
  input_ids: Forms[F]["tokens"];
  attention_mask: Forms[F]["tokens"];
  token_type_ids?: Forms[F]["tokens"];
  special_tokens_mask?: Forms[F]["tokens"];
  offset_mapping?: Forms[F]["offsets"];
  /** A list even for one text, as in Python. Padding counts. */
  length?: Forms[F]["rows"];
  overflow_to_sample_mapping?: Forms[F]["rows"];
  labels?: Forms[F]["tokens"];
}

/** The field that each option asks for. */
interface AskedFor {
  return_token_type_ids: "token_type_ids";
  return_special_tokens_mask: "special_tokens_mask";
  return_offsets_mapping: "offset_mapping";
  return_length: "length";
  return_overflowing_tokens: "overflow_to_sample_mapping";
  text_target: "labels";
}

/** An encoding in which the fields that the options in `Given` ask for are not optional. */
export type EncodingWith<F extends Form, Given> =
  & Encoding<F>
  & Required<Pick<Encoding<F>, AskedFor[Given & keyof AskedFor]>>;

/** Several sequences, column by column. */
export type Batch<T = Tokens> = { [Column in keyof T]: NonNullable<T[Column]>[] };

/** The sequences may differ in length. */
export function toBatch<T extends Tokens>(sequences: readonly T[]): Batch<T> {
  const names = Object.keys(sequences[0] ?? { input_ids: [], attention_mask: [] }) as (keyof T)[];
  const batch = {} as Record<keyof T, unknown[]>;
  for (const name of names) batch[name] = sequences.map((tokens) => tokens[name]);
  return batch as Batch<T>;
}

export interface Layout {
  /** Whether the caller gave a batch. One text loses the batch dimension, except with tensors or overflow. */
  batched: boolean;
  /** Which of the texts each row came from. With overflow, one text gives several rows. */
  samples: number[];
  /** Further fields, each with one list for each row. */
  columns?: Record<string, number[][]>;
}

export function shapeBatch(
  tokenizer: Tokenizer,
  batch: Batch,
  options: EncodeOptions,
  { batched, samples, columns }: Layout,
): Encoding {
  const fields: Record<string, unknown> = {};
  function perToken(name: string, lists: unknown[][] = [], ...inner: number[]) {
    if (options.return_tensors) fields[name] = stack(name, lists, inner);
    else fields[name] = batched || options.return_overflowing_tokens ? lists : lists[0];
  }
  function perRow(name: string, values: number[]) {
    fields[name] = options.return_tensors ? toTensor(values, [values.length]) : values;
  }

  perToken("input_ids", batch.input_ids);
  if (options.return_token_type_ids ?? isModelInput(tokenizer, "token_type_ids")) {
    perToken("token_type_ids", batch.token_type_ids);
  }
  if (options.return_attention_mask ?? isModelInput(tokenizer, "attention_mask")) {
    perToken("attention_mask", batch.attention_mask);
  }
  if (options.return_special_tokens_mask) perToken("special_tokens_mask", batch.special_tokens_mask);
  if (options.return_offsets_mapping) perToken("offset_mapping", batch.offset_mapping, 2);
  if (options.return_length) perRow("length", batch.input_ids.map((ids) => ids.length));
  if (options.return_overflowing_tokens) perRow("overflow_to_sample_mapping", samples);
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
