/** Follows the origins of rendered text back to the inputs and the template. */
import { lastUpTo, placeOf } from "./errors.ts";
import type { Input } from "./input.ts";
import { spend } from "./limits.ts";
import type { Text } from "./text.ts";

/** A range of rendered text with one source. Spans are in order, and cover the text without gaps. */
export interface Span {
  start: number;
  end: number;
  /** Null for the template's own text, and for what it computed. */
  input: Input | null;
  /**
   * The range in the input's string, or in the template's source. It is as long as the span where that is
   * a copy, and empty for printed numbers, brackets and quotes.
   */
  from: number;
  to: number;
  /** Where the template's own text stands or, for other text, the tag that wrote it. Both count from 1. */
  line: number;
  column: number;
  /** The message that the template's loop had reached when it wrote this, or -1. */
  turn: number;
}

export interface Traced {
  spans: Span[];
  generation: [number, number][];
}

/** The part `low`..`high` of a text, with the position and turn that it inherits from the tags around it. */
interface Visit {
  text: Text;
  low: number;
  high: number;
  at: number;
  turn: number;
  /** Whether a tag wrote it inside a loop over messages. That turn wins over the turn in which it was stored. */
  written: boolean;
}

const UNTAGGED = { at: 0, turn: -1, written: false };

/** Uses a stack in place of recursion, because text gathered over 2,000 turns is a tree 2,000 deep. */
export function followOrigins(text: Text, lines: number[], around = UNTAGGED): Traced {
  const spans: Span[] = [];
  const generation: [number, number][] = [];
  let end = 0;

  function emit({ low, high, at, turn }: Visit, input: Input | null, from: number, to: number): void {
    if (low === high && !input) return;
    spend(6);
    const { line, column } = placeOf(lines, input ? at : from);
    const start = end;
    end += high - low;
    spans.push({ start, end, input, from, to, line, column, turn });
  }

  const stack: Visit[] = [{ text, low: 0, high: text.string.length, ...around }];
  while (stack.length) {
    const visit = stack.pop()!;
    spend(1);
    const { text: { origin, string }, low, high, at, turn, written } = visit;
    if (origin.type === "source") {
      const { input, from, to } = origin;
      if (to - from === string.length) emit(visit, input, from + low, from + high);
      else emit(visit, input, from, to);
    } else if (origin.type === "computed") {
      emit(visit, null, at, at);
    } else if (origin.type === "instead") {
      const replaced = followOrigins(origin.of, lines, { at, turn, written }).spans;
      const main = replaced.find((span) => span.input) ?? replaced[0];
      let to = main?.to;
      for (const span of replaced) if (span.input === main.input && span.from === to) to = span.to;
      if (main) emit({ ...visit, turn: main.turn }, main.input, main.from, to);
      else emit(visit, null, at, at);
    } else if (origin.type === "join") {
      const { parts } = origin;
      let i = parts.length - 1;
      let stop = string.length;
      if (high < stop) {
        origin.starts ??= startsOf(parts);
        i = lastUpTo(origin.starts, high);
        stop = origin.starts[i] + parts[i].string.length;
      }
      for (; i >= 0 && stop >= low; stop -= parts[i].string.length, i--) {
        const start = stop - parts[i].string.length;
        // A part that only touches the range is kept if either is empty, to leave a zero-length span.
        if ((start === high || stop === low) && start < stop && low < high) continue;
        const from = Math.max(low, start) - start;
        stack.push({ text: parts[i], low: from, high: Math.min(high, stop) - start, at, turn, written });
      }
    } else {
      stack.push(visit);
      if (origin.type === "later") origin.built ??= origin.build();
      visit.text = origin.type === "later" ? origin.built! : origin.of;
      if (origin.type === "cut") {
        visit.low += origin.start;
        visit.high += origin.start;
      } else if (origin.type === "generation") {
        generation.push([end, end + high - low]);
      } else if (origin.type === "keep") {
        if (!written) visit.turn = origin.turn;
      } else if (origin.type === "write") {
        visit.at = origin.at;
        if (origin.turn >= 0) visit.turn = origin.turn;
        visit.written ||= origin.turn >= 0;
      }
    }
  }
  return { spans, generation };
}

function startsOf(parts: Text[]): number[] {
  const starts = [0];
  for (let i = 1; i < parts.length; i++) starts.push(starts[i - 1] + parts[i - 1].string.length);
  return starts;
}
