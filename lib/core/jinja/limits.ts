/** Limits that stop a runaway template. Work is counted, not timed, so the result is the same on every machine. */
import { failAsRunaway, type TemplateError } from "./errors.ts";

export const LIMITS = {
  /** Characters in a template. */
  source: 1_000_000,
  /** Blocks or brackets inside one another. */
  nesting: 100,
  /** Macros and recursive loops inside one another. */
  calls: 250,
  /** Lists and objects inside one another, in JSON and in variables. */
  data: 500,
  /** Items in a `range`, as in Jinja's sandbox. */
  range: 100_000,
  /** Characters in the output, or in any string on the way. */
  text: 64_000_000,
  /** Digits in an integer, which is as many as Python prints. */
  digits: 4300,
  /** A step is about one operator, one list item or 16 characters. */
  steps: 15_000_000,
  /** Further steps for each character of input that the template reads. */
  stepsPerCharacter: 8,
  /** Further steps for each pair of messages: many templates search the conversation at every turn. */
  stepsPerPair: 12,
} as const;

/** The state of the current render. Rendering is synchronous, so there is only ever one. */
export const run = {
  stepsLeft: 0,
  /** The extra steps that are allowed for the input read so far. */
  earned: 0,
  /** The index of the current operation in the template's source. */
  at: 0,
  /** The message that the innermost loop over messages has reached, or -1. */
  turn: -1,
  calls: 0,
};

export function spend(steps: number): void {
  run.stepsLeft -= steps;
  if (run.stepsLeft < 0) {
    failAsRunaway(
      `the template passed the limit of ${count(LIMITS.steps)} steps, plus the allowance for its input`,
    );
  }
}

export function checkLength(length: number): void {
  if (length > LIMITS.text) {
    failAsRunaway(`the text would pass the limit of ${count(LIMITS.text)} characters`);
  }
}

export function count(limit: number): string {
  return limit.toLocaleString("en-US");
}

export function earn(steps: number): void {
  run.stepsLeft += steps;
  run.earned += steps;
}

/** Reaching the limits on steps and text takes seconds, so code that probes a template stops at the first such error. */
export function isRunaway(error: TemplateError): boolean {
  return error.isRunaway;
}
