/** Texts to rows of model input: segment → truncate → add special tokens → pad. */
import { warn } from "../options.ts";
import type { Slot } from "./frame.ts";
import { segment, type SegmentOptions, type Segments } from "./segment.ts";
import { type EncodeOptions, lengthSettings, type Padding } from "./settings.ts";
import { after } from "./stage.ts";
import type { Tokenizer } from "./tokenizer.ts";
import { truncate, type Window } from "./truncate.ts";

/** One row of the batch. The optional columns are there when the options ask for them. */
export interface Row {
  /** Which of the texts it came from. With overflow, one text gives several rows. */
  sample: number;
  input_ids: number[];
  attention_mask: number[];
  token_type_ids?: number[];
  special_tokens_mask?: number[];
  offset_mapping?: [number, number][];
  /** With `spans`: offsets that are never trimmed. Both are 0 on padding and on added special tokens. */
  starts?: number[];
  ends?: number[];
}

/** One text, or its words. */
export type Text = string | readonly string[];

export interface RowExtras {
  spans?: boolean;
  /** For each text, the control tokens in it that are to be encoded as ordinary text. */
  asText?: readonly SegmentOptions["asText"][];
  /** For each text, the second of its pair. */
  pairs?: readonly Text[];
}

interface Tokens extends Segments {
  mapping: [number, number][];
}

export function encodeRows(
  tokenizer: Tokenizer,
  texts: readonly Text[],
  options: EncodeOptions,
  { spans = false, asText, pairs }: RowExtras = {},
): Row[] {
  const { truncation, padding } = lengthSettings(tokenizer, options);
  const { frame } = tokenizer.pipeline;
  const slots = (pairs ? frame.pair : frame.single)
    .filter((slot) => options.add_special_tokens !== false || "text" in slot);
  const framing = slots.reduce((sum, slot) => sum + ("ids" in slot ? slot.ids.length : 0), 0);
  const typed = options.return_token_type_ids ?? isModelInput(tokenizer, "token_type_ids");

  function assemble(sample: number, parts: Tokens[], windows: Window[]): Row {
    /** One column, from what it holds for a text's tokens and for the special tokens around them. */
    function column<T>(
      ofText: (tokens: Tokens, slot: Slot) => T[],
      ofSpecial: (id: number, slot: Slot) => T,
    ) {
      const pieces = slots.map((slot) => {
        if ("ids" in slot) return slot.ids.map((id) => ofSpecial(id, slot));
        const values = ofText(parts[slot.text], slot);
        return truncation ? values.slice(...windows[slot.text]) : values;
      });
      return pieces.length === 1 ? pieces[0] : ([] as T[]).concat(...pieces);
    }
    const input_ids = column(({ ids }) => ids, (id) => id);
    const row: Row = { sample, input_ids, attention_mask: repeat(1, input_ids.length) };
    if (typed) {
      row.token_type_ids = column(({ ids }, { type }) => repeat(type, ids.length), (_, { type }) => type);
    }
    if (options.return_special_tokens_mask) {
      row.special_tokens_mask = column(({ ids }) => repeat(0, ids.length), () => 1);
    }
    if (options.return_offsets_mapping) row.offset_mapping = column(({ mapping }) => mapping, () => [0, 0]);
    if (spans) {
      row.starts = column(({ starts }) => starts, () => 0);
      row.ends = column(({ ends }) => ends, () => 0);
    }
    return row;
  }

  const offsets = spans || options.return_offsets_mapping;
  const rows: Row[] = [];
  let longest = 0;
  texts.forEach((text, sample) => {
    const how = { offsets, splitSpecial: options.split_special_tokens, asText: asText?.[sample] };
    const parts = (pairs ? [text, pairs[sample]] : [text])
      .map((part) => tokensOf(tokenizer, part, how, options.return_offsets_mapping));
    const kept = truncation ? truncate(parts.map(({ ids }) => ids.length), framing, truncation) : [[]];
    for (const windows of kept) rows.push(assemble(sample, parts, windows));
    longest = Math.max(longest, rows[rows.length - kept.length].input_ids.length);
  });
  if (padding) { for (const row of rows) pad(row, padding.length ?? longest, padding); }
  if (options.verbose !== false && options.max_length == null) warnIfTooLong(tokenizer, longest);
  return rows;
}

