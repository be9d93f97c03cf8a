/** Python's `apply_chat_template`: the walk, with its result in the shape that Python gives. */
import { type ChatOptions, encoderOptions, templateVariables } from "../core/format/options.ts";
import { warn } from "../core/host/options.ts";
import { describeTemplate } from "../core/jinja/render.ts";
import { type Encoding, type EncodingWith, type Form, shapeBatch } from "../core/tokenizer/shape.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { type ConversationOrMessages, isBatch } from "./conversation.ts";
import { isTrained, type Region, tokenReasons } from "./mask.ts";
import { render } from "./render.ts";
import { conversationsOf, type Labelled, type Walk, walk } from "./pipeline.ts";

/** The result's type follows the options, as its shape does in Python. */
type TemplateOutput<O, Text, Plain extends Form> = O extends { tokenize: false } ? Text
  : O extends { return_tensors: "pt" | "np" } ? Encoded<O, "tensors">
  : O extends { tokenizer_kwargs: { return_overflowing_tokens: true } } ? Encoded<O, "batch">
  : Encoded<O, Plain>;
type Encoded<O, F extends Form> = O extends { return_dict: false } ? Encoding<F>["input_ids"]
  :
    & EncodingWith<F, O extends { tokenizer_kwargs?: infer Kwargs } ? keyof NonNullable<Kwargs> : never>
    & Masks<O, F>;
type Masks<O, F extends Form> = "return_assistant_tokens_mask" extends keyof O
  ? { assistant_masks: Encoding<F>["input_ids"] }
  : { assistant_masks?: undefined };

/**
 * Renders and encodes one conversation or a batch, and truncates and pads if the options say so. With
 * `tokenize: false` it gives the text. Options that it does not know are variables for the template.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { applyChatTemplate, decode, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const messages = [{ role: "user", content: "Name a knot." }];
 * const { input_ids } = applyChatTemplate(tokenizer, messages, { add_generation_prompt: true });
 * assert.equal(decode(tokenizer, input_ids.slice(-4)), "<|im_start|>assistant\n");
 * ```
 */
export function applyChatTemplate<const O extends ChatOptions = Record<never, never>>(
  tokenizer: Tokenizer,
  messages: ConversationOrMessages,
  options?: O,
): TemplateOutput<O, string, "one">;
export function applyChatTemplate<const O extends ChatOptions = Record<never, never>>(
  tokenizer: Tokenizer,
  batch: readonly ConversationOrMessages[],
  options?: O,
): TemplateOutput<O, string[], "batch">;
export function applyChatTemplate(
  tokenizer: Tokenizer,
  given: ConversationOrMessages | readonly ConversationOrMessages[],
  options: ChatOptions = {},
): unknown {
  const batched = isBatch(given);
  templateVariables(options);
  checkCombination(options);
  if (options.tokenize === false) {
    const texts = conversationsOf(given).map((conversation) => render(tokenizer, conversation, options).text);
    return batched ? texts : texts[0];
  }
  const masked = options.return_assistant_tokens_mask ? walk(tokenizer, given, options, "all") : undefined;
  const { batch, samples } = masked ?? walk(tokenizer, given, options);
  const columns = masked && { assistant_masks: assistantMasks(masked) };
  const encoding = shapeBatch(tokenizer, batch, encoderOptions(options), { batched, samples, columns });
  return options.return_dict === false ? encoding.input_ids : encoding;
}

/** The combinations that Python refuses. */
function checkCombination(options: ChatOptions): void {
  if (options.return_assistant_tokens_mask) {
    if (options.tokenize === false || options.return_dict === false) {
      throw new Error(
        "return_assistant_tokens_mask adds a field beside the IDs. Leave tokenize and return_dict on.",
      );
    }
    const other = ["sanitize_control_tokens", "continue_final_message"].find((name) => options[name]);
    if (other) {
      throw new Error(
        `return_assistant_tokens_mask cannot be combined with ${other}. Use trace(), which can do both.`,
      );
    }
  }
  if (options.sanitize_control_tokens && options.tokenize === false) {
    throw new Error("sanitize_control_tokens changes the IDs and not the text. Leave tokenize on.");
  }
}

/** Only what the template marks, whatever a message's flags say, as in Python. `mask` also infers and obeys flags. */
function assistantMasks({ prompts, batch, samples }: Walk<Labelled>): number[][] {
  if (!describeTemplate(prompts[0].template).hasGeneration) {
    warn(
      "return_assistant_tokens_mask gives only zeros, because this template has no {% generation %} block. " +
        "trace() infers the mask from any template: use its labels.",
    );
  }
  return samples.map((sample, row) => {
    const blocks = prompts[sample].replies
      .filter(({ marked, start, end }) => marked && start < end)
      .map(({ start, end }): Region => ({ start, end, reason: "generation block" }));
    const tokens = { attention_mask: batch.attention_mask[row], offset_mapping: batch.offset_mapping[row] };
    return tokenReasons(tokens, blocks).map((reason) => Number(isTrained(reason)));
  });
}
