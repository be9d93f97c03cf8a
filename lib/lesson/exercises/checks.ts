/** The parts from which checkers are built. A checker says what is wrong with an answer, or nothing if it is right. */
import { dequal } from "dequal";
import { sharedStart } from "../../core/format/markers.ts";
import { isRecord, quote, redirectWarnings } from "../../core/host/options.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { inLanguage, type Language, say, type Wording } from "../wording.ts";
import { type Draw, seededDraw } from "./draw.ts";

/** An explanation, if there is anything to explain. */
export type Mistake = Wording | false | undefined;

export interface Failure {
  why: Wording;
  /** The input that fails, then `expected` and `got`. */
  values?: Record<string, unknown>;
  /** What the answer threw. */
  thrown?: unknown;
  /** What the library said while the answer ran, such as that an option is misspelt. */
  warnings?: string[];
}

export interface Exercise {
  hint: Wording;
  check(answer: unknown, tokenizer: Tokenizer): Failure | undefined;
}

interface Answers {
  "a string": string;
  "an object": Record<string, unknown>;
}

const CHINESE_KINDS: Record<string, string> = {
  nothing: "空值",
  promise: " Promise",
  function: "函数",
  object: "对象",
  string: "字符串",
  number: "数字",
  boolean: "布尔值",
  list: "列表",
};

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

function chineseKind(kind: string): string {
  if (kind.includes("gaps")) return "有空缺或类型混杂的列表";
  const noun = kind.split(" ").at(-1)!.replace(/s$/, "");
  return (CHINESE_KINDS[noun] ?? noun) + (kind.startsWith("a list of") ? "的列表" : "");
}

function wrongKind(value: unknown, kind: string): Mistake {
  const found = kindOf(value);
  const fits = found === kind || (found === "a list" && kind.startsWith(found));
  return !fits && say(
    `That gives ${found}, and should give ${kind}.`,
    `得到的是${chineseKind(found)}，应该是${chineseKind(kind)}。`,
  );
}

/**
 * Whether two values have the same contents, however deep.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { same } from "tokenwalk/lesson";
 *
 * assert.ok(same([{ ids: [7] }], [{ ids: [7] }]));
 * ```
 */
export function same(a: unknown, b: unknown): boolean {
  return dequal(a, b);
}

/**
 * A checker for a question that has one fixed answer. A guess can solve it, so prefer `trials`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadDefault, loadTokenizer } from "tokenwalk";
 * import { exercise } from "tokenwalk/lesson";
 *
 * const checker = exercise("a string", "It ends a turn.", (got, { eos_token }) => got !== eos_token && "No.");
 * assert.equal(checker.check("<s>", await loadDefault(loadTokenizer))?.why, "No.");
 * ```
 */
