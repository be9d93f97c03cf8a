/** Step 3. The tokenizer cuts text into tokens, and gives their IDs. This is Python's `tokenizer(...)`. */
import { SANITIZE, type Sanitize } from "../core/format/options.ts";
import { isPrompt, type Prompt } from "../core/format/prompt.ts";
import { spansToSanitize } from "../core/format/sanitize.ts";
import { checkOptions, fullMessage, warn } from "../core/host/options.ts";
import { encodeSample, findTooLong, type TextPair, type Tokens } from "../core/tokenizer/sequences.ts";
import {
  ENCODE_RULES,
  type EncodeOptions,
  lengthSettings,
  type Texts,
  type Truncation,
} from "../core/tokenizer/settings.ts";
import { type Encoding, type EncodingWith, type Form, shapeBatch, toBatch } from "../core/tokenizer/shape.ts";
import { readSamples } from "../core/tokenizer/texts.ts";
import { checkTokenizer, type Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { padRows } from "./pad.ts";
import { textOfIds } from "./helpers/pairing.ts";

export interface PromptOptions extends EncodeOptions {
  /** Encodes control tokens in the input as ordinary text. It is off by default, as in Python. */
  sanitize_control_tokens?: Sanitize;
}

const PROMPT_RULES = { ...ENCODE_RULES, sanitize_control_tokens: SANITIZE };
const NOT_FOR_PROMPTS = [
  "add_special_tokens",
  "text_pair",
  "text_target",
  "text_pair_target",
  "is_split_into_words",
] as const;

// The overloads below only give the result its type: which fields it has, and how deeply their lists are nested.
type OptionName = keyof EncodeOptions;
type Given<K extends OptionName, Chosen = unknown> = Pick<EncodeOptions, K> & Chosen;
type WithOffsets<F extends Form, K> = EncodingWith<F, K | "return_offsets_mapping">;

/**
 * Turns a prompt from `render`, or any text, into model input. One text gives flat lists. A batch, or overflow, gives
 * a list for each row. A prompt gets no special tokens added, because the template has written them already. Its
 * encoding also has `offset_mapping`, each token's place in the text, which `mask` needs.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { encode, loadTokenizer, render } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const prompt = render(tokenizer, [{ role: "user", content: "Hi" }]);
 * const { offset_mapping } = encode(tokenizer, prompt);
 * assert.equal(prompt.text.slice(...offset_mapping[0]), "<|im_start|>");
 *
 * const batch = encode(tokenizer, ["Hi", "Hi there"], { padding: true, padding_side: "left" });
 * assert.deepEqual(batch.attention_mask, [[0, 1], [1, 1]]);
 * ```
 */
export function encode<K extends OptionName = never>(
  tokenizer: Tokenizer,
  text: Texts | Prompt | readonly Prompt[] | null,
  options: Given<K, { return_tensors: "pt" | "np" }>,
): EncodingWith<"tensors", K>;
export function encode<K extends OptionName = never>(
  tokenizer: Tokenizer,
  text: Texts | Prompt | readonly Prompt[] | null,
  options: Given<K, { return_overflowing_tokens: true }>,
): EncodingWith<"batch", K | "return_overflowing_tokens">;
export function encode<K extends OptionName = never>(
  tokenizer: Tokenizer,
  words: readonly string[],
  options: Given<K, { is_split_into_words: true }>,
): EncodingWith<"one", K>;
export function encode<K extends OptionName = never>(
  tokenizer: Tokenizer,
  text: string,
  options?: Given<K>,
): EncodingWith<"one", K>;
export function encode<K extends OptionName = never>(
  tokenizer: Tokenizer,
  texts: Exclude<Texts, string>,
  options?: Given<K>,
): EncodingWith<"batch", K>;
export function encode<K extends keyof PromptOptions = never>(
  tokenizer: Tokenizer,
  prompt: Prompt,
  options?: Pick<PromptOptions, K>,
): WithOffsets<"one", K>;
export function encode<K extends keyof PromptOptions = never>(
  tokenizer: Tokenizer,
  prompts: readonly Prompt[],
  options?: Pick<PromptOptions, K>,
): WithOffsets<"batch", K>;
export function encode<K extends OptionName = never>(
  tokenizer: Tokenizer,
  text: Texts | null,
  options?: Given<K>,
): EncodingWith<Form, K>;
export function encode(tokenizer: Tokenizer, input: unknown, options: PromptOptions = {}): Encoding {
  checkTokenizer("encode", tokenizer);
  if (isPrompt(input)) return encodePrompts(tokenizer, [input], false, options);
  if (Array.isArray(input) && input.length && input.every(isPrompt)) {
    return encodePrompts(tokenizer, input, true, options);
  }
  return encodeTexts(tokenizer, input, options);
}

/** The `encode` step for one prompt. It gives one row, or several if truncation keeps the overflow. */
export function encodePrompt(
  tokenizer: Tokenizer,
  prompt: Prompt,
  options: PromptOptions,
  truncation?: Truncation,
): Tokens[] {
  const { sanitize_control_tokens: sanitize } = options;
  const asText = sanitize ? spansToSanitize(tokenizer, prompt, sanitize) : undefined;
  return encodeSample(tokenizer, { text: prompt.text, asText, withOffsets: true }, options, truncation);
}

function encodePrompts(
  tokenizer: Tokenizer,
  prompts: Prompt[],
  batched: boolean,
  given: PromptOptions,
): Encoding {
  checkOptions("encode", given, PROMPT_RULES);
  const refused = NOT_FOR_PROMPTS.find((name) => given[name]);
  if (refused) {
    throw new TypeError(`encode: a prompt is whole as it is. Remove ${refused}, or give prompt.text.`);
  }
  const options = { ...given, add_special_tokens: false };
  const encoding = encodeAll(
    tokenizer,
    batched,
    options,
    (truncation) => prompts.map((prompt) => encodePrompt(tokenizer, prompt, options, truncation)),
  );
  if (!batched) textOfIds.set(encoding.input_ids, prompts[0].text);
  return encoding;
}

function encodeTexts(tokenizer: Tokenizer, input: unknown, options: EncodeOptions): Encoding {
  checkOptions("encode", options, ENCODE_RULES);
  const { text_pair, text_target, text_pair_target, is_split_into_words: words, verbose } = options;
  const onlyTargets = input == null && text_target != null;
  if (verbose !== false && text_pair != null && onlyTargets) warn("text_pair has no effect without text.");
  if (verbose !== false && text_pair_target != null && text_target == null) {
    warn("text_pair_target has no effect without text_target.");
  }

  function encodeSamples([samples, batched]: [TextPair[], boolean], options: EncodeOptions): Encoding {
    return encodeAll(
      tokenizer,
      batched,
      options,
      (truncation) => samples.map((sample) => encodeSample(tokenizer, sample, options, truncation)),
    );
  }
  const readTargets = () =>
    readSamples(["text_target", text_target], ["text_pair_target", text_pair_target], words);
  if (onlyTargets) return encodeSamples(readTargets(), options);
  const encoding = encodeSamples(readSamples(["text", input], ["text_pair", text_pair], words), options);
  if (text_target == null) return encoding;
  // The same options have been warned of once already.
  return { ...encoding, labels: encodeSamples(readTargets(), { ...options, verbose: false }).input_ids };
}

/** Pads what `encodeEach` gives, which is a list of rows for each text, and returns it in Python's shape. */
function encodeAll(
  tokenizer: Tokenizer,
  batched: boolean,
  options: EncodeOptions,
  encodeEach: (truncation?: Truncation) => Tokens[][],
): Encoding {
  const { truncation, padding, diagnostics } = lengthSettings(tokenizer, options);
  const rowsByText = encodeEach(truncation);
  const rows = rowsByText.flat();
  if (options.max_length == null) diagnostics.push(...findTooLong(tokenizer, rows));
  if (options.verbose !== false) diagnostics.map(fullMessage).forEach(warn);

  const batch = padding ? padRows(rows, padding) : toBatch(rows);
  const samples = rowsByText.flatMap((ownRows, index) => ownRows.map(() => index));
  const return_offsets_mapping = options.return_offsets_mapping ?? Boolean(batch.offset_mapping);
  return shapeBatch(tokenizer, batch, { ...options, return_offsets_mapping }, { batched, samples });
}
