/** The article's claims: what a cell computed, beside what Python gives on the same model. */
import { dequal } from "dequal";
import { readData } from "../files/pinned.ts";
import { checkValue, isRecord, nearMiss, quote } from "../options.ts";
import { literal, table } from "../view/table.ts";
import { escapeHtml, oneLine, shorten } from "../view/text.ts";
import { makeView, TINT, type View } from "../view/view.ts";
import { recognise } from "./recognise.ts";

export interface Claim {
  id: string;
  status: "pass" | "fail" | "not-run";
  expected: unknown[] | null;
  actual: unknown[];
  reason?: string;
}

/** For each claim its values, or why the model has none. */
type Expected = Record<string, unknown[] | { not_run: string }>;

const statements = (): Record<string, string> => readData("claims.json");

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

/** A claim's values, or why there are none. A learner's copy of a lesson may ask an earlier question. */
function expectedValues(id: string, actual: unknown[], hashes: Record<string, string>): Expected[string] {
  const model = recognise(hashes, id.startsWith("generate."));
  if (!model) {
    const unknown = recognise(hashes, false) ? "these weights" : "this tokenizer and template";
    return { not_run: `There are no expected values for ${unknown}.` };
  }
  const earlier = readData<Record<string, Expected>>("expected/earlier.json")[model]?.[id];
  return dequal(actual, earlier) ? earlier : readData<Expected>(`expected/${model}.json`)[id];
}

export function judge(id: string, values: unknown[], hashes: Record<string, string>): Claim {
  if (!Object.hasOwn(statements(), id)) {
    const meant = nearMiss(id, Object.keys(statements()));
    throw new Error(
      `There is no claim ${quote(id)}. ${meant ? `Did you mean ${meant}?` : "See data/claims.json."}`,
    );
  }
  checkValue(`The claim ${id}`, values, {
    accepts: Array.isArray,
    remedy: "a list of the values that it is about",
  });
  const actual = comparable(id, values);
  const expected = expectedValues(id, actual, hashes);
  if (!Array.isArray(expected)) {
    return { id, status: "not-run", expected: null, actual, reason: expected.not_run };
  }
  return { id, status: dequal(actual, expected) ? "pass" : "fail", expected, actual };
}

const BADGES = {
  "pass": { label: "✓ pass", tint: TINT.green },
  "fail": { label: "× fail", tint: TINT.red },
  "not-run": { label: "– not run", tint: TINT.grey },
};

function describe(value: unknown): string {
  if (value instanceof Error) return `an error: ${oneLine(value.message)}`;
  if (isRecord(value) && value.error === true) return "the error that the claim is about";
  return shorten(oneLine(literal(value)), 900);
}

const describeExpected = ({ expected, reason }: Claim) => expected?.map(describe) ?? [reason!];

function claimText(claim: Claim, values: unknown[]): string {
  const expected = describeExpected(claim).join("; ");
  const actual = values.map(describe).join("; ");
  return `${BADGES[claim.status].label} ${claim.id}\n  expected: ${expected}\n  actual:   ${actual}`;
}

function valuesCell(values: string[]): string {
  const style = "text-align:left;vertical-align:top;width:50%;font-family:monospace;white-space:pre-wrap";
  const lines = values.map((value) => `<div style="margin-bottom:4px">${escapeHtml(value)}</div>`);
  return `<td style="${style};word-wrap:break-word">${lines.join("")}</td>`;
}

function claimHtml(claim: Claim, values: unknown[]): string {
  const { label, tint } = BADGES[claim.status];
  const title = `<b>${label}</b> · <b>${claim.id}</b> · ${escapeHtml(statements()[claim.id])}`;
  return `<tr><td colspan="2" style="text-align:left;background-color:${tint}">${title}</td></tr>` +
    `<tr>${valuesCell(describeExpected(claim))}${valuesCell(values.map(describe))}</tr>`;
}

export function claimsView(computed: Record<string, unknown[]>, hashes: Record<string, string>): View {
  const claims = Object.entries(computed).map(([id, values]) => judge(id, values, hashes));
  const heads = '<th style="text-align:left">expected</th><th style="text-align:left">actual</th>';
  return makeView({
    table: () => table(claims),
    text: () => claims.map((claim) => claimText(claim, computed[claim.id])).join("\n"),
    html() {
      const body = claims.map((claim) => claimHtml(claim, computed[claim.id])).join("");
      return `<table style="width:100%;table-layout:fixed"><thead><tr>${heads}</tr></thead><tbody>${body}</tbody></table>`;
    },
    data: { "application/vnd.tokenwalk.claims+json": claims },
  });
}
