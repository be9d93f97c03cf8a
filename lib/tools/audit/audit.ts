/**
 * The audit runs every row of a fine-tuning set through the model's own template, tokenizer and training mask.
 *
 *     files ─▶ batches.ts ─▶ examine.ts and checks/, on each thread ─┬▶ tally.ts ─▶ report ─▶ view/
 *                                                                    └▶ export.ts ─▶ token IDs, and dropped rows
 */
import { advice } from "../../core/host/environment.ts";
import type { TrainOn } from "../../steps/mask.ts";
import { misplacedOptions } from "../../core/format/misplaced.ts";
import { NO_TEMPLATE } from "../read/no-template.ts";
import { type RenderOptions, templateVariables } from "../../core/format/options.ts";
import { getChatTemplate } from "../../steps/render.ts";
import { sha256 } from "../../core/hub/hash.ts";
import {
  BOOLEAN,
  checkOptions,
  checkValue,
  fullMessage,
  integerFrom,
  isRecord,
  OBJECT,
  oneOf,
  THREAD_COUNT,
  warn,
} from "../../core/host/options.ts";
import { progress } from "../../core/host/progress.ts";
import { checkTokenizer, type Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { checkRenames, type Renames } from "../read/columns.ts";
import { examineFiles } from "./batches.ts";
import type { Examined } from "./examine.ts";
import { type ExportTarget, ExportWriter } from "./export.ts";
import { DATASET_SOURCES, type DatasetSources, openFiles } from "../read/files.ts";
import { ListedRows, type OpenedRow } from "./listed.ts";
import { titleOf } from "./model-title.ts";
import type { Finding } from "./finding.ts";
import type { AuditReport } from "./report.ts";
import type { Job } from "./sample.ts";
import { Tally } from "./tally.ts";

export interface AuditOptions extends RenderOptions {
  /** Where the trainer will cut each row. */
  max_length?: number | null;
  train_on?: TrainOn;
  sanitize_control_tokens?: boolean;
  /** The calling thread is one of them. By default a large file gets one for each core, up to 8. */
  threads?: number;
  /** How many findings of each rule the report lists: 1,000 by default, or `Infinity`. All are counted. */
  max_findings?: number;
  /** Other names for the file's columns: `{ question: "prompt" }` reads its `question` as the prompt. */
  columns?: Renames;
  /** Join string prompts and completions as TRL does. The model needs no template then. */
  no_template?: boolean;
}

/** For the commands, which write findings and rows as they come. */
export interface Listeners {
  onFindings?(findings: Finding[]): void;
  export?: ExportTarget;
  /** Every row in turn, with all its diagnostics. */
  onRows?(rows: Examined[]): void;
  /** What to call the source, if it is a stream that was made from files. */
  name?: string;
  /** At the end: the rows with all their tokens, worst first and as many as fill a page. */
  onListed?(rows: Iterable<OpenedRow>): void;
}

/** A file that starts with this many rows that are no conversation is not read further. */
const MOST_UNKNOWN = 10_000;
/** Nor is one that starts with this many on which the template fails. */
const MOST_REJECTED = 1000;

const OWN_RULES = {
  max_length: integerFrom(1),
  train_on: oneOf("all", "last"),
  sanitize_control_tokens: BOOLEAN,
  threads: THREAD_COUNT,
  columns: OBJECT,
  no_template: BOOLEAN,
  max_findings: {
    accepts: (value: unknown) => value === Infinity || integerFrom(1).accepts(value),
    remedy: "a whole number, or Infinity",
  },
} as const;

/** Options of `applyChatTemplate` that would make a row something other than a whole training example. */
const NOT_FOR_TRAINING = ["add_generation_prompt", "continue_final_message", "padding", "tokenizer_kwargs"];

export function makeJob(tokenizer: Tokenizer, given: AuditOptions, exporting: boolean): Job {
  checkTokenizer("audit", tokenizer);
  checkValue("audit: options", given, { accepts: isRecord, remedy: "an object" });
  const { max_length, train_on, sanitize_control_tokens, threads, max_findings, ...others } = given;
  const { columns = {}, no_template, ...options } = others;
  const own = { max_length, train_on, sanitize_control_tokens, threads, max_findings, columns, no_template };
  checkOptions("audit", own, OWN_RULES);
  checkRenames(columns);
  if (no_template && options.chat_template) throw new TypeError("Give a template or no_template, not both.");
  if (no_template) options.chat_template = NO_TEMPLATE;
  if (!tokenizer.chat_template && !options.chat_template) {
    throw new Error(
      `${tokenizer.name_or_path} has no chat template. Use the model's chat or instruct version, give a template, ` +
        `or join string columns as TRL does, with no_template${advice(" (--no-template)")}.`,
    );
  }
  templateVariables(options);
  const refused = NOT_FOR_TRAINING.find((name) => options[name]);
  if (refused) throw new TypeError(`audit renders each row whole, as a trainer does. Remove ${refused}.`);
  for (const misplaced of misplacedOptions(getChatTemplate(tokenizer, options), options)) {
    warn(fullMessage(misplaced));
  }
  return {
    tokenizer,
    options: { ...options, now: options.now ?? new Date() },
    max_length: max_length ?? null,
    train_on: train_on ?? "all",
    sanitize: sanitize_control_tokens ?? false,
    joinsText: options.chat_template === NO_TEMPLATE,
    exporting,
    columns,
  };
}

/** Throws if no row so far is a conversation, since then the fault is the file's. */
function checkUsable(name: string, { totals, counts, findings: [first] }: Tally): void {
  if (!totals.rows) {
    throw new Error(`${name} has no rows. Give JSON Lines, a JSON array, Parquet, CSV or Excel.`);
  }
  if ((counts.get("unreadable-row") ?? 0) + (counts.get("unknown-shape") ?? 0) < totals.rows) return;
  const remedy = first.rule === "unknown-shape"
    ? first.remedy
    : "Give JSON Lines, a JSON array, Parquet, CSV or Excel.";
  const place = first.line === null ? `row ${first.row}` : `line ${first.line}`;
  throw new Error(`${name} has no row that can be read. At ${place}: ${first.message} ${remedy}`);
}

/** Throws if the template has failed on many rows, and taken none. */
function checkTemplateTakesAny({ totals, counts, findings }: Tally): void {
  const rules = ["template-error", "role-order"] as const;
  const rejected = rules.reduce((sum, rule) => sum + (counts.get(rule) ?? 0), 0);
  if (totals.usable_rows || rejected < MOST_REJECTED) return;
  const { row, message, remedy } = findings.find((finding) => rules.some((rule) => rule === finding.rule))!;
  throw new Error(
    `The audit stopped, because the template takes none of the first ${totals.rows} rows. At row ${row}: ${message} ${remedy}`,
  );
}

export async function runAudit(
  tokenizer: Tokenizer,
  source: DatasetSources,
  options: AuditOptions,
  { onFindings, export: exportTarget, onListed, onRows, name: givenName }: Listeners,
): Promise<AuditReport> {
  const job = makeJob(tokenizer, options, Boolean(exportTarget));
  checkValue("audit: file", source, DATASET_SOURCES);
  const dataset = openFiles(source);
  const name = givenName ?? dataset.name;
  const exporter = exportTarget && new ExportWriter(exportTarget);
  // A dropped row is stored with its reason, so an export needs every message too.
  const tally = new Tally(job, options.max_findings ?? 1000, Boolean(onFindings ?? exporter));
  const listed = onListed && new ListedRows();
  const showProgress = progress(`Auditing ${name}`);

  const batches = examineFiles(job, dataset, options.threads, () => tally.countedRules());
  for await (const { file, raws, rows } of batches) {
    const findings = rows.flatMap((row, i) => {
      const { place, findings, ofTemplate } = tally.add(row, file);
      listed?.add(raws[i], place, row, ofTemplate.length > 0);
      exporter?.add(raws[i], place, row, ofTemplate);
      return findings;
    });
    if (findings.length) onFindings?.(findings);
    onRows?.(rows);
    exporter?.flush();
    if (tally.totals.rows >= MOST_UNKNOWN) checkUsable(name, tally);
    checkTemplateTakesAny(tally);
    showProgress(`${tally.totals.rows} rows`);
  }
  checkUsable(name, tally);
  const ofWholeSet = tally.finish();
  if (ofWholeSet.length) onFindings?.(ofWholeSet);

  if (listed) onListed(listed.open(job));

  const template_sha256 = sha256(getChatTemplate(tokenizer, job.options));
  return {
    format: 1,
    file: name,
    model: {
      name: tokenizer.name_or_path,
      title: titleOf(tokenizer),
      revision: tokenizer.revision,
      template_sha256,
    },
    settings: { max_length: job.max_length, train_on: job.train_on, sanitize_control_tokens: job.sanitize },
    ...tally.report(),
    ...exporter?.report(),
  };
}

/**
 * Reads files of JSON, Parquet, CSV or Excel, or folders of them, and reports what would spoil training. A bad row is a
 * finding. It throws if a file is damaged, has no readable row, or the template fails on all of the first rows. Other
 * options are template variables.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { audit, loadTokenizer } from "tokenwalk";
 *
 * const row = JSON.stringify({ prompt: "Name a fish.", completion: "Cod." });
 * const report = await audit(await loadTokenizer("smollm2"), new Blob([`${row}\n${row}\n`]));
 * assert.equal(report.rows, 2);
 * assert.equal(report.findings.find(({ rule }) => rule === "duplicate")?.line, 2);
 * ```
 */
export function audit(
  tokenizer: Tokenizer,
  file: DatasetSources,
  options: AuditOptions = {},
): Promise<AuditReport> {
  return runAudit(tokenizer, file, options, {});
}
