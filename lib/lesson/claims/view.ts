/** Claims as a cell shows them: one line, which opens by itself only if one has failed. */
import { isRecord } from "../../core/host/options.ts";
import { literal, table } from "../../view/table.ts";
import { escapeHtml, oneLine, shorten } from "../../view/text.ts";
import { makeView, TINT, type View } from "../../view/view.ts";
import { type Claim, judge, statementOf } from "./judge.ts";

const BADGES = {
  "fail": { label: "× fail", tint: TINT.red },
  "pass": { label: "✓ pass", tint: TINT.green },
  "not-run": { label: "– not run", tint: TINT.grey },
};

function describe(value: unknown): string {
  if (value instanceof Error) return `an error: ${oneLine(value.message)}`;
  if (isRecord(value) && value.error === true) return "the error that the claim is about";
  return shorten(oneLine(literal(value)), 900);
}

/** Values that agree are given once. */
function details({ status, expected, reason }: Claim, values: unknown[]): string[] {
  const actual = values.map(describe).join("; ");
  if (status === "not-run") return [reason!];
  if (status === "pass") return [actual];
  return [`expected: ${expected!.map(describe).join("; ")}`, `actual:   ${actual}`];
}

/** Such as "✓ pass: 3 claims · – not run: 1 claim". */
function summary(claims: Claim[]): string {
  const counts = Object.entries(BADGES).flatMap(([status, { label }]) => {
    const { length } = claims.filter((claim) => claim.status === status);
    return length ? [`${label}: ${length} ${length === 1 ? "claim" : "claims"}`] : [];
  });
  return `${counts.join(" · ") || "No claims"}, against Python`;
}

function claimHtml(claim: Claim, values: unknown[]): string {
  const { label, tint } = BADGES[claim.status];
  const title = `<b>${label}</b> ${escapeHtml(statementOf(claim.id))} (${claim.id})`;
  const lines = escapeHtml(details(claim, values).join("\n"));
  return `<div style="margin-top:6px;padding:2px 8px;background-color:${tint}">${title}</div>` +
    `<div style="padding:2px 8px;font-family:monospace;white-space:pre-wrap">${lines}</div>`;
}

export function claimsView(
  computed: Record<string, unknown[]>,
  hashes: Record<string, string>,
  dtype = "fp32",
): View {
  const claims = Object.entries(computed).map(([id, values]) => judge(id, values, hashes, dtype));
  const failed = claims.filter(({ status }) => status === "fail");
  const failureText = (claim: Claim) => [claim.id, ...details(claim, computed[claim.id])].join("\n  ");
  return makeView({
    table: () => table(claims),
    text: () => [summary(claims), ...failed.map(failureText)].join("\n"),
    html() {
      const body = claims.map((claim) => claimHtml(claim, computed[claim.id])).join("");
      return `<details${failed.length ? " open" : ""} style="font-size:13px;overflow-wrap:anywhere">` +
        `<summary style="cursor:pointer">${summary(claims)}</summary>${body}</details>`;
    },
    data: { "application/vnd.tokenwalk.claims+json": claims },
  });
}
