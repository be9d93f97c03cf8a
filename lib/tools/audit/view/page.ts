/** An audit's report as one file, with no script, which loads nothing. A row's tokens open as a popover. */
import type { OpenedRow } from "../listed.ts";
import type { EvidenceToken, Finding, Place } from "../finding.ts";
import type { AuditReport } from "../report.ts";
import { caption, runsOf } from "../../../view/chips.ts";
import { escapeHtml, oneLine, visible } from "../../../view/text.ts";
import { TINT } from "../../../view/view.ts";
import { chartsHtml } from "./charts.ts";
import {
  LEGEND,
  messageHtml,
  paragraph,
  rowsHtml,
  ruleHtml,
  type RuleSummary,
  safe,
  SHOWN_FINDINGS,
  trainerHtml,
  trainingSign,
} from "./view.ts";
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

/** The page takes rows' tokens up to this many megabytes. */
export const MOST_MEGABYTES = 5;

const STYLE = `:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1020px; margin: 28px auto; padding: 0 16px }
h1, h3, code { overflow-wrap: anywhere }
h1 { margin-bottom: 0; font-size: 26px }
h2 { margin: 28px 0 4px }
img { border-radius: 6px; box-sizing: border-box; border: 1px solid ${TINT.line} }
button { font: inherit; color: inherit; background: ${TINT.blue}; border: 1px solid ${TINT.line};
  border-radius: 5px; padding: 1px 7px; margin: 2px 0; cursor: pointer; text-align: left; overflow-wrap: anywhere }
.verdict { font-size: 18px; padding: 10px 14px; border-radius: 6px }
[popover] { box-sizing: border-box; width: min(1020px, 96vw); max-height: 92vh; padding: 0 14px 14px;
  border: 1px solid ${TINT.line}; border-radius: 8px }
[popover]::backdrop { background: rgba(0,0,0,0.5) }
[popover] h3 { position: sticky; top: 0; display: flex; justify-content: space-between; align-items: start;
  gap: 8px; margin: 0; padding: 10px 0; background: Canvas }
[popover] h3 button { flex: none }
.strip { font: 14px/1.3 monospace }
.strip p { margin: 0 0 3px; padding-left: 6px; border-left: 4px solid transparent }
.strip small { display: block; font: 12px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
.strip i, .strip b { display: inline-block; box-sizing: border-box; max-width: 100%; margin: 0 3px 3px 0;
  padding: 1px 3px; border-radius: 4px; background: ${TINT.grey}; font-style: normal; text-align: center;
  vertical-align: top; overflow-wrap: anywhere }
.strip [title]::after { content: attr(title); display: block; font-size: 11px; font-weight: normal }
.strip .input [title] { background: ${TINT.blue} }
.strip .trained { border-color: #009e73 }
.strip .lost { border-left: 4px dotted ${TINT.line} }
.strip .lost [title] { background: none; outline: 1px dashed ${TINT.line}; text-decoration: line-through }`;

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
  const chips = tokens.map(({ id, text, special }) => {
    const shown = escapeHtml(visible(text)) || "…";
    return special ? `<b title=${id}>◆${shown}</b>` : `<i title=${id}>${shown}</i>`;
  });
  const label = `<small>${safe(from)}${trainingSign(first)} ${state || ""}</small>`;
  return `<p class="${isInput(first) ? "input " : ""}${state || ""}">${label}${chips.join("")}</p>`;
}

/** This takes about twenty bytes a token. The notebook's chips, with their inline styles, take hundreds. */
function stripHtml(tokens: EvidenceToken[]): string {
  const groups = runsOf(tokens, (a, b) => groupOf(a) === groupOf(b));
  return `<div class="strip">${groups.map(groupHtml).join("")}</div>`;
}

function popoverHtml(id: string, row: OpenedRow, report: AuditReport): string {
  const close = `<button popovertarget="${id}" popovertargetaction="hide">Close</button>`;
  const findings = row.diagnostics.map(({ rule, severity, message }) =>
    paragraph(`${LOOKS[severity].sign} <b>${rule}</b>: ${safe(message)}`)
  );
  const strips = row.sides.map(({ side, tokens }) =>
    paragraph(`<b>${side ? `${side}: ` : ""}${counted(tokens.length, "token")}</b>`) + stripHtml(tokens)
  );
  const heading = `<h3>${safe(placeOf(row, report))}${close}</h3>`;
  return `<div popover id="${id}" tabindex="0" autofocus>${heading}${findings.join("")}${
    strips.join("")
  }</div>`;
}

const keyOf = ({ file, row }: Omit<Place, "line">) => `${row} ${file}`;

