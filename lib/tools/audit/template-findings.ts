/** Faults of the template itself. Each is reported once for the whole file, if it touches any row. */
import { diagnoseTemplate } from "../check/check.ts";
import type { TemplateDiagnostic } from "../check/trial.ts";
import type { Measures } from "./measure.ts";
import { addRow, type Finding, type Place, toFinding, type Where } from "./finding.ts";
import type { AuditReport } from "./report.ts";
import type { Job } from "./sample.ts";

/** The audit's own rules find these in the very rows that have them. */
const FOUND_IN_ROWS = [
  "template-error",
  "no-stop-token",
  "generation-prompt-differs",
  "input-dropped",
  "bos-twice",
  "bos-added-again",
  "history-rewritten",
  "beyond-embeddings",
];

function addsToRowRules({ rule, data }: TemplateDiagnostic, { tokenizer }: Job): boolean {
  // With no file that lists the stop tokens, stop-is-not-eos says all that is known.
  if (rule === "stop-not-listed") return tokenizer.stops !== null;
  // A block that misses a reply or its stop token shows in the rows, if that reply is to be trained at all.
  if (rule === "generation-block-wrong") return data?.fault !== "misses";
  return !FOUND_IN_ROWS.includes(rule);
}

function findingsFor(job: Job): TemplateDiagnostic[] {
  if (job.joinsText) return [];
  return diagnoseTemplate(job.tokenizer, job.options).filter((finding) => addsToRowRules(finding, job));
}

function atRow({ rule, severity, at, message, remedy }: TemplateDiagnostic, place: Place): Finding {
  return toFinding({ rule, severity, message: `The template, line ${at.line}: ${message}`, remedy }, place);
}

export class TemplateTally {
  readonly #job: Job;
  #found: TemplateDiagnostic[] | undefined;
  /** The first row that each finding touches, and all the rows that each rule does. */
  readonly #first = new Map<TemplateDiagnostic, Place>();
  readonly #rows = new Map<string, Where>();

  constructor(job: Job) {
    this.#job = job;
  }

  /** Returns the findings that touch the row. The template is checked at the first row that it takes. */
  add({ has }: Measures, place: Place): Finding[] {
    this.#found ??= findingsFor(this.#job);
    const touching = this.#found.filter(({ data }) => !data?.only_with || has[data.only_with]);
    for (const finding of touching) if (!this.#first.has(finding)) this.#first.set(finding, place);
    for (const rule of new Set(touching.map(({ rule }) => rule))) {
      this.#rows.set(rule, addRow(this.#rows.get(rule) ?? [], place));
    }
    return touching.map((finding) => atRow(finding, place));
  }

  findings(): Finding[] {
    return [...this.#first].map(([finding, place]) => atRow(finding, place));
  }

  summary(): AuditReport["summary"] {
    return [...this.#rows].map(([rule, where]) => {
      const found = this.#found!.filter((one) => one.rule === rule && this.#first.has(one));
      const remedy = [...new Set(found.map(({ remedy }) => remedy))].join(" ");
      const rows = where.reduce((sum, { rows }) => sum + rows.length, 0);
      return { rule, severity: found[0].severity, rows, remedy, where, of_template: true };
    });
  }
}
