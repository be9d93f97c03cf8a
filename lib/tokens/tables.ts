/** Reads the two large tables of tokenizer.json, the vocabulary and the merges, without making strings. */
import { quote } from "../options.ts";
import { toBytes, toText, writeBytes } from "./utf8.ts";

/** Many strings in one buffer, as UTF-8. String `k` lies between `bounds[k]` and `bounds[k + 1]`. */
export interface Strings {
  bytes: Uint8Array;
  bounds: number[];
  /** The numbers that stood between the strings: a vocabulary's IDs. */
  numbers: number[];
}

/** Far above any vocabulary. Tables are indexed by ID, so a wild one would take gigabytes. */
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
  const length = file.length;
  const isMerges = file[opening] === OPEN_LIST;
  const table: Strings = { bytes: new Uint8Array(length - opening), bounds: [0], numbers: [] };
  const { bytes, bounds, numbers } = table;
  let size = 0;
  let inPair = false;
  let pairs = 0;
  for (let at = opening + 1; at < length; at++) {
    const byte = file[at];
    if (byte <= SPACE || byte === COMMA || byte === COLON) continue;
    if (byte === QUOTE) {
      if (!isMerges && numbers.length < bounds.length - 1) throw badEntry(table);
      const start = size;
      const first = at++;
      while (at < length && file[at] !== QUOTE && file[at] !== BACKSLASH) bytes[size++] = file[at++];
      if (file[at] === BACKSLASH) at = closingQuote(file, first);
      if (at >= length) break;
      const hasEscapes = at - first - 1 > size - start;
      if (hasEscapes) size = start + writeBytes(JSON.parse(toText(file, first, at + 1)), bytes, start);
      if (isMerges && !inPair) { // Older files write a merge as "left right".
        let space = start;
        while (space < size && bytes[space] !== SPACE) space++;
        if (space === size) throw badMerge(pairs);
        bounds.push(space);
        size--;
        for (let i = space; i < size; i++) bytes[i] = bytes[i + 1];
        pairs++;
      }
      bounds.push(size);
    } else if (isMerges) {
      if (byte === CLOSE_LIST && !inPair) return { table, end: at };
      if (byte !== (inPair ? CLOSE_LIST : OPEN_LIST)) throw badMerge(pairs);
      if (inPair && bounds.length !== 2 * pairs + 3) throw badMerge(pairs);
      if (inPair) pairs++;
      inPair = !inPair;
    } else if (byte >= ZERO && byte <= NINE) {
      let id = byte - ZERO;
      while (file[at + 1] >= ZERO && file[at + 1] <= NINE) id = id * 10 + file[++at] - ZERO;
      numbers.push(id);
      if (id > LARGEST_ID || numbers.length !== bounds.length - 1) throw badEntry(table);
    } else if (byte === CLOSE_OBJECT && numbers.length === bounds.length - 1) return { table, end: at };
    else throw badEntry(table);
  }
  throw new Error("it ends in the middle");
}

function badEntry({ bytes, bounds }: Strings): Error {
  const token = toText(bytes, bounds[bounds.length - 2], bounds[bounds.length - 1]);
  return new Error(`model.vocab[${quote(token)}] is not a token ID, a whole number up to ${LARGEST_ID}`);
}

function badMerge(index: number): Error {
  return new Error(`model.merges[${index}] is not a pair of tokens`);
}

/** A vocabulary whose IDs are the places in a list. */
export function stringsOf(tokens: string[]): Strings {
  const bytes = new Uint8Array(3 * tokens.join("").length);
  const bounds = [0];
  tokens.forEach((token, id) => bounds.push(bounds[id] + writeBytes(token, bytes, bounds[id])));
  return { bytes, bounds, numbers: tokens.map((_, id) => id) };
}
