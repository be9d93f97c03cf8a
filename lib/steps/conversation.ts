/** Step 1. A dataset's row, or a request's body, becomes a conversation. */
import { mediaOf } from "../core/messages/media.ts";
import type { Message, Messages } from "../core/messages/messages.ts";
import type { RemarkRule } from "../core/messages/row-error.ts";
import {
  readColumns,
  readLabel,
  readShape,
  readTemplateInputs,
  type Row,
  type TemplateInputs,
} from "../core/messages/shapes.ts";
import { readTrained, type Trained } from "../core/messages/trained.ts";
import type { Diagnostic } from "../core/host/diagnostic.ts";
import { BOOLEAN, checkOptions, isRecord } from "../core/host/options.ts";

export interface Conversation extends TemplateInputs {
  messages: Message[];
  /** For each message, whether it counts toward the loss. */
  trained: Trained[];
  /** The shape that the row had, such as "alpaca". */
  shape: string;
  /** Notes on what was changed while reading the row, or looks like a mistake. */
  remarks: Diagnostic<RemarkRule>[];
  /** The columns that the messages were read from. */
  columns?: string[];
  /** The row's images, videos and sounds, as they are stored. */
  media?: unknown[];
  /** In a preference pair, `messages` are the chosen side. This is the rejected side. Both start with the prompt. */
  rejected?: Conversation;
  /** In a pair, or a row with `prompt` and `completion`: how many of the messages are the prompt. */
  prompt_length?: number;
  /** In a KTO row, whether the reply is a good one. */
  label?: boolean;
  /** Roles, reasoning fields, tool arguments and tool results are not adapted to the template. */
  as_stored?: boolean;
}

export interface ConversationOptions {
  /** Roles to accept besides the standard ones, such as a template's own `ipython`. */
  roles?: readonly string[];
  /**
   * Give the template each role, reasoning field, tool argument and tool result as it is stored, as a trainer would.
   * Use this to see what a trainer loses.
   */
  as_stored?: boolean;
}

/** The later steps take either of these. Plain messages go to the template exactly as they are, as in Python. */
export type ConversationOrMessages = Conversation | Messages;

/**
 * Reads a row of any known shape: messages, ShareGPT, Alpaca, prompt and completion, a preference pair, or a body
 * for Anthropic's, OpenAI's or Gemini's API. A reply is trained unless it lies in the row's prompt, or a flag on it
 * or on one of its parts says otherwise: `weight`, `train`, `loss`, `loss_mask` or `loss_weight`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { readConversation } from "tokenwalk";
 *
 * const { messages, trained } = readConversation({ instruction: "Name a knot.", output: "The bowline." });
 * assert.deepEqual(messages.map(({ role }) => role), ["user", "assistant"]);
 * assert.deepEqual(trained, [false, true]);
 * ```
 */
export function readConversation(row: unknown, options: ConversationOptions = {}): Conversation {
  checkOptions("readConversation", options, {
    roles: { accepts: Array.isArray, remedy: "a list of names" },
    as_stored: BOOLEAN,
  });
  const fields = readColumns(row);
  const remarks: Diagnostic<RemarkRule>[] = [];
  const columns: string[] = [];
  function take(row: Row, key: string): unknown {
    columns.push(key);
    return row[key];
  }
  const { shape, messages, rejected, promptLength } = readShape(fields, {
    roles: options.roles ?? [],
    remarks,
    take,
  });
  const inputs = readTemplateInputs(fields);
  const conversationOf = (messages: Message[]): Conversation => ({
    messages,
    trained: messages.map((message, index) => index >= promptLength && readTrained(message)),
    shape,
    remarks,
    columns,
    media: mediaOf(fields, messages),
    ...inputs,
    ...options.as_stored && { as_stored: true },
  });
  const conversation = conversationOf(messages);
  if (rejected) return { ...conversation, rejected: conversationOf(rejected), prompt_length: promptLength };
  if (shape === "prompt/completion") conversation.prompt_length = promptLength;
  const label = readLabel(fields);
  return label === undefined ? conversation : { ...conversation, label };
}

export function isConversation(value: unknown): value is Conversation {
  return isRecord(value) && Array.isArray(value.messages) && Array.isArray(value.trained);
}

export function isBatch(
  given: ConversationOrMessages | readonly ConversationOrMessages[],
): given is readonly ConversationOrMessages[] {
  return Array.isArray(given) && (Array.isArray(given[0]) || isConversation(given[0]));
}

export const messagesOf = (given: ConversationOrMessages): Messages =>
  isConversation(given) ? given.messages : given;

/** The same conversation, with only the messages at the indices that `keeps` accepts. */
export function keepMessages(
  given: ConversationOrMessages,
  keeps: (index: number) => boolean,
): ConversationOrMessages {
  const messages = messagesOf(given).filter((_, index) => keeps(index));
  if (!isConversation(given)) return messages;
  return { ...given, messages, trained: given.trained.filter((_, index) => keeps(index)) };
}
