/** Preference pairs: one prompt, with the reply that was chosen and the one that was rejected. */
import { dequal } from "dequal";
import { isRecord } from "../host/options.ts";
import { type Message, unwrapJson } from "./messages.ts";
import { type MessageContext, readText, refusePythonTurns, say } from "./parts.ts";
import { RowError, wrongShape } from "./row-error.ts";
import { readTurns } from "./turns.ts";

type Row = Record<string, unknown>;

export interface Pair {
  prompt: Message[];
  chosen: Message[];
  rejected: Message[];
}

/** TRL's names, LLaMA-Factory's newer ones, and ms-swift's. */
const CHOSEN = ["chosen", "chosen_messages", "chosen_response"];
const REJECTED = ["rejected", "rejected_messages", "rejected_response"];
/** Columns that hold a prompt under a name that no trainer reads. */
const UNREAD_PROMPTS = ["question", "query", "input"];

/** A column such as `rejected: false` is no side of a pair. */
const isSide = (value: unknown) => value != null && typeof value !== "boolean";
/** Nor is a table's spelling of that, or an empty cell, unless there is a chosen side too. */
const isMark = (value: unknown) =>
  typeof value?.valueOf() !== "object" && /^(|true|false|0|1)$/i.test(String(value));

const isTurn = (value: unknown) => isRecord(value) && ("role" in value || "from" in value);

/** A table stores turns as a JSON string. Any other string is a reply, even if that reply is JSON. */
export function holdsTurns(stored: unknown): boolean {
  if (typeof stored !== "string") return isRecord(stored) || Array.isArray(stored);
  const [first] = /^\s*[[{]/.test(stored) ? [unwrapJson(stored).value].flat() : [];
  return isRecord(first) && isTurn(first) && ("content" in first || "value" in first);
}

/** A text, one message, or a list of them. */
export function readSide(row: Row, key: string, role: string, reading: MessageContext): Message[] {
  refusePythonTurns(row[key], key);
  if (!holdsTurns(row[key])) return [say(role, reading.take(row, key), key)];
  return readTurns([unwrapJson(reading.take(row, key)).value].flat(), key, reading);
}

/** As in TRL, the prompt ends where the sides part, and leaves each at least one item. */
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
    const problem = `The pair has no prompt. If ${unread} is that, give --column ${unread}=prompt.`;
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

const isWhole = (side: Message[]) => side.length > 1 && side[0].role !== "assistant";

/** `readRest` gives the conversation that the row's other columns hold, if they hold one. */
export function readPair(row: Row, reading: MessageContext, readRest: () => Message[]): Pair | undefined {
  const chosenKey = CHOSEN.find((key) => isSide(row[key]));
  const rejectedKey = REJECTED.find((key) => isSide(row[key]) && (chosenKey || !isMark(row[key])));
  if (!rejectedKey) {
    // Beside a conversation that has its reply, `chosen` alone is one more column.
    if (!chosenKey || readRest().at(-1)?.role === "assistant") return undefined;
    throw wrongShape("rejected", row.rejected, "the other side of the preference pair");
  }
  const rest = readRest();
  const rejected = readSide(row, rejectedKey, "assistant", reading);
  const beforeReply = rest.at(-1)?.role === "assistant" ? rest.slice(0, -1) : rest;
  if (!chosenKey) {
    if (beforeReply === rest) throw wrongShape("chosen", row.chosen, "the other side of the preference pair");
    if (isWhole(rejected)) return splitTurns(rest, rejected);
    return { prompt: beforeReply, chosen: rest.slice(-1), rejected };
  }

  const chosen = readSide(row, chosenKey, "assistant", reading);
  if (!rest.length && !holdsTurns(row[chosenKey]) && !holdsTurns(row[rejectedKey])) {
    return splitTexts(row, [chosenKey, rejectedKey].map((key) => readText(row[key], key)));
  }
  // TRL puts a list in `prompt` before both sides, whatever they hold. Anything else only repeats their start.
  if (holdsTurns(row.prompt)) return { prompt: rest, chosen, rejected };
  if (!rest.length || (isWhole(chosen) && isWhole(rejected))) return splitTurns(chosen, rejected);
  return { prompt: beforeReply, chosen, rejected };
}