export function isModelInput({ config }: Tokenizer, name: string): boolean {
  return Array.isArray(config.model_input_names)
    ? config.model_input_names.includes(name)
    : name === "attention_mask";
}

function repeat(value: number, count: number): number[] {
  return new Array(count).fill(value);
}

/** Words are segmented one by one, and their offsets count from the start of each word. */
function tokensOf(tokenizer: Tokenizer, text: Text, how: SegmentOptions, mapped = false): Tokens {
  if (typeof text === "string") {
    const found = segment(tokenizer, text, how);
    return { ...found, mapping: mapped ? offsetMapping(tokenizer, text, found) : [] };
  }
  const words = text.map((word) => tokensOf(tokenizer, word, how, mapped));
  return {
    ids: words.flatMap((word) => word.ids),
    starts: words.flatMap((word) => word.starts),
    ends: words.flatMap((word) => word.ends),
    mapping: words.flatMap((word) => word.mapping),
  };
}

const isSpace = (char: string) => /[Ġ\p{White_Space}]/u.test(char);

/** Pairs up the offsets. Some post-processors, such as RoBERTa's, leave out the spaces at a token's ends. */
function offsetMapping(
  { pipeline }: Tokenizer,
  text: string,
  { ids, starts, ends }: Segments,
): [number, number][] {
  const { trim } = pipeline.frame;
  return ids.map((id, i) => {
    let [start, end] = [starts[i], ends[i]];
    if (!trim) return [start, end];
    const spelling = pipeline.added.has(id) ? text.slice(start, end) : pipeline.token(id)!;
    let [leading, trailing] = [0, 0];
    while (leading < spelling.length && isSpace(spelling[leading])) leading++;
    while (trailing < spelling.length && isSpace(spelling[spelling.length - 1 - trailing])) trailing++;
    if (trim.keepsPrefix && leading === 1 && (i === 0 || start === 0)) leading = 0;
    for (; leading > 0 && start < end; leading--) start = after(text, start);
    if (end >= trailing && trailing > 0) end = Math.max(start, end - trailing);
    if (text.codePointAt(end - 1)! > 0xffff) end--;
    return [start, end];
  });
}

/** The mask, not the ID, tells padding from text: many models pad with their stop token. Never shortens a row. */
function pad(row: Row, length: number, { id, multiple, side }: Padding): void {
  const missing = Math.ceil(length / multiple) * multiple - row.input_ids.length;
  if (missing <= 0) return;
  const extend = <T>(values: T[], filler: T[]) =>
    side === "left" ? filler.concat(values) : values.concat(filler);
  const fillers = {
    input_ids: id,
    attention_mask: 0,
    token_type_ids: 0,
    special_tokens_mask: 1,
    starts: 0,
    ends: 0,
  };
  for (const name of Object.keys(fillers) as (keyof typeof fillers)[]) {
    if (row[name]) row[name] = extend(row[name]!, repeat(fillers[name], missing));
  }
  row.offset_mapping &&= extend(row.offset_mapping, Array.from({ length: missing }, () => [0, 0]));
}

const warned = new WeakSet<object>();

/** Once for each loaded tokenizer, as in Python. */
function warnIfTooLong({ model_max_length, pipeline }: Tokenizer, length: number): void {
  if (length <= model_max_length || model_max_length === 0 || warned.has(pipeline)) return;
  warned.add(pipeline);
  warn(
    `${length} tokens are more than this model's limit of ${model_max_length}. Use truncation, or less text.`,
  );
}
