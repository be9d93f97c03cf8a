/** An audit's report in a notebook, and the parts that its page shares with that. */
import type { EvidenceToken, Finding } from "../finding.ts";
import type { AuditReport } from "../report.ts";
import { caption, chipsHtml, runsOf } from "../../../view/chips.ts";
import { table } from "../../../view/table.ts";
import { escapeHtml, oneLine, shorten } from "../../../view/text.ts";
import { makeView, TINT, type View } from "../../../view/view.ts";
import { type StoredAuditReport, upgradeReport } from "../upgrade.ts";
import { chartsHtml } from "./charts.ts";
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
  runsText,
  shortPath,
  verdict,
} from "./words.ts";

export type RuleSummary = AuditReport["summary"][number];

export const paragraph = (html: string): string =>
  `<p style="margin:6px 0;overflow-wrap:anywhere">${html}</p>`;
export const safe = (text: string): string => escapeHtml(oneLine(text));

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

/** A duplicate's message may name another file, whose folder is not shown. */
export function messageHtml({ message, file, duplicate_of }: Finding, report: AuditReport): string {
  if (!duplicate_of || duplicate_of.file === file) return safe(message);
  return safe(message.replace(duplicate_of.file, () => shortPath(duplicate_of.file, report)));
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

interface RuleParts {
  open: boolean;
  place(finding: Finding): string;
  /** The list of all its rows. */
  list(): string;
  footnote?: string;
}

export function ruleHtml(
  report: AuditReport,
  summary: RuleSummary,
  { open, place, list, footnote = "" }: RuleParts,
): string {
  const { rule, severity, rows, remedy, where } = summary;
  const shown = findingsOf(report, rule).slice(0, SHOWN_FINDINGS);
  const { sign, tint } = LOOKS[severity];
  const badge =
    `<span style="padding:1px 8px;border-radius:9px;background-color:${tint}">${sign} ${severity}</span>`;
  const findings = shown.map((finding) =>
    paragraph(`${place(finding)} ${messageHtml(finding, report)}`) + evidenceHtml(finding.evidence)
  );
  const listed = where.reduce((sum, file) => sum + file.rows.length, 0);
  const label = `${listed < rows ? "The first" : "All"} ${counted(listed, "row")}`;
  const all = listed > shown.length
    ? `<details><summary style="cursor:pointer">${label}</summary>${list()}</details>`
    : "";
  const body = findings.join("") + all + footnote + paragraph(`<i>Remedy:</i> ${safe(remedy)}`);
  return `<details${open ? " open" : ""} style="padding:7px 0;border-top:1px solid ${TINT.line}">` +
    `<summary style="cursor:pointer">${badge} <b>${safe(rule)}</b>: ${counted(rows, "row")}</summary>` +
    `<div style="margin-left:18px">${body}</div></details>`;
}

/** One paragraph for each file, with what `draw` makes of its row numbers. */
export function rowsHtml(
  report: AuditReport,
  { where }: RuleSummary,
  draw: (rows: number[], file: string) => string,
): string {
  return where.map(({ file, rows }) =>
    paragraph(
      `${report.files.length > 1 ? `<b>${safe(shortPath(file, report))}</b>: ` : ""}${draw(rows, file)}`,
    )
  ).join("");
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
    async html() {
      const heading = paragraph(`<b>${safe(baseName(report.file))}: ${verdict(report)}</b>`);
      const rules = report.summary.map((rule) =>
        ruleHtml(report, rule, {
          open: false,
          place: (finding) => `<b>${safe(placeOf(finding, report))}</b>:`,
          list: () => rowsHtml(report, rule, runsText),
        })
      ).join("");
      const findings = rules ? caption(MEANINGS) + caption(LEGEND) + rules : "";
      return heading + paragraph(overview(report).map(safe).join("<br>")) + await chartsHtml(report) +
        findings + trainerHtml(report, (title) => paragraph(`<b>${title}</b>`));
    },
  });
}
