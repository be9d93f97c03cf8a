/** A dropped dataset: its audit, and any one of its rows. The file is read as a stream, and never held whole. */
import { buildTrace } from "../../../../lib/explain/trace.ts";
import { parseRow, type RawRow, readRows } from "../../../../lib/tools/read/mod.ts";
import { optionsForRow } from "../../../../lib/tools/audit/mod.ts";
import { audit, type AuditOptions, auditView, type Conversation, readRequest } from "../../../../lib/mod.ts";
import type { Tokenizer, TrainOn } from "../../../../lib/mod.ts";
import { stringifyJson } from "../../../../lib/core/jinja/mod.ts";
import { caption, chipsHtml, heading } from "../../../../lib/view/chips.ts";
import { reasonsLegend, tracedChips } from "../../../../lib/view/traced.ts";
import type { State } from "../state.ts";
import { templateOptions } from "./prompt.ts";
import { type ModelSource, tokenizerOf } from "./tokenizers.ts";

const MOST_DRAWN = 2000;

/** The rows are shown as they were audited, whatever has been typed since. */
let audited: { tokenizer: Tokenizer; file: File; options: AuditOptions };
/** Paging forward continues from the last batch that was read. `first` is that batch's first row, counted from 0. */
let reading: { batches: AsyncGenerator<RawRow[]>; rows: RawRow[]; first: number } | undefined;

export async function auditFile(model: ModelSource, state: State, file: File) {
  const tokenizer = await tokenizerOf(model);
  const given = templateOptions(state) as AuditOptions;
  const max_length = state.max_length ? Number(state.max_length) : given.max_length ?? null;
  const options = { ...given, train_on: state.train_on as TrainOn, max_length };
  const report = await audit(tokenizer, file, options);
  audited = { tokenizer, file, options };
  reading = undefined;
  const findings = report.findings.map(({ row, rule, severity, message }) => ({
    row,
    rule,
    severity,
    message,
  }));
  return { html: await auditView(report).toHTML(), rows: report.rows, findings };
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

/** A row's tokens as the trainer gets them, and its JSON. An invalid row has a `problem` instead of tokens. */
export async function openRow(row: number): Promise<{ html: string; json: string; problem?: string }> {
  const { tokenizer, options } = audited;
  const raw = await rowAt(row);
  function draw(side: Conversation): string {
    const settings = { ...optionsForRow(options, side), truncation: options.max_length !== null };
    const { tokens, template } = buildTrace(tokenizer, side, settings);
    const chips = tracedChips(tokens.slice(0, MOST_DRAWN), template);
    const rest = tokens.length > MOST_DRAWN
      ? caption(`… and ${tokens.length - MOST_DRAWN} more. Edit as messages shows them.`)
      : "";
    return reasonsLegend(tokens.map(({ reason }) => reason)) + chipsHtml(chips, true, MOST_DRAWN) + rest;
  }
  let json = new TextDecoder().decode(raw.bytes ?? undefined);
  try {
    const stored = parseRow(raw);
    json = stringifyJson(stored, 2);
    const { conversation } = readRequest(tokenizer, stored, {
      chat_template: options.chat_template,
      as: "training",
    });
    const { rejected } = conversation;
    if (!rejected) return { html: draw(conversation), json };
    return {
      html: heading("Chosen") + draw(conversation) + heading("Rejected") + draw(rejected),
      json,
    };
  } catch (error) {
    return { html: "", json, problem: (error as Error).message };
  }
}
