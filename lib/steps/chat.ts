/** Every step in one call: messages → template → IDs → generation → text → message. */
import type { RenderOptions, Sanitize } from "../core/format/options.ts";
import { problem, toResponseProblem } from "../core/format/response/problems.ts";
import { checkValue, OBJECT, warn } from "../core/host/options.ts";
import { type Message, type Messages, nextTurn, REASONING_FIELDS } from "../core/messages/messages.ts";
import type { Model } from "../core/model/load.ts";
import { GENERATE_RULES, type GenerateOptions } from "../core/model/settings.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { type ConversationOrMessages, messagesOf } from "./conversation.ts";
import { type DecodeStream, decodeStream } from "./decode.ts";
import { encodeForReply } from "./helpers/deliver.ts";
import { generateSteps, type Step } from "./generate.ts";
import { type ParsedResponse, type ParseOptions, parseResponse } from "./parse.ts";
import { withTemplateInputs } from "./helpers/template-inputs.ts";
import { printWarnings } from "./helpers/warnings.ts";

/** The options of `chat`: those of `render`, those of `generate`, and three of its own. */
export interface ReplyOptions
  extends RenderOptions, Omit<GenerateOptions, "return_dict_in_generate" | "output_scores"> {
  /** By default `"auto"`: text from users, tools and documents cannot become a control token. `false` allows that. */
  sanitize_control_tokens?: Sanitize;
  /** How to read the reply, as in `parseResponse`. */
  response_template?: object | null;
  /** Called with each piece of text as it is generated. No piece holds half a character. */
  on_text?: (text: string) => void;
}

/** `message` and `problems` are what `parseResponse` makes of the reply, any prefill included. */
export interface ChatReply extends ParsedResponse {
  /** The new text, without special tokens. */
  text: string;
  /** The conversation with the reply appended, or with its prefill continued. It can be sent again. */
  messages: Message[];
  /** The prompt's text, and its IDs. */
  prompt: string;
  input_ids: number[];
  /** The reply's IDs, and how each was chosen. */
  new_ids: number[];
  steps: Step[];
}

/** The default of Python's text-generation pipeline. */
const DEFAULT_NEW_TOKENS = 256;

/**
 * Takes one conversation through every step, and gives the model's reply. If the last message is the assistant's,
 * it is a prefill: the model continues it. Options that `generate` knows go to it, and the rest to the template.
 *
 * Unlike `applyChatTemplate`, this adapts the messages to the template, and throws if some input still cannot reach
 * the prompt. Text from users, tools and documents stays text, so it cannot open a turn of its own.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { chat, loadModel, loadTokenizer } from "tokenwalk";
 *
 * const messages = [{ role: "user", content: "What is the capital of France?" }];
 * const { text } = await chat(await loadModel("smollm2"), await loadTokenizer("smollm2"), messages);
 * assert.equal(text, "The capital of France is Paris.");
 * ```
 */
export async function chat(
  model: Model,
  tokenizer: Tokenizer,
  conversation: ConversationOrMessages,
  options: ReplyOptions = {},
): Promise<ChatReply> {
  checkValue("chat: options", options, OBJECT);
  const { on_text, response_template, ...others } = options;
  const messages = messagesOf(conversation);
  const { generateOptions, templateOptions } = splitOptions(model, messages, others);
  const prefill = templateOptions.continue_final_message;

  const { prompt, inputs, diagnostics } = encodeForReply("chat", tokenizer, conversation, templateOptions);
  printWarnings(diagnostics, templateOptions);

  const prefillIds = prefill ? inputs.input_ids : [];
  const stream = replyStream(tokenizer, prefillIds, true);
  const steps: Step[] = [];
  let text = "";
  for await (const step of generateSteps(model, inputs, { tokenizer, ...generateOptions })) {
    steps.push(step);
    const piece = stream.push(step.id) + (step.stop ? stream.end() : "");
    text += piece;
    if (piece) on_text?.(piece);
  }

  // People read the reply without its special tokens. The parser needs them, since they may mark a tool call.
  const new_ids = steps.map(({ id }) => id);
  const rawStream = replyStream(tokenizer, prefillIds, false);
  const raw = new_ids.map((id) => rawStream.push(id)).join("") + rawStream.end();
  const parseOptions = {
    ...withTemplateInputs(conversation, templateOptions),
    response_template,
    prefix: prompt.text,
  };
  const parsed = parseReply(tokenizer, raw, steps[steps.length - 1], parseOptions);

  const history = withReply(messages, prefill, text, parsed);
  return {
    text,
    ...parsed,
    messages: history,
    prompt: prompt.text,
    input_ids: inputs.input_ids,
    new_ids,
    steps,
  };
}

