/** An audit's report as one file, with no script, which loads nothing. A row's tokens open as a popover. */
import { caption } from "../../../view/chips.ts";
import { TINT } from "../../../view/view.ts";
import type { OpenedRow } from "../listed.ts";
import { keyOf, type RowPlace } from "../ranking.ts";
import type { AuditReport } from "../report.ts";
import { chartsHtml } from "./charts.ts";
import { details, linkHtml, paragraph, rankingHtml, type RowLink, rowsHtml, safe } from "./links.ts";
import { ROW_STYLE, rowHtml, stripHtml } from "./row.ts";
import { findingHtml, LEGEND, ruleHtml, type RuleSummary, SHOWN_FINDINGS, trainerHtml } from "./view.ts";
import {
  baseName,
  counted,
  findingsOf,
  LOOKS,
  MEANINGS,
  overview,
  placeOf,
  settingsLine,
  shortPath,
  verdict,
} from "./words.ts";

/** The page takes rows' tokens up to this many megabytes. */
export const MOST_MEGABYTES = 8;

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
${ROW_STYLE}`;

function popoverHtml(id: string, row: OpenedRow, report: AuditReport, link: RowLink): string {
  const close = `<button popovertarget="${id}" popovertargetaction="hide">Close</button>`;
  const heading = `<h3>${safe(placeOf(row, report))}${close}</h3>`;
  return `<div popover id="${id}" tabindex="0" autofocus>${heading}${rowHtml(row, report, link)}</div>`;
}

/** As many rows as there is room for, in the order in which they are given, and the links that open them. */
function openRows(rows: Iterable<OpenedRow>, report: AuditReport): { link: RowLink; html: string } {
  const opened = new Map<string, { id: string; row: OpenedRow }>();
  const link: RowLink = (place) => {
    const { id } = opened.get(keyOf(place)) ?? {};
    return id && `popovertarget="${id}"`;
  };
  let room = MOST_MEGABYTES * 1e6;
  for (const row of rows) {
    const id = `row-${opened.size}`;
    const size = new TextEncoder().encode(popoverHtml(id, row, report, link)).length;
    if (size <= room) {
      room -= size;
      opened.set(keyOf(row), { id, row });
    } else if (size < MOST_MEGABYTES * 1e5) break; // Only a very long row gives way to those after it.
  }
  // A row may link to one that comes after it, so the rows are drawn again once all are known.
  return {
    link,
    html: [...opened.values()].map(({ id, row }) => popoverHtml(id, row, report, link)).join("\n"),
  };
}

const shellWord = (text: string) => /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** The command that shows one row as the audit read it. */
function commandHtml({ file, row }: RowPlace, report: AuditReport): string {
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

/** Gives the command for the first of these rows that the page does not hold. */
function footnoteHtml(report: AuditReport, where: RuleSummary["where"], link: RowLink): string {
  for (const { file, rows } of where) {
    const row = rows.find((row) => !link({ file, row }));
    if (row === undefined) continue;
    const command = commandHtml({ file, row }, report);
    return paragraph(
      `For a row with no button, run a command such as ${command}, with the audit's other options.`,
    );
  }
  return "";
}

function rowIndexHtml(report: AuditReport, link: RowLink): string {
  const how = "A row's button opens its findings and all of its tokens, with ▲ on those at fault. " +
    `The page holds up to ${MOST_MEGABYTES} MB of rows, worst first, and gives a command for the others.`;
  const every = report.files.map(({ name, rows }) => ({ file: name, rows: [...Array(rows).keys()] }));
  const ranking = rankingHtml(report, link);
  return `<h2>${ranking ? "The worst rows" : "Rows"}</h2>${caption(how)}${ranking}` +
    details(`Every row, in the file's order`, rowsHtml(report, every, link)) +
    footnoteHtml(report, every, link);
}

function findingsHtml(report: AuditReport, link: RowLink): string {
  function list({ rule, where }: RuleSummary): string {
    const further = findingsOf(report, rule).slice(SHOWN_FINDINGS);
    return rowsHtml(report, where, link) +
      further.map((finding) => findingHtml(finding, report, link)).join("");
  }
  const rules = report.summary.map((rule) =>
    ruleHtml(report, rule, {
      open: true,
      link,
      list: () => list(rule),
      footnote: footnoteHtml(report, rule.where, link),
    })
  );
  return `<h2>Findings</h2>${caption(LEGEND)}\n${rules.join("\n")}`;
}

function examplesHtml(report: AuditReport, link: RowLink): string {
  const examples = report.examples.map(({ length, tokens, ...place }) => {
    const part = tokens.length < length ? `the last ${tokens.length} of ` : "";
    return paragraph(`${linkHtml(link, place, placeOf(place, report))}: ${part}${counted(length, "token")}`) +
      stripHtml(tokens);
  });
  const legend =
    "Above each span is its source: a field of the row (blue), or a line of the template (grey).";
  return examples.length ? `<h2>The first rows</h2>${caption(legend)}${examples.join("\n")}` : "";
}

/** `rows` are those whose tokens can be opened, the most important first. */
export async function auditPage(report: AuditReport, rows: Iterable<OpenedRow> = []): Promise<string> {
  const title = `Audit of ${safe(baseName(report.file))}`;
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
      [settingsLine(report), ...overview(report)].map(safe).join(
        "<br>",
      ),
    )
  }
${rowIndexHtml(report, opened.link)}
${await chartsHtml(report)}
${report.summary.length ? findingsHtml(report, opened.link) : ""}
${trainerHtml(report, (title) => `<h2>${title}</h2>`)}
${examplesHtml(report, opened.link)}
${opened.html}
</html>
`;
}
