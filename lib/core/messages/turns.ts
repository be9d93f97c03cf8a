/** Reads a list of stored turns as messages. APIs differ in where one message ends, so a turn may be split or joined. */
import { isRecord } from "../host/options.ts";
import { listOf } from "./apis.ts";
import { type ContentPart, type Message, unwrapJson } from "./messages.ts";
import { type MessageContext, readList, readMessage } from "./read-message.ts";
import { flagOf } from "./trained.ts";

type Turn = Record<string, unknown>;

const isResult = (part: unknown): part is ContentPart => isRecord(part) && part.type === "tool_result";

/** Anthropic's and Gemini's APIs give a tool's result as a part of the user's turn. Each becomes a message. */
function splitResults(turn: unknown): unknown[] {
  if (!isRecord(turn) || !Array.isArray(turn.content) || !turn.content.some(isResult)) return [turn];
  const turns: Turn[] = [];
  let parts: unknown[] | undefined;
  for (const part of turn.content) {
    if (isResult(part)) {
      const { tool_use_id: tool_call_id, name, is_error } = part;
      // In these APIs a list is always one of parts, so an empty list is no content.
      const content = listOf(part.content).length ? part.content : "";
      turns.push({ role: "tool", tool_call_id, name, content, is_error: is_error || null });
      parts = undefined;
    } else if (parts) {
      parts.push(part);
    } else {
      parts = [part];
      turns.push({ ...turn, content: parts });
    }
  }
  return turns;
}

function partsOf({ content }: Message): readonly ContentPart[] {
  if (typeof content !== "string") return content ?? [];
  return content ? [{ type: "text", text: content }] : [];
}

/** Adds the parts and calls of a separate turn to a reply. They keep the training flag of their own turn. */
function extend(reply: Message, more: Message): void {
  const train = flagOf(more) ?? true;
  const flagged = <T extends object>(part: T) =>
    train === (flagOf(reply) ?? true) ? part : { train, ...part };
  if (partsOf(more).length) reply.content = [...partsOf(reply), ...partsOf(more).map(flagged)];
  if (more.tool_calls) reply.tool_calls = [...reply.tool_calls ?? [], ...more.tool_calls.map(flagged)];
}

const isOnlyThinking = ({ content, tool_calls }: Message) =>
  !tool_calls && Array.isArray(content) && content.every((part) => part?.type === "thinking");

/**
 * `translate` turns an API's own item into `{ role, content }`. A turn with the role `tool_call` belongs to the reply
 * before it, as in ms-swift, and a reasoning item of OpenAI's is joined with the turn after it.
 */
export function readTurns(
  stored: unknown,
  listPlace: string,
  context: MessageContext,
  translate?: (turn: Turn, place: string) => Turn,
): Message[] {
  const messages: Message[] = [];
  for (const [i, item] of readList(stored, listPlace, "a list of messages").entries()) {
    const place = `${listPlace}[${i}]`;
    const { value } = unwrapJson(item);
    for (const turn of splitResults(translate && isRecord(value) ? translate(value, place) : value)) {
      const message = readMessage(turn, place, context);
      const last = messages.at(-1);
      const continuesLast = last?.role === "assistant" && message.role === "assistant" &&
        ((turn as Turn).role === "tool_call" || (translate && isOnlyThinking(last)));
      if (continuesLast) extend(last, message);
      else messages.push(message);
    }
  }
  return messages;
}
