/** Step 1. A dataset's row, or a request's body, becomes a conversation. */
import type { Message, Messages } from "../chat/messages.ts";
import type { Remark } from "../chat/row-error.ts";
import { readColumns, readShape, readSupplies, type Supplies } from "../chat/shapes.ts";
import { readTrained, type Trained } from "../chat/trained.ts";
import { checkOptions, isRecord } from "../options.ts";

export interface Conversation extends Supplies {
  messages: Message[];
  /** For each message, whether it counts toward the loss. */
  trained: Trained[];
  /** The shape that the row had, such as "alpaca". */
  shape: string;
  /** What was read otherwise than it was stored, or may not be meant. */
  remarks: Remark[];
}

/** The later steps take either. Plain messages go to the template exactly as they are, as in Python. */
export type ConversationOrMessages = Conversation | Messages;

/**
 * Reads a row of any known shape: messages, ShareGPT, Alpaca, or prompt and completion. A reply is trained unless
 * it lies in a `prompt` column, or a flag on it or on one of its parts says otherwise: `weight`, `train`, `loss`,
 * `loss_mask` or `loss_weight`. `roles` allows roles of the template's own, such as `ipython`.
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
export function readConversation(row: unknown, options: { roles?: readonly string[] } = {}): Conversation {
  checkOptions("readConversation", options, { roles: { accepts: Array.isArray, remedy: "a list of names" } });
  const columns = readColumns(row);
  const remarks: Remark[] = [];
  const { shape, messages, promptLength } = readShape(columns, { roles: options.roles ?? [], remarks });
  const trained = messages.map((message, index) => index >= promptLength && readTrained(message));
  return { messages, ...readSupplies(columns), trained, shape, remarks };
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
