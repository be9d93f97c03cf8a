/** The work of one thread: rows in, and out come their counts, their findings and their lines of the export. */
import { getChatTemplate } from "../steps/render.ts";
import type { Range } from "../chat/ranges.ts";
import { isContent } from "../chat/prompt.ts";
import { NO_TEMPLATE } from "../chat/no-template.ts";
import { RowError } from "../chat/row-error.ts";
import { type Conversation, readConversation } from "../steps/conversation.ts";
import { quote } from "../options.ts";
import { describeTemplate } from "../template/render.ts";
import { checkDropped, checkToolResults } from "./checks/input.ts";
import { checkAddedBos, checkMarkers, TURN_HEADER } from "./checks/markers.ts";
import { checkReadings } from "./checks/readings.ts";
import { checkHistory, checkServing } from "./checks/serving.ts";
import { checkLength, checkStop, checkTrained } from "./checks/training.ts";
import { prepareRow } from "./columns.ts";
import { checkPair, makePair, type Side, type SidedFlaw } from "./pairs.ts";
import type { Preference } from "./preferences.ts";
import { parseRow } from "./read.ts";
import type { EvidenceToken } from "./report.ts";
import { type Flaw, type RuleName, RULES } from "./rules.ts";
import { type Job, makeSample, type Sample, tokenAt } from "./sample.ts";
import type { Row } from "../chat/shapes.ts";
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
  checkReadings,
];

/** With no template, the data is meant to hold the markers, and the tokenizer to add its BOS. */
const ONLY_WITH_TEMPLATE: RuleName[] = [
  "already-templated",
  "control-token",
  "marker-in-content",
  "double-bos-risk",
  "joined-without-template",
];

function check(sample: Sample): Flaw[] {
  const found: Flaw[] = [...sample.conversation.remarks, ...CHECKS.flatMap((check) => check(sample))];
  if (sample.prompt.template !== NO_TEMPLATE) return found;
  return found.filter(({ rule }) => !ONLY_WITH_TEMPLATE.includes(rule));
}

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
  /** In a pair, the counts above are the chosen side's. */
  rejected?: Pick<Measures, "tokens" | "trained" | "keptTrained">;
  preference?: Preference;
}

export interface Examined {
  line: number | null;
  flaws: { rule: RuleName; message: string; side?: Side; evidence: EvidenceToken[] }[];
  /** Absent if the row is not usable. */
  measures?: Measures;
}

/** Evidence is this many tokens at the place, and this many on either side. */
const [MOST_MARKED, CONTEXT] = [8, 5];
/** The first rows are kept as examples: of a long one its end, where the reply is. */
const [EXAMPLE_ROWS, EXAMPLE_TOKENS] = [3, 300];

function tokensOf(sample: Sample, from: number, to: number, marked = { start: 0, end: 0 }): EvidenceToken[] {
  const { ids, offsets, text, trained, job } = sample;
  return ids.slice(from, to).map((id, i) => {
    const position = from + i;
    // Tokens that share a character would each have all of it. Here the first has it.
    const [start, end] = offsets[position];
    const own = i ? Math.max(start, offsets[position - 1][1]) : start;
    return {
      id,
      text: text.slice(own, end),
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

function exportLine({ batch }: Sample): string {
  const [[input_ids], [attention_mask], [labels]] = [batch.input_ids, batch.attention_mask, batch.labels];
  return `${JSON.stringify({ input_ids, attention_mask, labels })}\n`;
}

function measure(sample: Sample, row: number): Measures {
  const { ids, trained, kept, prompt, job } = sample;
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
  const lastInput = prompt.origins.filter((origin) =>
    origin.start < origin.end && isContent(origin) && prompt.messages[origin.message]?.role !== "assistant"
  ).at(-1);
  const question = tokenAt(sample, lastInput?.start ?? 0);
  return {
    shape: sample.conversation.shape,
    tokens: ids.length,
    trained: all,
    keptTrained: left,
    hash: (high >>> 11) * 2 ** 32 + (low >>> 0),
    opening: ids.slice(question, question + MOST_MARKED),
    strip: row < EXAMPLE_ROWS
      ? tokensOf(sample, Math.max(0, ids.length - EXAMPLE_TOKENS), ids.length)
      : undefined,
    exported: job.exporting ? exportLine(sample) : undefined,
    preference: sample.conversation.label,
  };
}

/** A row that is one `text` column with turn headers in it has a better diagnosis than "unknown shape". */
function refusal({ rule, problem }: RowError, row?: Row): Flaw {
  const header = rule === "unknown-shape" && typeof row?.text === "string" && TURN_HEADER.exec(row.text);
  if (!header) return { rule, message: problem };
  return {
    rule: "already-templated",
    message: `text holds the turn header ${quote(header[0])}, and no messages.`,
  };
}

export function examine(job: Job, { first, rows, counted }: Batch): Examined[] {
  const { literals } = describeTemplate(getChatTemplate(job.tokenizer, job.options));
  const onlyCounted = new Set(counted);

  /** Each rule counts once for a row. */
  function flawsOf(found: SidedFlaw[], chosen: Sample, rejected = chosen): Examined["flaws"] {
    const flaws: Examined["flaws"] = [];
    for (const { rule, message, at, side } of found) {
      if (flaws.some((flaw) => flaw.rule === rule)) continue;
      if (onlyCounted.has(rule)) flaws.push({ rule, message: "", evidence: [] });
      else {flaws.push({
          rule,
          message,
          side,
          evidence: evidenceAt(side === "rejected" ? rejected : chosen, at),
        });}
      if (RULES[rule].once) onlyCounted.add(rule);
    }
    return flaws;
  }

  function examinePair(conversation: Conversation, row: number): Omit<Examined, "line"> {
    const pair = makePair(job, conversation);
    const chosen = measure(pair.chosen, row);
    const { tokens, trained, keptTrained, hash } = measure(pair.rejected, row);
    const measures = {
      ...chosen,
      // Weighted unequally, so that the same two sides the other way round are no duplicate.
      hash: Math.floor(chosen.hash / 3) * 2 + Math.floor(hash / 3),
      exported: job.exporting ? `${JSON.stringify(pair.ids)}\n` : undefined,
      rejected: { tokens, trained, keptTrained },
      preference: { chosen: chosen.tokens, rejected: tokens },
    };
    return { flaws: flawsOf(checkPair(pair, check), pair.chosen, pair.rejected), measures };
  }

  return rows.map((raw, i): Examined => {
    let row: Row | undefined;
    try {
      row = prepareRow(parseRow(raw), job.columns, job.options.chat_template);
      const conversation = readConversation(row, { roles: literals });
      if (conversation.rejected) return { line: raw.line, ...examinePair(conversation, first + i) };
      const sample = makeSample(job, conversation);
      return { line: raw.line, flaws: flawsOf(check(sample), sample), measures: measure(sample, first + i) };
    } catch (cause) {
      if (cause instanceof RowError) {
        return { line: raw.line, flaws: [{ ...refusal(cause, row), evidence: [] }] };
      }
      const fault = `The audit failed at row ${first + i}, through a fault in tokenwalk and not in the row`;
      throw new Error(`${fault} (${cause}). Please report it.`, { cause });
    }
  });
}
