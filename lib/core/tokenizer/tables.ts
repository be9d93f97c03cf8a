/** Reads the two large tables of tokenizer.json, the vocabulary and the merges, without making strings. */
import { quote } from "../host/options.ts";
import { toBytes, toText, writeBytes } from "./utf8.ts";

/** Many strings in one buffer, as UTF-8. String `k` lies between `bounds[k]` and `bounds[k + 1]`. */
export interface Strings {
  bytes: Uint8Array;
  bounds: number[];
  /** The numbers that stood between the strings: a vocabulary's IDs. */
  numbers: number[];
}

/** Far above any vocabulary. Tables are indexed by ID, so a much larger ID would take gigabytes. */
export const LARGEST_ID = 2 ** 24;

const [SPACE, QUOTE, BACKSLASH, COMMA, COLON, ZERO, NINE] = toBytes(' "\\,:09');
const [OPEN_LIST, CLOSE_LIST, CLOSE_OBJECT] = toBytes("[]}");

export function closingQuote(file: Uint8Array, opening: number): number {
  let at = opening + 1;
  while (at < file.length && file[at] !== QUOTE) at += file[at] === BACKSLASH ? 2 : 1;
  return at;
}

/** Reads the vocabulary (an object) or the merges (a list) that open at `opening`, and tells where they end. */
export function readTable(file: Uint8Array, opening: number): { table: Strings; end: number } {
  const table: Strings = { bytes: new Uint8Array(file.length - opening), bounds: [0], numbers: [] };
  const isMerges = file[opening] === OPEN_LIST;
  const closing = isMerges ? CLOSE_LIST : CLOSE_OBJECT;
  const readEntry = isMerges ? readMerge : readToken;
  let at = nextValue(file, opening + 1);
  while (file[at] !== closing) at = nextValue(file, readEntry(file, at, table));
  return { table, end: at };
}

/** Skips whitespace and separators. */
function nextValue(file: Uint8Array, at: number): number {
  for (; at < file.length; at++) {
    const byte = file[at];
    if (byte > SPACE && byte !== COMMA && byte !== COLON) return at;
  }
  throw new Error("it ends in the middle");
}

/** Adds the string that opens at `opening` to the table. Like the two readers below, it returns the place after it. */
function readString(file: Uint8Array, opening: number, { bytes, bounds }: Strings): number {
  const start = bounds[bounds.length - 1];
  for (let at = opening + 1, size = start; at < file.length; at++) {
    const byte = file[at];
    if (byte === BACKSLASH) break;
    if (byte === QUOTE) {
      bounds.push(size);
      return at + 1;
    }
    bytes[size++] = byte;
  }
  const end = closingQuote(file, opening) + 1;
  if (end > file.length) throw new Error("it ends in the middle");
  bounds.push(start + writeBytes(JSON.parse(toText(file, opening, end)), bytes, start));
  return end;
}

/** `"token": 7` */
function readToken(file: Uint8Array, at: number, table: Strings): number {
  if (file[at] !== QUOTE) throw badEntry(table);
  const digits = nextValue(file, readString(file, at, table));
  let id = 0;
  for (at = digits; file[at] >= ZERO && file[at] <= NINE; at++) id = id * 10 + file[at] - ZERO;
  if (at === digits || id > LARGEST_ID) throw badEntry(table);
  table.numbers.push(id);
  return at;
}

/** `["left", "right"]`, or in older files `"left right"`. */
function readMerge(file: Uint8Array, at: number, table: Strings): number {
  const { bytes, bounds } = table;
  const index = bounds.length >> 1;
  if (file[at] === OPEN_LIST) {
    at = nextValue(file, at + 1);
    while (file[at] === QUOTE) at = nextValue(file, readString(file, at, table));
    if (file[at] !== CLOSE_LIST || bounds.length !== 2 * index + 3) throw badMerge(index);
    return at + 1;
  }
  if (file[at] !== QUOTE) throw badMerge(index);
  at = readString(file, at, table);
  const end = bounds.pop()!;
  let space = bounds[bounds.length - 1];
  while (space < end && bytes[space] !== SPACE) space++;
  if (space === end) throw badMerge(index);
  for (let i = space + 1; i < end; i++) bytes[i - 1] = bytes[i];
  bounds.push(space, end - 1);
  return at;
}

function badEntry({ bytes, bounds }: Strings): Error {
  const token = toText(bytes, bounds[bounds.length - 2], bounds[bounds.length - 1]);
  return new Error(`model.vocab[${quote(token)}] is not a token ID, a whole number up to ${LARGEST_ID}`);
}

function badMerge(index: number): Error {
  return new Error(`model.merges[${index}] is not a pair of tokens`);
}

/** A vocabulary whose IDs are the indices of a list. */
export function stringsOf(tokens: string[]): Strings {
  const bytes = new Uint8Array(3 * tokens.join("").length);
  const bounds = [0];
  tokens.forEach((token, id) => bounds.push(bounds[id] + writeBytes(token, bytes, bounds[id])));
  return { bytes, bounds, numbers: tokens.map((_, id) => id) };
}
