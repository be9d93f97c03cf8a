/** Claims as a cell shows them. A difference is told calmly, because a learner may have changed the input. */
import { dequal } from "dequal";
import { isRecord } from "../../core/host/options.ts";
import { literal, table, tableHtml, tableText } from "../../view/table.ts";
import { escapeHtml, oneLine, shorten } from "../../view/text.ts";
import { makeView, TINT, type View } from "../../view/view.ts";
import { type Language, say } from "../wording.ts";
import type { Claim, ClaimValues } from "./judge.ts";

export interface ShownClaim {
  claim: Claim;
  statement: string;
  /** As the cell gave them, so an error still has its message. */
  values: ClaimValues;
}

/** Where the expected values come from. */
const AUTHORITIES = {
  article: say("the article", "原文"),
  python: say("Python", "Python "),
  lesson: say("the lesson", "本课"),
};
type Authority = keyof typeof AUTHORITIES;

const BADGES = {
  "fail": { label: say("≠ differs", "≠ 不同"), tint: TINT.orange },
  "pass": { label: say("✓ pass", "✓ 通过"), tint: TINT.green },
  "not-run": { label: say("– not run", "– 未核对"), tint: TINT.grey },
};
const CHANGED = say("That is to be expected if you changed the input.", "如果你改过输入，这是正常的。");
const NO_VALUES = "这个模型或这种精度没有可对照的值。";

function describe(value: unknown, language: Language): string {
  if (value instanceof Error) return say("an error: ", "报错：")[language] + oneLine(value.message);
  if (isRecord(value) && value.error === true) return say("an error", "报错")[language];
  return shorten(oneLine(literal(value)), 900);
}

/** One entry for each value of a claim. */
function compareValues({ claim, values }: ShownClaim, language: Language) {
  const at = (list: ClaimValues | null, name: string) => (list as Record<string, unknown> | null)?.[name];
  return Object.keys({ ...values, ...claim.expected }).map((name) => ({
    name: Array.isArray(values) ? `#${Number(name) + 1}` : name,
    actual: describe(at(values, name), language),
    expected: claim.expected ? describe(at(claim.expected, name), language) : "",
    agrees: dequal(at(claim.actual, name), at(claim.expected, name)),
  }));
}

/** Values that agree are given once. */
function details(shown: ShownClaim, authority: Authority, language: Language): string[] {
  const { status, reason } = shown.claim;
  if (status === "not-run") return [say(reason!, NO_VALUES)[language]];
  const { en, zh } = AUTHORITIES[authority];
  const compared = compareValues(shown, language);
  if (status === "pass") return compared.map(({ name, actual }) => `${name}: ${actual}`);
  const differing = compared.filter(({ agrees }) => !agrees);
  return (differing.length ? differing : compared).map(({ name, actual, expected }) =>
    say(
      `${name}: ${en} has ${expected}, and this cell gives ${actual}.`,
      `${name}：${zh}的结果是 ${expected}，这个单元格得到 ${actual}。`,
    )[language]
  );
}

/** Such as "✓ pass: 3 claims · – not run: 1 claim, against Python". An author's own claim gives its statement. */
function summary(shown: ShownClaim[], authority: Authority, language: Language): string {
  if (authority === "lesson") {
    return `${BADGES[shown[0].claim.status].label[language]}: ${shown[0].statement}`;
  }
  const counts = Object.entries(BADGES).flatMap(([status, { label }]) => {
    const { length } = shown.filter(({ claim }) => claim.status === status);
    const count = say(
      `${label.en}: ${length} ${length === 1 ? "claim" : "claims"}`,
      `${label.zh}：${length} 项结论`,
    );
    return length ? [count[language]] : [];
  });
  return counts.join(" · ") + say(", against Python", "（对照 Python）")[language];
}

const hasFailed = ({ claim }: ShownClaim) => claim.status === "fail";
const dataOf = (shown: ShownClaim[]) => ({
  "application/vnd.tokenwalk.claims+json": shown.map(({ claim }) => claim),
});

/** One line, which opens by itself only if a value differs. */
export function claimsView(shown: ShownClaim[], authority: Authority, language: Language): View {
  const title = summary(shown, authority, language);
  const failed = shown.filter(hasFailed);
  const closing = failed.length ? [CHANGED[language]] : [];
  const failureText = (one: ShownClaim) => [one.claim.id, ...details(one, authority, language)].join("\n  ");
  function claimHtml(one: ShownClaim): string {
    const { label, tint } = BADGES[one.claim.status];
    const id = authority === "lesson" ? "" : ` (${one.claim.id})`;
    const heading = `<b>${label[language]}</b> ${escapeHtml(one.statement)}${id}`;
    const lines = escapeHtml(details(one, authority, language).join("\n"));
    return `<div style="margin-top:6px;padding:2px 8px;background-color:${tint}">${heading}</div>` +
      `<div style="padding:2px 8px;font-family:monospace;white-space:pre-wrap">${lines}</div>`;
  }
  return makeView({
    table: () => table(shown.map(({ claim }) => claim)),
    text: () => [title, ...failed.map(failureText), ...closing].join("\n"),
    html: () =>
      `<details${failed.length ? " open" : ""} style="font-size:13px;overflow-wrap:anywhere">` +
      `<summary style="cursor:pointer">${escapeHtml(title)}</summary>` +
      `${shown.map(claimHtml).join("")}${closing.join("")}</details>`,
    data: dataOf(shown),
  });
}

/** A row for each value: the call that gave it, its result, and the expected value. */
export function claimTableView(shown: ShownClaim[], authority: Authority, language: Language): View {
  const rows = shown.flatMap((one) =>
    compareValues(one, language).map(({ name, actual, expected, agrees }) => ({
      [say("call", "调用")[language]]: name,
      [say("result", "结果")[language]]: actual,
      [AUTHORITIES[authority][language].trim()]: expected,
      [say("same", "一致")[language]]: one.claim.expected ? (agrees ? "✓" : "≠") : "–",
    }))
  );
  const folded = claimsView(shown, authority, language);
  return makeView({
    table: () => table(rows),
    text: () => `${tableText(rows)}\n${folded}`,
    html: async () => tableHtml(rows) + await folded.toHTML(),
    data: dataOf(shown),
  });
}
