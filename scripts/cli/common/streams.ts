/** Standard input and output, as a command in a pipeline uses them. */
import process from "node:process";
import { isatty } from "node:tty";
import { printable } from "../../../lib/core/host/mod.ts";
import { stringifyJson } from "../../../lib/core/jinja/mod.ts";
import { ansi, type Paint, plain } from "../../../lib/view/terminal.ts";

/** The file that was named, or else standard input. */
export function inputOf(file: string | undefined): string | AsyncIterable<Uint8Array> {
  if (file !== undefined && file !== "-") return file;
  if (file === undefined && isatty(0)) throw new Error("Name a file, or pipe one in. --help says more.");
  return process.stdin;
}

function hasColour(): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  if (FORCE_COLOR) return FORCE_COLOR !== "0";
  return isatty(1) && TERM !== "dumb";
}

export const paint: Paint = hasColour() ? ansi : plain;
export const width: number = Math.max(60, process.stdout.columns || 110);

// A failed write is reported to its callback too, and is dealt with there.
process.stdout.on("error", () => {});

/** It is not an error if the reader closes the pipe early, as `head` does. */
export function write(data: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) =>
    process.stdout.write(data, (error) => {
      const isClosed = /EPIPE|ERR_STREAM_DESTROYED/.test((error as NodeJS.ErrnoException)?.code ?? "");
      if (error && !isClosed) reject(error);
      else resolve();
    })
  );
}

export const print = (text: string): Promise<void> => write(`${text}\n`);

/** `printable` writes JSON's own escapes, so the data is unchanged, but holds no control characters for a terminal. */
export const printJson = (value: unknown): Promise<void> => print(printable(stringifyJson(value, 2)));
