/** The work of one thread. It encodes each row, runs every check on it, and gives its counts and its export line. */
import { getChatTemplate } from "../../steps/render.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { type Conversation, readConversation } from "../../steps/conversation.ts";
import { advice } from "../../core/host/environment.ts";
import { quote } from "../../core/host/options.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import { checkUnreadColumns } from "./checks/columns.ts";
import { checkCharacters, checkReplies, checkTurns } from "./checks/content.ts";
import { checkDropped } from "./checks/input.ts";
import { checkAddedBos, checkMarkers, TURN_HEADER } from "./checks/markers.ts";
import { checkMedia } from "./checks/media.ts";
import { checkEmbeddings, checkPadding } from "./checks/model.ts";
import { checkVariants } from "./checks/variants.ts";
import { checkHistory, checkServing } from "./checks/serving.ts";
import { checkStored, checkTrlColumns } from "./checks/stored.ts";
import { checkAnswered, checkCalls, checkToolResults } from "./checks/tools.ts";
import { checkLength, checkStop, checkTrained, checkWindow } from "./checks/training.ts";
import { readColumns, type Row } from "../../core/messages/shapes.ts";
import { prepareRow, renameColumns } from "../read/columns.ts";
import type { RawRow } from "../read/raw-rows.ts";
import { parseRow } from "../read/read.ts";
import { evidenceAt, wholeRow } from "./evidence.ts";
import { type ExportedRow, exportPair, exportSample } from "./export-line.ts";
import { measure, measurePair, type Measures } from "./measure.ts";
import { checkPair, makePair, type PairSide, SIDES } from "./pairs.ts";
import { RunawayError } from "./refusal.ts";
import type { EvidenceToken } from "./finding.ts";
import { diagnose, type RowDiagnostic, type RuleName, RULES } from "./rules.ts";
import { type Job, makeSample, type RowContext, type Sample } from "./sample.ts";
import { checkDefaultCut, checkIgnoredFlags } from "./trainer.ts";

const CHECKS: ((sample: Sample, context: RowContext) => RowDiagnostic[])[] = [
  checkMedia,
  checkStored,
  checkTrlColumns,
  checkMarkers,
  checkAddedBos,
  checkTrained,
  checkStop,
  checkWindow,
  checkLength,
  checkDefaultCut,
  checkIgnoredFlags,
  checkDropped,
  checkUnreadColumns,
  checkReplies,
  checkCharacters,
  checkTurns,
  checkCalls,
  checkAnswered,
  checkToolResults,
  checkServing,
  checkHistory,
  checkVariants,
  checkPadding,
  checkEmbeddings,
];

/** With no template, the data is meant to hold the markers, the tokenizer adds the BOS, and no messages are read. */
const ONLY_WITH_TEMPLATE: RuleName[] = [
  "already-templated",
  "control-token",
  "marker-in-content",
  "double-bos-risk",
  "joined-without-template",
  "foreign-stop-token",
  "empty-prompt",
  "stored-for-own-trainer",
  "stored-row-fails",
  "stored-row-differs",
];

