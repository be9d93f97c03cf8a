/** Row numbers as links. The audit's page and the playground each say how a row is opened there. */
import { runsOf } from "../../../view/chips.ts";
import { escapeHtml, oneLine } from "../../../view/text.ts";
import type { Finding } from "../finding.ts";
import { rankRows, type RowPlace } from "../ranking.ts";
import type { AuditReport } from "../report.ts";
import { counted, LOOKS, placeOf, runsText, shortPath } from "./words.ts";

/** The attributes of a button that opens the row, or nothing if the row cannot be opened. */
export type RowLink = (place: RowPlace) => string | undefined;

export const paragraph = (html: string): string =>
  `<p style="margin:6px 0;overflow-wrap:anywhere">${html}</p>`;
export const safe = (text: string): string => escapeHtml(oneLine(text));
export const details = (label: string, html: string): string =>
  `<details><summary style="cursor:pointer">${label}</summary>${html}</details>`;

export function linkHtml(link: RowLink, place: RowPlace, label: string): string {
  const attributes = link(place);
  return attributes ? `<button ${attributes}>${safe(label)}</button>` : `<b>${safe(label)}</b>`;
}

/** A duplicate's message links to the row that it repeats. It may name another file, whose folder is not shown. */
export function messageHtml(
  { message, file, duplicate_of }: Pick<Finding, "message" | "file" | "duplicate_of">,
  report: AuditReport,
  link: RowLink,
): string {
  if (!duplicate_of) return safe(message);
  const shown = duplicate_of.file === file
    ? message
    : message.replace(duplicate_of.file, () => shortPath(duplicate_of.file, report));
  const label = `row ${duplicate_of.row}`;
  return safe(shown).replace(label, () => linkHtml(link, duplicate_of, label));
}

/** One paragraph for each file, with a link for each row that has one. Each is cut after `most` rows. */
export function rowsHtml(
  report: AuditReport,
  where: { file: string; rows: number[] }[],
  link: RowLink,
  most = Infinity,
): string {
  return where.map(({ file, rows }) => {
    const isLinked = (row: number) => link({ file, row }) !== undefined;
    const runs = runsOf(rows.slice(0, most), (a, b) => !isLinked(a) && !isLinked(b));
    const numbers = runs.map((run) =>
      isLinked(run[0]) ? linkHtml(link, { file, row: run[0] }, `${run[0]}`) : runsText(run)
    );
    const name = report.files.length > 1 ? `<b>${safe(shortPath(file, report))}</b>: ` : "";
    return paragraph(name + numbers.join(" ") + andMore(rows.length - most));
  }).join("");
}

const andMore = (rows: number) => rows > 0 ? ` … and ${counted(rows, "more row")}.` : "";

const SHOWN_WORST = 5;
const MOST_RANKED = 1000;

/** The rows that have errors or warnings, worst first, each with its rules. */
export function rankingHtml(report: AuditReport, link: RowLink): string {
  const ranked = rankRows(report);
  const lines = ranked.slice(0, MOST_RANKED).map(({ faults, ...place }) => {
    const rules = faults.map(({ rule, severity }) => `${LOOKS[severity].sign}\u00a0${rule}`);
    return paragraph(
      `${linkHtml(link, place, placeOf({ ...place, line: null }, report))} ${safe(rules.join(", "))}`,
    );
  });
  const rest = lines.slice(SHOWN_WORST).join("") + andMore(ranked.length - MOST_RANKED);
  return lines.slice(0, SHOWN_WORST).join("") +
    (rest && details(`${counted(ranked.length - SHOWN_WORST, "more row")}, worst first`, rest));
}
