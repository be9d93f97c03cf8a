/** A dropped dataset: its audit, and any one of its rows. The file is read as a stream, and never held whole. */
import { parseRow, type RawRow, readRows } from "../../../../lib/tools/read/mod.ts";
import {
  type AuditReport,
  duplicateIn,
  type Job,
  makeJob,
  openRow,
  rankRows,
} from "../../../../lib/tools/audit/mod.ts";
import { reportHtml, ROW_STYLE, rowHtml, type RowLink, runAudit } from "../../../../lib/tools/audit/mod.ts";
import type { AuditOptions, TrainOn } from "../../../../lib/mod.ts";
import { stringifyJson } from "../../../../lib/core/jinja/mod.ts";
import type { State } from "../state.ts";
import { maxLengthOf, templateOptions } from "./prompt.ts";
import { type ModelSource, tokenizerOf } from "./tokenizers.ts";

const MOST_DRAWN = 20_000;

const link: RowLink = ({ row }) => `data-open="${row}"`;

/** `duplicates` has the diagnostic of each row that repeats another. The report lists only the first thousand. */
let audited: {
  job: Job;
  file: File;
  report: AuditReport;
  duplicates: Map<number, ReturnType<typeof duplicateIn>>;
};
/** Paging forward continues from the last batch that was read. `first` is that batch's first row, counted from 0. */
let reading: { batches: AsyncGenerator<RawRow[]>; rows: RawRow[]; first: number } | undefined;

export async function auditFile(model: ModelSource, state: State, file: File) {
  const tokenizer = await tokenizerOf(model);
  const given = templateOptions(state) as AuditOptions;
  const max_length = maxLengthOf(state) ?? given.max_length ?? null;
  const options = { ...given, train_on: state.train_on as TrainOn, max_length };
  const duplicates: typeof audited.duplicates = new Map();
  let row = 0;
  const report = await runAudit(tokenizer, file, options, {
    onRows(rows) {
      for (const duplicate of rows.map(duplicateIn)) {
        if (duplicate) duplicates.set(row, duplicate);
        row++;
      }
    },
  });
  report.model.title = state.template === null ? model.name : `${model.name}, with an edited template`;
  audited = { job: makeJob(tokenizer, options, false), file, report, duplicates };
  reading = undefined;
  const html = `<style>${ROW_STYLE}</style>${await reportHtml(report, link)}`;
  return { html, rows: report.rows, ranked: rankRows(report).map(({ row }) => row) };
}

export type Audited = Awaited<ReturnType<typeof auditFile>>;

async function rowAt(row: number): Promise<RawRow> {
  if (!reading || row < reading.first) reading = { batches: readRows(audited.file), rows: [], first: 0 };
  while (row >= reading.first + reading.rows.length) {
    const { done, value } = await reading.batches.next();
    if (done) throw new RangeError(`${audited.file.name} has no row ${row}.`);
    reading.first += reading.rows.length;
    reading.rows = value;
  }
  return reading.rows[row - reading.first];
}

/** A row's findings and its tokens, as the audit saw them. `json` is absent if the row cannot be parsed. */
export async function drawRow(row: number): Promise<{ html: string; json?: string }> {
  const { job, report, duplicates } = audited;
  const raw = await rowAt(row);
  const opened = openRow(job, raw, { file: report.files[0].name, row, line: raw.line }, duplicates.get(row));
  const html = rowHtml(opened, report, link, MOST_DRAWN);
  try {
    return { html, json: stringifyJson(parseRow(raw), 2) };
  } catch {
    return { html };
  }
}
