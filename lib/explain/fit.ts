/** Shortens a conversation by whole turns, where truncation would cut it at any token. */
import { advice } from "../core/host/environment.ts";
import { type Message, nextTurn } from "../core/messages/messages.ts";
import type { RenderOptions, Sanitize } from "../core/format/options.ts";
import type { Prompt } from "../core/format/prompt.ts";
import { BOOLEAN, checkValue, integerFrom, OBJECT } from "../core/host/options.ts";
import { type ConversationOrMessages, keepMessages } from "../steps/conversation.ts";
import { runPipeline } from "../steps/pipeline.ts";
import { asConversation, callerOptionWarnings } from "../steps/helpers/deliver.ts";
import { checkNothingLost } from "../steps/helpers/lost-input.ts";
import { printWarnings } from "../steps/helpers/warnings.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { contextWindow } from "../core/tokenizer/window.ts";
import { type Cut, findCuts } from "./cuts.ts";

export interface FitOptions extends RenderOptions {
  /** The budget for the prompt and the reply together. By default it is the model's context window. */
  max_length?: number;
  /** The part of it that is kept free for the reply. */
  max_new_tokens?: number;
  /** If the newest turn is too long by itself, drop its oldest tool calls with their results. */
  drop_tool_rounds?: boolean;
  /** By default `"auto"`, as in `chat`. Control tokens that are kept as text take more room. */
  sanitize_control_tokens?: Sanitize;
}

export interface Fit {
  fits: boolean;
  /** What to send, adapted to the template. It is empty if nothing fits. */
  messages: Message[];
  /** Indices into the original conversation. */
  kept: number[];
  dropped: number[];
  /** The prompt's tokens (if nothing fits, the shortest prompt's), and how many were allowed. */
  length: number;
  budget: number;
  /** The outcome in a sentence or two. */
  summary: string;
}

/** Describes sorted indices as ranges, such as "1 to 4 and 6 to 7". */
function describeRanges(indices: number[]): string {
  const starts = indices.filter((index, i) => indices[i - 1] !== index - 1);
  const ends = indices.filter((index, i) => indices[i + 1] !== index + 1);
  return starts.map((start, i) => `${start} to ${ends[i]}`).join(" and ");
}

/**
 * Keeps the system message and as many of the newest turns as fit. Lengths are counted through the template, tools
 * included, with the generation prompt unless the last message is the assistant's or the options say otherwise.
 * As in `chat`, the messages are adapted to the template, and input that still cannot reach the prompt is an error.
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
export function fit(tokenizer: Tokenizer, given: ConversationOrMessages, options: FitOptions = {}): Fit {
  checkValue("fit: options", options, OBJECT);
  const { max_length: givenLength, max_new_tokens = 0, drop_tool_rounds = false, ...rest } = options;
  const conversation = asConversation(tokenizer, given, rest);
  const { messages } = conversation;
  const max_length = givenLength ?? contextWindow(tokenizer);
  if (max_length === null) {
    throw new TypeError(
      `This model's files state no length limit. Give max_length${advice(" (--max-length)")}.`,
    );
  }
  checkValue("fit: max_length", max_length, integerFrom(1));
  checkValue("fit: max_new_tokens", max_new_tokens, integerFrom(0));
  checkValue("fit: drop_tool_rounds", drop_tool_rounds, BOOLEAN);
  if (rest.truncation || rest.padding) {
    throw new TypeError("fit counts whole turns. Remove truncation and padding.");
  }
  const forPipeline = {
    add_generation_prompt: nextTurn(messages).add_generation_prompt && !rest.continue_final_message,
    ...rest,
    sanitize_control_tokens: rest.sanitize_control_tokens ?? "auto",
  };
  function encodeAfter(cut: Cut): { prompt: Prompt; length: number } {
    const { prompts, whole } = runPipeline(
      tokenizer,
      keepMessages(conversation, (i) => !cut(i)),
      forPipeline,
    );
    return { prompt: prompts[0], length: whole[0].input_ids.length };
  }

  const budget = Math.max(0, max_length - max_new_tokens);
  const { turns, rounds } = findCuts(messages);
  const cuts = drop_tool_rounds ? [...turns, ...rounds] : turns;
  const cut = firstThatFits(cuts, (cut) => encodeAfter(cut).length <= budget);
  const { prompt, length } = encodeAfter(cut);

  const indices = [...messages.keys()];
  const kept = indices.filter((index) => !cut(index));
  const losses = checkNothingLost("fit", kept.map((index) => messages[index]), prompt, kept);
  printWarnings([...callerOptionWarnings(conversation, prompt, forPipeline), ...losses], rest);

  const room = `${budget} (${max_length}, less ${max_new_tokens} for the reply)`;
  if (length > budget) {
    const least = turns.includes(cut) ? "the newest turn" : "the newest tool round with its question";
    const remedy = rounds.length && !drop_tool_rounds
      ? ` drop_tool_rounds${advice(" (--drop-tool-rounds)")} drops the turn's oldest tool calls.`
      : "";
    const summary = `Nothing fits: ${least}, with any system message and tools, takes ${length} tokens, ` +
      `and the budget is ${room}. Raise max_length, or shorten them.${remedy}`;
    return { fits: false, messages: [], kept: [], dropped: indices, length, budget, summary };
  }
  const dropped = indices.filter(cut);
  const outcome = dropped.length ? `Dropped messages ${describeRanges(dropped)}` : "Kept every message";
  const summary = `${outcome}: the prompt takes ${length} tokens of ${room}.`;
  return { fits: true, messages: [...prompt.messages], kept, dropped, length, budget, summary };
}

/** A binary search, since each cut gives a shorter prompt than the one before. If none fits, it gives the last. */
function firstThatFits(cuts: Cut[], fits: (cut: Cut) => boolean): Cut {
  let [low, high] = [0, cuts.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (fits(cuts[middle])) high = middle;
    else low = middle + 1;
  }
  return cuts[low];
}