function check(sample: Sample, context: RowContext): RowDiagnostic[] {
  const found: RowDiagnostic[] = sample.conversation.remarks.map(({ rule, message }) =>
    diagnose(rule, message)
  );
  for (const check of CHECKS) found.push(...check(sample, context));
  if (!sample.job.joinsText) return found;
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

export interface Examined {
  line: number | null;
  /** At most one for each rule. */
  diagnostics: RowDiagnostic[];
  /** Absent if the row could not be encoded. Then its first diagnostic says why. */
  measures?: Measures;
  exported?: ExportedRow;
  sides?: { side?: PairSide; tokens: EvidenceToken[] }[];
}

/** A row that is one `text` column with turn headers in it has a better diagnosis than "unknown shape". */
function diagnoseUnusable({ diagnostic }: RowError, row?: Row): RowDiagnostic {
  const { rule } = diagnostic;
  const header = rule === "unknown-shape" && typeof row?.text === "string" && TURN_HEADER.exec(row.text);
  if (!header) return diagnose(rule, diagnostic.message);
  const message = `text holds the turn header ${quote(header[0])}, and no messages.`;
  const remedy = `Store the plain messages, or audit the text as it is with ${
    advice("--no-template", "no_template")
  }.`;
  return diagnose("already-templated", message, undefined, remedy);
}

/** If the template runs to its limit on this many consecutive rows, it is at fault, and the rest would take hours. */
const MOST_RUNAWAYS = 3;

export const examine = (job: Job, batch: RowBatch): Examined[] => [...examineEach(job, batch)];

export function* examineEach(job: Job, { first, rows, counted, whole }: RowBatch): Generator<Examined> {
  const { literals } = describeTemplate(getChatTemplate(job.tokenizer, job.options));
  const onlyCounted = new Set(counted);

  /** Keeps each rule's first diagnostic, and adds the tokens that show it if the report will list it. */
  function withEvidence(found: RowDiagnostic[], chosen: Sample, rejected = chosen): RowDiagnostic[] {
    const firsts = found.filter(({ rule }, i) => found.findIndex((one) => one.rule === rule) === i);
    return firsts.map((diagnostic) => {
      const { rule, at, data } = diagnostic;
      if (onlyCounted.has(rule)) return diagnostic;
      if (RULES[rule].once) onlyCounted.add(rule);
      const evidence = evidenceAt(data?.side === "rejected" ? rejected : chosen, at);
      return { ...diagnostic, data: { ...data, evidence } };
    });
  }

  function examinePair(row: Row, conversation: Conversation, index: number): Omit<Examined, "line"> {
    const pair = makePair(job, conversation);
    const found = checkPair(pair, (sample, side) => check(sample, { row, side, onlyCounted }));
    const foundIn = (side: PairSide) => found.filter(({ data }) => (data?.side ?? side) === side);
    return {
      diagnostics: withEvidence(found, pair.chosen, pair.rejected),
      measures: measurePair(pair, index),
      exported: job.exporting ? exportPair(pair) : undefined,
      sides: whole ? SIDES.map((side) => ({ side, tokens: wholeRow(pair[side], foundIn(side)) })) : undefined,
    };
  }

  function examineRow(row: Row, index: number): Omit<Examined, "line"> {
    const input = job.joinsText ? prepareRow(row, {}, job.options.chat_template) : row;
    const conversation = readConversation(input, { roles: literals, as_stored: true });
    if (conversation.rejected) return examinePair(row, conversation, index);
    if (job.joinsText && input.messages) conversation.shape = "text";
    const sample = makeSample(job, conversation);
    const found = check(sample, { row, onlyCounted });
    return {
      diagnostics: withEvidence(found, sample),
      measures: measure(sample, index),
      exported: job.exporting ? exportSample(sample) : undefined,
      sides: whole ? [{ tokens: wholeRow(sample, found) }] : undefined,
    };
  }

  let runaways = 0;
  for (const [i, raw] of rows.entries()) {
    const index = first + i;
    let row: Row | undefined;
    try {
      row = readColumns(renameColumns(parseRow(raw), job.columns));
      yield { line: raw.line, ...examineRow(row, index) };
      runaways = 0;
    } catch (cause) {
      if (!(cause instanceof RowError)) {
        const fault = `The audit failed at row ${index}, through a fault in tokenwalk and not in the row`;
        throw new Error(`${fault} (${cause}). Please report it.`, { cause });
      }
      if (cause instanceof RunawayError && ++runaways === MOST_RUNAWAYS) {
        throw new Error(
          `The audit stopped at row ${index}: the template does not finish on ${runaways} rows in turn. ` +
            `${cause.diagnostic.message} Fix the template's loop, or use another template.`,
        );
      }
      yield { line: raw.line, diagnostics: [diagnoseUnusable(cause, row)] };
    }
  }
}
