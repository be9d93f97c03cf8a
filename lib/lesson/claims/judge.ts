/** The article's claims: what was computed here, beside what Python gives on the same model. */
import { dequal } from "dequal";
import { readData } from "../../core/hub/pinned.ts";
import { checkValue, nearMiss, quote } from "../../core/host/options.ts";
import { recognise } from "../recognise.ts";

export interface Claim {
  id: string;
  status: "pass" | "fail" | "not-run";
  expected: unknown[] | null;
  actual: unknown[];
  reason?: string;
}

/** For each claim its values, or why the model has none. */
type Expected = Record<string, unknown[] | { not_run: string }>;

export function statementOf(id: string): string {
  const statements = readData<Record<string, string>>("claims.json");
  if (Object.hasOwn(statements, id)) return statements[id];
  const meant = nearMiss(String(id), Object.keys(statements));
  throw new Error(
    `There is no claim ${quote(id)}. ${meant ? `Did you mean ${meant}?` : "See data/claims.json."}`,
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
  return JSON.parse(JSON.stringify(plain, (_, value) => typeof value === "bigint" ? Number(value) : value));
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

export function judge(id: string, values: unknown[], hashes: Record<string, string>, dtype = "fp32"): Claim {
  statementOf(id);
  checkValue(`The claim ${id}`, values, {
    accepts: Array.isArray,
    remedy: "a list of the values that it is about",
  });
  const actual = comparable(id, values);
  const expected = expectedValues(id, hashes, dtype);
  if (!Array.isArray(expected)) {
    return { id, status: "not-run", expected: null, actual, reason: expected.not_run };
  }
  return { id, status: dequal(actual, expected) ? "pass" : "fail", expected, actual };
}