/** As many rows as there is room for, in the order in which they are given. */
function openRows(
  rows: Iterable<OpenedRow>,
  report: AuditReport,
): { ids: Map<string, string>; html: string } {
  const ids = new Map<string, string>();
  const popovers = [];
  let room = MOST_MEGABYTES * 1e6;
  for (const row of rows) {
    const id = `row-${ids.size}`;
    const html = popoverHtml(id, row, report);
    const size = new TextEncoder().encode(html).length;
    if (size <= room) {
      room -= size;
      ids.set(keyOf(row), id);
      popovers.push(html);
    } else if (size < MOST_MEGABYTES * 1e5) break; // Only a very long row gives way to those after it.
  }
  return { ids, html: popovers.join("\n") };
}

const shellWord = (text: string) => /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** The command that shows one row as the audit read it. */
function commandHtml({ file, row }: Omit<Place, "line">, report: AuditReport): string {
  const { model, settings } = report;
  const words = [
    `tokenwalk inspect ${
      file === "standard input" ? "FILE" : shellWord(shortPath(file, report))
    } --row ${row}`,
    `--model ${model.revision ? shellWord(model.name) : "FOLDER"}`,
    settings.max_length !== null && `--max-length ${settings.max_length}`,
    settings.train_on === "last" && "--train-on last",
    settings.sanitize_control_tokens && "--sanitize",
  ];
  return `<code>${safe(words.filter(Boolean).join(" "))}</code>`;
}

function findingsHtml(report: AuditReport, ids: Map<string, string>): string {
  function opener(place: Omit<Place, "line">, label: string): string {
    const id = ids.get(keyOf(place));
    return id ? `<button popovertarget="${id}">${safe(label)}</button>` : `<b>${safe(label)}</b>:`;
  }
  const place = (finding: Finding) => opener(finding, placeOf(finding, report));

  function numbers(rows: number[], file: string): string {
    const isOpen = (row: number) => ids.has(keyOf({ file, row }));
    const runs = runsOf(rows, (a, b) => !isOpen(a) && !isOpen(b));
    const listed = runs.map((run) =>
      isOpen(run[0]) ? opener({ file, row: run[0] }, `${run[0]}`) : runsText(run)
    );
    return listed.join(" ");
  }

  function footnote({ where }: RuleSummary): string {
    for (const { file, rows } of where) {
      const row = rows.find((row) => !ids.has(keyOf({ file, row })));
      if (row === undefined) continue;
      const command = commandHtml({ file, row }, report);
      return paragraph(
        `For a row with no button, run a command such as ${command}, with the audit's other options.`,
      );
    }
    return "";
  }

  function list(rule: RuleSummary): string {
    const further = findingsOf(report, rule.rule).slice(SHOWN_FINDINGS);
    const lines = further.map((finding) => paragraph(`${place(finding)} ${messageHtml(finding, report)}`));
    return rowsHtml(report, rule, numbers) + lines.join("");
  }
  const how = "A row's button opens all of its tokens, with their sources. " +
    `The page holds up to ${MOST_MEGABYTES} MB of tokens, errors first, and gives a command for the other rows.`;
  const rules = report.summary.map((rule) =>
    ruleHtml(report, rule, { open: true, place, list: () => list(rule), footnote: footnote(rule) })
  );
  return `<h2>Findings</h2>${caption(how)}${caption(LEGEND)}\n${rules.join("\n")}`;
}

function examplesHtml(report: AuditReport): string {
  const examples = report.examples.map(({ length, tokens, ...place }) => {
    const part = tokens.length < length ? `the last ${tokens.length} of ` : "";
    return paragraph(`<b>${safe(placeOf(place, report))}</b>: ${part}${counted(length, "token")}`) +
      stripHtml(tokens);
  });
  const legend =
    "Above each span is its source: a field of the row (blue), or a line of the template (grey).";
  return examples.length ? `<h2>The first rows</h2>${caption(legend)}${examples.join("\n")}` : "";
}

/** `rows` are those whose tokens can be opened, the most important first. */
export async function auditPage(report: AuditReport, rows: Iterable<OpenedRow> = []): Promise<string> {
  const title = `Audit of ${safe(baseName(report.file))}`;
  const trained = report.settings.train_on === "all" ? "every reply" : "the last reply";
  const worst = report.summary[0]?.severity ?? "note";
  const opened = openRows(rows, report);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>${title}</title>
<style>
${STYLE}
</style>
<h1>${title}</h1>
<p class="verdict" style="background:${worst === "note" ? TINT.green : LOOKS[worst].tint}"><b>${
    verdict(report)
  }</b></p>
${paragraph(MEANINGS)}
${
    paragraph(
      [oneLine(`Model: ${report.model.title}. Trained: ${trained}.`), ...overview(report)].map(safe).join(
        "<br>",
      ),
    )
  }
${await chartsHtml(report)}
${report.summary.length ? findingsHtml(report, opened.ids) : ""}
${trainerHtml(report, (title) => `<h2>${title}</h2>`)}
${examplesHtml(report)}
${opened.html}
</html>
`;
}
