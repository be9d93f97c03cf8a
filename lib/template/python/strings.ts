/** Python's string algorithms, over text that keeps its origins. */
import { fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { concat, cut, instead, joinWith, marked, repeat, substitute, Text } from "../text.ts";

/** Python's whitespace, for a character class. Unlike `\s` it has U+001C–1F and U+0085, and lacks U+FEFF. */
export const SPACE = "\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000";
const A_SPACE = new RegExp(`[${SPACE}]`);
const WORD = new RegExp(`[^${SPACE}]+`, "g");
// deno-lint-ignore no-control-regex
const LINE_BREAK = /\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]/g;

export type Side = "left" | "right" | "both";

/** The string to search. A search backwards, or for something long, may compare all of it at every place. */
export function searchable(text: Text, needle: Text, backwards = false): string {
  const { length } = needle.read();
  if (backwards || length > 200) spend(Math.max(text.s.length - length, 0) * length / 32);
  else spend(text.s.length >> 3);
  return text.read();
}

export function strip(text: Text, side: Side, chars?: Text): Text {
  const s = text.read();
  const set = chars?.read();
  const goes = (char: string) => {
    spend(set === undefined ? 1 : 1 + (set.length >> 6));
    return set === undefined ? A_SPACE.test(char) : set.includes(char);
  };
  let [start, end] = [0, s.length];
  while (side !== "right" && start < end) {
    const width = s.codePointAt(start)! > 0xffff ? 2 : 1;
    if (!goes(s.slice(start, start + width))) break;
    start += width;
  }
  while (side !== "left" && start < end) {
    const width = s.codePointAt(end - 2)! > 0xffff ? 2 : 1;
    if (!goes(s.slice(end - width, end))) break;
    end -= width;
  }
  return cut(text, start, end);
}

/** Where the first `most` occurrences start, or the last. A negative `most` means all. */
export function occurrences(text: Text, needle: Text, most = -1, backwards = false): number[] {
  const s = searchable(text, needle, backwards);
  const { length } = needle.s;
  const found: number[] = [];
  if (length === 0) {
    spend(s.length);
    for (let i = 0; i <= text.size && found.length !== most; i++) {
      found.push(text.offset(backwards ? text.size - i : i));
    }
  } else {
    for (let at = backwards ? s.length - length : 0; at >= 0 && found.length !== most;) {
      at = backwards ? s.lastIndexOf(needle.s, at) : s.indexOf(needle.s, at);
      if (at < 0) break;
      spend(2);
      found.push(at);
      at += backwards ? -length : length;
    }
  }
  return backwards ? found.reverse() : found;
}

function between(text: Text, found: number[], width: number): Text[] {
  return [0, ...found.map((at) => at + width)].map((start, i) => cut(text, start, found[i]));
}

export function split(text: Text, separator: Text | undefined, most = -1, backwards = false): Text[] {
  if (separator) {
    if (!separator.s) fail("empty separator");
    return between(text, occurrences(text, separator, most, backwards), separator.s.length);
  }
  const words: [number, number][] = [];
  for (const { 0: word, index = 0 } of text.read().matchAll(WORD)) {
    spend(6);
    words.push([index, index + word.length]);
  }
  if (most >= 0 && words.length > most) {
    if (backwards) words.splice(0, words.length - most, [0, words[words.length - most - 1][1]]);
    else words.splice(most, Infinity, [words[most][0], text.s.length]);
  }
  return words.map(([start, end]) => cut(text, start, end));
}

export function splitLines(text: Text, keepEnds = false): Text[] {
  const lines = [];
  let start = 0;
  for (const { 0: ending, index = 0 } of text.read().matchAll(LINE_BREAK)) {
    lines.push(cut(text, start, keepEnds ? index + ending.length : index));
    start = index + ending.length;
  }
  return start < text.s.length ? [...lines, cut(text, start)] : lines;
}

/** Whether this is a string as the template spells it out. */
function isLiteral({ origin }: Text): boolean {
  const isOwn = ({ origin }: Text) => origin.type === "source" && !origin.input;
  return origin.type === "join" ? origin.parts.every(isOwn) : origin.type === "source" && !origin.input;
}

/** A literal replacement is traced to what it replaces. Any other may hold input, and keeps its own origin. */
export function replace(text: Text, old: Text, by: Text, most: number): Text {
  const found = occurrences(text, old, most);
  if (!found.length) return text;
  const kept = between(text, found, old.s.length);
  if (!old.s || !by.s || !isLiteral(by)) return marked(joinWith(by, kept), text.markup);
  const replacement = (at: number) => instead(by.s, cut(text, at, at + old.s.length));
  return concat(kept.flatMap((part, i) => i ? [replacement(found[i - 1]), part] : part), text.markup);
}

/** `side` is where the padding goes. */
export function pad(text: Text, width: number, side: Side, fill = new Text(" ")): Text {
  if (fill.size !== 1) fail("The fill character must be exactly one character long");
  const room = width - text.size;
  if (room <= 0) return text;
  const left = side === "left" ? room : side === "right" ? 0 : Math.floor(room / 2) + (room & width & 1);
  return concat([repeat(fill, left), text, repeat(fill, room - left)], text.markup);
}

/** Changes letter case. Characters keep their places, except for a few that grow: ß becomes SS. */
export function recase(text: Text, change: (s: string) => string): Text {
  const s = change(text.read());
  spend(s.length >> 3);
  if (s.length === text.s.length) return new Text(s, { type: "cut", of: text, start: 0 }, text.markup);
  const grown = substitute(text, /[^ -~]/gu, change);
  return grown.s.length === s.length
    ? new Text(s, grown.origin, text.markup)
    : marked(instead(s, text), text.markup);
}

export const upper = (text: Text): Text => recase(text, (s) => s.toUpperCase());
export const lower = (text: Text): Text => recase(text, (s) => s.toLowerCase());

/** Letters whose title case is a character of its own, and Georgian, which has none. */
const TITLE_CASE: [RegExp, (char: string) => string][] = [
  [/[Ǆ-ǌǱ-ǳ]/, (char) => [..."ǅǈǋǲ"].find((title) => title.toLowerCase() === char.toLowerCase())!],
  [/[ა-ჿ]/, (char) => char],
  [/[ᾀ-ᾯ]/, (char) => String.fromCharCode(char.charCodeAt(0) | 8)],
  [/ŉ/, (char) => char.toUpperCase()],
];

/** The first character in title case, the rest in lower case. */
export function capitalize(text: Text): Text {
  if (!text.s) return text;
  const first = cut(text, 0, text.offset(1));
  const usual = (char: string) => char.toUpperCase().replace(/(?<=.).+/u, (rest) => rest.toLowerCase());
  const head = recase(first, TITLE_CASE.find(([letters]) => letters.test(first.s))?.[1] ?? usual);
  // Lowered as a whole, since a final sigma depends on what stands before it.
  return concat([head, cut(lower(text), first.s.toLowerCase().length)], text.markup);
}

/** Changes each match of a global pattern, and keeps what lies between. */
export function mapMatches(
  text: Text,
  pattern: RegExp,
  change: (match: Text, groups: string[]) => Text,
): Text {
  const parts = [];
  let done = 0;
  for (const match of text.read().matchAll(pattern)) {
    parts.push(cut(text, done, match.index));
    parts.push(change(cut(text, match.index!, done = match.index! + match[0].length), match));
  }
  return concat([...parts, cut(text, done)], text.markup);
}
