/**
 * Strings that remember where they came from. An operation only records what it did, in constant time;
 * spans.ts follows those records back to the sources when origins are asked for.
 */
import type { Input } from "./input.ts";
import { checkLength, run, spend } from "./limits.ts";

export type TextOrigin =
  /** The text comes from `from`..`to` of an input or, if there is no input, of the template's source. */
  | { type: "source"; input: Input | null; from: number; to: number }
  | { type: "join"; parts: Text[]; starts?: number[] }
  /** The text corresponds to `of` character for character, from `start` on. */
  | { type: "cut"; of: Text; start: number }
  /** The text replaces `of` as a whole, as an escape sequence replaces a character. */
  | { type: "instead"; of: Text }
  /** `of` was written by a tag, kept in a variable for later, or enclosed in `{% generation %}`. */
  | { type: "write" | "keep" | "generation"; of: Text; at: number; turn: number }
  /** Origins cost more to make than the string, so they are lazy: `build` makes the text again, with origins. */
  | { type: "later"; build: () => Text; built?: Text }
  | { type: "computed" };

const COMPUTED: TextOrigin = { type: "computed" };

export class Text {
  readonly kind = "str";
  readonly string: string;
  readonly origin: TextOrigin;
  /** Python's `Markup`, made by `safe` and `escape`: it escapes the plain strings that are added to it. */
  readonly markup: boolean;
  private offsets: Uint32Array | null | undefined = undefined;

  constructor(string: string, origin = COMPUTED, markup = false) {
    checkLength(string.length);
    spend(8);
    this.string = string;
    this.origin = origin;
    this.markup = markup;
  }

  /** The string, for an operation that reads all of it. Its length counts against the step limit. */
  read(): string {
    spend(this.string.length >> 4);
    return this.string;
  }

  /** Python counts code points. This lists the index of each, and then the end. It is null if each is one index wide. */
  points(): Uint32Array | null {
    if (this.offsets === undefined) this.offsets = codePointOffsets(this.read());
    return this.offsets;
  }

  /** Python's `len`. */
  get size(): number {
    const points = this.points();
    return points ? points.length - 1 : this.string.length;
  }

  /** The JavaScript index of a code point. */
  offset(point: number): number {
    return this.points()?.[point] ?? point;
  }
}

/** How many JavaScript indices the code point at `index` takes. */
export function widthAt(string: string, index: number): number {
  return string.codePointAt(index)! > 0xffff ? 2 : 1;
}

function codePointOffsets(string: string): Uint32Array | null {
  if (!/[\ud800-\udbff]/.test(string)) return null;
  spend(string.length >> 2);
  const offsets = new Uint32Array(string.length + 1);
  let size = 0;
  for (; offsets[size] < string.length; size++) {
    offsets[size + 1] = offsets[size] + widthAt(string, offsets[size]);
  }
  return offsets.subarray(0, size + 1);
}

export function sourced(string: string, input: Input | null, from: number, to: number): Text {
  return new Text(string, { type: "source", input, from, to });
}

/** Text that belongs to an input without copying its characters: a printed number, a bracket. */
export function owned(string: string, input: Input | null): Text {
  return input ? sourced(string, input, 0, 0) : new Text(string);
}

export function concat(parts: Text[], markup = false): Text {
  let string = "";
  for (const part of parts) {
    string += part.string;
    checkLength(string.length);
  }
  spend(parts.length);
  return new Text(string, { type: "join", parts }, markup);
}

export function joinWith(separator: Text, parts: Text[]): Text {
  return concat(parts.flatMap((part, i) => i ? [separator, part] : part), separator.markup);
}

/** A slice of a text. The bounds are JavaScript indices, not code points. */
export function cut(text: Text, start: number, end = text.string.length): Text {
  if (start === 0 && end === text.string.length) return text;
  return new Text(text.string.slice(start, end), { type: "cut", of: text, start }, text.markup);
}

export function repeat(text: Text, times: number): Text {
  if (times <= 0 || !text.string) return cut(text, 0, 0);
  checkLength(text.string.length * times);
  const build = () => {
    spend(times);
    return concat(Array(times).fill(text));
  };
  const origin: TextOrigin = text.origin === COMPUTED ? COMPUTED : { type: "later", build };
  return new Text(text.string.repeat(times), origin, text.markup);
}

export function marked(text: Text, markup: boolean): Text {
  return text.markup === markup ? text : new Text(text.string, text.origin, markup);
}

export function stamp(type: "write" | "keep" | "generation", of: Text, at: number): Text {
  return new Text(of.string, { type, of, at, turn: run.turn }, of.markup);
}

export function instead(string: string, of: Text): Text {
  return new Text(string, { type: "instead", of });
}

/** Replaces each match of a global pattern. A replacement is traced to the characters that it stands for. */
export function substitute(text: Text, pattern: RegExp, replace: (match: string) => string): Text {
  let string = "";
  let done = 0;
  const source = text.read();
  pattern.lastIndex = 0;
  for (let match = pattern.exec(source); match; match = pattern.exec(source)) {
    spend(6);
    string += source.slice(done, match.index) + replace(match[0]);
    checkLength(string.length);
    done = pattern.lastIndex;
  }
  if (done === 0) return text;
  const build = () => {
    const parts: Text[] = [];
    let done = 0;
    for (const { 0: match, index = 0 } of source.matchAll(pattern)) {
      if (index > done) parts.push(cut(text, done, index));
      done = index + match.length;
      parts.push(instead(replace(match), cut(text, index, done)));
    }
    return concat(done < source.length ? [...parts, cut(text, done)] : parts);
  };
  return new Text(string + source.slice(done), { type: "later", build }, text.markup);
}