export function exercise<Kind extends keyof Answers>(
  kind: Kind,
  hint: Wording,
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

export interface Trials<Input, Result> {
  hint: Wording;
  /** Makes one input. The learner's function gets its fields as arguments, in their order. */
  input(draw: Draw, tokenizer: Tokenizer): Input;
  expected(input: Input, tokenizer: Tokenizer): Result;
  /** Names the mistake behind a result that is of the right kind, but wrong. */
  explain?(got: Result, input: Input, expected: Result, tokenizer: Tokenizer): Mistake;
  /** For when more than one result is right. */
  accepts?(got: Result, input: Input, expected: Result, tokenizer: Tokenizer): boolean;
  /**
   * How the answer is tried on an input, if a plain call is not enough: it is a template, say, or a function whose
   * result is a set of options.
   */
  answer?: {
    kind: keyof Answers | "a function";
    run(answer: never, input: Input, tokenizer: Tokenizer): unknown;
  };
}

const TRIALS = 16;

/**
 * A checker that tries the answer on 16 generated inputs, and reports the first that fails. They are the same on
 * every run.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadDefault, loadTokenizer } from "tokenwalk";
 * import { trials } from "tokenwalk/lesson";
 *
 * const checker = trials({
 *   hint: "Lists have a length.",
 *   input: (draw) => ({ ids: draw.ids(1, 9) }),
 *   expected: ({ ids }) => ids.length,
 * });
 * const tokenizer = await loadDefault(loadTokenizer);
 * assert.equal(checker.check((ids: number[]) => ids.length, tokenizer), undefined);
 * assert.ok(checker.check(() => 3, tokenizer));
 * ```
 */
export function trials<Input extends object, Result>(rules: Trials<Input, Result>): Exercise {
  function tryOn(input: Input, run: (input: Input) => unknown, tokenizer: Tokenizer): Failure | undefined {
    const expected = rules.expected(input, tokenizer);
    const warnings = new Set<string>();
    let got: Result | undefined;
    try {
      const restore = redirectWarnings((message) => warnings.add(message));
      try {
        got = run(structuredClone(input)) as Result;
      } finally {
        restore();
      }
      let why = wrongKind(got, kindOf(expected));
      if (!why && (same(got, expected) || rules.accepts?.(got, input, expected, tokenizer))) return undefined;
      why ||= rules.explain?.(got, input, expected, tokenizer) || difference(got, expected);
      return { why, values: { ...input, expected, got }, warnings: [...warnings] };
    } catch (thrown) {
      const message = thrown instanceof Error ? thrown.message : String(thrown);
      const why = say(`Trying it gives an error: ${message}`, `运行时报错：${message}`);
      return { why, thrown, values: { ...input, expected, got }, warnings: [...warnings] };
    }
  }

  function check(answer: unknown, tokenizer: Tokenizer): Failure | undefined {
    const [kind, found] = [rules.answer?.kind ?? "a function", kindOf(answer)];
    if (found !== kind) {
      const chinese = `答案应该是${chineseKind(kind)}，现在却是${chineseKind(found)}。`;
      return { why: say(`The answer should be ${kind}, and is ${found}.`, chinese) };
    }
    const run = (input: Input) =>
      rules.answer
        ? rules.answer.run(answer as never, input, tokenizer)
        : (answer as (...fields: unknown[]) => unknown)(...Object.values(input));
    const draw = seededDraw();
    for (let passed = 0; passed < TRIALS; passed++) {
      const failure = tryOn(rules.input(draw, tokenizer), run, tokenizer);
      if (!failure) continue;
      if (!passed) return failure;
      const why = say(
        `It is right on some inputs, but not on this one. ${inLanguage(failure.why, "en")}`,
        `它在一些输入上是对的，但在这个输入上不对。${inLanguage(failure.why, "zh")}`,
      );
      return { ...failure, why };
    }
  }
  return { hint: rules.hint, check };
}

/**
 * Says where a result first differs from the right one.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { difference } from "tokenwalk/lesson";
 *
 * assert.equal(difference([7, 8], [7, 9]).en, "The first wrong item is at position 1.");
 * ```
 */
export function difference(got: unknown, expected: unknown): Record<Language, string> {
  if (typeof got === "string" && typeof expected === "string") {
    const at = sharedStart(expected, got).length;
    const [given, wanted] = [got, expected].map((text) => at < text.length && quote(text.slice(at, at + 24)));
    const before = quote(expected.slice(Math.max(0, at - 32), at));
    return say(
      `${at ? `After ${before}` : "At the start"} comes ${given || "nothing"}, where ${
        wanted || "nothing"
      } is expected.`,
      `${at ? `${before} 之后` : "开头"}${given ? `是 ${given}` : "没有内容"}，而这里${
        wanted ? `应该是 ${wanted}` : "应该结束"
      }。`,
    );
  }
  if (Array.isArray(got) && Array.isArray(expected)) {
    const [given, wanted] = [got.length, expected.length];
    if (given !== wanted) {
      return say(`Its length is ${given}, and should be ${wanted}.`, `长度是 ${given}，应该是 ${wanted}。`);
    }
    const at = got.findIndex((item, i) => !same(item, expected[i]));
    return say(`The first wrong item is at position ${at}.`, `第一个不对的元素在位置 ${at}。`);
  }
  if (typeof got !== "number" || typeof expected !== "number") {
    return say("That is not the expected result.", "这不是预期的结果。");
  }
  if (Number.isNaN(got)) return say("Something in the sum is not a number.", "算式里有一项不是数字。");
  return got < expected ? say("That is too low.", "结果偏小。") : say("That is too high.", "结果偏大。");
}
