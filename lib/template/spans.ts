/** Follows the origins of rendered text back to the inputs and the template. */
import { lastUpTo } from "./errors.ts";
import type { Input } from "./inputs.ts";
import { spend } from "./limits.ts";
import type { Text } from "./text.ts";

/** A stretch of rendered text with one source. Spans are in order and tile the text. */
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

/** The part `low`..`high` of a text, with what the tags around it have said so far. */
interface Visit {
  text: Text;
  low: number;
  high: number;
  at: number;
  turn: number;
  /** A tag wrote it inside a loop over messages. That outweighs the turn in which a variable kept it. */
  written: boolean;
}

export function trace(text: Text, lines: number[]): Traced {
  return follow({ text, low: 0, high: text.s.length, at: 0, turn: -1, written: false }, lines);
}

/** With a stack of its own: text gathered over 2,000 turns is a tree 2,000 deep. */
function follow(first: Visit, lines: number[]): Traced {
  const spans: Span[] = [];
  const generation: [number, number][] = [];
  let end = 0;

  function emit({ low, high, at, turn }: Visit, input: Input | null, from: number, to: number): void {
    if (low === high && !input) return;
    spend(6);
    const place = input ? at : from;
    const row = lastUpTo(lines, place);
    const column = place - lines[row] + 1;
    spans.push({ start: end, end: end += high - low, input, from, to, line: row + 1, column, turn });
  }

  const stack = [first];
  for (let visit; (visit = stack.pop());) {
    spend(1);
    const { text: { origin, s }, low, high, at, turn, written } = visit;
    if (origin.type === "source") {
      const { input, from, to } = origin;
      if (to - from === s.length) emit(visit, input, from + low, from + high);
      else emit(visit, input, from, to);
    } else if (origin.type === "computed") {
      emit(visit, null, at, at);
    } else if (origin.type === "instead") {
      const replaced = follow({ ...visit, text: origin.of, low: 0, high: origin.of.s.length }, lines).spans;
      const main = replaced.find((span) => span.input) ?? replaced[0];
      if (!main) emit(visit, null, at, at);
      else {
        const to = replaced.reduce(
          (to, span) => span.input === main.input && span.from === to ? span.to : to,
          main.to,
        );
        emit({ ...visit, turn: main.turn }, main.input, main.from, to);
      }
    } else if (origin.type === "join") {
      const { parts } = origin;
      let i = parts.length - 1;
      let stop = s.length;
      if (high < stop) {
        const starts = origin.starts ??= startsOf(parts);
        i = lastUpTo(starts, high);
        stop = starts[i] + parts[i].s.length;
      }
      for (; i >= 0 && stop >= low; stop -= parts[i--].s.length) {
        const start = stop - parts[i].s.length;
        // A part that only touches the range is kept if either is empty, to leave a zero-length span.
        if ((start === high || stop === low) && start < stop && low < high) continue;
        const [from, to] = [Math.max(low, start) - start, Math.min(high, stop) - start];
        stack.push({ text: parts[i], low: from, high: to, at, turn, written });
      }
    } else {
      stack.push(visit);
      visit.text = origin.type === "later" ? origin.built ??= origin.build() : origin.of;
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
  let end = 0;
  return parts.map(({ s }) => (end += s.length) - s.length);
}
