/** Turns text into IDs and offsets. It adds no special tokens, and does not truncate. */
import { quote } from "../host/options.ts";
import { type Output, output, type Segments } from "./stage.ts";
import type { Tokenizer } from "./tokenizer.ts";

export type { Segments };

export interface SegmentOptions {
  offsets?: boolean;
  /** Sorted, disjoint ranges, each the spelling of a control token that is to be encoded as ordinary text. */
  asText?: readonly (readonly [number, number])[];
  /** Encodes every special token as ordinary text. */
  splitSpecial?: boolean;
}

/** On text that is much longer than this, V8's regular expressions run out of stack. */
const LONGEST_SAFE_WORD = 4_000_000;

export function segment(tokenizer: Tokenizer, text: string, options: SegmentOptions = {}): Segments {
  const { offsets = false, asText = [] } = options;
  const added = (options.splitSpecial ?? tokenizer.config.split_special_tokens) ? "ordinary" : "all";
  const run = (piece: string, added: Output["added"]) => {
    const out = output(offsets, added);
    try {
      // A lone surrogate has no UTF-8. It is read as U+FFFD, which has the same length, so offsets stay right.
      if (piece) tokenizer.pipeline.run(piece.toWellFormed(), 0, piece.length, true, out);
    } catch (cause) {
      if (!(cause instanceof RangeError && piece.length > LONGEST_SAFE_WORD)) throw cause;
      throw new RangeError(`A word in this text is over ${LONGEST_SAFE_WORD} characters long. Split it.`, {
        cause,
      });
    }
    return { ids: out.ids, starts: out.starts, ends: out.ends };
  };
  if (asText.length === 0) return run(text, added);

  const all = run(text.slice(0, asText[0][0]), added);
  const newline = run("\n", added).ids;
  /** Encodes a piece after a dummy newline, so that SentencePiece does not put its leading space before the piece. */
  function append(from: number, to: number, added: Output["added"]): number[] {
    const behind = run(`\n${text.slice(from, to)}`, added);
    const apart = newline.every((id, i) => behind.ids[i] === id);
    const { ids, starts, ends } = apart ? behind : run(text.slice(from, to), added);
    const skip = apart ? newline.length : 0;
    const base = apart ? from - 1 : from;
    for (let i = skip; i < ids.length; i++) all.ids.push(ids[i]);
    for (let i = skip; i < starts.length; i++) {
      all.starts.push(Math.max(from, base + starts[i]));
      all.ends.push(base + ends[i]);
    }
    return ids.slice(skip);
  }
  asText.forEach(([from, to], i) => {
    const spelling = text.slice(from, to);
    if (append(from, to, "none").includes(tokenizer.pipeline.id(spelling)!)) {
      throw new Error(
        `${quote(spelling)} cannot be encoded as ordinary text, because this vocabulary gives the control ` +
          "token's ID for it either way. Remove it from the input.",
      );
    }
    const next = asText[i + 1]?.[0] ?? text.length;
    if (to < next) append(to, next, added);
  });
  return all;
}
