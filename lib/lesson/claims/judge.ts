/** The article's claims: what was computed here, beside what Python gives on the same model. */
import { dequal } from "dequal";
import { readData } from "../../core/hub/pinned.ts";
import { checkValue, isRecord, nearMiss, quote } from "../../core/host/options.ts";
import { recognise } from "../recognise.ts";
import type { Language } from "../wording.ts";

/**
 * A claim's values, in the order in which `data/expected/` lists them. The cell gives them their names. The notebooks
 * of earlier releases give a list.
 */
export type ClaimValues = Record<string, unknown> | unknown[];

export interface Claim {
  id: string;
  status: "pass" | "fail" | "not-run";
  expected: ClaimValues | null;
  actual: ClaimValues;
  reason?: string;
}

/** For each claim its values, or why the model has none. */
type Expected = Record<string, unknown[] | { not_run: string }>;

export function statementOf(id: string, language: Language = "en"): string {
  const statements = readData<Record<string, string>>(language === "zh" ? "claims.zh.json" : "claims.json");
  if (Object.hasOwn(statements, id)) return statements[id];
  const meant = nearMiss(String(id), Object.keys(statements));
  throw new Error(
    `There is no claim ${quote(id)}. ${
      meant
        ? `Did you mean ${meant}?`
        : "For a claim of your own, use lesson.claim(statement, actual, expected)."
    }`,
  );
}

/**
 * The values as plain JSON. Python's errors have other words than ours, so an expected error is stored as
 * `{ error: true }`, and errors.json has a pattern for ours. Any other error keeps its message, and so differs.
 */
function comparable(id: string, values: unknown[]): unknown[] {
  const patterns = readData<Record<string, (string | null)[]>>("expected/errors.json")[id] ?? [];
  const plain = values.map((value, i) => {
    if (!(value instanceof Error)) return value;
    const pattern = patterns[i];
    return { error: pattern && new RegExp(pattern).test(value.message) ? true : String(value) };
  });
  return asJson(plain);
}

/** The values as `results.json` stores them. */
function asJson(values: unknown[]): unknown[] {
  function plain(_: string, value: unknown): unknown {
    if (typeof value === "bigint") return Number(value);
    if (value instanceof Error) return { error: String(value) };
    return ArrayBuffer.isView(value) || value instanceof Set ? [...value as Set<unknown>] : value;
  }
  return JSON.parse(JSON.stringify(values, plain));
}

/** A claim's values, or why there are none. */
function expectedValues(
  id: string,
  hashes: Record<string, string>,
  dtype: string,
): Expected[string] {
  const needsWeights = id.startsWith("generate.");
  if (needsWeights && dtype !== "fp32") {
    return {
      not_run: `Only float32 is checked against Python's generation, and these weights are ${dtype}.`,
    };
  }
  const model = recognise(hashes, needsWeights);
  if (!model) {
    const unknown = recognise(hashes, false) ? "these weights" : "this tokenizer and template";
    return { not_run: `There are no expected values for ${unknown}.` };
  }
  return readData<Expected>(`expected/${model}.json`)[id];
}

export function judge(
  id: string,
  values: ClaimValues,
  hashes: Record<string, string>,
  dtype = "fp32",
): Claim {
  statementOf(id);
  checkValue(`The claim ${id}`, values, {
    accepts: (given) => Array.isArray(given) || isRecord(given),
    remedy: "an object of the values that it is about, such as { text, tokens }",
  });
  const names = Object.keys(values);
  const named = (list: unknown[]) =>
    Array.isArray(values)
      ? list
      : Object.fromEntries(list.map((value, i) => [names[i] ?? `#${i + 1}`, value]));
  const actual = comparable(id, Object.values(values));
  const expected = expectedValues(id, hashes, dtype);
  if (!Array.isArray(expected)) {
    return { id, status: "not-run", expected: null, actual: named(actual), reason: expected.not_run };
  }
  const status = dequal(actual, expected) ? "pass" : "fail";
  return { id, status, expected: named(expected), actual: named(actual) };
}

/** A claim that a lesson's author states. Its statement is its ID. */
export function judgeOwn(statement: string, actual: unknown, expected: unknown): Claim {
  checkValue("lesson.claim: statement", statement, {
    accepts: (given) => typeof given === "string" && given !== "",
    remedy: "a sentence, as in lesson.claim(statement, actual, expected)",
  });
  checkValue("lesson.claim: expected", expected, {
    accepts: (given) => given !== undefined,
    remedy: "the value that the cell should give, as the third argument",
  });
  // Compared before they become JSON, in which NaN, null and a missing value are all the same.
  const status = dequal(actual, expected) ? "pass" : "fail";
  const [given, wanted] = asJson([actual, expected]);
  return { id: statement, status, expected: { value: wanted }, actual: { value: given } };
}
