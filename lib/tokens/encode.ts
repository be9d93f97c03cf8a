/** Python's `tokenizer(...)`. */
import { checkOptions, checkValue, quote, type Rule, TEXT, warn } from "../options.ts";
import { encodeRows, type Text } from "./rows.ts";
import { ENCODE_RULES, type EncodeOptions, type Texts } from "./settings.ts";
import { type Encoding, shapeRows } from "./shape.ts";
import { checkTokenizer, type Tokenizer } from "./tokenizer.ts";

export { encodeRows, type Row } from "./rows.ts";
export { ENCODE_RULES, type EncodeOptions } from "./settings.ts";
export { type Encoding, shapeRows } from "./shape.ts";

type With<Chosen> = EncodeOptions & Chosen;

/**
 * Turns text into model input. One text gives flat lists; a batch, or overflow, one list for each row.
 *
 * @example
 * ```ts
 * const batch = encode(tokenizer, ["Hi", "Hi there"], { padding: true, padding_side: "left" });
 * assert.deepEqual(batch.attention_mask, [[0, 1], [1, 1]]);
 * ```
 */
export function encode(
  tokenizer: Tokenizer,
  text: Texts | null,
  options: With<{ return_tensors: "pt" | "np" }>,
): Encoding<"tensors">;
export function encode(
  tokenizer: Tokenizer,
  text: Texts | null,
  options: With<{ return_overflowing_tokens: true }>,
): Encoding<"batch">;
export function encode(
  tokenizer: Tokenizer,
  words: readonly string[],
  options: With<{ is_split_into_words: true }>,
): Encoding<"one">;
export function encode(tokenizer: Tokenizer, text: string, options?: EncodeOptions): Encoding<"one">;
export function encode(
  tokenizer: Tokenizer,
  texts: Exclude<Texts, string>,
  options?: EncodeOptions,
): Encoding<"batch">;
export function encode(tokenizer: Tokenizer, text: Texts | null, options?: EncodeOptions): Encoding;
export function encode(tokenizer: Tokenizer, text: Texts | null, options: EncodeOptions = {}): Encoding {
  checkTokenizer("encode", tokenizer);
  checkOptions("encode", options, ENCODE_RULES);
  const { text_pair, text_target, text_pair_target, verbose } = options;
  const orphan = (name: string, needs: string) =>
    verbose === false || warn(`${name} has no effect without ${needs}.`);
  if (text_target == null) {
    if (text_pair_target != null) orphan("text_pair_target", "text_target");
    return encodeInput(tokenizer, ["text", text], ["text_pair", text_pair], options);
  }
  const targets = (options: EncodeOptions) =>
    encodeInput(tokenizer, ["text_target", text_target], ["text_pair_target", text_pair_target], options);
  if (text == null) {
    if (text_pair != null) orphan("text_pair", "text");
    return targets(options);
  }
  const inputs = encodeInput(tokenizer, ["text", text], ["text_pair", text_pair], options);
  return { ...inputs, labels: targets({ ...options, verbose: false }).input_ids };
}

type Argument = [name: string, value: unknown];

function encodeInput(
  tokenizer: Tokenizer,
  first: Argument,
  second: Argument,
  options: EncodeOptions,
): Encoding {
  const [name, text] = first;
  const words = options.is_split_into_words ?? false;
  const batched = Array.isArray(text) && (!words || Array.isArray(text[0]));
  const shape = (rows: Text[], pairs?: Text[]) =>
    shapeRows(tokenizer, encodeRows(tokenizer, rows, options, { pairs }), options, { batched });

  // Python also takes a batch of pairs as [[first, second], …].
  if (batched && !words && second[1] == null && Array.isArray(text[0])) {
    text.forEach((pair, i) => checkValue(`encode: ${name}[${i}]`, pair, PAIR));
    return shape(text.map((pair) => pair[0]), text.map((pair) => pair[1]));
  }
  const texts = samples(first, batched, words);
  // As in Python, an empty second text is no second text, except in a batch.
  if (second[1] == null || (!batched && (second[1] as Text).length === 0)) return shape(texts);
  if (batched && !(Array.isArray(second[1]) && second[1].length === texts.length)) {
    throw new TypeError(
      `encode: ${second[0]} is ${quote(second[1])}. Use a list of ${texts.length}, one for each of ${name}.`,
    );
  }
  return shape(texts, samples(second, batched, words));
}

const WORDS: Rule = { accepts: Array.isArray, remedy: "a list of words, or leave out is_split_into_words" };
const PAIR: Rule = {
  accepts: (value) => Array.isArray(value) && value.length === 2 && value.every(TEXT.accepts),
  remedy: "a string, or a pair of strings. For lists of words, set is_split_into_words: true",
};

function samples([name, value]: Argument, batched: boolean, words: boolean): Text[] {
  const list = batched ? Array.from(value as unknown[]) : [value];
  list.forEach((sample, i) => {
    const place = batched ? `encode: ${name}[${i}]` : `encode: ${name}`;
    checkValue(place, sample, words ? WORDS : TEXT);
    if (words) (sample as unknown[]).forEach((word, j) => checkValue(`${place}[${j}]`, word, TEXT));
  });
  return list as Text[];
}
