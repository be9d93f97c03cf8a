/** A row as every reader gives it: JSON that is not parsed yet, so that threads can share the parsing. */
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import { parseJson } from "../../core/jinja/json.ts";
import { RowError } from "../../core/messages/row-error.ts";

export const MAX_ROW_BYTES = 16 * 2 ** 20;
export const TOO_LONG = `The row passes the limit of ${MAX_ROW_BYTES / 2 ** 20} MiB.`;

export interface RawRow {
  /** Counts from 1. Parquet has no lines. */
  line: number | null;
  /** The row's JSON. If there is none, `problem` says why, and its `data` is the row's text in the file. */
  bytes?: Uint8Array;
  problem?: Diagnostic<"unreadable-row", string>;
  /** What the reader knows of the row that its JSON does not show. */
  diagnostics?: Diagnostic<"null-argument-unsure">[];
  /** The columns whose bytes were written as base64. */
  base64Columns?: string[];
}

/** Cuts a stream of bytes into rows. */
export interface Splitter {
  push(chunk: Uint8Array): RawRow[];
  end(): RawRow[];
}

export function unreadableRow(line: number | null, message: string, text?: string): RawRow {
  return { line, problem: { rule: "unreadable-row", severity: "error", message, data: text } };
}

const UTF8 = new TextDecoder("utf-8", { fatal: true });

/** Throws a `RowError` if the row is not JSON. */
export function parseRow({ bytes, line, problem }: RawRow): unknown {
  if (!bytes) throw new RowError("unreadable-row", problem!.message);
  let text: string;
  try {
    text = UTF8.decode(bytes).trimEnd();
  } catch {
    throw new RowError("unreadable-row", "The row is not UTF-8 text. Save the file as UTF-8.");
  }
  try {
    // Lines that were copied out of an array keep their commas.
    return parseJson(text.endsWith("},") ? text.slice(0, -1) : text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new RowError("unreadable-row", placeInFile(error.message, line ?? 1));
  }
}

/** The parser counts lines from the row's start, and the user from the file's. */
export function placeInFile(message: string, firstLine: number): string {
  return message.replace(/line (\d+), column (\d+)/, (_, line, column) => {
    if (line === "1") return `character ${column} of the row`;
    return `line ${firstLine + Number(line) - 1}, column ${column}`;
  });
}

/** The row's text, for the record of a row that cannot be read. Null if it was too long to hold. */
export function rowText({ bytes, problem }: RawRow): string | null {
  return bytes ? new TextDecoder().decode(bytes).trimEnd() : problem?.data ?? null;
}

/** The row as it is stored, or its text if it is not JSON. */
export function storedRow(raw: RawRow): unknown {
  try {
    return parseRow(raw);
  } catch (error) {
    if (!(error instanceof RowError)) throw error;
    return rowText(raw);
  }
}
