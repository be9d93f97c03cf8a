/** The work of one thread: rows in, and out come their counts, their findings and their lines of the export. */
import { getChatTemplate } from "../steps/render.ts";
import type { Range } from "../chat/ranges.ts";
import { IGNORED } from "../explain/trace.ts";
import { quote } from "../options.ts";
import { describeTemplate } from "../template/render.ts";
import { checkDropped, checkToolResults } from "./checks/input.ts";
import { checkAddedBos, checkMarkers, TURN_HEADER } from "./checks/markers.ts";
import { checkHistory, checkServing } from "./checks/serving.ts";
import { checkLength, checkStop, checkTrained } from "./checks/training.ts";
import { parseRow } from "./read.ts";
import type { EvidenceToken } from "./report.ts";
import { type Flaw, RowError, type RuleName, RULES } from "./rules.ts";
import { type Job, makeSample, type Sample, tokenAt } from "./sample.ts";
import { readColumns, readExample } from "../chat/shapes.ts";
import type { RawRow } from "./raw-rows.ts";

const CHECKS: ((sample: Sample) => Flaw[])[] = [
  checkMarkers,
  checkAddedBos,
  checkTrained,
  checkStop,
  checkLength,
  checkDropped,
  checkToolResults,
  checkServing,
  checkHistory,
];

export interface Batch {
  /** The index of its first row. */
  first: number;
  rows: RawRow[];
  /** The rules whose findings are only counted by now. */
  counted: RuleName[];
}

export interface Measures {
  shape: string;
  tokens: number;
  trained: number;
  keptTrained: number;
  /** 53 bits of a hash of its IDs, and the first few of its last question. */
  hash: number;
  opening: number[];
  strip?: EvidenceToken[];
  exported?: string;
}

export interface Examined {
  line: number | null;
  flaws: { rule: RuleName; message: string; evidence: EvidenceToken[] }[];
  /** Absent if the row is not usable. */
  measures?: Measures;
}

/** Evidence is this many tokens at the place, and this many on either side. */
const [MOST_MARKED, CONTEXT] = [8, 5];
/** The first rows are kept as examples: of a long one its end, where the reply is. */
const [EXAMPLE_ROWS, EXAMPLE_TOKENS] = [3, 300];

function tokensOf(sample: Sample, from: number, to: number, marked = { start: 0, end: 0 }): EvidenceToken[] {
  const { ids, starts, ends, text, trained, job } = sample;
  return ids.slice(from, to).map((id, i) => {
    const position = from + i;
    // Tokens that share a character would each have all of it. Here the first has it.
    const start = i ? Math.max(starts[position], ends[position - 1]) : starts[position];
    return {
      id,
      text: text.slice(start, ends[position]),
      special: job.tokenizer.pipeline.added.get(id)?.special ?? false,
      trained: trained[position],
      marked: position >= marked.start && position < marked.end,
    };
  });
}

function evidenceAt(sample: Sample, at?: Range): EvidenceToken[] {
  if (!at) return tokensOf(sample, 0, 2 * CONTEXT);
  const start = tokenAt(sample, at.start);
  const end = Math.min(Math.max(tokenAt(sample, at.end - 1), start) + 1, start + MOST_MARKED);
  return tokensOf(sample, Math.max(0, start - CONTEXT), end + CONTEXT, { start, end });
}

function exportLine({ ids, trained, kept: { start, end } }: Sample): string {
  const input_ids = ids.slice(start, end);
  const labels = input_ids.map((id, i) => trained[start + i] ? id : IGNORED);
  return `${JSON.stringify({ input_ids, attention_mask: input_ids.map(() => 1), labels })}\n`;
}

function measure(sample: Sample, shape: string, row: number): Measures {
  const { ids, trained, kept, mask, job } = sample;
  let [low, high, all, left] = [ids.length, 0, 0, 0];
  for (let i = 0; i < ids.length; i++) {
    low = Math.imul(low ^ ids[i], 0x9e3779b1);
    low ^= low >>> 15;
    high = Math.imul(high + ids[i], 0x85ebca6b);
    high ^= high >>> 13;
    if (!trained[i]) continue;
    all++;
    if (i >= kept.start && i < kept.end) left++;
  }
  const said = tokenAt(sample, mask.regions.filter(({ reason }) => reason === "input").at(-1)?.start ?? 0);
  return {
    shape,
    tokens: ids.length,
    trained: all,
    keptTrained: left,
    hash: (high >>> 11) * 2 ** 32 + (low >>> 0),
    opening: ids.slice(said, said + MOST_MARKED),
    strip: row < EXAMPLE_ROWS
      ? tokensOf(sample, Math.max(0, ids.length - EXAMPLE_TOKENS), ids.length)
      : undefined,
    exported: job.exporting ? exportLine(sample) : undefined,
  };
}

/** A row that is one `text` column with turn headers in it has a better diagnosis than "unknown shape". */
function refusal(error: unknown, columns?: Record<string, unknown>): Flaw {
  if (!(error instanceof Error)) throw error;
  if (!(error instanceof RowError)) return { rule: "unreadable-row", message: error.message };
  const header = error.rule === "unknown-shape" && typeof columns?.text === "string" &&
    TURN_HEADER.exec(columns.text);
  if (!header) return error;
  return {
    rule: "already-templated",
    message: `text holds the turn header ${quote(header[0])}, and no messages.`,
  };
}

export function examine(job: Job, { first, rows, counted }: Batch): Examined[] {
  const { literals } = describeTemplate(getChatTemplate(job.tokenizer, job.options));
  const known = new Set(counted);

  return rows.map((raw, i): Examined => {
    const found: Flaw[] = [];
    let columns: Record<string, unknown> | undefined;
    try {
      columns = readColumns(parseRow(raw));
      const example = readExample(columns, { literals, flaws: found });
      const sample = makeSample(job, example);
      for (const check of CHECKS) for (const flaw of check(sample)) found.push(flaw);
      const flaws: Examined["flaws"] = [];
      for (const { rule, message, at } of found) {
        if (flaws.some((flaw) => flaw.rule === rule)) continue;
        flaws.push(
          known.has(rule)
            ? { rule, message: "", evidence: [] }
            : { rule, message, evidence: evidenceAt(sample, at) },
        );
        if (RULES[rule].once) known.add(rule);
      }
      return { line: raw.line, flaws, measures: measure(sample, example.shape, first + i) };
    } catch (error) {
      const { rule, message } = refusal(error, columns);
      return { line: raw.line, flaws: [{ rule, message, evidence: [] }] };
    }
  });
}
