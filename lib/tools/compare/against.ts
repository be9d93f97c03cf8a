/** A dataset beside the tokens that a trainer made of it, row by row, with the differences grouped by cause. */
import { firstAfter } from "../../core/format/ranges.ts";
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import type { Trace } from "../../explain/trace.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type Cause, diagnose, type Difference, inputOf, toDifference } from "./causes.ts";
import { findDifferences } from "./compare.ts";
import type { ForeignTrace } from "./foreign.ts";
import { type ComparedRequest, distance } from "./rewrites.ts";

/** A string stands for a row that could not be read, and gives the reason. */
export type OurRow = { request: ComparedRequest; traced: Trace } | string;
export type TheirRow = ForeignTrace | string;

/** A cause, with its first example and all of the dataset's rows that have it, counted from 0. */
export interface Group extends Difference {
  count: number;
  rows: number[];
}

export interface AgainstReport {
  rows: number;
  their_rows: number;
  /** Rows whose IDs, and labels if they have any, are ours. */
  same: number;
  /** Their rows that have no labels, of which only the IDs were compared. */
  without_labels: number;
  summary: Group[];
}

/** A trainer may drop this many consecutive rows, and the files are still lined up after them. */
const MOST_DROPPED = 50;
/** How many characters from the end of a message are looked for, and twice as many from its start. */
const PIECE = 16;

/**
 * How many of our messages' beginnings and ends are in their text, from 0 to 1. System messages do not count, since
 * every row may have the same one.
 */
function fractionOfRowFound(row: OurRow, { text }: Trace): number {
  if (typeof row === "string") return 0;
  const { tokens, text: ours } = row.traced;
  if (text && ours.startsWith(text)) return 1;
  const { messages } = row.request.conversation;
  const pieces = messages.filter(({ role }) => role !== "system").flatMap(({ content }) =>
    typeof content === "string" ? [content.trim().slice(0, PIECE * 2), content.trim().slice(-PIECE)] : []
  ).filter((piece) => {
    const at = ours.indexOf(piece);
    return piece && at >= 0 && at < tokens.at(-1)!.end && inputOf(tokens[firstAfter(tokens, at)]);
  });
  return pieces.length ? pieces.filter((piece) => text.includes(piece)).length / pieces.length : 1;
}

export async function compareRows(
  tokenizer: Tokenizer,
  ourRows: AsyncIterator<OurRow>,
  theirRows: AsyncIterable<TheirRow>,
): Promise<AgainstReport> {
  const report = { rows: 0, their_rows: 0, same: 0, without_labels: 0 };
  const groups = new Map<Cause, Group>();
  const waiting: OurRow[] = [];

  function record(found: Diagnostic<Cause>, row: number): void {
    if (!groups.has(found.rule)) groups.set(found.rule, { ...toDifference(found), count: 0, rows: [] });
    const group = groups.get(found.rule)!;
    group.rows.push(row);
    group.count++;
  }

  async function peek(ahead: number): Promise<OurRow | undefined> {
    while (waiting.length <= ahead) {
      const { done, value } = await ourRows.next();
      if (done) return undefined;
      waiting.push(value);
    }
    return waiting[ahead];
  }

  function skipOurRow(): void {
    const row = waiting.shift()!;
    if (typeof row === "string") record(diagnose("unreadable-row", row), report.rows);
    else record(diagnose("row-missing", ""), report.rows);
    report.rows++;
  }

  /** How many of our rows the trainer has dropped before this one of theirs. */
  async function countDropped(first: OurRow, theirs: Trace): Promise<number> {
    const fraction = fractionOfRowFound(first, theirs);
    if (fraction === 1) return 0;
    const distanceTo = (row: OurRow) =>
      typeof row === "string"
        ? Infinity
        : distance(row.traced.text.slice(0, theirs.text.length), theirs.text);
    for (let ahead = 1; ahead <= MOST_DROPPED; ahead++) {
      const row = await peek(ahead);
      if (row === undefined) break;
      // A row that was cut short, and rendered otherwise too, has only some of its messages.
      const enough = fraction === 0 ? 0.5 : 1;
      if (fractionOfRowFound(row, theirs) >= enough && distanceTo(row) < distanceTo(first)) return ahead;
    }
    return 0;
  }

  function differencesOf(ours: OurRow, theirs: TheirRow): Diagnostic<Cause>[] {
    if (typeof ours === "string") return [diagnose("unreadable-row", ours)];
    if (typeof theirs === "string") return [diagnose("unreadable-row", theirs)];
    if (fractionOfRowFound(ours, theirs) === 0) {
      return [diagnose("other-row", "None of its messages is in their text. Is --model theirs?")];
    }
    return findDifferences(tokenizer, ours.traced, theirs, ours.request);
  }

  for await (const theirs of theirRows) {
    report.their_rows++;
    const first = await peek(0);
    if (first === undefined) {
      record(diagnose("row-extra", "These are rows of their file."), report.their_rows - 1);
      continue;
    }
    if (typeof theirs !== "string") {
      if (theirs.given !== "labels") report.without_labels++;
      for (let dropped = await countDropped(first, theirs); dropped > 0; dropped--) skipOurRow();
    }
    const found = differencesOf(waiting.shift()!, theirs);
    if (found.every(({ severity }) => severity === "note")) report.same++;
    for (const one of found) record(one, report.rows);
    report.rows++;
  }
  while (await peek(0) !== undefined) skipOurRow();
  return { ...report, summary: [...groups.values()].sort((a, b) => b.count - a.count) };
}