/** Sorts the options by the step that takes them, and adds `chat`'s defaults. */
function splitOptions(
  model: Model,
  messages: Messages,
  options: ReplyOptions,
): { generateOptions: GenerateOptions; templateOptions: RenderOptions } {
  const generateOptions: Record<string, unknown> = {};
  const templateOptions: RenderOptions = {};
  for (const [name, value] of Object.entries(options)) {
    if (Object.hasOwn(GENERATE_RULES, name)) generateOptions[name] = value;
    else templateOptions[name] = value;
  }
  const limit = options.max_length ?? options.max_new_tokens ?? model?.generation_config?.max_new_tokens;
  if (limit == null) generateOptions.max_new_tokens = DEFAULT_NEW_TOKENS;
  const endsWithReply = nextTurn(messages).continue_final_message;
  templateOptions.continue_final_message ??= endsWithReply && !options.add_generation_prompt;
  templateOptions.add_generation_prompt ??= !templateOptions.continue_final_message;
  return { generateOptions, templateOptions };
}

/** A SentencePiece decoder drops the space at the start of a text. After a prefill it must stay, so decode that first. */
export function replyStream(
  tokenizer: Tokenizer,
  prefillIds: number[],
  skip_special_tokens: boolean,
): DecodeStream {
  const stream = decodeStream(tokenizer, { skip_special_tokens });
  for (const id of prefillIds) stream.push(id);
  return stream;
}

/** Only the last step shows whether a reply that looks complete was cut off by the length limit. */
export function parseReply(
  tokenizer: Tokenizer,
  raw: string,
  last: Step,
  options: ParseOptions,
): ParsedResponse {
  const parsed = parseWithFallback(tokenizer, raw, options);
  const isCut = last.stop === "max_new_tokens" || last.stop === "max_length";
  if (!isCut || parsed.problems.some(({ kind }) => kind.startsWith("cut_"))) return parsed;
  return { ...parsed, problems: [...parsed.problems, toResponseProblem(problem("cut-reply", raw))] };
}

/** If the model's own `response_template` is broken, the reply is read without it, so that it is not lost. */
function parseWithFallback(tokenizer: Tokenizer, raw: string, options: ParseOptions): ParsedResponse {
  try {
    return parseResponse(tokenizer, raw, options);
  } catch (error) {
    if (!(error instanceof TypeError) || options.response_template !== undefined) throw error;
    warn(`${error.message} The reply was read without it.`);
    return parseResponse(tokenizer, raw, { ...options, response_template: null });
  }
}

/**
 * A reply with tool calls or reasoning joins the conversation as the parsed message. A plain answer joins it as its
 * text. So does a reply with a problem, such as one that was cut off, which can then be continued.
 */
function withReply(
  messages: Messages,
  prefill: boolean | string | undefined,
  text: string,
  { message, problems }: ParsedResponse,
): Message[] {
  const earlier = prefill ? messages.slice(0, -1) : messages;
  const asText = prefill
    ? appendText(messages[messages.length - 1], prefill === true ? "content" : prefill, text)
    : { role: "assistant", content: text };
  const hasParts = !problems.length && ["tool_calls", ...REASONING_FIELDS].some((field) => message[field]);
  return [...earlier, hasParts ? { ...asText, content: "", ...message } : asText];
}

function appendText(message: Message, field: string, text: string): Message {
  const value = message[field];
  return {
    ...message,
    [field]: Array.isArray(value) ? [...value, { type: "text", text }] : `${value ?? ""}${text}`,
  };
}
