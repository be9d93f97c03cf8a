import { printable } from "../host/options.ts";

/**
 * A template that cannot be read, that fails as it runs, or that calls `raise_exception`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { applyChatTemplate, loadTokenizer, TemplateError } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const chat_template = "{# Strict #}\n{{ raise_exception('Roles must alternate') }}";
 * assert.throws(
 *   () => applyChatTemplate(tokenizer, [{ role: "user", content: "Hi" }], { chat_template }),
 *   (error) => error instanceof TemplateError && error.reason === "Roles must alternate" && error.line === 2,
 * );
 * ```
 */
export class TemplateError extends Error {
  override name = "TemplateError";
  /** The message without its place, such as the text given to `raise_exception`. */
  readonly reason: string;
  readonly line: number;
  readonly column: number;
  /** Whether the template passed the limit on its steps, or on the length of its text. */
  readonly isRunaway: boolean;

  constructor(reason: string, line: number, column: number, isRunaway = false) {
    super(`${printable(reason)} (chat template, line ${line}, column ${column})`);
    this.reason = reason;
    this.line = line;
    this.column = column;
    this.isRunaway = isRunaway;
  }
}

/** An internal failure, which `render` turns into a `TemplateError`. Without `at`, its place is the current operation. */
export class Fault extends Error {
  at?: number;
  isRunaway?: boolean;
}

export function fail(reason: string, at?: number): never {
  throw Object.assign(new Fault(reason), { at });
}

export function failAsRunaway(reason: string): never {
  throw Object.assign(new Fault(reason), { isRunaway: true });
}

/** Fails on valid Jinja for which Python's exact result cannot be given. */
export function refuse(what: string, at?: number): never {
  fail(`${what} is not supported`, at);
}

/** The index of the last of the sorted `starts` that is not past `at`. */
export function lastUpTo(starts: ArrayLike<number>, at: number): number {
  let low = 0;
  let high = starts.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (starts[middle] <= at) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The line and column of an index, given where each line starts. Both count from 1. */
export function placeOf(lines: number[], at: number): { line: number; column: number } {
  const index = lastUpTo(lines, at);
  return { line: index + 1, column: at - lines[index] + 1 };
}

export function lineStarts(source: string): number[] {
  return [0, ...Array.from(source.matchAll(/\r\n?|\n/g), (match) => match.index! + match[0].length)];
}
