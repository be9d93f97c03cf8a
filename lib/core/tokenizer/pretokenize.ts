/** Pre-tokenizers: they cut text into words, and no token crosses a cut. */
import { build, type Part } from "./definition.ts";
import { after, compile, prepending, rewriting, shift, type Stage } from "./stage.ts";

const GPT2_WORDS = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;
const PUNCTUATION = /[\p{P}!-/:-@[-`{-~]/gu;
const SPACES = /\p{White_Space}+/gu;
export const WORD_CHARACTERS = String.raw`\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}`;

const SPLITTERS: Record<string, (part: Part) => (Stage | false)[]> = {
  Split: ({ pattern, behavior, invert }) => [splitting(compile(pattern), behavior, invert)],
  Digits: ({ individual_digits }) => [splitting(/\p{N}/gu, individual_digits ? "Isolated" : "Contiguous")],
  Punctuation: ({ behavior = "Isolated" }) => [splitting(PUNCTUATION, behavior)],
  WhitespaceSplit: () => [splitting(SPACES, "Removed")],
  BertPreTokenizer: () => [splitting(SPACES, "Removed"), splitting(PUNCTUATION, "Isolated")],
  CharDelimiterSplit: ({ delimiter }) => [splitting(compile({ String: delimiter }), "Removed")],
  FixedLength: ({ length = 5 }) => [splitting(new RegExp(`[^]{1,${length}}`, "gu"), "Isolated")],
  Whitespace() {
    const words = new RegExp(`[${WORD_CHARACTERS}]+|[^${WORD_CHARACTERS}\\p{White_Space}]+`, "gu");
    return [splitting(words, "Removed", true)];
  },
  // ByteLevel also maps bytes to printable characters, but that is a separate stage: see pipeline.ts.
  ByteLevel: ({ add_prefix_space, use_regex = true }) => [
    add_prefix_space && rewriting(prepending(" ", true)),
    use_regex && splitting(compile({ Regex: GPT2_WORDS }), "Isolated"),
  ],
  Metaspace: (part) => [
    metaspace(part.replacement, prependScheme(part)),
    part.split !== false && splitting(compile({ String: part.replacement }), "MergedWithNext"),
  ],
};

export function splitter(part: Part): Stage[] {
  return build("pre_tokenizer", SPLITTERS, part).filter((stage): stage is Stage => !!stage);
}

export function prependScheme({ prepend_scheme = "always", add_prefix_space }: Part): string {
  return add_prefix_space === false ? "never" : prepend_scheme;
}

/** SentencePiece writes a space as `▁`, and puts one before the text: `always`, only at the `first`, or `never`. */
function metaspace(mark: string, scheme: string): Stage {
  return (next) => {
    const prefixed = rewriting(prepending(mark, true))(next);
    return (text, from, to, first, out) => {
      const count = out.ids.length;
      const segmenter = scheme === "always" || (scheme === "first" && first) ? prefixed : next;
      segmenter(text.slice(from, to).replaceAll(" ", mark), 0, to - from, first, out);
      shift(out, count, from);
    };
  };
}

/** For each behaviour, whether a piece joins the one before it, given which of the two are matches. */
export const JOINS: Record<string, (before: boolean, now: boolean) => boolean> = {
  Isolated: () => false,
  Removed: () => false,
  Contiguous: (before, now) => before === now,
  MergedWithPrevious: (before, now) => now && !before,
  MergedWithNext: (before, now) => before && !now,
};

/** Cuts at both ends of each match. */
export function splitting(pattern: RegExp, behavior: string, invert = false): Stage {
  const joins = JOINS[behavior];
  const isolated = behavior === "Isolated";
  const removed = behavior === "Removed";
  // Most patterns match at every cut, and a sticky test finds the end of the word without allocating.
  const here = new RegExp(pattern.source, "uy");
  return (next) => (whole, from, to, first, out) => {
    const text = whole.slice(from, to);
    const count = out.ids.length;
    let start = 0; // of the word being gathered
    let end = 0;
    let matched = false;

    function flush() {
      if (start < end && !(removed && matched)) next(text, start, end, first && start === 0, out);
      start = end;
    }
    function piece(until: number, isMatch: boolean) {
      if (isolated || !joins(matched, isMatch)) flush();
      end = until;
      matched = isMatch;
    }

    // A fast path for the usual case: each match is a word, and the next starts where it ends.
    for (here.lastIndex = 0; isolated && here.test(text) && here.lastIndex > end; start = end) {
      end = here.lastIndex;
      matched = !invert;
      next(text, start, end, first && start === 0, out);
    }
    for (let at = end; at < text.length;) {
      here.lastIndex = at;
      if (here.test(text) && here.lastIndex > at && at === end) {
        at = here.lastIndex;
        piece(at, !invert);
        continue;
      }
      pattern.lastIndex = at;
      const match = pattern.exec(text);
      if (!match) break;
      at = pattern.lastIndex;
      if (match.index > end) piece(match.index, invert);
      if (at > end || !matched) piece(at, !invert);
      if (match[0] === "") at = after(text, at);
    }
    if (end < text.length) piece(text.length, invert);
    flush();
    shift(out, count, from);
  };
}
