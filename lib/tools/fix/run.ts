/**
 * The work of `fix`, as a stream:
 *
 *     files ─▶ rewrite.ts ─▶ the audit ─▶ RowFilter ─▶ rows to train on, and dropped rows
 */
import type { Chunks } from "../../core/host/byte-source.ts";
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import { BOOLEAN, checkOptions, checkValue, fullMessage, OBJECT } from "../../core/host/options.ts";
import { stringifyJson } from "../../core/jinja/json.ts";
import { RowError } from "../../core/messages/row-error.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type AuditOptions, runAudit } from "../audit/audit.ts";
import { type RowCounts, RowFilter, type RowSelection } from "../audit/drop.ts";
import type { Examined } from "../audit/examine.ts";
import type { Place } from "../audit/finding.ts";
import { type RuleName, RULES } from "../audit/rules.ts";
import { checkRenames, renameColumns } from "../read/columns.ts";
import {
  batchesOf,
  checkFoldersForWriting,
  DATASET_SOURCES,
  type DatasetSources,
  openFiles,
} from "../read/files.ts";
import { NO_TEMPLATE } from "../read/no-template.ts";
import { parseRow, type RawRow, rowText } from "../read/raw-rows.ts";
import { ColumnTypes, type RowSpan } from "./column-types.ts";
import { duplicateFinder } from "./duplicates.ts";
import { makeLoadable } from "./loadable.ts";
import { NoticeTally, type WrittenRow } from "./notices.ts";
import { keepAsText, type Rewriter, rewriterFor } from "./rewrite.ts";

/** The audit's options apply to the rows as they are written. Any other name is a template variable. */
export interface FixOptions extends AuditOptions, RowSelection {
  /** Make one row for each trained reply, in which only that reply is trained. */
  split_replies?: boolean;
  /** Split likewise, into `prompt` and `completion` columns. */
  completions?: boolean;
  /** Leave out each row that repeats an earlier one. */
  dedupe?: boolean;
}

/** `read + added = written + dropped`. */
export interface FixReport extends RowCounts {
  format: 1;
  read: number;
  /** How many more rows there are after splitting. */
  added: number;
  /** What to know before training on the written rows, and how many of them each point affects. */
  notices: { rule: string; rows: number; message: string }[];
}

export interface FixOutputs {
  write(lines: string): void;
  writeDropped(lines: string): void;
}

/** A row that is dropped before the audit sees it. `data` is its text if it could not be read. */
interface RefusedRow {
  place: Place;
  cause: Diagnostic<RuleName>;
  data: unknown;
}

interface RewrittenRow extends WrittenRow {
  place: Place;
  json: string;
  /** What was found before the audit. */
  diagnostics: Diagnostic<RuleName>[];
}

/** If a file starts with this many rows that are no conversation, the rest is not read. */
const MAX_UNREADABLE = 10_000;

const RULE_NAMES = {
  accepts: (value: unknown) => Array.isArray(value) && value.every((name) => typeof name === "string"),
  remedy: 'a list of rules, such as ["errors"]',
};
const OPTION_RULES = {
  split_replies: BOOLEAN,
  completions: BOOLEAN,
  dedupe: BOOLEAN,
  drop: RULE_NAMES,
  keep: RULE_NAMES,
  columns: OBJECT,
};

function readOptions(given: FixOptions) {
  checkValue("fix: options", given, OBJECT);
  const { split_replies, completions, dedupe, drop, keep, columns = {}, ...audit } = given;
  checkOptions("fix", { split_replies, completions, dedupe, drop, keep, columns }, OPTION_RULES);
  checkRenames(columns);
  const keepsText = Boolean(audit.no_template) || audit.chat_template === NO_TEMPLATE;
  const layout = { split: Boolean(split_replies || completions), completions: Boolean(completions) };
  if (keepsText && layout.split) {
    throw new TypeError(
      "With no template, a row is two strings and has no replies to split. Give one or the other.",
    );
  }
  return { layout, keepsText, dedupe, columns, audit, filter: new RowFilter({ drop, keep }) };
}

/**
 * Writes the rows in the order of the input. The caller then moves `lateRows` to the top of what was written, with
 * `movedToTop`.
 */
