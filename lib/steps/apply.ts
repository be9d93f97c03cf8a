/** Python's `apply_chat_template`: the pipeline, with its result in the shape that Python gives. */
import { type ApplyChatTemplateOptions, encoderOptions, templateVariables } from "../core/format/options.ts";
import type { Prompt } from "../core/format/prompt.ts";
import type { Diagnostic } from "../core/host/diagnostic.ts";
import { describeTemplate } from "../core/jinja/render.ts";
import { type Encoding, type EncodingWith, type Form, shapeBatch } from "../core/tokenizer/shape.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { type ConversationOrMessages, isBatch } from "./conversation.ts";
import { isTrained, type Region, tokenReasons } from "./mask.ts";
import { renderPrompt } from "./render.ts";
import { conversationsOf, type Labelled, type PipelineResult, runPipeline } from "./pipeline.ts";
import { missingMessageWarnings, optionWarnings, printWarnings } from "./helpers/warnings.ts";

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
 * `tokenize: false` it gives the text. Options that it does not know are variables for the template. As in Python,
 * messages go to the template as they are. If it leaves out all of a message's text, there is a warning.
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
export function applyChatTemplate<const O extends ApplyChatTemplateOptions = Record<never, never>>(
  tokenizer: Tokenizer,
  messages: ConversationOrMessages,
  options?: O,
): TemplateOutput<O, string, "one">;
export function applyChatTemplate<const O extends ApplyChatTemplateOptions = Record<never, never>>(
  tokenizer: Tokenizer,
  batch: readonly ConversationOrMessages[],
  options?: O,
): TemplateOutput<O, string[], "batch">;
export function applyChatTemplate(
  tokenizer: Tokenizer,
  given: ConversationOrMessages | readonly ConversationOrMessages[],
  options: ApplyChatTemplateOptions = {},
): unknown {
  const batched = isBatch(given);
  templateVariables(options); // Checks the options.
  checkCombination(options);
  const conversations = conversationsOf(given);
  function warnOf(prompts: Prompt[], others: Diagnostic[] = []): void {
    const unused = optionWarnings(conversations, prompts, options);
    printWarnings([...unused, ...missingMessageWarnings(prompts), ...others], options);
  }

  if (options.tokenize === false) {
    const prompts = conversations.map((conversation) => renderPrompt(tokenizer, conversation, options));
    warnOf(prompts);
    return batched ? prompts.map(({ text }) => text) : prompts[0].text;
  }
  const masked = options.return_assistant_tokens_mask
    ? runPipeline(tokenizer, given, options, { train_on: "all" })
    : undefined;
  const { prompts, batch, samples, diagnostics } = masked ?? runPipeline(tokenizer, given, options);
  if (masked && !describeTemplate(prompts[0].template).hasGeneration) diagnostics.push(NO_GENERATION_BLOCK);
  warnOf(prompts, diagnostics);
  const columns = masked && { assistant_masks: assistantMasks(masked) };
  const encoding = shapeBatch(tokenizer, batch, encoderOptions(options), { batched, samples, columns });
  return options.return_dict === false ? encoding.input_ids : encoding;
}

const NO_GENERATION_BLOCK: Diagnostic = {
  rule: "no-generation-block",
  severity: "warning",
  message:
    "return_assistant_tokens_mask gives only zeros, because this template has no {% generation %} block.",
  remedy: "trace() infers the mask from any template: use its labels.",
};

/** The combinations that Python refuses. */
function checkCombination(options: ApplyChatTemplateOptions): void {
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

/** As in Python, this follows only the template's `{% generation %}` blocks, and ignores flags such as `weight`. */
function assistantMasks({ prompts, batch, samples }: PipelineResult<Labelled>): number[][] {
  return samples.map((sample, row) => {
    const blocks = prompts[sample].replies
      .filter(({ marked, start, end }) => marked && start < end)
      .map(({ start, end }): Region => ({ start, end, reason: "generation block" }));
    const tokens = { attention_mask: batch.attention_mask[row], offset_mapping: batch.offset_mapping[row] };
    return tokenReasons(tokens, blocks).map((reason) => Number(isTrained(reason)));
  });
}
