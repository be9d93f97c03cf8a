/** Adds rows up, in their order, in memory that hardly grows with their number. */
import { decode } from "../../steps/decode.ts";
import type { Examined, Measures } from "./examine.ts";
import { PreferenceTally } from "./preferences.ts";
import { addRow, type AuditReport, type Bin, type Finding, type Place, type Where } from "./report.ts";
import { SEVERITIES, type Severity } from "../../core/host/diagnostic.ts";
import { type RuleName, RULES } from "./rules.ts";
import type { Job } from "./sample.ts";
import { TemplateTally } from "./template-findings.ts";

/** The first row that had each hash. A `Map` would take four times the memory, and ends at 16 million. */
class FirstRows {
  #hashes = new Float64Array(1024);
  /** Each is one more than its row, so that 0 is an empty slot. */
  #rows = new Uint32Array(1024);
  #size = 0;

  /** Returns the earlier row, or else remembers this one. */
  claim(hash: number, row: number): number | undefined {
    const mask = this.#rows.length - 1;
    let slot = hash & mask;
    for (; this.#rows[slot]; slot = (slot + 1) & mask) {
      if (this.#hashes[slot] === hash) return this.#rows[slot] - 1;
    }
    this.#hashes[slot] = hash;
    this.#rows[slot] = row + 1;
    this.#size++;
    if (this.#size > mask * 0.75) this.#grow();
  }

  #grow(): void {
    const hashes = this.#hashes;
    const rows = this.#rows;
    this.#hashes = new Float64Array(rows.length * 2);
    this.#rows = new Uint32Array(rows.length * 2);
    this.#size = 0;
    for (let slot = 0; slot < rows.length; slot++) {
      if (rows[slot]) this.claim(hashes[slot], rows[slot] - 1);
    }
  }
}

const SHARE_BINS = 10;

/** The edges 16, 24, 32, 48, 64, … keep a long tail in view. The maximum length is an edge too. */
function lengthBins(lengths: [length: number, rows: number][], limit: number | null): Bin[] {
  const longest = lengths.at(-1)?.[0] ?? 0;
  const edges = [16];
  while (edges.at(-1)! < longest) {
    const edge = edges.at(-1)!;
    edges.push(edge % 3 === 0 ? edge * 4 / 3 : edge * 3 / 2);
  }
  if (limit !== null && limit < edges.at(-1)! && !edges.includes(limit)) edges.push(limit);
  edges.sort((a, b) => a - b);
  const bins = edges.map((to, i): Bin => ({ from: edges[i - 1] ?? 0, to, rows: 0 }));
  for (const [length, rows] of lengths) bins.find(({ to }) => length <= to)!.rows += rows;
  while (bins.at(-1)?.rows === 0) bins.pop();
  const firstFilled = bins.findIndex(({ rows }) => rows > 0);
  return firstFilled < 0 ? [] : bins.slice(firstFilled);
}

/** The length that this share of the rows do not pass. `lengths` are in order. */
function quantile(lengths: [length: number, rows: number][], share: number): number {
  let left = share * lengths.reduce((sum, [, rows]) => sum + rows, 0);
  for (const [length, rows] of lengths) {
    left -= rows;
    if (left <= 0) return length;
  }
  return 0;
}

const increase = <K>(counts: Map<K, number>, key: K) => counts.set(key, (counts.get(key) ?? 0) + 1);

interface Added {
  place: Place;
  findings: Finding[];
  /** Whether a fault of the template touches the row. */
  byTemplate: boolean;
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
  readonly #preferences = new PreferenceTally<Place>();
  /** For each rule that fired: its rows, and the remedies that their causes call for. */
  readonly #fired = new Map<RuleName, { where: Where; remedies: Set<string> }>();
  #shapes = new Map<string, number>();
  #lengths = new Map<number, number>();
  #shares = new Array<number>(SHARE_BINS).fill(0);
  #examples: AuditReport["examples"] = [];
  #firstRows = new FirstRows();
  #template: TemplateTally;
  #job: Job;
  #most: number;
  #returnsAll: boolean;

  /** Keeps `most` findings of each rule. With `returnsAll`, `add` returns the others too. */
  constructor(job: Job, most: number, returnsAll: boolean) {
    this.#job = job;
    this.#template = new TemplateTally(job);
    this.#most = most;
    this.#returnsAll = returnsAll;
  }

