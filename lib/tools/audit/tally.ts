/** Adds the examined rows up to a report, in their order. Its memory hardly grows with their number. */
import { decode } from "../../steps/decode.ts";
import { FirstRows } from "./duplicates.ts";
import type { Examined } from "./examine.ts";
import type { Measures } from "./measure.ts";
import { lengthBins, quantile } from "./lengths.ts";
import { PreferenceTally } from "./preferences.ts";
import { addRow, type Finding, type Place, toFinding, type Where } from "./finding.ts";
import type { AuditReport } from "./report.ts";
import { SEVERITIES, type Severity } from "../../core/host/diagnostic.ts";
import { diagnose, type RowDiagnostic, type RuleName, RULES } from "./rules.ts";
import type { Job } from "./sample.ts";
import { TemplateTally } from "./template-findings.ts";
import { adviseTrainer, type TrainerAdvice } from "./trainer.ts";

const SHARE_BINS = 10;

const increase = <K>(counts: Map<K, number>, key: K) => counts.set(key, (counts.get(key) ?? 0) + 1);

interface Added {
  place: Place;
  findings: Finding[];
  /** The faults of the template that touch the row. They are listed once, at the end. */
  ofTemplate: Finding[];
}

export class Tally {
  readonly totals = {
    rows: 0,
    usable_rows: 0,
    rows_with_errors: 0,
    rows_with_warnings: 0,
    tokens: 0,
    trained_tokens: 0,
    kept_tokens: 0,
    kept_trained_tokens: 0,
    truncated_rows: 0,
  };
  readonly counts = new Map<RuleName, number>();
  readonly findings: Finding[] = [];
  readonly #files: AuditReport["files"] = [];
  readonly #preferences = new PreferenceTally();
  /** For each rule that fired: its rows, and the remedies that their causes call for. */
  readonly #fired = new Map<RuleName, { where: Where; remedies: Set<string> }>();
  #hasDocuments = false;
  #shapes = new Map<string, number>();
  #lengths = new Map<number, number>();
  #shares = new Array<number>(SHARE_BINS).fill(0);
  #examples: AuditReport["examples"] = [];
  #firstRows = new FirstRows();
  #template: TemplateTally;
  #job: Job;
  #maxFindings: number;
  #returnsAll: boolean;

  /** Keeps `maxFindings` findings of each rule. With `returnsAll`, `add` returns the others too. */
  constructor(job: Job, maxFindings: number, returnsAll: boolean) {
    this.#job = job;
    this.#template = new TemplateTally(job);
    this.#maxFindings = maxFindings;
    this.#returnsAll = returnsAll;
  }

  /** Whether nobody will read another finding of this rule. */
  isOnlyCounted(rule: RuleName): boolean {
    const count = this.counts.get(rule) ?? 0;
    if (RULES[rule].once) return count > 0;
    return !this.#returnsAll && count >= this.#maxFindings;
  }

  countedRules(): RuleName[] {
    return [...this.counts.keys()].filter((rule) => this.isOnlyCounted(rule));
  }

