/** Every step in one call: messages → template → IDs → generation → text → message. */
import type { RenderOptions, Sanitize } from "../core/format/options.ts";
import type { ResponseEvent } from "../core/format/response/events.ts";
import { checkOptions, checkValue, fullMessage, FUNCTION, OBJECT } from "../core/host/options.ts";
import type { Message } from "../core/messages/messages.ts";
import type { Model } from "../core/model/load.ts";
import { prepareGeneration } from "../core/model/loop.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { type ConversationOrMessages, messagesOf } from "./conversation.ts";
import { DEFAULT_CANDIDATES, STEP_RULES, type StepOptions } from "./generate.ts";
import { splitOptions } from "./helpers/chat-options.ts";
import {
  constrain,
  forbidCalls,
  type ResponseFormat,
  type ToolChoice,
  wantedReply,
} from "./helpers/constraint.ts";
import { encodeForReply } from "./helpers/deliver.ts";
import { withReply } from "./helpers/history.ts";
import { checkFormat, parseReply, withUsableTemplate } from "./helpers/read-reply.ts";
import { ReplyDecoder } from "./helpers/reply-text.ts";
import { withTemplateInputs } from "./helpers/template-inputs.ts";
import { generateTurn, type ReplyStep } from "./helpers/turn.ts";
import { warnOfTurn } from "./helpers/warnings.ts";
import { getResponseParser, type ParsedResponse, replyFormatOf } from "./parse.ts";

/** The options of `chat`: those of `render`, those of `generateSteps`, and some of its own. */
export interface ReplyOptions extends RenderOptions, StepOptions {
  /** By default `"auto"`: text from users, tools and documents cannot become a control token. `false` allows that. */
  sanitize_control_tokens?: Sanitize;
  /** How to read the reply, as in `parseResponse`. */
  response_template?: object | null;
  /** Holds the answer to JSON, or to a JSON schema. The model is not told of it, so ask for it in a message too. */
  response_format?: ResponseFormat | null;
  /** Forces a tool call, in the template's own format, or forbids one. */
  tool_choice?: ToolChoice | null;
  /** Called with each piece of text as it is generated. No piece holds half a character, or a part of a stop string. */
  on_text?: (text: string) => void;
  /** Called with the events of `getResponseParser`, which keep reasoning, content and calls apart. */
  on_event?: (event: ResponseEvent) => void;
}

/** `message` and `problems` are what `parseResponse` makes of the reply, any prefill included. */
export interface ChatReply extends ParsedResponse {
  /** The new text, without special tokens and without a stop string. */
  text: string;
  /** `"tool_calls"` is given only if there is no problem. `"abort"` says that `signal` stopped the reply. */
  finish_reason: "stop" | "tool_calls" | "length" | "abort";
  /** The conversation with the reply appended, or with its prefill continued. It can be sent again. */
  messages: Message[];
  /** The prompt's text, and its IDs. */
  prompt: string;
  input_ids: number[];
  /** How many of those IDs were in the cache from the last turn, and were not read again. */
  cached_tokens: number;
  /** The reply's IDs, and how each was chosen. */
  new_ids: number[];
  steps: ReplyStep[];
}

const OWN_RULES = { on_text: FUNCTION, on_event: FUNCTION, candidates: STEP_RULES.candidates };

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
  const { on_text, on_event, candidates: count, response_template, response_format, tool_choice, ...others } =
    options;
  checkOptions("chat", { on_text, on_event, candidates: count }, OWN_RULES);
  const candidates = count ?? DEFAULT_CANDIDATES;
  const messages = messagesOf(conversation);
  const { generateOptions, templateOptions } = splitOptions(model, messages, others);
  const prefill = templateOptions.continue_final_message;
  if (tool_choice === "none") templateOptions.tools = null;

  const { prompt, inputs, diagnostics } = encodeForReply("chat", tokenizer, conversation, templateOptions);
  const parseOptions = withUsableTemplate(tokenizer, {
    ...withTemplateInputs(conversation, templateOptions),
    response_template,
    prefix: prompt.text,
  });
  const wanted = wantedReply(response_format, tool_choice, parseOptions.tools);
  const generation = prepareGeneration("chat", model, inputs, { tokenizer, ...generateOptions });
  const { warnings, stopStrings } = generation.settings;
  const rememberWarnings = warnOfTurn(
    messages,
    [...diagnostics.map(fullMessage), ...warnings],
    templateOptions,
  );

  const parser = on_event && getResponseParser(tokenizer, parseOptions);
  const emit = (events?: ResponseEvent[]) => events?.forEach((event) => on_event?.(event));
  emit(parser?.initial_events);
  if (tool_choice === "none") forbidCalls(generation, tokenizer, replyFormatOf(tokenizer, parseOptions));
  const constraint = wanted &&
    await constrain(generation, tokenizer, replyFormatOf(tokenizer, parseOptions), wanted, {
      prompt: prompt.text,
      candidates,
    });

  let [text, raw] = ["", ""];
  const { steps, cached_tokens } = await generateTurn(generation, {
    decoder: new ReplyDecoder(
      tokenizer,
      prefill ? inputs.input_ids : [],
      prompt.text,
      stopStrings?.strings ?? [],
    ),
    constraint,
    candidates,
    reusesCache: isExactInAnyPasses(model),
    signal: options.signal,
    onPiece(piece) {
      text += piece.text;
      raw += piece.raw;
      if (piece.text) on_text?.(piece.text);
      emit(parser?.feed(piece.raw));
    },
  }).finally(() => constraint?.dispose());
  emit(parser?.finalize().events);

  const stop = steps.at(-1)?.stop ?? null;
  const read = parseReply(tokenizer, raw, { stop }, parseOptions);
  const parsed = { message: read.message, problems: checkFormat(read, wanted?.json) };
  const continued = steps.length ? withReply(messages, prefill, text, parsed) : [...messages];
  if (steps.length) rememberWarnings(continued.at(-1)!);
  return {
    text,
    ...parsed,
    finish_reason: finishReason(stop, parsed),
    messages: continued,
    prompt: prompt.text,
    input_ids: inputs.input_ids,
    cached_tokens,
    new_ids: steps.map(({ id }) => id),
    steps,
  };
}

/** Where activations are rounded to 8 bits, the IDs depend on how the prompt is divided into passes. */
function isExactInAnyPasses({ dtype, device }: Model): boolean {
  return dtype === "fp32" || (dtype === "q8" && device === "wasm");
}

function finishReason(
  stop: ReplyStep["stop"],
  { message, problems }: ParsedResponse,
): ChatReply["finish_reason"] {
  if (!stop) return "abort";
  if (stop === "max_new_tokens" || stop === "max_length") return "length";
  return message.tool_calls?.length && !problems.length ? "tool_calls" : "stop";
}
