/** The article's claims: what a cell computed, beside what Python gives on the same model. */
import { isDeepStrictEqual } from "node:util";
import { readData } from "../files/pinned.ts";
import { checkValue, isRecord, nearMiss, quote } from "../options.ts";
import { literal, table } from "../view/table.ts";
import { escapeHtml, oneLine, shorten } from "../view/text.ts";
import { makeView, TINT, type View } from "../view/view.ts";
import { recognise } from "./choose.ts";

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

/** An error counts as `{ error: true }`, since its words are ours and not Python's. */
function comparable(values: unknown[]): unknown[] {
  const plain = (_: string, value: unknown) =>
    value instanceof Error ? { error: true } : typeof value === "bigint" ? Number(value) : value;
  return JSON.parse(JSON.stringify(values, plain));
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
  const actual = comparable(values);
  const model = recognise(hashes, id.startsWith("generate."));
  const expected = model ? readData<Expected>(`expected/${model}.json`)[id] : {
    not_run: `There are no expected values for ${
      recognise(hashes, false) ? "these weights" : "this tokenizer and template"
    }.`,
  };
  if (!Array.isArray(expected)) {
    return { id, status: "not-run", expected: null, actual, reason: expected.not_run };
  }
  return { id, status: isDeepStrictEqual(actual, expected) ? "pass" : "fail", expected, actual };
}

const BADGES = {
  "pass": ["✓ pass", TINT.green],
  "fail": ["× fail", TINT.red],
  "not-run": ["– not run", TINT.grey],
};

const shown = (value: unknown): string =>
  value instanceof Error
    ? `an error: ${oneLine(value.message)}`
    : isRecord(value) && value.error === true
    ? "an error"
    : shorten(oneLine(literal(value)), 900);

export function claimsView(computed: Record<string, unknown[]>, hashes: Record<string, string>): View {
  const claims = Object.entries(computed).map(([id, values]) => judge(id, values, hashes));
  const sides = (
    { id, expected, reason }: Claim,
  ) => [expected?.map(shown) ?? [reason!], computed[id].map(shown)];
  const cell = (values: string[]) =>
    '<td style="text-align:left;vertical-align:top;width:50%;font-family:monospace;white-space:pre-wrap;' +
    `word-wrap:break-word">${
      values.map((value) => `<div style="margin-bottom:4px">${escapeHtml(value)}</div>`).join("")
    }</td>`;
  const rowsOf = (claim: Claim) =>
    `<tr><td colspan="2" style="text-align:left;background-color:${BADGES[claim.status][1]}">` +
    `<b>${BADGES[claim.status][0]}</b> · <b>${claim.id}</b> · ${
      escapeHtml(statements()[claim.id])
    }</td></tr>` +
    `<tr>${sides(claim).map(cell).join("")}</tr>`;
  const heads = ["expected", "actual"].map((name) => `<th style="text-align:left">${name}</th>`).join("");
  return makeView({
    table: () => table(claims),
    text: () =>
      claims.map((claim) => {
        const [expected, actual] = sides(claim).map((values) => values.join("; "));
        return `${BADGES[claim.status][0]} ${claim.id}\n  expected: ${expected}\n  actual:   ${actual}`;
      }).join("\n"),
    html: () =>
      `<table style="width:100%;table-layout:fixed"><thead><tr>${heads}</tr></thead><tbody>${
        claims.map(rowsOf).join("")
      }</tbody></table>`,
    data: { "application/vnd.tokenwalk.claims+json": claims },
  });
}
