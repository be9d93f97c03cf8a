/** Tells how a JSON file is laid out. Its name does not: people save JSON Lines as .json, and arrays as .jsonl. */
import { isRecord } from "../../core/host/options.ts";
import { splitLines } from "./json-lines.ts";
import { BrokenJsonError, splitValues } from "./json-values.ts";
import { type RawRow, type Splitter, storedRow } from "./raw-rows.ts";

const [LF, CR] = new TextEncoder().encode("\n\r");

/** The rows that end within the file's start, or nothing if the JSON breaks there. */
function leadingRows(head: string, newline: number, isArray: boolean): RawRow[] | undefined {
  try {
    return splitValues("", newline, isArray).push(new TextEncoder().encode(head));
  } catch (error) {
    if (!(error instanceof BrokenJsonError)) throw error;
  }
}

/** Whether an array's items are the messages of one conversation, and not rows. */
function listsMessages(head: string, newline: number): boolean {
  const firstLine = head.trimStart().split(/[\r\n]/, 1)[0];
  const [first] = leadingRows(head, newline, true) ?? leadingRows(firstLine, newline, true) ?? [];
  const item = first && storedRow(first);
  // The first item is broken, or longer than the head.
  if (!isRecord(item)) return /^\s*\[\s*\{(\s*"id"\s*:[^,]*,)?\s*"(role|content|from|value)"\s*:/.test(head);
  const has = (...keys: string[]) => keys.some((key) => key in item);
  return has("role", "from") && has("content", "value", "tool_calls") && !has("messages", "conversations");
}

/** Whether each line is meant as one row, even if some lines are broken. */
function isJsonLines(head: string, newline: number): boolean {
  const [firstLine, ...otherLines] = head.trim().split(/[\r\n]+/);
  if (!otherLines.length) return !leadingRows(head, newline, false)?.length;
  if (typeof storedRow({ line: 1, bytes: new TextEncoder().encode(firstLine) }) !== "string") return true;
  if (leadingRows(head, newline, false) && !/^["\s]/.test(firstLine)) return false;
  // In indented JSON that is broken, the first line stops at an opening bracket or a comma, and a key or an indented
  // object follows.
  return !(/^\[$|^\{$|^\{.*[{[,]$/.test(firstLine.trimEnd()) && /^(\s*"|\s+\{|\{$)/.test(otherLines[0]));
}

/** `head` is the start of the file, which is called `file` in errors. */
export function splitterFor(file: string, head: string): Splitter {
  const newline = head.includes("\r") && !head.includes("\n") ? CR : LF;
  if (/^\s*\[/.test(head) && !listsMessages(head, newline)) return splitValues(file, newline, true);
  return isJsonLines(head, newline) ? splitLines(newline) : splitValues(file, newline, false);
}
