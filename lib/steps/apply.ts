/** Python's `apply_chat_template`. It only composes the steps: render, encode, truncate, pad, shape. */
import { warn } from "../options.ts";
import { describeTemplate } from "../template/render.ts";
import { encodeRows, type Encoding, type Row, shapeRows } from "../tokens/encode.ts";
import type { Form } from "../tokens/shape.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import { isTrained, type Region, tokenReasons } from "./mask.ts";
import { checkConversation, type Conversation, isBatch } from "../chat/messages.ts";
import { misplacedOptions } from "../chat/misplaced.ts";
import { type ChatOptions, encoderOptions } from "../chat/options.ts";
import { type Prompt, renderPrompt } from "./render.ts";
import { typedControlTokens } from "../chat/sanitize.ts";

/** The result's type follows the options, as its shape does in Python. */
type Result<O, Text, Plain extends Form> = O extends { tokenize: false } ? Text
  : O extends { return_tensors: "pt" | "np" } ? Encoded<O, "tensors">
  : O extends { tokenizer_kwargs: { return_overflowing_tokens: true } } ? Encoded<O, "batch">
  : Encoded<O, Plain>;
type Encoded<O, F extends Form> = O extends { return_dict: false } ? Encoding<F>["input_ids"]
  : Encoding<F> & { assistant_masks: Encoding<F>["input_ids"] };

export function applyChatTemplate<const O extends ChatOptions = ChatOptions>(
  tokenizer: Tokenizer,
  messages: Conversation,
  options?: O,
): Result<O, string, "one">;
export function applyChatTemplate<const O extends ChatOptions = ChatOptions>(
  tokenizer: Tokenizer,
  batch: readonly Conversation[],
  options?: O,
): Result<O, string[], "batch">;
export function applyChatTemplate(
  tokenizer: Tokenizer,
  messages: Conversation | readonly Conversation[],
  options: ChatOptions = {},
): unknown {
  const batched = isBatch(messages);
  const prompts = renderAll(tokenizer, messages, options);
  checkCombination(options);
  if (options.tokenize === false) {
    const texts = prompts.map(({ rendered }) => rendered.text);
    return batched ? texts : texts[0];
  }
  const masked = options.return_assistant_tokens_mask ?? false;
  const rows = encodePrompts(tokenizer, prompts, options, masked);
  const columns = masked ? { assistant_masks: assistantMasks(prompts, rows) } : undefined;
  const encoding = shapeRows(tokenizer, rows, encoderOptions(options), { batched, columns });
  return options.return_dict === false ? encoding.input_ids : encoding;
}

/** The combinations that Python refuses. */
function checkCombination(options: ChatOptions): void {
  const mask = options.return_assistant_tokens_mask;
  const sanitize = options.sanitize_control_tokens;
  const clash = mask && (options.tokenize === false || options.return_dict === false)
    ? "return_assistant_tokens_mask adds a field beside the IDs. Leave tokenize and return_dict on."
    : mask && (options.continue_final_message || sanitize)
    ? `return_assistant_tokens_mask cannot be combined with ${
      sanitize ? "sanitize_control_tokens" : "continue_final_message"
    }. Use trace(), which can do both.`
    : sanitize && options.tokenize === false
    ? "sanitize_control_tokens changes the IDs and not the text. Leave tokenize on."
    : "";
  if (clash) throw new Error(clash);
}

/** A loop over a dataset passes the same options every time, and should hear of them once. */
const warned = new Set<string>();

export function renderAll(
  tokenizer: Tokenizer,
  messages: Conversation | readonly Conversation[],
  options: ChatOptions,
): Prompt[] {
  if (isBatch(messages)) {
    messages.forEach((conversation, i) => checkConversation(conversation, `batch[${i}]`));
  }
  const prompts = (isBatch(messages) ? messages : [messages]).map((one) =>
    renderPrompt(tokenizer, one, options)
  );
  if (options.tokenizer_kwargs?.verbose === false) return prompts;
  for (const { message } of misplacedOptions(prompts[0].template, options)) {
    if (!warned.has(message)) warn(message);
    warned.add(message);
  }
  return prompts;
}

export function encodePrompts(
  tokenizer: Tokenizer,
  prompts: Prompt[],
  options: ChatOptions,
  spans: boolean,
): Row[] {
  const texts = prompts.map(({ rendered }) => rendered.text);
  const asText = options.sanitize_control_tokens
    ? prompts.map((prompt) => typedControlTokens(tokenizer, prompt))
    : undefined;
  return encodeRows(tokenizer, texts, encoderOptions(options), { spans, asText });
}

/** Only what the template marks, as in Python. `trace` also infers a mask where it marks nothing. */
function assistantMasks(prompts: Prompt[], rows: Row[]): number[][] {
  if (!describeTemplate(prompts[0].template).hasGeneration) {
    warn(
      "return_assistant_tokens_mask gives only zeros, because this template has no {% generation %} block. " +
        "trace() infers the mask from any template: use its labels.",
    );
  }
  return rows.map((row) => {
    const blocks = prompts[row.sample].rendered.generation
      .map(([start, end]): Region => ({ start, end, reason: "generation block" }))
      .filter(({ start, end }) => start < end);
    return tokenReasons(row as Required<Row>, blocks).map((reason) => Number(isTrained(reason)));
  });
}
