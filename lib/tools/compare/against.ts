/** A dataset beside the tokens that a trainer made of it, row by row, with the differences grouped by cause. */
import { firstAfter } from "../../core/format/ranges.ts";
import type { Trace } from "../../explain/trace.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type Cause, type Difference, difference, inputOf } from "./causes.ts";
import { findDifferences } from "./compare.ts";
import type { ForeignTrace } from "./foreign.ts";
import { type Asked, distance } from "./rewrites.ts";

/** A row that could not be read is its reason. */
export type OurRow = { asked: Asked; traced: Trace } | string;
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

/** A trainer may drop this many rows on end, and the files are still lined up after them. */
const MOST_DROPPED = 50;
const PIECE = 16;

/** How much of what our row says is in their text, from 0 to 1. A system message may be every row's. */
function shareSaid(row: OurRow, { text }: Trace): number {
  if (typeof row === "string") return 0;
  const { tokens, text: ours } = row.traced;
  if (text && ours.startsWith(text)) return 1;
  const { messages } = row.asked.conversation;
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

  function record(found: Difference, row: number): void {
    if (!groups.has(found.cause)) groups.set(found.cause, { ...found, count: 0, rows: [] });
    const group = groups.get(found.cause)!;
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

  function passOver(): void {
    const row = waiting.shift()!;
    if (typeof row === "string") record(difference("unreadable-row", null, row), report.rows);
    else record(difference("row-missing", null, ""), report.rows);
    report.rows++;
  }

  /** How many of our rows the trainer has dropped before this one of theirs. */
  async function countDropped(first: OurRow, theirs: Trace): Promise<number> {
    const share = shareSaid(first, theirs);
    if (share === 1) return 0;
    const far = (row: OurRow) =>
      typeof row === "string"
        ? Infinity
        : distance(row.traced.text.slice(0, theirs.text.length), theirs.text);
    for (let ahead = 1; ahead <= MOST_DROPPED; ahead++) {
      const row = await peek(ahead);
      if (row === undefined) break;
      // A row that was cut short, and rendered otherwise too, has only some of its messages.
      const enough = share === 0 ? 0.5 : 1;
      if (shareSaid(row, theirs) >= enough && far(row) < far(first)) return ahead;
    }
    return 0;
  }

  function differencesOf(ours: OurRow, theirs: TheirRow): Difference[] {
    if (typeof ours === "string") return [difference("unreadable-row", null, ours)];
    if (typeof theirs === "string") return [difference("unreadable-row", null, theirs)];
    if (shareSaid(ours, theirs) === 0) {
      return [difference("other-row", null, "None of its messages is in their text. Is --model theirs?")];
    }
    return findDifferences(tokenizer, ours.traced, theirs, ours.asked);
  }

  for await (const theirs of theirRows) {
    report.their_rows++;
    const first = await peek(0);
    if (first === undefined) {
      record(difference("row-extra", null, "These are rows of their file."), report.their_rows - 1);
      continue;
    }
    if (typeof theirs !== "string") {
      if (theirs.given !== "labels") report.without_labels++;
      for (let dropped = await countDropped(first, theirs); dropped > 0; dropped--) passOver();
    }
    const found = differencesOf(waiting.shift()!, theirs);
    if (found.every(({ severity }) => severity === "note")) report.same++;
    for (const one of found) record(one, report.rows);
    report.rows++;
  }
  while (await peek(0) !== undefined) passOver();
  return { ...report, summary: [...groups.values()].sort((a, b) => b.count - a.count) };
}
