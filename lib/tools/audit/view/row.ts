/** One row of a dataset, with its findings and all of its tokens. The audit's page and the playground share it. */
import { caption, runsOf } from "../../../view/chips.ts";
import { escapeHtml, shorten, visible } from "../../../view/text.ts";
import { TINT } from "../../../view/view.ts";
import type { EvidenceToken } from "../finding.ts";
import type { OpenedRow } from "../listed.ts";
import { badnessOf } from "../ranking.ts";
import type { AuditReport } from "../report.ts";
import { RULES } from "../rules.ts";
import { messageHtml, paragraph, type RowLink, safe } from "./links.ts";
import { badgeHtml, trainingSign } from "./view.ts";
import { counted } from "./words.ts";

export const ROW_STYLE = `.row-tokens { font: 14px/1.3 monospace }
.row-tokens p { margin: 0 0 3px; padding-left: 6px; border-left: 4px solid transparent }
.row-tokens small { display: block; font: 12px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
.row-tokens i, .row-tokens b { display: inline-block; box-sizing: border-box; max-width: 100%; margin: 0 3px 3px 0;
  padding: 1px 3px; border-radius: 4px; background: ${TINT.grey}; font-style: normal; text-align: center;
  vertical-align: top; overflow-wrap: anywhere }
.row-tokens [title]::after { content: attr(title); display: block; font-size: 11px; font-weight: normal }
.row-tokens .input [title] { background: ${TINT.blue} }
.row-tokens .trained { border-color: #009e73 }
.row-tokens .lost { border-left: 4px dotted ${TINT.line} }
.row-tokens .lost [title] { background: none; outline: 1px dashed ${TINT.line}; text-decoration: line-through }
.row-tokens p .fault[title] { background: ${TINT.red}; outline: 2px solid #d53c00; outline-offset: -1px }
.row-tokens .fault::before { content: "▲" }`;

const isInput = ({ source = "" }: EvidenceToken) => !/^(template:\d+|messages\[\d+\]\.role|)$/.test(source);

/** Tokens form a group if they are trained or cut alike, and come from one field or all from the template. */
const groupOf = (token: EvidenceToken) =>
  trainingSign(token) +
  (isInput(token) ? /^messages\[\d+\]\.\w+|^\w+(\[\d+\])?/.exec(token.source!)?.[0] : "");

function groupHtml(tokens: EvidenceToken[]): string {
  const [first] = tokens;
  const sources = [...new Set(tokens.map(({ source }) => source))].filter(Boolean);
  const from = isInput(first) && sources.length > 1
    ? groupOf(first).slice(trainingSign(first).length)
    : sources.join(", ");
  const state = first.lost ? "lost" : first.trained && "trained";
  const chips = tokens.map(({ id, text, special, marked }) => {
    const shown = escapeHtml(visible(text)) || "…";
    const attributes = `title=${id}${marked ? " class=fault" : ""}`;
    return special ? `<b ${attributes}>◆${shown}</b>` : `<i ${attributes}>${shown}</i>`;
  });
  const label = `<small>${safe(from)}${trainingSign(first)} ${state || ""}</small>`;
  return `<p class="${isInput(first) ? "input " : ""}${state || ""}">${label}${chips.join("")}</p>`;
}

/** This takes about twenty bytes a token. The notebook's chips, with their inline styles, take hundreds. */
export function stripHtml(tokens: EvidenceToken[]): string {
  const groups = runsOf(tokens, (a, b) => groupOf(a) === groupOf(b));
  return `<div class="row-tokens">${groups.map(groupHtml).join("")}</div>`;
}

const MOST_CHARACTERS = 2000;

/** The row's own findings, and those about the template or the whole set that the report shows on this row. */
function findingsHtml({ file, row, diagnostics }: OpenedRow, report: AuditReport, link: RowLink): string {
  const own = diagnostics.map(({ data, rule, severity, message, remedy = RULES[rule].remedy }) => (
    { rule, severity, message, remedy, file, duplicate_of: data?.duplicate_of }
  ));
  const others = report.findings.filter((finding) =>
    finding.row === row && finding.file === file && !own.some(({ rule }) => rule === finding.rule)
  );
  const findings = [...own, ...others].sort((a, b) => badnessOf([b]) - badnessOf([a])).map((finding) => {
    const { rule, severity, remedy } = finding;
    const advice = severity === "note" ? "" : ` <i>${safe(remedy)}</i>`;
    return paragraph(`${badgeHtml(severity)} <b>${rule}</b>: ${messageHtml(finding, report, link)}${advice}`);
  });
  return findings.join("") || paragraph("This row has no findings.");
}

/** Draws up to `most` tokens of each side. A row that could not be encoded is shown as it is stored. */
export function rowHtml(row: OpenedRow, report: AuditReport, link: RowLink, most = Infinity): string {
  const strips = row.sides.map(({ side, tokens }) => {
    const marked = tokens.filter((token) => token.marked).length;
    const lost = tokens.filter((token) => token.lost).length;
    const counts = [
      counted(tokens.length, "token"),
      marked && `${marked} at fault (▲)`,
      lost && `${lost} cut off (×)`,
    ];
    const rest = tokens.length > most ? caption(`… and ${counted(tokens.length - most, "more token")}.`) : "";
    return paragraph(`<b>${side ? `${side}: ` : ""}${counts.filter(Boolean).join(", ")}</b>`) +
      stripHtml(tokens.slice(0, most)) + rest;
  });
  const stored = () => paragraph(`<code>${safe(shorten(row.text, MOST_CHARACTERS))}</code>`);
  return findingsHtml(row, report, link) + (strips.join("") || stored());
}