  /** A duplicate shows only here, so that diagnostic is appended to the row's own. */
  add({ line, diagnostics, measures }: Examined, file: string): Added {
    if (this.#files.at(-1)?.name !== file) this.#files.push({ name: file, rows: 0 });
    const place = { file, row: this.#files.at(-1)!.rows++, line };
    const index = this.totals.rows++;
    if (measures) {
      this.#measure(measures);
      if (measures.preference !== undefined) this.#preferences.add(measures.preference, place);
      if (measures.example) {
        this.#examples.push({ ...place, length: measures.tokens, tokens: measures.example });
      }
      const first = this.#firstRows.findOrAdd(measures.hash, index);
      if (first !== undefined) diagnostics.push(this.#duplicate(first, measures));
    }
    const has = (severity: Severity) => diagnostics.some((one) => one.severity === severity);
    if (has("error")) this.totals.rows_with_errors++;
    else if (has("warning")) this.totals.rows_with_warnings++;
    const ofTemplate = measures ? this.#template.add(measures, place) : [];
    return { place, findings: this.#list(diagnostics, place), ofTemplate };
  }

  /** After the last row: the findings about the set as a whole. */
  finish(): Finding[] {
    const ofPreferences = this.#preferences.diagnostics().flatMap(([diagnostic, place]) =>
      this.#list([diagnostic], place)
    );
    const ofTemplate = this.#template.findings();
    this.findings.push(...ofTemplate);
    return [...ofPreferences, ...ofTemplate];
  }

  /** Finds the row that has this index among the rows of all files. */
  #findRow(index: number): Omit<Place, "line"> {
    let file = 0;
    while (index >= this.#files[file].rows) {
      index -= this.#files[file].rows;
      file++;
    }
    return { file: this.#files[file].name, row: index };
  }

  #count(rule: RuleName, remedy: string, place: Place): void {
    increase(this.counts, rule);
    if (!this.#fired.has(rule)) this.#fired.set(rule, { where: [], remedies: new Set() });
    const { where, remedies } = this.#fired.get(rule)!;
    addRow(where, place);
    remedies.add(remedy);
  }

  #list(diagnostics: RowDiagnostic[], place: Place): Finding[] {
    return diagnostics.flatMap((diagnostic) => {
      const { rule, remedy = RULES[rule].remedy } = diagnostic;
      const isListed = !this.isOnlyCounted(rule);
      this.#count(rule, remedy, place);
      if (!isListed) return [];
      const finding = toFinding({ ...diagnostic, remedy }, place);
      // A copy, because a slice of a string keeps the whole row alive.
      if (this.counts.get(rule)! <= this.#maxFindings) this.findings.push(structuredClone(finding));
      return [finding];
    });
  }

  #duplicate(first: number, { opening }: Measures): RowDiagnostic {
    const { tokenizer } = this.#job;
    const evidence = (this.isOnlyCounted("duplicate") ? [] : opening).map((id) => {
      const special = tokenizer.pipeline.added.get(id)?.special ?? false;
      return { id, text: decode(tokenizer, [id]), special, trained: false, marked: false };
    });
    const duplicate_of = this.#findRow(first);
    const otherFile = duplicate_of.file === this.#files.at(-1)!.name ? "" : ` of ${duplicate_of.file}`;
    const message = `The row has the same tokens as row ${duplicate_of.row}${otherFile}.`;
    return { ...diagnose("duplicate", message), data: { duplicate_of, evidence } };
  }

  /** A pair is as long as its longer side. */
  #measure(measures: Measures): void {
    const { shape, rejected } = measures;
    const limit = this.#job.max_length ?? Infinity;
    const { totals } = this;
    totals.usable_rows++;
    this.#hasDocuments ||= measures.has.documents;
    for (const side of rejected ? [measures, rejected] : [measures]) {
      totals.tokens += side.tokens;
      totals.trained_tokens += side.trained;
      totals.kept_tokens += Math.min(side.tokens, limit);
      totals.kept_trained_tokens += side.keptTrained;
    }
    const { tokens, trained } = rejected && rejected.tokens > measures.tokens ? rejected : measures;
    if (tokens > limit) totals.truncated_rows++;
    increase(this.#shapes, shape);
    increase(this.#lengths, tokens);
    const shareBin = trained === 0 ? 0 : Math.ceil(trained * SHARE_BINS / tokens) - 1;
    this.#shares[shareBin]++;
  }

  #summary(): AuditReport["summary"] {
    const fired = (Object.keys(RULES) as RuleName[]).filter((rule) => this.counts.has(rule));
    const ofRows = fired.map((rule) => {
      const { where, remedies } = this.#fired.get(rule)!;
      const remedy = [...remedies].join(" ");
      return { rule, severity: RULES[rule].severity, rows: this.counts.get(rule)!, remedy, where };
    });
    const all = [...this.#template.summary(), ...ofRows];
    return SEVERITIES.flatMap((severity) => all.filter((rule) => rule.severity === severity));
  }

  #trainerAdvice(): TrainerAdvice {
    const { desirable, undesirable } = this.#preferences.counts;
    return adviseTrainer(this.#job, {
      shapes: Object.fromEntries(this.#shapes),
      hasDocuments: this.#hasDocuments,
      labelledRows: desirable + undesirable,
      rowsOver: (limit) =>
        [...this.#lengths].reduce((sum, [length, rows]) => length > limit ? sum + rows : sum, 0),
      hasFired: (rule) => this.counts.has(rule),
    });
  }

  report(): Omit<AuditReport, "format" | "file" | "model" | "settings"> {
    const lengths = [...this.#lengths].sort(([a], [b]) => a - b);
    const [shortest, median, p95, longest] = [0, 0.5, 0.95, 1].map((share) => quantile(lengths, share));
    return {
      files: this.#files,
      ...this.totals,
      ...this.#preferences.reported && { preferences: this.#preferences.reported },
      shapes: Object.fromEntries(this.#shapes),
      lengths: { shortest, median, p95, longest },
      histograms: {
        length: lengthBins(lengths, this.#job.max_length),
        trained_share: this.#shares.map((rows, i) => ({
          from: i / SHARE_BINS,
          to: (i + 1) / SHARE_BINS,
          rows,
        })),
      },
      summary: this.#summary(),
      examples: this.#examples,
      findings: this.findings,
      ...this.totals.usable_rows > 0 && { trainer: this.#trainerAdvice() },
    };
  }
}
