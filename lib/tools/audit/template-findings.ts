/** What `checkTemplate` finds, said once for the file, if it touches any of the rows. */
import { NO_TEMPLATE } from "../../core/format/no-template.ts";
import { checkTemplate, type TemplateFinding } from "../check/check.ts";
import type { Measures } from "./examine.ts";
import { addRow, type AuditReport, type Finding, type Place, type Where } from "./report.ts";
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
];

function isNews({ rule, message }: TemplateFinding, { tokenizer }: Job): boolean {
  // With no file that lists the stop tokens, stop-is-not-eos says all that is known.
  if (rule === "stop-not-listed") return tokenizer.stops !== null;
  // A block that misses a reply or its stop token shows in the rows, if that reply is to be trained at all.
  if (rule === "generation-block-wrong") return !message.includes("leaves out");
  return !FOUND_IN_ROWS.includes(rule);
}

function findingsFor(job: Job): TemplateFinding[] {
  if (job.options.chat_template === NO_TEMPLATE) return [];
  return checkTemplate(job.tokenizer, job.options).filter((finding) => isNews(finding, job));
}

export class TemplateTally {
  readonly #job: Job;
  #found: TemplateFinding[] | undefined;
  /** The first row that each finding touches, and all the rows that each rule does. */
  readonly #first = new Map<TemplateFinding, Place>();
  readonly #rows = new Map<string, Where>();

  constructor(job: Job) {
    this.#job = job;
  }

  /** Whether any finding touches the row. The template is checked at the first row that it takes. */
  add({ has }: Measures, place: Place): boolean {
    this.#found ??= findingsFor(this.#job);
    const touching = this.#found.filter(({ only_with }) => !only_with || has[only_with]);
    for (const finding of touching) if (!this.#first.has(finding)) this.#first.set(finding, place);
    for (const rule of new Set(touching.map(({ rule }) => rule))) {
      this.#rows.set(rule, addRow(this.#rows.get(rule) ?? [], place));
    }
    return touching.length > 0;
  }

  findings(): Finding[] {
    return [...this.#first].map(([{ rule, severity, line, message, remedy }, place]) => (
      { rule, severity, ...place, message: `The template, line ${line}: ${message}`, remedy, evidence: [] }
    ));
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
