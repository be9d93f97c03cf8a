/** Step 3. The tokenizer cuts text into tokens, and gives their IDs. This is Python's `tokenizer(...)`. */
import { NO_TEMPLATE } from "../core/format/no-template.ts";
import { isPrompt, type Prompt } from "../core/format/prompt.ts";
import { typedControlTokens } from "../core/format/sanitize.ts";
import { BOOLEAN, checkOptions, warn } from "../core/host/options.ts";
import { encodeSample, type TextPair, warnIfTooLong } from "../core/tokenizer/sequences.ts";
import { ENCODE_RULES, type EncodeOptions, lengthSettings, type Texts } from "../core/tokenizer/settings.ts";
import { type Encoding, type EncodingWith, type Form, shapeBatch, toBatch } from "../core/tokenizer/shape.ts";
import { readSamples } from "../core/tokenizer/texts.ts";
import { checkTokenizer, type Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { pad } from "./pad.ts";

export interface PromptOptions extends EncodeOptions {
  /** Encode control tokens that the input spells out as ordinary text. The template's own stay as they are. */
  sanitize_control_tokens?: boolean;
}

const PROMPT_RULES = { ...ENCODE_RULES, sanitize_control_tokens: BOOLEAN };

/** The names of the options that a call gives decide which fields its result is sure to have. */
type Name = keyof EncodeOptions;
type Given<K extends Name, Chosen = unknown> = Pick<EncodeOptions, K> & Chosen;
type WithOffsets<F extends Form, K> = EncodingWith<F, K | "return_offsets_mapping">;

/**
 * Turns a prompt from `render`, or any text, into model input. One gives flat lists; a batch, or overflow, one list
 * for each row. The template has written a prompt's markers already, so it gets no special tokens added. It also
 * gets `offset_mapping`, each token's place in the text, which `mask` needs.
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
export function encode<K extends Name = never>(
  tokenizer: Tokenizer,
  text: Texts | Prompt | readonly Prompt[] | null,
  options: Given<K, { return_tensors: "pt" | "np" }>,
): EncodingWith<"tensors", K>;
export function encode<K extends Name = never>(
  tokenizer: Tokenizer,
  text: Texts | Prompt | readonly Prompt[] | null,
  options: Given<K, { return_overflowing_tokens: true }>,
): EncodingWith<"batch", K | "return_overflowing_tokens">;
export function encode<K extends Name = never>(
  tokenizer: Tokenizer,
  words: readonly string[],
  options: Given<K, { is_split_into_words: true }>,
): EncodingWith<"one", K>;
export function encode<K extends Name = never>(
  tokenizer: Tokenizer,
  text: string,
  options?: Given<K>,
): EncodingWith<"one", K>;
export function encode<K extends Name = never>(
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
export function encode<K extends Name = never>(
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
  checkOptions("encode", options, ENCODE_RULES);
  const { text_pair, text_target, text_pair_target, is_split_into_words: words, verbose } = options;
  const hasText = input != null || text_target == null;
  if (verbose !== false && text_pair != null && !hasText) warn("text_pair has no effect without text.");
  if (verbose !== false && text_pair_target != null && text_target == null) {
    warn("text_pair_target has no effect without text_target.");
  }

  const encodeTargets = (options: EncodeOptions) => {
    const targets = readSamples(["text_target", text_target], ["text_pair_target", text_pair_target], words);
    return encodeSamples(tokenizer, ...targets, options);
  };
  if (!hasText) return encodeTargets(options);
  const encoding = encodeSamples(
    tokenizer,
    ...readSamples(["text", input], ["text_pair", text_pair], words),
    options,
  );
  if (text_target == null) return encoding;
  return { ...encoding, labels: encodeTargets({ ...options, verbose: false }).input_ids };
}

function encodePrompts(
  tokenizer: Tokenizer,
  prompts: Prompt[],
  batched: boolean,
  options: PromptOptions,
): Encoding {
  checkOptions("encode", options, PROMPT_RULES);
  const refused =
    (["add_special_tokens", "text_pair", "text_target", "text_pair_target", "is_split_into_words"] as const)
      .find((name) => options[name]);
  if (refused) {
    throw new TypeError(`encode: a prompt is whole as it is. Remove ${refused}, or give prompt.text.`);
  }
  const samples = prompts.map((prompt): TextPair => ({
    text: prompt.text,
    asText: options.sanitize_control_tokens ? typedControlTokens(tokenizer, prompt) : undefined,
    withOffsets: true,
  }));
  const add_special_tokens = prompts[0].template === NO_TEMPLATE;
  return encodeSamples(tokenizer, samples, batched, { ...options, add_special_tokens });
}

function encodeSamples(
  tokenizer: Tokenizer,
  given: TextPair[],
  batched: boolean,
  options: EncodeOptions,
): Encoding {
  const { truncation, padding } = lengthSettings(tokenizer, options);
  const encoded = given.map((sample) => encodeSample(tokenizer, sample, options, truncation));
  const rows = encoded.flat();
  if (options.verbose !== false && options.max_length == null) warnIfTooLong(tokenizer, rows);
  const batch = padding ? pad(rows, padding) : toBatch(rows);
  const samples = encoded.flatMap((windows, sample) => windows.map(() => sample));
  const return_offsets_mapping = options.return_offsets_mapping ?? Boolean(batch.offset_mapping);
  return shapeBatch(tokenizer, batch, { ...options, return_offsets_mapping }, { batched, samples });
}
