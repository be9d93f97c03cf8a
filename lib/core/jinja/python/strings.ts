/** Python's string algorithms, over text that keeps its origins. */
import { fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { concat, cut, instead, joinWith, marked, repeat, substitute, Text, widthAt } from "../text.ts";

/** Python's whitespace, for a character class. Unlike `\s` it has U+001C–1F and U+0085, and lacks U+FEFF. */
export const SPACE = "\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000";
const A_SPACE = new RegExp(`[${SPACE}]`);
const WORD = new RegExp(`[^${SPACE}]+`, "g");
// deno-lint-ignore no-control-regex
const LINE_BREAK = /\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]/g;

export type StripSide = "left" | "right" | "both";

/** The string to search. A backward search, or one for a long string, can be quadratic, so it costs more steps. */
export function searchable(text: Text, needle: Text, backwards = false): string {
  const { length } = needle.read();
  if (backwards || length > 200) spend(Math.max(text.string.length - length, 0) * length / 32);
  else spend(text.string.length >> 3);
  return text.read();
}

export function strip(text: Text, side: StripSide, chars?: Text): Text {
  const string = text.read();
  const set = chars?.read();
  const goes = (char: string) => {
    spend(set === undefined ? 1 : 1 + (set.length >> 6));
    return set === undefined ? A_SPACE.test(char) : set.includes(char);
  };
  let [start, end] = [0, string.length];
  while (side !== "right" && start < end) {
    const width = widthAt(string, start);
    if (!goes(string.slice(start, start + width))) break;
    start += width;
  }
  while (side !== "left" && start < end) {
    const width = widthAt(string, end - 2);
    if (!goes(string.slice(end - width, end))) break;
    end -= width;
  }
  return cut(text, start, end);
}

/** Where the first `most` occurrences start, or the last. A negative `most` means all. */
export function occurrences(text: Text, needle: Text, most = -1, backwards = false): number[] {
  const string = searchable(text, needle, backwards);
  const { length } = needle.string;
  const found: number[] = [];
  if (length === 0) {
    spend(string.length);
    for (let i = 0; i <= text.size && found.length !== most; i++) {
      found.push(text.offset(backwards ? text.size - i : i));
    }
  } else {
    for (let at = backwards ? string.length - length : 0; at >= 0 && found.length !== most;) {
      at = backwards ? string.lastIndexOf(needle.string, at) : string.indexOf(needle.string, at);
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
    if (!separator.string) fail("empty separator");
    return between(text, occurrences(text, separator, most, backwards), separator.string.length);
  }
  const words: [number, number][] = [];
  for (const { 0: word, index = 0 } of text.read().matchAll(WORD)) {
    spend(6);
    words.push([index, index + word.length]);
  }
  if (most >= 0 && words.length > most) {
    if (backwards) words.splice(0, words.length - most, [0, words[words.length - most - 1][1]]);
    else words.splice(most, Infinity, [words[most][0], text.string.length]);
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
  return start < text.string.length ? [...lines, cut(text, start)] : lines;
}

/** Whether this is a string literal of the template. */
function isLiteral(text: Text): boolean {
  const parts = text.origin.type === "join" ? text.origin.parts : [text];
  return parts.every(({ origin }) => origin.type === "source" && !origin.input);
}

/**
 * A literal replacement is traced to what it replaces. Any other replacement may hold input, so it keeps its own
 * origin.
 */
export function replace(text: Text, old: Text, by: Text, most: number): Text {
  const found = occurrences(text, old, most);
  if (!found.length) return text;
  const kept = between(text, found, old.string.length);
  if (!old.string || !by.string || !isLiteral(by)) return marked(joinWith(by, kept), text.markup);
  const replacement = (at: number) => instead(by.string, cut(text, at, at + old.string.length));
  return concat(kept.flatMap((part, i) => i ? [replacement(found[i - 1]), part] : part), text.markup);
}

/** `side` is where the padding goes. */
export function pad(text: Text, width: number, side: StripSide, fill = new Text(" ")): Text {
  if (fill.size !== 1) fail("The fill character must be exactly one character long");
  const room = width - text.size;
  if (room <= 0) return text;
  // Python centres with the odd character on the left only if the width is odd too.
  const half = width % 2 ? Math.ceil(room / 2) : Math.floor(room / 2);
  const left = { left: room, right: 0, both: half }[side];
  return concat([repeat(fill, left), text, repeat(fill, room - left)], text.markup);
}

/** Changes letter case. Characters keep their places, except for a few that grow: ß becomes SS. */
function recase(text: Text, change: (string: string) => string): Text {
  const string = change(text.read());
  spend(string.length >> 3);
  if (string.length === text.string.length) {
    return new Text(string, { type: "cut", of: text, start: 0 }, text.markup);
  }
  const grown = substitute(text, /[^ -~]/gu, change);
  if (grown.string.length === string.length) return new Text(string, grown.origin, text.markup);
  return marked(instead(string, text), text.markup);
}

export const upper = (text: Text): Text => recase(text, (string) => string.toUpperCase());
export const lower = (text: Text): Text => recase(text, (string) => string.toLowerCase());

/** Letters whose title case is a character of its own, and Georgian, which has none. */
const TITLE_CASE: [RegExp, (char: string) => string][] = [
  [/[Ǆ-ǌǱ-ǳ]/, (char) => [..."ǅǈǋǲ"].find((title) => title.toLowerCase() === char.toLowerCase())!],
  [/[ა-ჿ]/, (char) => char],
  [/[ᾀ-ᾯ]/, (char) => String.fromCharCode(char.charCodeAt(0) | 8)],
  [/ŉ/, (char) => char.toUpperCase()],
];

/** The first character in title case, the rest in lower case. */
export function capitalize(text: Text): Text {
  if (!text.string) return text;
  const first = cut(text, 0, text.offset(1));
  const usual = (char: string) => char.toUpperCase().replace(/(?<=.).+/u, (rest) => rest.toLowerCase());
  const head = recase(first, TITLE_CASE.find(([letters]) => letters.test(first.string))?.[1] ?? usual);
  // Lowered as a whole, since a final sigma depends on what stands before it.
  return concat([head, cut(lower(text), first.string.toLowerCase().length)], text.markup);
}

/** Changes each match of a global pattern, and keeps what lies between. */
export function mapMatches(text: Text, pattern: RegExp, map: (match: Text, groups: string[]) => Text): Text {
  const parts = [];
  let done = 0;
  for (const match of text.read().matchAll(pattern)) {
    parts.push(cut(text, done, match.index));
    done = match.index! + match[0].length;
    parts.push(map(cut(text, match.index!, done), match));
  }
  return concat([...parts, cut(text, done)], text.markup);
}
