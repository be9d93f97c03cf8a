/** Mends every row, audits the result, and sorts it into the rows that are kept and those that are dropped. */
import { MEDIA_COLUMNS } from "../../core/messages/media.ts";
import type { Message } from "../../core/messages/messages.ts";
import type { RenderOptions } from "../../core/format/options.ts";
import { RowError } from "../../core/messages/row-error.ts";
import type { Row } from "../../core/messages/shapes.ts";
import { sha256 } from "../../core/hub/hash.ts";
import type { Chunks } from "../../core/host/byte-source.ts";
import { stringifyJson } from "../../core/jinja/json.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type AuditOptions, runAudit } from "../audit/audit.ts";
import { renameColumns, type Renames } from "../read/columns.ts";
import type { Examined } from "../audit/examine.ts";
import { batchesOf, type DatasetSources, openFiles } from "../read/files.ts";
import { mendRow, type RowLayout, targetOf } from "./mend.ts";
import { countNotices, type Notice } from "./notices.ts";
import type { RawRow } from "../read/raw-rows.ts";
import { parseRow } from "../read/read.ts";
import { type RuleName, RULES } from "../audit/rules.ts";

export interface FixOptions extends RowLayout {
  columns: Renames;
  drop: ReadonlySet<RuleName>;
  dedupe: boolean;
  /** The template and its variables, and what else the audit of the mended rows is told. */
  render: RenderOptions;
  audit: Pick<AuditOptions, "max_length" | "train_on">;
}

/** `read + added = written + dropped`. */
export interface FixReport {
  format: 1;
  read: number;
  /** By splitting rows at their replies. */
  added: number;
  written: number;
  dropped: number;
  /** Each dropped row counts under the first rule that dropped it. */
  dropped_by: Record<string, number>;
  /** The errors and warnings that the written rows still have. */
  remaining: Record<string, number>;
  /** What a trainer may not do as the written rows ask. */
  notices: Notice[];
}

/** A row on its way out. One that could not be read has `failure`, and its text as `data`. */
interface MendedEntry {
  place: { file: string; row: number; line: number | null };
  data: Row | string | null;
  failure?: { rule: string; message: string };
}

/** What makes two rows the same example. An ID does not, be it the row's or a call's. */
const MESSAGE_COLUMNS = ["messages", "prompt", "completion", "chosen", "rejected"];
const OTHER_COLUMNS = ["tools", "documents", "chat_template_kwargs", "label", "kto_tag", ...MEDIA_COLUMNS];

function withoutIds(messages: unknown): unknown {
  if (!Array.isArray(messages)) return messages;
  return messages.map((message: Message) => ({
    ...message,
    tool_call_id: undefined,
    tool_calls: message?.tool_calls?.map((call) => call.function),
  }));
}

function fingerprint(row: Row): string {
  const content = [MESSAGE_COLUMNS.map((key) => withoutIds(row[key])), OTHER_COLUMNS.map((key) => row[key])];
  return BigInt(`0x${sha256(stringifyJson(content)).slice(0, 24)}`).toString(36);
}

const increase = (counts: Record<string, number>, key: string) => counts[key] = (counts[key] ?? 0) + 1;

/** A file that starts with this many rows that are no conversation is not read further. */
const MOST_UNREAD = 10_000;

function noRow(name: string, { place, failure }: MendedEntry): Error {
  const { remedy } = RULES[failure!.rule as RuleName];
  return new Error(`${name} has no row that can be read. At row ${place.row}: ${failure!.message} ${remedy}`);
}

export async function runFix(
  tokenizer: Tokenizer,
  sources: DatasetSources,
  options: FixOptions,
  write: { kept(lines: string): void; dropped(lines: string): void },
): Promise<FixReport> {
  const { name, files } = openFiles(sources);
  const target = targetOf(tokenizer, options.render);
  const report = { read: 0, added: 0, written: 0, dropped: 0, dropped_by: {}, remaining: {} };
  const notices = countNotices();
  const firstPlaces = new Map<string, MendedEntry["place"]>();
  /** The rows that the audit has not yet answered for, in their order. */
  const waiting: MendedEntry[] = [];

  function mend(raw: RawRow, place: MendedEntry["place"]): MendedEntry[] {
    let rows: Row[];
    try {
      rows = mendRow(renameColumns(parseRow(raw), options.columns), options, target);
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      const data = raw.bytes ? new TextDecoder().decode(raw.bytes) : null;
      return [{ place, data, failure: { rule: error.rule, message: error.problem } }];
    }
    return rows.map((data) => {
      if (!options.dedupe) return { place, data };
      const key = fingerprint(data);
      const first = firstPlaces.get(key);
      if (!first) firstPlaces.set(key, place);
      const message = `It repeats row ${first?.row} of ${first?.file}.`;
      return { place, data, failure: first && { rule: "duplicate", message } };
    });
  }

  /** A row that has failed already is not shown to the audit. */
  async function* mendedLines(): Chunks {
    const counts: Record<string, number> = {};
    let mended = 0;
    for await (const { file, rows } of batchesOf(files, options.columns)) {
      const entries = rows.flatMap((raw) =>
        mend(raw, { file, row: increase(counts, file) - 1, line: raw.line })
      );
      report.read += rows.length;
      report.added += entries.length - rows.length;
      for (const entry of entries) waiting.push(entry);
      const lines = entries.flatMap(({ data, failure }) => failure ? [] : `${stringifyJson(data)}\n`);
      mended += lines.length;
      if (!mended && report.read >= MOST_UNREAD) break;
      yield new TextEncoder().encode(lines.join(""));
    }
    if (!report.read) throw new Error(`${name} has no rows.`);
    if (!mended) throw noRow(name, waiting[0]);
  }

  /** `answers` has the audit's diagnostics for each of the next rows that it was shown. */
  function sort(answers: Examined["diagnostics"][]): void {
    const [kept, dropped]: string[][] = [[], []];
    let [taken, answered] = [0, 0];
    for (const { place, data, failure } of waiting) {
      if (!failure && answered === answers.length) break;
      taken++;
      const diagnostics = failure ? [] : answers[answered++];
      const cause = failure ?? diagnostics.find(({ rule }) => options.drop.has(rule));
      if (cause) {
        increase(report.dropped_by, cause.rule);
        const reason = cause.message || RULES[cause.rule as RuleName].remedy;
        dropped.push(`${stringifyJson({ ...place, rule: cause.rule, reason, data })}\n`);
        continue;
      }
      kept.push(`${stringifyJson(data)}\n`);
      for (const { rule } of diagnostics) {
        if (RULES[rule].severity !== "note") increase(report.remaining, rule);
      }
      notices.add(data as Row, kept.at(-1)!);
    }
    waiting.splice(0, taken);
    report.written += kept.length;
    report.dropped += dropped.length;
    write.kept(kept.join(""));
    write.dropped(dropped.join(""));
  }

  await runAudit(tokenizer, mendedLines(), { ...options.render, ...options.audit, max_findings: 1 }, {
    name,
    onRows: (rows) => sort(rows.map(({ diagnostics }) => diagnostics)),
    onFindings() {}, // With a listener, every finding has its message.
  });
  sort([]);
  return { format: 1, ...report, notices: notices.found() };
}
