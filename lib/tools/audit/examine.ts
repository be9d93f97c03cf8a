/** The work of one thread: rows in, and out come their counts, their findings and their lines of the export. */
import { getChatTemplate } from "../../steps/render.ts";
import { isContent } from "../../core/format/prompt.ts";
import { NO_TEMPLATE } from "../../core/format/no-template.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { type Conversation, readConversation } from "../../steps/conversation.ts";
import { sha256 } from "../../core/hub/hash.ts";
import { IGNORED } from "../../steps/mask.ts";
import { quote } from "../../core/host/options.ts";
import { stringifyJson } from "../../core/jinja/json.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import { checkCharacters, checkReplies, checkTurns } from "./checks/content.ts";
import { checkDropped } from "./checks/input.ts";
import { checkAddedBos, checkMarkers, TURN_HEADER } from "./checks/markers.ts";
import { checkPadding } from "./checks/model.ts";
import { checkReadings } from "./checks/readings.ts";
import { checkHistory, checkServing } from "./checks/serving.ts";
import { checkColumns, checkStored } from "./checks/stored.ts";
import { checkAnswered, checkCalls, checkToolResults } from "./checks/tools.ts";
import { checkLength, checkStop, checkTrained } from "./checks/training.ts";
import { prepareRow } from "../read/columns.ts";
import { evidenceAt, MOST_MARKED, tokensOf } from "./evidence.ts";
import { checkPair, makePair, type PairSide, type SidedFlaw, SIDES } from "./pairs.ts";
import type { Preference } from "./preferences.ts";
import { parseRow } from "../read/read.ts";
import type { EvidenceToken } from "./report.ts";
import { type Flaw, type RuleName, RULES } from "./rules.ts";
import { type Job, makeSample, type RowContext, RunawayError, type Sample, tokenAt } from "./sample.ts";
import type { Row } from "../../core/messages/shapes.ts";
import type { RawRow } from "../read/raw-rows.ts";

const CHECKS: ((sample: Sample, context: RowContext) => Flaw[])[] = [
  checkStored,
  checkColumns,
  checkMarkers,
  checkAddedBos,
  checkTrained,
  checkStop,
  checkLength,
  checkDropped,
  checkReplies,
  checkCharacters,
  checkTurns,
  checkCalls,
  checkAnswered,
  checkToolResults,
  checkServing,
  checkHistory,
  checkReadings,
  checkPadding,
];

/** With no template, the data is meant to hold the markers, and the tokenizer to add its BOS. */
const ONLY_WITH_TEMPLATE: RuleName[] = [
  "already-templated",
  "control-token",
  "marker-in-content",
  "double-bos-risk",
  "joined-without-template",
  "foreign-stop-token",
  "empty-prompt",
];

function check(sample: Sample, context: RowContext): Flaw[] {
  const found: Flaw[] = [...sample.conversation.remarks];
  for (const check of CHECKS) found.push(...check(sample, context));
  if (sample.prompt.template !== NO_TEMPLATE) return found;
  return found.filter(({ rule }) => !ONLY_WITH_TEMPLATE.includes(rule));
}

export interface RowBatch {
  /** The index of its first row. */
  first: number;
  rows: RawRow[];
  /** The rules whose findings are only counted by now. */
  counted: RuleName[];
  /** Gives all of each row's tokens, as `sides`. */
  whole?: boolean;
}

export interface Measures {
  shape: string;
  has: { system: boolean; tools: boolean };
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
  flaws: { rule: RuleName; message: string; remedy?: string; side?: PairSide; evidence: EvidenceToken[] }[];
  /** Absent if the row is not usable. */
  measures?: Measures;
  sides?: { side?: PairSide; tokens: EvidenceToken[] }[];
}

/** The first rows are kept as examples: of a long one its end, where the reply is. */
const [EXAMPLE_ROWS, EXAMPLE_TOKENS] = [3, 300];

function exportLine({ batch }: Sample): string {
  const [[input_ids], [attention_mask], [labels]] = [batch.input_ids, batch.attention_mask, batch.labels];
  return `${JSON.stringify({ input_ids, attention_mask, labels })}\n`;
}

/** The same text about another image is no duplicate. */
function mediaSeed({ conversation: { media } }: Sample): number {
  return media?.length ? parseInt(sha256(stringifyJson(media)).slice(0, 8), 16) : 0;
}

