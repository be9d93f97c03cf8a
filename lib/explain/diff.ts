/** Two prompts, aligned token by token, with the cause of their first difference. */
import { diffArrays } from "diff";
import { checkValue, isRecord, quote } from "../core/host/options.ts";
import type { TokenOrigin, Trace, TracedToken } from "./trace.ts";

export interface Divergence {
  /** How many tokens agree before it, and the token that each side has there. */
  index: number;
  a: TracedToken | null;
  b: TracedToken | null;
  cause: "input" | "template" | "same text" | "truncation" | "end";
  explanation: string;
}

export interface Diff {
  same: boolean;
  same_text: boolean;
  /** Whether `b` starts with all of `a`'s IDs. Only then can a KV cache built for `a` serve `b`. */
  is_prefix: boolean;
  first: Divergence | null;
  /** Where the texts first differ. With two vocabularies, the IDs differ long before that. */
  first_in_text: { position: number; explanation: string } | null;
  /** Both prompts in order, divided into chunks that agree or differ. */
  chunks: { same: boolean; a: TracedToken[]; b: TracedToken[] }[];
}

/** The two templates that a diff's sources point into. They are for its view, and no part of its JSON. */
export const templatesOf: WeakMap<Diff, string[]> = new WeakMap();

/** Prompts that need more edits than this are shown as one changed chunk. */
const MOST_EDITS = 2000;

const agree = (a: TracedToken, b: TracedToken): boolean => a.id === b.id && a.spelling === b.spelling;

function sharedLength<T>(a: ArrayLike<T>, b: ArrayLike<T>, equal: (a: T, b: T) => boolean): number {
  let length = 0;
  while (length < a.length && length < b.length && equal(a[length], b[length])) length++;
  return length;
}

/**
 * Compares two results of `trace`. Padding is left out, since the model does not read it.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { diff, loadTokenizer, trace } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const [a, b] = ["Name a knot.", "Name a sail."].map((content) => trace(tokenizer, [{ role: "user", content }]));
 * assert.equal(diff(a, b).first?.cause, "input");
 * ```
 */
export function diff(a: Trace, b: Trace): Diff {
  const [left, right] = [a, b].map((one, i) => {
    checkValue(`diff: argument ${i + 1}`, one, {
      accepts: (value) => isRecord(value) && "tokens" in value,
      remedy: "a result of trace()",
    });
    return one.tokens.filter((token) => token.reason !== "padding");
  });
  const index = sharedLength(left, right, agree);
  const same = index === left.length && index === right.length;
  const chunks = index ? [{ same: true, a: left.slice(0, index), b: right.slice(0, index) }] : [];
  if (!same) chunks.push(...align(left.slice(index), right.slice(index)));
  const first = same ? null : {
    index,
    a: left[index] ?? null,
    b: right[index] ?? null,
    ...explain({ text: a.text, tokens: left }, { text: b.text, tokens: right }, index),
  };
  const same_text = a.text === b.text;
  const first_in_text = same_text ? null : compareTexts(a, b);
  const found = { same, same_text, is_prefix: index === left.length, first, first_in_text, chunks };
  templatesOf.set(found, [a.template, b.template]);
  return found;
}

function compareTexts(a: DiffSide, b: DiffSide): Diff["first_in_text"] {
  const position = sharedLength(a.text, b.text, (p, q) => p === q);
  const [inA, inB] = [a, b].map((side) =>
    position < side.text.length
      ? `has ${quote(side.text.slice(position, position + 40))}${originAt(side, position)}`
      : "ends"
  );
  return { position, explanation: `A ${inA}, where B ${inB}.` };
}

export function align(a: TracedToken[], b: TracedToken[], comparator = agree): Diff["chunks"] {
  const changes = diffArrays(a, b, { comparator, maxEditLength: MOST_EDITS });
  if (!changes) return [{ same: false, a, b }];
  const chunks: Diff["chunks"] = [];
  let [i, j] = [0, 0];
  for (const { added, removed, count } of changes) {
    const same = !added && !removed;
    if (chunks.at(-1)?.same !== same) chunks.push({ same, a: [], b: [] });
    const chunk = chunks[chunks.length - 1];
    const [inA, inB] = [added ? 0 : count, removed ? 0 : count];
    chunk.a = chunk.a.concat(a.slice(i, i + inA));
    chunk.b = chunk.b.concat(b.slice(j, j + inB));
    i += inA;
    j += inB;
  }
  return chunks;
}

type DiffSide = Pick<Trace, "text" | "tokens">;

function explain(a: DiffSide, b: DiffSide, index: number): Pick<Divergence, "cause" | "explanation"> {
  const [x, y] = [a.tokens[index], b.tokens[index]];
  if (!x || !y) {
    const [name, short, long] = x ? ["B", b, a] as const : ["A", a, b] as const;
    if ((short.tokens.at(-1)?.end ?? 0) < short.text.length) {
      return { cause: "truncation", explanation: `${name} was truncated after ${index} tokens.` };
    }
    return {
      cause: "end",
      explanation: `${name} ends here, and the other goes on with ${describe(long, (x ?? y).start)}.`,
    };
  }
  if (!index && x.start !== y.start) {
    return {
      cause: "truncation",
      explanation: "The two lost different amounts of their start to truncation.",
    };
  }

  // The tokens can differ before the texts do, if one token spans the place where the texts differ.
  const shared = sharedLength(a.text.slice(x.start), b.text.slice(y.start), (p, q) => p === q);
  const [p, q] = [x.start + shared, y.start + shared];
  if (shared >= Math.max(x.text.length, y.text.length) || p === a.text.length || q === b.text.length) {
    let why = "it is cut into tokens differently";
    if (x.special !== y.special) why = "one side reads a control token where the other reads plain text";
    else if (x.text === y.text) why = "the vocabularies differ";
    const explanation =
      `The text is the same here, but ${why}: A has ${quote(x.text)} as ${x.id}, and B has ` +
      `${quote(y.text)} as ${y.id}.`;
    return { cause: "same text", explanation };
  }
  // The input is the cause if one of its strings differs: here, or because it ends here on one side only.
  const [here, there] = [sourceAt(a, p), sourceAt(b, q)];
  const goesOn = (source: TokenOrigin | undefined, other: DiffSide, at: number) =>
    source?.path != null && source.path === sourceAt(other, at - 1)?.path;
  const sameInput = here?.path != null && here.path === there?.path;
  const cause = sameInput || goesOn(here, b, q) || goesOn(there, a, p) ? "input" : "template";
  return { cause, explanation: `A has ${describe(a, p)}, where B has ${describe(b, q)}.` };
}

const tokenAt = ({ tokens }: DiffSide, at: number) => tokens.find(({ end }) => end > at);
const sourceAt = (side: DiffSide, at: number): TokenOrigin | undefined =>
  tokenAt(side, at)?.sources.find(({ end }) => end > at);

function originAt(side: DiffSide, at: number): string {
  const source = sourceAt(side, at);
  return source ? ` from ${source.path ?? `line ${source.line} of its template`}` : "";
}

function describe(side: DiffSide, at: number): string {
  return quote(tokenAt(side, at)?.text ?? side.text.slice(at)) + originAt(side, at);
}
