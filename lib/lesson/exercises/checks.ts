/** The parts from which exercises are built. A check says what is wrong with an answer, or nothing if it is right. */
import { dequal as same } from "dequal";
import { sharedStart } from "../../core/format/markers.ts";
import { isRecord, quote } from "../../core/host/options.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type Draw, seededDraw } from "./inputs.ts";

export { same };

/** An explanation, if there is anything to explain. */
export type Mistake = string | false | undefined;

export interface Failure {
  why: string;
  /** The input that fails, then `expected` and `got`. */
  values?: Record<string, unknown>;
}

export interface Exercise {
  hint: string;
  check(answer: unknown, tokenizer: Tokenizer): Failure | undefined;
}

interface Answers {
  "a string": string;
  "an object": Record<string, unknown>;
}

/** The words for a value's kind. An empty list is of every kind of list. */
function kindOf(value: unknown): string {
  if (value === undefined || value === null) return "nothing";
  if (value instanceof Promise) return "a promise";
  if (!Array.isArray(value)) return isRecord(value) ? "an object" : `a ${typeof value}`;
  const kinds = new Set(value.map(kindOf));
  if (kinds.size !== 1 || kinds.has("nothing")) {
    return value.length ? "a list with gaps or mixed items" : "a list";
  }
  return `a list of ${[...kinds][0].split(" ")[1]}s`;
}

function wrongKind(value: unknown, kind: string): Mistake {
  const found = kindOf(value);
  const fits = found === kind || (found === "a list" && kind.startsWith(found));
  return !fits && `That gives ${found}, and should give ${kind}.`;
}

/** An exercise with one question, and so one input. */
export function exercise<Kind extends keyof Answers>(
  kind: Kind,
  hint: string,
  check: (answer: Answers[Kind], tokenizer: Tokenizer) => Mistake,
): Exercise {
  return {
    hint,
    check(answer, tokenizer) {
      const why = wrongKind(answer, kind) || check(answer as Answers[Kind], tokenizer);
      return why ? { why } : undefined;
    },
  };
}

interface Trials<Input, Result> {
  hint: string;
  /** Makes one input. The learner's function gets its fields as arguments, in their order. */
  input(draw: Draw, tokenizer: Tokenizer): Input;
  expected(input: Input, tokenizer: Tokenizer): Result;
  /** Names the mistake behind a result that is of the right kind, but wrong. */
  explain(got: Result, input: Input, expected: Result, tokenizer: Tokenizer): Mistake;
  /** For when more than one result is right. */
  accepts?(got: Result, input: Input, expected: Result, tokenizer: Tokenizer): boolean;
  /** For an answer that is no function, such as a template: its kind, and how it is tried on an input. */
  answer?: { kind: keyof Answers; run(answer: never, input: Input, tokenizer: Tokenizer): unknown };
}

const TRIALS = 16;

/** An exercise whose answer is tried on generated inputs. They are the same on every run. */
export function trials<Input extends object, Result>(rules: Trials<Input, Result>): Exercise {
  function tryOn(input: Input, run: (input: Input) => unknown, tokenizer: Tokenizer): Failure | undefined {
    const expected = rules.expected(input, tokenizer);
    let got: Result | undefined;
    let why: Mistake;
    try {
      got = run(structuredClone(input)) as Result;
      why = wrongKind(got, kindOf(expected));
      if (!why && (same(got, expected) || rules.accepts?.(got, input, expected, tokenizer))) return undefined;
      why ||= rules.explain(got, input, expected, tokenizer) || difference(got, expected);
    } catch (error) {
      why = `Trying it gives an error: ${error instanceof Error ? error.message : error}`;
    }
    return { why, values: { ...input, expected, got } };
  }

  function check(answer: unknown, tokenizer: Tokenizer): Failure | undefined {
    const isFunction = typeof answer === "function";
    const kind = rules.answer?.kind ?? "a function";
    if (kindOf(answer) !== kind) return { why: `The answer should be ${kind}, and is ${kindOf(answer)}.` };

    const run = (input: Input) =>
      isFunction ? answer(...Object.values(input)) : rules.answer!.run(answer as never, input, tokenizer);
    const draw = seededDraw();
    for (let passed = 0; passed < TRIALS; passed++) {
      const failure = tryOn(rules.input(draw, tokenizer), run, tokenizer);
      if (!failure) continue;
      return passed
        ? { ...failure, why: `It is right on some inputs, but not on this one. ${failure.why}` }
        : failure;
    }
  }
  return { hint: rules.hint, check };
}

/** Where a result first parts from the right one. */
export function difference(got: unknown, expected: unknown): string {
  if (typeof got === "string" && typeof expected === "string") {
    const at = sharedStart(expected, got).length;
    const next = (text: string) => at < text.length ? quote(text.slice(at, at + 24)) : "nothing";
    const place = at ? `After ${quote(expected.slice(Math.max(0, at - 32), at))}` : "At the start";
    return `${place} comes ${next(got)}, where ${next(expected)} is expected.`;
  }
  if (Array.isArray(got) && Array.isArray(expected)) {
    if (got.length !== expected.length) {
      return `Its length is ${got.length}, and should be ${expected.length}.`;
    }
    return `The first wrong item is at position ${got.findIndex((item, i) => !same(item, expected[i]))}.`;
  }
  if (typeof got !== "number" || typeof expected !== "number") return "That is not the expected result.";
  if (Number.isNaN(got)) return "Something in the sum is not a number.";
  return got < expected ? "That is too low." : "That is too high.";
}
