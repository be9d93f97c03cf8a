/** The places at which `fit` may shorten a conversation. */
import type { Message, Messages } from "../core/messages/messages.ts";

const isInstruction = ({ role }: Message): boolean => role === "system" || role === "developer";

const hasCalls = ({ tool_calls }: Message): boolean => Array.isArray(tool_calls) && tool_calls.length > 0;

/** The messages that no cut may come before, because it would separate a tool call from its result. */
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
export type Cut = (index: number) => boolean;

/** The ways to shorten a conversation. Each drops more than the one before. */
export function findCuts(messages: Messages): { turns: Cut[]; rounds: Cut[] } {
  const bound = boundToCalls(messages);
  const first = messages.every(isInstruction)
    ? messages.length
    : messages.findIndex((one) => !isInstruction(one));
  const startsAfter = (start: number, accepts: (message: Message) => boolean) =>
    [...messages.keys()].filter((index) => index > start && !bound.has(index) && accepts(messages[index]));

  // An instruction just before a user's message belongs to that message's turn.
  function withInstructions(start: number): number {
    while (isInstruction(messages[start - 1]) && !bound.has(start - 1)) start--;
    return start;
  }
  const turnStarts = [first, ...startsAfter(first, ({ role }) => role === "user").map(withInstructions)];
  const newest = turnStarts[turnStarts.length - 1];
  // A round is a message with calls, and all messages up to the next such. The question and the newest round stay.
  const [oldest, ...roundStarts] = startsAfter(newest - 1, hasCalls);
  const isOlderTurn = (index: number) => index >= first && index < newest;
  return {
    turns: turnStarts.map((start) => (index) => index >= first && index < start),
    rounds: roundStarts.map((start) => (index) => isOlderTurn(index) || (index >= oldest && index < start)),
  };
}
