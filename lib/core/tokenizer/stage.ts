/**
 * Text becomes IDs in a chain of stages: added tokens → normalizers → splitters → model. A stage cuts or
 * rewrites its text and hands the pieces on. Afterwards it moves the new tokens' offsets back into its own
 * text, so offsets reach the caller's text however many stages changed it.
 */
import { SplitPreTokenizer } from "@huggingface/tokenizers";
import type { Pattern } from "./definition.ts";

/** Token `i` stands for `text.slice(starts[i], ends[i])`. Both lists are empty unless offsets were asked for. */
export interface Segments {
  ids: number[];
  starts: number[];
  ends: number[];
}

export interface Output extends Segments {
  offsets: boolean;
  /** Which added tokens are recognised. */
  added: "all" | "ordinary" | "none";
}

/** Appends the tokens of `text.slice(from, to)`, which is not empty. `first` says that it starts the caller's text. */
export type Segmenter = (text: string, from: number, to: number, first: boolean, out: Output) => void;
/** Does its part of the work, and leaves the rest to `next`. */
export type Stage = (next: Segmenter) => Segmenter;

export function output(offsets: boolean, added: Output["added"] = "all"): Output {
  return { ids: [], starts: [], ends: [], offsets, added };
}

export function emit(out: Output, id: number, start: number, end: number): void {
  out.ids.push(id);
  if (out.offsets) {
    out.starts.push(start);
    out.ends.push(end);
  }
}

/** Shifts the offsets of the tokens from index `mark` on. */
export function shift({ starts, ends }: Segments, mark: number, by: number): void {
  if (by === 0) return;
  for (let i = mark; i < starts.length; i++) {
    starts[i] += by;
    ends[i] += by;
  }
}

/** Where the character that starts at `at` ends. */
export function after(text: string, at: number): number {
  return at + (text.codePointAt(at)! > 0xffff ? 2 : 1);
}

/** A change of text. `sources` gives, for each index of the result, the index of the character it came from. */
export interface Rewrite {
  apply(text: string): string;
  sources(text: string): number[];
}

export function rewriting({ apply, sources }: Rewrite): Stage {
  return (next) => (text, from, to, first, out) => {
    const old = text.slice(from, to);
    const changed = apply(old);
    if (changed === old) return next(text, from, to, first, out);
    if (changed === "") return;
    const mark = out.ids.length;
    const stillFirst = first && (changed[0] === old[0] || sources(old)[0] === 0);
    next(changed, 0, changed.length, stillFirst, out);
    if (!out.offsets) return;
    const source = sources(old);
    for (let i = mark; i < out.ids.length; i++) {
      out.starts[i] = from + source[out.starts[i]];
      out.ends[i] = from + after(old, source[out.ends[i] - 1]);
    }
  };
}

/** Makes `sources` for a rewrite that changes only a pattern's matches. `trace` gives the sources within one match. */
export function sourcesByMatch(text: string, pattern: RegExp, trace: (match: string) => number[]): number[] {
  const sources: number[] = [];
  let at = 0;
  for (const match of text.matchAll(pattern)) {
    while (at < match.index!) sources.push(at++);
    for (const source of trace(match[0])) sources.push(Math.max(0, at + source));
    at += match[0].length;
  }
  while (at < text.length) sources.push(at++);
  return sources;
}

/** Replaces each match. As in the Rust tokenizer, the new text comes from the match's last character. */
export function replacing(pattern: RegExp, replace: (match: string) => string): Rewrite {
  const last = (match: string) => match.length - (match.codePointAt(match.length - 2)! > 0xffff ? 2 : 1);
  return {
    apply: (text) => text.replace(pattern, replace),
    sources: (text) =>
      sourcesByMatch(text, pattern, (match) => Array(replace(match).length).fill(last(match))),
  };
}

/** Puts `prefix` before a text, as part of its first character. */
export function prepending(prefix: string, unlessPresent = false): Rewrite {
  return {
    apply: (text) => unlessPresent && text.startsWith(prefix) ? text : prefix + text,
    sources(text) {
      const sources: number[] = Array(prefix.length).fill(0);
      for (let at = 0; at < text.length; at++) sources.push(at);
      return sources;
    },
  };
}

/** A pattern of tokenizer.json (Oniguruma's syntax) as a global RegExp. */
export function compile(pattern: Pattern): RegExp {
  const regex = new SplitPreTokenizer({ type: "Split", pattern, behavior: "Isolated", invert: true })
    .pattern!;
  if (!("Regex" in pattern) || !pattern.Regex.includes("(?i:")) return regex;
  // The library ignores case only in ASCII. In Unicode, s also matches the long s, and k the kelvin sign.
  return new RegExp(regex.source.replaceAll("[sS]", "[sS\u017f]").replaceAll("[kK]", "[kK\u212a]"), "gu");
}
