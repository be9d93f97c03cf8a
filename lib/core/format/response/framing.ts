/** Framing is the text that a template writes around a value. A model writes the same, with whitespace of its own. */
import { escapeRegex } from "../../host/regex.ts";
import { MARKER } from "../markers.ts";

/** The values of probe replies: words that no template writes. Some templates want an ID of nine characters. */
export const PROBE = {
  question: "zqquestion",
  reasoning: "zqreasoning",
  content: "zqcontent",
  name: "zqname",
  id: "zqcallidx",
  key: "zqkey",
  nextKey: "zqnextkey",
  value: "zqvalue",
  /** Not a value: it stands in a framing for a few words or markers, whichever they are. */
  words: "zqwords",
};

export const squeeze = (text: string): string => text.replace(/\s+/g, "");
export const markersIn = (text: string): string[] => text.match(MARKER) ?? [];

/** Each once, and the longest first, so that none hides another that it is the start of. */
export function longestFirst(framings: string[]): string[] {
  return [...new Set(framings.map((one) => one.trim()))].sort((a, b) => b.length - a.length);
}

/** The regular expression that stands for each probe value in a framing. */
export type Holes = Record<string, string>;

const WORDS = `(?:(?<![\\w.-])\\w+\\s*|(?:${MARKER.source})\\s*){0,4}?`;
const PIECE = new RegExp(
  `${Object.values(PROBE).join("|")}|\\d+|<[/|]*|[/|]*>|(?:(?!zq)[^\\s\\d\\W])+|\\S`,
  "g",
);

/** A regular expression for the framing, with any whitespace between its words and any number for a counter. */
export function patternOf(framing: string, holes: Holes = {}): string {
  const patterns = new Map(Object.entries({ [PROBE.words]: WORDS, ...holes }));
  const pieces = framing.match(PIECE) ?? [];
  return pieces.map((piece) => patterns.get(piece) ?? (/^\d/.test(piece) ? "\\d+" : escapeRegex(piece))).join(
    "\\s*",
  );
}

export function anyOf(framings: string[], holes?: Holes): string {
  return framings.length ? `(?:${framings.map((one) => patternOf(one, holes)).join("|")})` : "(?!)";
}

export interface Match {
  start: number;
  end: number;
  groups: Record<string, string | undefined>;
}

function run(regex: RegExp, text: string, at: number): Match | undefined {
  regex.lastIndex = at;
  const found = regex.exec(text);
  return found ? { start: found.index, end: regex.lastIndex, groups: found.groups ?? {} } : undefined;
}

/** Matches here, after any whitespace. */
export function matchAt(pattern: string, text: string, at: number): Match | undefined {
  return run(new RegExp(`\\s*(?:${pattern})`, "y"), text, at);
}

/** Matches here or later. */
export function search(pattern: string, text: string, at = 0): Match | undefined {
  return run(new RegExp(pattern, "g"), text, at);
}

/** Takes stop tokens and padding off the end. The whitespace before the first of them stays. */
export function withoutEndings(text: string, endings: string[]): string {
  while (true) {
    const trimmed = text.trimEnd();
    const ending = endings.find((one) => one && trimmed.endsWith(one));
    if (!ending) return text;
    text = trimmed.slice(0, -ending.length);
  }
}

/** What lies between two probe values, if the text has them in this order. */
export function between(text: string | undefined, first: string, second: string): string | undefined {
  const start = text?.indexOf(first) ?? -1;
  const end = start < 0 ? -1 : text!.indexOf(second, start + first.length);
  return end < 0 ? undefined : text!.slice(start + first.length, end);
}

export const before = (text: string | undefined, value: string): string | undefined =>
  between(text, "", value);

export function after(text: string | undefined, value: string): string | undefined {
  return text?.includes(value) ? text.slice(text.indexOf(value) + value.length) : undefined;
}

/** Whether the text is the start of the framing, and not all of it. */
export function isStartOf(framing: string, text: string): boolean {
  const [whole, start] = [framing, text].map((one) => squeeze(one).replace(/\d+/g, "0"));
  return start !== "" && start !== whole && whole.startsWith(start);
}