  /** Whether nobody will read another finding of this rule. */
  isOnlyCounted(rule: RuleName): boolean {
    const count = this.counts.get(rule) ?? 0;
    if (RULES[rule].once) return count > 0;
    return !this.#returnsAll && count >= this.#most;
  }

  add({ line, flaws, measures }: Examined, file: string): Added {
    if (this.#files.at(-1)?.name !== file) this.#files.push({ name: file, rows: 0 });
    const place = { file, row: this.#files.at(-1)!.rows++, line };
    const index = this.totals.rows++;
    if (measures) {
      this.#measure(measures);
      if (measures.preference !== undefined) this.#preferences.add(measures.preference, place);
      if (measures.strip) this.#examples.push({ ...place, length: measures.tokens, tokens: measures.strip });
      const first = this.#firstRows.claim(measures.hash, index);
      if (first !== undefined) flaws.push(this.#duplicate(first, measures));
    }
    const has = (severity: Severity) => flaws.some(({ rule }) => RULES[rule].severity === severity);
    if (has("error")) this.totals.rows_with_errors++;
    else if (has("warning")) this.totals.rows_with_warnings++;
    const byTemplate = measures !== undefined && this.#template.add(measures, place);
    return { place, findings: this.#list(flaws, place), byTemplate };
  }

  /** After the last row: the findings about the set as a whole. */
  finish(): Finding[] {
    const ofPreferences = this.#preferences.flaws().flatMap(([flaw, place]) =>
      this.#list([{ ...flaw, evidence: [] }], place)
    );
    const ofTemplate = this.#template.findings();
    this.findings.push(...ofTemplate);
    return [...ofPreferences, ...ofTemplate];
  }

  /** Names the row that has this index among the rows of all files. */
  #nameRow(index: number): string {
    let file = 0;
    while (index >= this.#files[file].rows) {
      index -= this.#files[file].rows;
      file++;
    }
    return file === this.#files.length - 1 ? `row ${index}` : `row ${index} of ${this.#files[file].name}`;
  }

  #count(rule: RuleName, remedy: string, place: Place): void {
    increase(this.counts, rule);
    if (!this.#fired.has(rule)) this.#fired.set(rule, { where: [], remedies: new Set() });
    const { where, remedies } = this.#fired.get(rule)!;
    addRow(where, place);
    remedies.add(remedy);
  }

  #list(flaws: Examined["flaws"], place: Place): Finding[] {
    return flaws.flatMap(({ rule, message, remedy = RULES[rule].remedy, side, evidence }) => {
      const isListed = !this.isOnlyCounted(rule);
      this.#count(rule, remedy, place);
      if (!isListed) return [];
      const { severity } = RULES[rule];
      const finding = { rule, severity, ...place, message, remedy, ...side && { side }, evidence };
      // A copy, because a slice of a string keeps the whole row alive.
      if (this.counts.get(rule)! <= this.#most) this.findings.push(structuredClone(finding));
      return [finding];
    });
  }

  #duplicate(first: number, { opening }: Measures): Examined["flaws"][number] {
    const { tokenizer } = this.#job;
    const evidence = (this.isOnlyCounted("duplicate") ? [] : opening).map((id) => {
      const special = tokenizer.pipeline.added.get(id)?.special ?? false;
      return { id, text: decode(tokenizer, [id]), special, trained: false, marked: false };
    });
    return {
      rule: "duplicate",
      message: `The row has the same tokens as ${this.#nameRow(first)}.`,
      evidence,
    };
  }

  /** A pair is as long as its longer side. */
  #measure(measures: Measures): void {
    const { shape, rejected } = measures;
    const most = this.#job.max_length ?? Infinity;
    const { totals } = this;
    totals.usable_rows++;
    for (const side of rejected ? [measures, rejected] : [measures]) {
      totals.tokens += side.tokens;
      totals.trained_tokens += side.trained;
      totals.kept_tokens += Math.min(side.tokens, most);
      totals.kept_trained_tokens += side.keptTrained;
    }
    const { tokens, trained } = rejected && rejected.tokens > measures.tokens ? rejected : measures;
    if (tokens > most) totals.truncated_rows++;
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

  report(): Omit<AuditReport, "format" | "file" | "model" | "settings"> {
    const lengths = [...this.#lengths].sort(([a], [b]) => a - b);
    const [shortest, median, p95, longest] = [0, 0.5, 0.95, 1].map((share) => quantile(lengths, share));
    return {
      files: this.#files,
      ...this.totals,
      ...this.#preferences.found && { preferences: this.#preferences.found },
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
    };
  }
}
