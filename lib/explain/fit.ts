/** Shortens a conversation by whole turns, where truncation would cut it at any token. */
import { type Message, type Messages, nextTurn } from "../core/messages/messages.ts";
import type { RenderOptions } from "../core/format/options.ts";
import { BOOLEAN, checkValue, integerFrom } from "../core/host/options.ts";
import { type ConversationOrMessages, keepMessages, messagesOf } from "../steps/conversation.ts";
import { runPipeline } from "../steps/pipeline.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";

export interface FitOptions extends RenderOptions {
  /** The budget for the prompt and the reply together. */
  max_length: number;
  /** The part of it that is kept free for the reply. */
  max_new_tokens?: number;
  /** If the newest turn is too long by itself, drop its oldest tool calls with their results. */
  drop_tool_rounds?: boolean;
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

const hasCalls = ({ tool_calls }: Message): boolean => Array.isArray(tool_calls) && tool_calls.length > 0;

/** The messages that no cut may come before, because it would part a tool call from its result. */
function boundToCalls(messages: Messages): Set<number> {
  const bound = new Set<number>();
  const callers = new Map<unknown, number>();
  let lastCall = -1;
  messages.forEach((message, index) => {
    if (hasCalls(message)) {
      for (const call of message.tool_calls!) if (call?.id) callers.set(call.id, index);
      lastCall = index;
      bound.add(index + 1); // Some datasets give the result as a user's message.
    } else if (message.role === "tool" && lastCall >= 0) {
      for (let i = callers.get(message.tool_call_id) ?? lastCall; i < index; i++) bound.add(i + 1);
    }
  });
  return bound;
}

/** Tells, by its index, whether a message is dropped. */
type Cut = (index: number) => boolean;

/** The ways to shorten a conversation. Each drops more than the one before. */
function findCuts(messages: Messages): { turns: Cut[]; rounds: Cut[] } {
  const bound = boundToCalls(messages);
  const first = messages.every(isInstruction)
    ? messages.length
    : messages.findIndex((one) => !isInstruction(one));
  const startsAfter = (start: number, accepts: (message: Message) => boolean) =>
    [...messages.keys()].filter((index) => index > start && !bound.has(index) && accepts(messages[index]));

  const turnStarts = [first, ...startsAfter(first, ({ role }) => role === "user")];
  const newest = turnStarts[turnStarts.length - 1];
  // A round is a message with calls, and all up to the next. The question before them and the newest round stay.
  const [oldest, ...roundStarts] = startsAfter(newest - 1, hasCalls);
  const isOlderTurn = (index: number) => index >= first && index < newest;
  return {
    turns: turnStarts.map((start) => (index) => index >= first && index < start),
    rounds: roundStarts.map((start) => (index) => isOlderTurn(index) || (index >= oldest && index < start)),
  };
}

/** Such as "1 to 4 and 6 to 7". */
function inRuns(indices: number[]): string {
  const starts = indices.filter((index, i) => indices[i - 1] !== index - 1);
  const ends = indices.filter((index, i) => indices[i + 1] !== index + 1);
  return starts.map((start, i) => `${start} to ${ends[i]}`).join(" and ");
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
  const { max_length, max_new_tokens = 0, drop_tool_rounds = false, ...rest } = options ?? {};
  checkValue("fit: max_length", max_length, integerFrom(1));
  checkValue("fit: max_new_tokens", max_new_tokens, integerFrom(0));
  checkValue("fit: drop_tool_rounds", drop_tool_rounds, BOOLEAN);
  if (rest.truncation || rest.padding) {
    throw new TypeError("fit counts whole turns. Remove truncation and padding.");
  }
  const add_generation_prompt = nextTurn(messages).add_generation_prompt && !rest.continue_final_message;
  // No row is cut, so the model's own limit is no cause for a warning.
  const counted = { add_generation_prompt, ...rest, max_length: Number.MAX_SAFE_INTEGER, truncation: true };

  const budget = Math.max(0, max_length - max_new_tokens);
  function walkWithout(drops: Cut): { messages: Messages; length: number } {
    const { prompts, whole } = runPipeline(
      tokenizer,
      keepMessages(conversation, (index) => !drops(index)),
      counted,
    );
    return { messages: prompts[0].messages, length: whole[0].input_ids.length };
  }

  // A later cut gives a shorter prompt, so the earliest one that fits can be found by halving.
  const { turns, rounds } = findCuts(messages);
  const cuts = drop_tool_rounds ? [...turns, ...rounds] : turns;
  let [low, high] = [0, cuts.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (walkWithout(cuts[middle]).length <= budget) high = middle;
    else low = middle + 1;
  }
  const { messages: toSend, length } = walkWithout(cuts[low]);
  const indices = [...messages.keys()];
  const room = `${budget} (${max_length}, less ${max_new_tokens} for the reply)`;
  if (length > budget) {
    const least = low < turns.length ? "the newest turn" : "the newest tool round with its question";
    const remedy = rounds.length && !drop_tool_rounds
      ? " drop_tool_rounds (--drop-tool-rounds) drops the turn's oldest tool calls."
      : "";
    const summary = `Nothing fits: ${least}, with any system message and tools, takes ${length} tokens, ` +
      `and the budget is ${room}. Raise max_length, or shorten them.${remedy}`;
    return { fits: false, messages: [], kept: [], dropped: indices, length, budget, summary };
  }
  const drops = cuts[low];
  const [kept, dropped] = [indices.filter((index) => !drops(index)), indices.filter(drops)];
  const outcome = dropped.length ? `Dropped messages ${inRuns(dropped)}` : "Kept every message";
  const summary = `${outcome}: the prompt takes ${length} tokens of ${room}.`;
  return { fits: true, messages: [...toSend], kept, dropped, length, budget, summary };
}