function measure(sample: Sample, row: number): Measures {
  const { ids, labels, kept, prompt, job } = sample;
  let low = ids.length;
  let high = mediaSeed(sample);
  let all = 0;
  let left = 0;
  for (let i = 0; i < ids.length; i++) {
    low = Math.imul(low ^ ids[i], 0x9e3779b1);
    low ^= low >>> 15;
    high = Math.imul(high + ids[i], 0x85ebca6b);
    high ^= high >>> 13;
    if (labels[i] === IGNORED) continue;
    all++;
    if (i >= kept.start && i < kept.end) left++;
  }
  const lastInput = prompt.origins.filter((origin) =>
    origin.start < origin.end && isContent(origin) && prompt.messages[origin.message]?.role !== "assistant"
  ).at(-1);
  const question = tokenAt(sample, lastInput?.start ?? 0);
  return {
    shape: sample.conversation.shape,
    has: {
      system: prompt.messages.some(({ role }) => role === "system"),
      tools: Boolean(prompt.variables.tools) || prompt.messages.some(({ tool_calls }) => tool_calls),
    },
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

/** So many rows on end mean that the template is at fault, and that the rest would take hours. */
const MOST_RUNAWAYS = 3;

export const examine = (job: Job, batch: RowBatch): Examined[] => [...examineEach(job, batch)];

export function* examineEach(job: Job, { first, rows, counted, whole }: RowBatch): Generator<Examined> {
  const { literals } = describeTemplate(getChatTemplate(job.tokenizer, job.options));
  const onlyCounted = new Set(counted);

  /** Each rule counts once for a row. */
  function flawsOf(found: SidedFlaw[], chosen: Sample, rejected = chosen): Examined["flaws"] {
    const flaws: Examined["flaws"] = [];
    for (const { rule, message, remedy, at, side } of found) {
      if (flaws.some((flaw) => flaw.rule === rule)) continue;
      const sample = side === "rejected" ? rejected : chosen;
      if (onlyCounted.has(rule)) flaws.push({ rule, message: "", remedy, evidence: [] });
      else flaws.push({ rule, message, remedy, side, evidence: evidenceAt(sample, at) });
      if (RULES[rule].once) onlyCounted.add(rule);
    }
    return flaws;
  }

  function examinePair(row: Row, conversation: Conversation, index: number): Omit<Examined, "line"> {
    const pair = makePair(job, conversation);
    const chosen = measure(pair.chosen, index);
    const { tokens, trained, keptTrained, hash } = measure(pair.rejected, index);
    const measures = {
      ...chosen,
      // Weighted unequally, so that the same two sides the other way round are no duplicate.
      hash: Math.floor(chosen.hash / 3) * 2 + Math.floor(hash / 3),
      exported: job.exporting ? `${JSON.stringify(pair.ids)}\n` : undefined,
      rejected: { tokens, trained, keptTrained },
      preference: { chosen: chosen.tokens, rejected: tokens },
    };
    const found = checkPair(pair, (sample, side) => check(sample, { row, side, onlyCounted }));
    const sides = whole ? SIDES.map((side) => ({ side, tokens: tokensOf(pair[side]) })) : undefined;
    return { flaws: flawsOf(found, pair.chosen, pair.rejected), measures, sides };
  }

  function examineRow(row: Row, index: number): Omit<Examined, "line"> {
    const conversation = readConversation(row, { roles: literals, as_stored: true });
    if (conversation.rejected) return examinePair(row, conversation, index);
    const sample = makeSample(job, conversation);
    const sides = whole ? [{ tokens: tokensOf(sample) }] : undefined;
    return {
      flaws: flawsOf(check(sample, { row, onlyCounted }), sample),
      measures: measure(sample, index),
      sides,
    };
  }

  let runaways = 0;
  for (const [i, raw] of rows.entries()) {
    let row: Row | undefined;
    try {
      row = prepareRow(parseRow(raw), job.columns, job.options.chat_template);
      yield { line: raw.line, ...examineRow(row, first + i) };
      runaways = 0;
    } catch (cause) {
      if (!(cause instanceof RowError)) {
        const fault = `The audit failed at row ${first + i}, through a fault in tokenwalk and not in the row`;
        throw new Error(`${fault} (${cause}). Please report it.`, { cause });
      }
      if (cause instanceof RunawayError && ++runaways === MOST_RUNAWAYS) {
        throw new Error(
          `The audit stopped at row ${
            first + i
          }: the template does not finish on ${runaways} rows in turn. ` +
            `${cause.problem} Mend the template's loop, or use another template.`,
        );
      }
      yield { line: raw.line, flaws: [{ ...refusal(cause, row), evidence: [] }] };
    }
  }
}
