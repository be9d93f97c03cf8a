/** An audit's report in a notebook, and the parts that its page shares with that. */
import type { Severity } from "../../../core/host/diagnostic.ts";
import type { EvidenceToken, Finding } from "../finding.ts";
import type { AuditReport } from "../report.ts";
import { caption, chipsHtml, runsOf } from "../../../view/chips.ts";
import { table } from "../../../view/table.ts";
import { shorten } from "../../../view/text.ts";
import { makeView, TINT, type View } from "../../../view/view.ts";
import { type StoredAuditReport, upgradeReport } from "../upgrade.ts";
import { chartsHtml } from "./charts.ts";
import {
  details,
  linkHtml,
  messageHtml,
  paragraph,
  rankingHtml,
  type RowLink,
  rowsHtml,
  safe,
} from "./links.ts";
import { auditText, evidenceText } from "./text.ts";
import { trainerWords } from "./trainer.ts";
import {
  baseName,
  counted,
  findingsOf,
  LOOKS,
  MEANINGS,
  overview,
  placeOf,
  settingsLine,
  verdict,
} from "./words.ts";

export type RuleSummary = AuditReport["summary"][number];

export const LEGEND =
  "Each chip is a token over its ID. ✓ is trained, × lost to the maximum length, ◆ special, " +
  "and ▲ what the finding is about.";

/** A token that is lost is not trained, whatever its label was. */
export function trainingSign({ trained, lost }: EvidenceToken): string {
  if (lost) return " ×";
  return trained ? " ✓" : "";
}

function evidenceHtml(tokens: EvidenceToken[]): string {
  const chips = runsOf(tokens, (_, next) => !next.text).map((run) => ({
    text: shorten(run[0].text, 40),
    tokens: run.map((token) => [`${token.marked ? "▲" : ""}${token.id}${trainingSign(token)}`]),
    special: run[0].special,
    marked: run[0].trained && !run[0].lost,
    tint: run.some(({ marked }) => marked) ? TINT.red : undefined,
  }));
  return chipsHtml(chips, false);
}

export function badgeHtml(severity: Severity): string {
  const { sign, tint } = LOOKS[severity];
  return `<span style="padding:1px 8px;border-radius:9px;background-color:${tint}">${sign} ${severity}</span>`;
}

export function trainerHtml({ trainer }: AuditReport, heading: (title: string) => string): string {
  if (!trainer) return "";
  const { title, defaults, setups } = trainerWords(trainer);
  const paragraphs = setups.map(({ lead, code, caveats }) =>
    paragraph([`${safe(lead)} <code>${safe(code)}</code>.`, ...caveats.map(safe)].join(" "))
  );
  return heading(safe(title)) + (defaults && paragraph(safe(defaults))) + paragraphs.join("");
}

export const SHOWN_FINDINGS = 3;

export const findingHtml = (finding: Finding, report: AuditReport, link: RowLink): string =>
  paragraph(`${linkHtml(link, finding, placeOf(finding, report))}: ${messageHtml(finding, report, link)}`);

interface RuleParts {
  open: boolean;
  link: RowLink;
  /** The list of all its rows. */
  list(): string;
  footnote?: string;
}

export function ruleHtml(
  report: AuditReport,
  { rule, severity, rows, remedy, where }: RuleSummary,
  { open, link, list, footnote = "" }: RuleParts,
): string {
  const shown = findingsOf(report, rule).slice(0, SHOWN_FINDINGS);
  const findings = shown.map((finding) =>
    findingHtml(finding, report, link) + evidenceHtml(finding.evidence)
  );
  const listed = where.reduce((sum, file) => sum + file.rows.length, 0);
  const label = `${listed < rows ? "The first" : "All"} ${counted(listed, "row")}`;
  const all = listed > shown.length ? details(label, list()) : "";
  const body = findings.join("") + all + footnote + paragraph(`<i>Remedy:</i> ${safe(remedy)}`);
  return `<details${open ? " open" : ""} style="padding:7px 0;border-top:1px solid ${TINT.line}">` +
    `<summary style="cursor:pointer">${badgeHtml(severity)} <b>${safe(rule)}</b>: ${
      counted(rows, "row")
    }</summary>` +
    `<div style="margin-left:18px">${body}</div></details>`;
}

/** A notebook opens no rows. */
const NO_LINK: RowLink = () => undefined;
/** Each link is an element, so a rule's list has no more than these. */
const MOST_LINKS = 1000;

/** The report as a part of a page: in a notebook, or with `link` in the playground. */
export async function reportHtml(report: AuditReport, link = NO_LINK): Promise<string> {
  const title = (text: string) => paragraph(`<b>${text}</b>`);
  const most = link === NO_LINK ? Infinity : MOST_LINKS;
  const rules = report.summary.map((rule) =>
    ruleHtml(report, rule, { open: false, link, list: () => rowsHtml(report, rule.where, link, most) })
  ).join("");
  const ranking = link === NO_LINK ? "" : rankingHtml(report, link);
  return title(`${safe(baseName(report.file))}: ${verdict(report)}`) +
    paragraph([settingsLine(report), ...overview(report)].map(safe).join("<br>")) +
    (ranking && title("The worst rows") + ranking) + await chartsHtml(report) +
    (rules && caption(MEANINGS) + caption(LEGEND) + rules) + trainerHtml(report, title);
}

/**
 * An audit's verdict, its two charts, and each rule's first findings with their tokens. Its table lists the findings.
 * It also takes a report that an earlier version stored.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { audit, auditView, loadTokenizer } from "tokenwalk";
 *
 * async function* dataset() {
 *   const messages = [{ role: "user", content: "Nobody answers me." }];
 *   yield new TextEncoder().encode(JSON.stringify({ messages }));
 * }
 * const view = auditView(await audit(await loadTokenizer("smollm2"), dataset()));
 * assert.ok(view.table.array("severity").includes("error"));
 * ```
 */
export function auditView(stored: StoredAuditReport): View {
  const report = upgradeReport(stored);
  const toTableRow = (finding: Finding) => ({ ...finding, evidence: evidenceText(finding.evidence) });
  return makeView({
    table: () => table(report.findings.map(toTableRow)),
    text: () => auditText(report),
    html: () => reportHtml(report),
  });
}
