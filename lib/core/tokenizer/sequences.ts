/** Texts to sequences of tokens, in the Rust tokenizer's order: segment, truncate, then add special tokens. */
import type { Diagnostic } from "../host/diagnostic.ts";
import type { Slot } from "./frame.ts";
import { segment, type SegmentOptions, type Segments } from "./segment.ts";
import type { EncodeOptions, Truncation } from "./settings.ts";
import { after } from "./stage.ts";
import type { Tokenizer } from "./tokenizer.ts";
import { keptWindows, type Window } from "./truncate.ts";

/** One sequence of tokens, as columns of equal length. The optional ones are there when they were asked for. */
export interface Tokens {
  input_ids: number[];
  attention_mask: number[];
  token_type_ids?: number[];
  special_tokens_mask?: number[];
  /** Each token's place in the text. It is `[0, 0]` for padding and for added special tokens. */
  offset_mapping?: [number, number][];
}

/** One text, or its words. */
export type TextOrWords = string | readonly string[];

/** One entry of a batch. */
export interface TextPair {
  text: TextOrWords;
  pair?: TextOrWords;
  /** The control tokens in the text that are to be encoded as ordinary text. */
  asText?: SegmentOptions["asText"];
  /** Gives offsets even if the options do not ask for them. These are not trimmed, so every character has a token. */
  withOffsets?: boolean;
}

interface Segmented {
  ids: number[];
  offsets: [number, number][];
}

/** One sequence or, with overflow, several. */
export function encodeSample(
  tokenizer: Tokenizer,
  { text, pair, asText, withOffsets }: TextPair,
  options: EncodeOptions,
  truncation?: Truncation,
): Tokens[] {
  const { frame } = tokenizer.pipeline;
  const slots = (pair === undefined ? frame.single : frame.pair)
    .filter((slot) => options.add_special_tokens !== false || "text" in slot);
  const offsets = options.return_offsets_mapping ?? withOffsets;
  const how = { offsets, splitSpecial: options.split_special_tokens, asText };
  const parts = (pair === undefined ? [text] : [text, pair])
    .map((part) => segmentText(tokenizer, part, how, options.return_offsets_mapping));

  function assemble(windows?: Window[]): Tokens {
    /** Builds one column from its values for a text's tokens, and for the special tokens around them. */
    function column<T>(
      ofText: (part: Segmented, slot: Slot) => T[],
      ofSpecial: (id: number, slot: Slot) => T,
    ) {
      const pieces = slots.map((slot) => {
        if ("ids" in slot) return slot.ids.map((id) => ofSpecial(id, slot));
        const values = ofText(parts[slot.text], slot);
        return windows ? values.slice(...windows[slot.text]) : values;
      });
      return pieces.length === 1 ? pieces[0] : ([] as T[]).concat(...pieces);
    }
    const input_ids = column(({ ids }) => ids, (id) => id);
    const tokens: Tokens = { input_ids, attention_mask: repeat(1, input_ids.length) };
    if (options.return_token_type_ids ?? isModelInput(tokenizer, "token_type_ids")) {
      tokens.token_type_ids = column(({ ids }, { type }) => repeat(type, ids.length), (_, { type }) => type);
    }
    if (options.return_special_tokens_mask) {
      tokens.special_tokens_mask = column(({ ids }) => repeat(0, ids.length), () => 1);
    }
    if (offsets) tokens.offset_mapping = column((part) => part.offsets, () => [0, 0]);
    return tokens;
  }

  if (!truncation) return [assemble()];
  const framing = slots.reduce((sum, slot) => sum + ("ids" in slot ? slot.ids.length : 0), 0);
  return keptWindows(parts.map(({ ids }) => ids.length), framing, truncation).map(assemble);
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
function segmentText(tokenizer: Tokenizer, text: TextOrWords, how: SegmentOptions, trims = false): Segmented {
  if (typeof text === "string") {
    const found = segment(tokenizer, text, how);
    return { ids: found.ids, offsets: how.offsets ? offsetMapping(tokenizer, text, found, trims) : [] };
  }
  const words = text.map((word) => segmentText(tokenizer, word, how, trims));
  return { ids: words.flatMap((word) => word.ids), offsets: words.flatMap((word) => word.offsets) };
}

const isSpace = (char: string) => /[Ġ\p{White_Space}]/u.test(char);

/** Pairs up the offsets. Some post-processors, such as RoBERTa's, leave out the spaces at a token's ends. */
function offsetMapping(
  { pipeline }: Tokenizer,
  text: string,
  { ids, starts, ends }: Segments,
  trims: boolean,
): [number, number][] {
  const { trim } = pipeline.frame;
  if (!trim || !trims) return starts.map((start, i) => [start, ends[i]]);
  return ids.map((id, i) => {
    let [start, end] = [starts[i], ends[i]];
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

/** As in Python, this goes by the tokenizer's own `model_max_length`. */
export function findTooLong({ model_max_length }: Tokenizer, rows: Tokens[]): Diagnostic[] {
  const length = rows.reduce((most, row) => Math.max(most, row.input_ids.length), 0);
  if (length <= model_max_length || model_max_length === 0) return [];
  const message = `${length} tokens are more than this model's limit of ${model_max_length}.`;
  return [{ rule: "too-long", severity: "warning", message, remedy: "Use truncation, or less text." }];
}
