/** Preference pairs: one prompt, with the reply that was chosen and the one that was rejected. */
import { advice } from "../host/environment.ts";
import { dequal } from "dequal";
import { isRecord } from "../host/options.ts";
import { requestInPair } from "./apis.ts";
import { type Message, unwrapJson } from "./messages.ts";
import { type MessageContext, readText, refusePythonTurns, textMessage } from "./read-message.ts";
import { RowError, wrongShape } from "./row-error.ts";
import { readTurns } from "./turns.ts";

type Row = Record<string, unknown>;

export interface Pair {
  prompt: Message[];
  chosen: Message[];
  rejected: Message[];
}

/** The column names that TRL, LLaMA-Factory, ms-swift and OpenAI use. */
const CHOSEN = ["chosen", "chosen_messages", "chosen_response", "preferred_output"];
const REJECTED = ["rejected", "rejected_messages", "rejected_response", "non_preferred_output"];
export const SIDE_COLUMNS = [...CHOSEN, ...REJECTED];
/** Columns that hold a prompt under a name that no trainer reads. */
const UNREAD_PROMPTS = ["question", "query", "input"];

/** A boolean column, such as `rejected: false`, is not a side of a pair. */
const isSide = (value: unknown) => value != null && typeof value !== "boolean";
/** Whether a cell is empty, or is a boolean as a table stores it. Without a chosen side, that is not a rejected reply. */
const looksLikeFlag = (value: unknown) =>
  typeof value?.valueOf() !== "object" && /^(|true|false|0|1)$/i.test(String(value));

const isTurn = (value: unknown) => isRecord(value) && ("role" in value || "from" in value);

/** Whether a value holds messages, perhaps as a JSON string. Any other string is plain text, even if it is JSON. */
export function holdsTurns(stored: unknown): boolean {
  if (typeof stored !== "string") return isRecord(stored) || Array.isArray(stored);
  const [first] = /^\s*[[{]/.test(stored) ? [unwrapJson(stored).value].flat() : [];
  return isRecord(first) && isTurn(first) && ("content" in first || "value" in first);
}

/** Reads a column that holds a text, one message, or a list of messages. A text gets the given role. */
export function readSide(row: Row, key: string, role: string, context: MessageContext): Message[] {
  refusePythonTurns(row[key], key);
  if (!holdsTurns(row[key])) return [textMessage(role, context.take(row, key), key)];
  return readTurns([unwrapJson(context.take(row, key)).value].flat(), key, context);
}

/** The length of the start that both sides share, which TRL takes as the prompt. Each side keeps at least one item. */
function sharedLength(chosen: ArrayLike<unknown>, rejected: ArrayLike<unknown>): number {
  const most = Math.min(chosen.length, rejected.length) - 1;
  let length = 0;
  while (length < most && dequal(chosen[length], rejected[length])) length++;
  return length;
}

function splitTurns(chosen: Message[], rejected: Message[]): Pair {
  const length = sharedLength(chosen, rejected);
  return { prompt: chosen.slice(0, length), chosen: chosen.slice(length), rejected: rejected.slice(length) };
}

function splitTexts(row: Row, texts: string[]): Pair {
  const unread = UNREAD_PROMPTS.find((key) => row[key]);
  if (unread) {
    const problem = `The pair has no prompt. If ${unread} is that, ${
      advice(`give --column ${unread}=prompt`, "rename it to prompt")
    }.`;
    throw new RowError("unknown-shape", problem);
  }
  const [chosen, rejected] = texts.map((text) => [...text]);
  let length = sharedLength(chosen, rejected);
  // The space before the first word that differs goes with that word.
  if (chosen[length] !== rejected[length] && chosen[length - 1] === " ") length--;
  return {
    prompt: [{ role: "user", content: chosen.slice(0, length).join("") }],
    chosen: [{ role: "assistant", content: chosen.slice(length).join("") }],
    rejected: [{ role: "assistant", content: rejected.slice(length).join("") }],
  };
}

/** Whether a side holds the prompt as well as the reply. */
const includesPrompt = (side: Message[]) => side.length > 1 && side[0].role !== "assistant";

/** Reads the row as a pair, if it is one. `readRest` gives the conversation that the row's other columns hold, if they hold one. */
export function readPair(row: Row, context: MessageContext, readRest: () => Message[]): Pair | undefined {
  const chosenKey = CHOSEN.find((key) => isSide(row[key]));
  const rejectedKey = REJECTED.find((key) => isSide(row[key]) && (chosenKey || !looksLikeFlag(row[key])));
  if (!rejectedKey) {
    // If the conversation has its reply already, a `chosen` without a `rejected` is just an extra column.
    if (!chosenKey || readRest().at(-1)?.role === "assistant") return undefined;
    const missing = REJECTED[CHOSEN.indexOf(chosenKey)];
    throw wrongShape(missing, row[missing], "the other side of the preference pair");
  }
  const rest = readRest();
  const rejected = readSide(row, rejectedKey, "assistant", context);
  const beforeReply = rest.at(-1)?.role === "assistant" ? rest.slice(0, -1) : rest;
  if (!chosenKey) {
    const missing = CHOSEN[REJECTED.indexOf(rejectedKey)];
    if (beforeReply === rest) {
      throw wrongShape(missing, row[missing], "the other side of the preference pair");
    }
    if (includesPrompt(rejected)) return splitTurns(rest, rejected);
    return { prompt: beforeReply, chosen: rest.slice(-1), rejected };
  }

  const chosen = readSide(row, chosenKey, "assistant", context);
  if (!rest.length && !holdsTurns(row[chosenKey]) && !holdsTurns(row[rejectedKey])) {
    return splitTexts(row, [chosenKey, rejectedKey].map((key) => readText(row[key], key)));
  }
  // TRL puts a list in `prompt` before both sides, whatever they hold. Any other prompt only repeats how they start.
  if (holdsTurns(row.prompt) || requestInPair(row)) return { prompt: rest, chosen, rejected };
  if (!rest.length || (includesPrompt(chosen) && includesPrompt(rejected))) {
    return splitTurns(chosen, rejected);
  }
  return { prompt: beforeReply, chosen, rejected };
}
