/** What every form of an audit's report says in words. */
import type { Finding, Place } from "../finding.ts";
import type { AuditReport } from "../report.ts";
import { count } from "../../../core/jinja/limits.ts";
import { TINT } from "../../../view/view.ts";

export const LOOKS = {
  error: { sign: "×", tint: TINT.red, colour: "red" },
  warning: { sign: "!", tint: TINT.orange, colour: "yellow" },
  note: { sign: "i", tint: TINT.blue, colour: "cyan" },
} as const;

export const MEANINGS = "An error spoils a row for training. A warning harms it, unless it is meant. " +
  "A note tells of the template, the model or the whole file.";

export const counted = (number: number, noun: string): string =>
  `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (part: number, whole: number): string => `${Math.round(100 * part / (whole || 1))}%`;
export const baseName = (path: string): string => path.replace(/[\\/]+$/, "").replace(/^.*[\\/]/s, "");

/** A file's path from the folder that all the files share. A report may be passed on, and that folder is private. */
export function shortPath(file: string, { files }: AuditReport): string {
  let folder = /^.*[\\/]/s.exec(file)?.[0] ?? "";
  while (!files.every(({ name }) => name.startsWith(folder))) folder = folder.replace(/[^\\/]*[\\/]$/, "");
  // Files that share only the root would be named in full.
  const hasOwnName = () => files.filter(({ name }) => baseName(name) === baseName(file)).length === 1;
  return /^(\w:)?[\\/]$/.test(folder) && hasOwnName() ? baseName(file) : file.slice(folder.length);
}

/** The file is named if the report is of several. */
export function placeOf({ file, row, line }: Place, report: AuditReport): string {
  const place = line === null ? `row ${row}` : `row ${row}, line ${line}`;
  return report.files.length > 1 ? `${shortPath(file, report)}, ${place}` : place;
}

export function findingsOf({ findings }: AuditReport, rule: string): Finding[] {
  return findings.filter((finding) => finding.rule === rule);
}

/** Row numbers, with each run as `5–9`. */
export function runsText(rows: readonly number[]): string {
  const runs: [number, number][] = [];
  for (const row of rows) {
    const last = runs.at(-1);
    if (last?.[1] === row - 1) last[1] = row;
    else runs.push([row, row]);
  }
  return runs.map(([from, to]) => from === to ? from : `${from}–${to}`).join(", ");
}

function countOrNothing(rows: number, { row_counts_are_minimums }: AuditReport): string | undefined {
  return rows ? `${row_counts_are_minimums ? "at least " : ""}${count(rows)}` : undefined;
}

export function verdict(report: AuditReport): string {
  const errors = countOrNothing(report.rows_with_errors, report);
  const warnings = countOrNothing(report.rows_with_warnings, report);
  const rows = counted(report.rows, "row");
  const hasAny = (severity: string) => report.summary.some((rule) => rule.severity === severity);
  const isTemplateBroken = report.summary.some(({ severity, of_template }) =>
    of_template && severity === "error"
  );
  if (isTemplateBroken) {
    const others = errors ? `, and so do ${errors} of ${rows}` : "";
    return `Not ready for training: the template or the model's files have errors${others}.`;
  }
  if (errors) {
    const others = warnings ? `, and warnings in ${warnings} more` : "";
    return `Not ready for training: there are errors in ${errors} of ${rows}${others}.`;
  }
  if (warnings) {
    return `No errors, but there are warnings in ${warnings} of ${rows}. Read them before you train.`;
  }
  if (hasAny("warning")) {
    return `No errors in ${rows}, but there is a warning on the template or the set as a whole.`;
  }
  if (!report.summary.length) return `No findings in ${rows}.`;
  return `No errors or warnings in ${rows}, and ${counted(report.summary.length, "note")} to read.`;
}

export function settingsLine({ model, settings }: AuditReport): string {
  return `Model: ${model.title}. Trained: ${settings.train_on === "all" ? "every reply" : "the last reply"}.`;
}

export function overview(report: AuditReport): string[] {
  const { rows, usable_rows, tokens, trained_tokens, lengths, settings: { max_length } } = report;
  const shapes = Object.keys(report.shapes).join(", ");
  const [median, p95, longest] = [lengths.median, lengths.p95, lengths.longest].map(count);
  const lines = [
    `${counted(rows, "row")}${shapes && ` (${shapes})`}. ` +
    `${counted(tokens, "token")}, ${count(trained_tokens)} trained (${percent(trained_tokens, tokens)}).`,
    `Tokens in a row: median ${median}, 95% up to ${p95}, longest ${longest}.`,
  ];
  if (usable_rows < rows) {
    lines.push(`These counts leave out ${counted(rows - usable_rows, "row")} that could not be encoded.`);
  }
  if (max_length === null) return lines;
  const cut = counted(report.truncated_rows, "row");
  const left = counted(report.kept_trained_tokens, "trained token");
  return [
    ...lines,
    `A maximum of ${count(max_length)} cuts ${cut}, and leaves ${left}${
      report.export ? " in the export" : ""
    }.`,
  ];
}