export async function runFix(
  tokenizer: Tokenizer,
  sources: DatasetSources,
  options: FixOptions,
  outputs: FixOutputs,
): Promise<{ report: FixReport; lateRows: RowSpan[] }> {
  const { layout, keepsText, dedupe, columns, audit, filter } = readOptions(options);
  checkValue("fix: file", sources, DATASET_SOURCES);
  checkFoldersForWriting(sources);
  const { name, files } = openFiles(sources);
  const findDuplicate = duplicateFinder();
  const types = new ColumnTypes();
  const notices = new NoticeTally();
  const totals = { read: 0, added: 0 };
  /** The rows that are neither written nor dropped yet, in their order. */
  const queue: (RewrittenRow | RefusedRow)[] = [];

  function prepare(raw: RawRow, place: Place, rewrite: Rewriter): typeof queue {
    let rows: WrittenRow[];
    try {
      rows = rewrite(renameColumns(parseRow(raw), columns));
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      return [{
        place,
        cause: { rule: error.diagnostic.rule, severity: "error", message: error.diagnostic.message },
        data: rowText(raw),
      }];
    }
    return rows.map((written) => {
      const { row, respelled, diagnostics: unloadable } = makeLoadable(written.row);
      const first = dedupe && findDuplicate(row, place);
      if (!first) {
        const diagnostics = [...raw.diagnostics ?? [], ...unloadable];
        const json = `${stringifyJson(row)}\n`;
        return { ...written, row, respelled, base64Columns: raw.base64Columns, place, json, diagnostics };
      }
      const message = `It repeats row ${first.row} of ${first.file}.`;
      return { place, cause: { rule: "duplicate", severity: "warning", message }, data: row };
    });
  }

  /** The audit's input. It starts only when the audit has checked the tokenizer and the options. */
  async function* rewrittenLines(): Chunks {
    const rewrite = keepsText ? keepAsText : rewriterFor(tokenizer, audit, layout);
    const rowCounts = new Map<string, number>();
    let anyRewritten = false;
    for await (const { file, rows } of batchesOf(files, columns, { keepBytes: true })) {
      const first = rowCounts.get(file) ?? 0;
      rowCounts.set(file, first + rows.length);
      const prepared = rows.flatMap((raw, i) =>
        prepare(raw, { file, row: first + i, line: raw.line }, rewrite)
      );
      totals.read += rows.length;
      totals.added += prepared.length - rows.length;
      for (const entry of prepared) queue.push(entry);
      const lines = prepared.map((entry) => "json" in entry ? entry.json : "").join("");
      anyRewritten ||= lines !== "";
      if (!anyRewritten && totals.read >= MAX_UNREADABLE) break;
      yield new TextEncoder().encode(lines);
    }
    if (!totals.read) throw new Error(`${name} has no rows.`);
    if (anyRewritten) return;
    const { place, cause } = queue[0] as RefusedRow;
    throw new Error(
      `${name} has no row that can be read. At row ${place.row}: ${cause.message} ${
        RULES[cause.rule].remedy
      }`,
    );
  }

  /** Writes or drops the rows at the head of the queue. `audited` has the audit's result for each rewritten one. */
  function writeRows(audited: Examined[]): void {
    const kept: string[] = [];
    const dropped: string[] = [];
    let next = 0;
    for (const entry of queue) {
      if ("cause" in entry) {
        dropped.push(filter.drop(entry.place, entry.cause, entry.data));
        continue;
      }
      if (next === audited.length) break;
      const diagnostics = [...audited[next++].diagnostics, ...entry.diagnostics];
      const record = filter.check(entry.place, diagnostics, () => entry.row);
      if (record) {
        dropped.push(record);
        continue;
      }
      kept.push(entry.json);
      const size = new TextEncoder().encode(entry.json).length;
      notices.add(entry, size);
      types.add(entry.row, size);
    }
    queue.splice(0, kept.length + dropped.length);
    outputs.write(kept.join(""));
    outputs.writeDropped(dropped.join(""));
  }

  await runAudit(tokenizer, rewrittenLines(), { ...audit, max_findings: 1 }, {
    name,
    onRows: writeRows,
    onFindings() {}, // With a listener, every finding has its message, which a dropped row needs as its reason.
  });
  writeRows([]);

  const lateRows = types.lateRows();
  const found = notices.notices(lateRows).map((notice) => ({
    rule: notice.rule,
    rows: notice.data!.rows,
    message: fullMessage(notice),
  }));
  return { report: { format: 1, ...totals, ...filter.counts, notices: found }, lateRows };
}
