/** Shortens a conversation by whole turns, where truncation would cut it at any token. */
import { type Message, type Messages, nextTurn } from "../chat/messages.ts";
import type { RenderOptions } from "../chat/options.ts";
import { checkValue, integerFrom } from "../options.ts";
import { type ConversationOrMessages, keepMessages, messagesOf } from "../steps/conversation.ts";
import { walk } from "../steps/walk.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";

export interface FitOptions extends RenderOptions {
  /** The budget for the prompt and the reply together. */
  max_length: number;
  /** The part of it that is kept free for the reply. */
  max_new_tokens?: number;
  sanitize_control_tokens?: boolean;
}

export interface Fit {
  fits: boolean;
  /** What to send. It is empty if nothing fits. */
  messages: Message[];
  /** Indices into the original conversation. */
  kept: number[];
  dropped: number[];
  /** The prompt's tokens (if nothing fits, the shortest prompt's), and how many were allowed. */
  length: number;
  budget: number;
  summary: string;
}

const isInstruction = ({ role }: Message): boolean => role === "system" || role === "developer";

/** Where the kept history may begin: at a user's message that does not stand between a tool call and its result. */
function turnStarts(messages: Messages, first: number): number[] {
  const bound = new Set<number>();
  const callers = new Map<unknown, number>();
  let lastCall = -1;
  messages.forEach((message, index) => {
    if (Array.isArray(message.tool_calls) && message.tool_calls.length) {
      for (const call of message.tool_calls) if (call?.id) callers.set(call.id, index);
      lastCall = index;
      bound.add(index + 1); // Some datasets give the result as a user's message.
    } else if (message.role === "tool" && lastCall >= 0) {
      for (let i = callers.get(message.tool_call_id) ?? lastCall; i < index; i++) bound.add(i + 1);
    }
  });
  const later = messages.flatMap(({ role }, index) =>
    index > first && role === "user" && !bound.has(index) ? [index] : []
  );
  return [first, ...later];
}

/**
 * Keeps the system message and as many of the newest turns as fit. Lengths are counted through the template, tools
 * included, with the generation prompt unless the last message is the assistant's or the options say otherwise.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { fit, loadTokenizer } from "tokenwalk";
 *
 * const history = ["Name a knot.", "The bowline.", "Another?"]
 *   .map((content, i) => ({ role: i % 2 ? "assistant" : "user", content }));
 * const { kept } = fit(await loadTokenizer("smollm2"), history, { max_length: 64, max_new_tokens: 24 });
 * assert.deepEqual(kept, [2]);
 * ```
 */
export function fit(tokenizer: Tokenizer, conversation: ConversationOrMessages, options: FitOptions): Fit {
  const messages = messagesOf(conversation);
  const { max_length, max_new_tokens = 0, ...rest } = options ?? {};
  checkValue("fit: max_length", max_length, integerFrom(1));
  checkValue("fit: max_new_tokens", max_new_tokens, integerFrom(0));
  if (rest.truncation || rest.padding) {
    throw new TypeError("fit counts whole turns. Remove truncation and padding.");
  }
  const add_generation_prompt = nextTurn(messages).add_generation_prompt && !rest.continue_final_message;
  // No row is cut, so the model's own limit is no cause for a warning.
  const counted = { add_generation_prompt, ...rest, max_length: Number.MAX_SAFE_INTEGER, truncation: true };

  const budget = Math.max(0, max_length - max_new_tokens);
  const first = messages.every(isInstruction)
    ? messages.length
    : messages.findIndex((one) => !isInstruction(one));
  const keepsFrom = (start: number) => (index: number) => index < first || index >= start;
  function walkFrom(start: number): { messages: Messages; length: number } {
    const { prompts, whole } = walk(tokenizer, keepMessages(conversation, keepsFrom(start)), counted);
    return { messages: prompts[0].messages, length: whole[0].input_ids.length };
  }

  // A later start gives a shorter prompt, so the earliest one that fits can be found by halving.
  const starts = turnStarts(messages, first);
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (walkFrom(starts[middle]).length <= budget) high = middle;
    else low = middle + 1;
  }
  const { messages: toSend, length } = walkFrom(starts[low]);
  const indices = [...messages.keys()];
  const room = `${budget} (${max_length}, less ${max_new_tokens} for the reply)`;
  if (length > budget) {
    const summary =
      `Nothing fits: the newest turn, with any system message and tools, takes ${length} tokens, ` +
      `and the budget is ${room}. Raise max_length, or shorten them.`;
    return { fits: false, messages: [], kept: [], dropped: indices, length, budget, summary };
  }
  const keeps = keepsFrom(starts[low]);
  const [kept, dropped] = [indices.filter(keeps), indices.filter((index) => !keeps(index))];
  const outcome = dropped.length
    ? `Dropped messages ${dropped[0]} to ${dropped.at(-1)}`
    : "Kept every message";
  const summary = `${outcome}: the prompt takes ${length} tokens of ${room}.`;
  return { fits: true, messages: [...toSend], kept, dropped, length, budget, summary };
}
