/** Reads tokenizer.json, which defines every stage between text and IDs. */
import { Buffer } from "node:buffer";
import { quote } from "../options.ts";

export type Pattern = { String: string } | { Regex: string };

/** One stage's settings. Which of them are present depends on `type`. */
export interface Part {
  type: string;
  // deno-lint-ignore no-explicit-any
  [setting: string]: any;
}

export interface AddedToken {
  id: number;
  content: string;
  /** Special tokens are the ones that `skip_special_tokens` leaves out. */
  special: boolean;
  normalized?: boolean;
  single_word?: boolean;
  lstrip?: boolean;
  rstrip?: boolean;
}

/** Many strings in one buffer, as UTF-8. String `k` lies between `bounds[k]` and `bounds[k + 1]`. */
export interface Strings {
  bytes: Buffer;
  bounds: number[];
  /** The numbers that stood between the strings: a vocabulary's IDs. */
  numbers: number[];
}

export interface Definition {
  added_tokens?: AddedToken[];
  normalizer?: Part | null;
  pre_tokenizer?: Part | null;
  post_processor?: Part | null;
  decoder?: Part | null;
  padding?: { direction: string; pad_token: string } | null;
  truncation?: { direction: string } | null;
  model: Part;
  vocab: Strings;
  /** Left, right, left, right, … */
  merges?: Strings;
}

const [SPACE, QUOTE, BACKSLASH, ZERO, NINE, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from(
  ' "\\09[]{}',
);

/**
 * Nearly all of the file is the vocabulary and the merges, and making half a million strings of them is most
 * of the cost of loading. So those two stay bytes, and `JSON.parse` reads what is left.
 */
export function readDefinition(file: Buffer): Definition {
  const tables: Record<string, Strings> = {};
  const keys: string[] = [];
  let rest = "";
  let from = 0;
  for (let at = 0, depth = 0; at < file.length; at++) {
    const byte = file[at];
    if (byte === QUOTE) {
      const end = closingQuote(file, at);
      if (depth <= 2) keys[depth] = file.toString("utf8", at + 1, end);
      at = end;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      const table = byte === OPEN_LIST ? "merges" : "vocab";
      if (depth === 2 && keys[1] === "model" && keys[2] === table) {
        rest += `${file.toString("utf8", from, at)}null`;
        tables[table] = { bytes: Buffer.allocUnsafe(file.length - at), bounds: [0], numbers: [] };
        at = readTable(file, at, tables[table]);
        from = at + 1;
      } else depth++;
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
  }
  const json = JSON.parse((rest + file.toString("utf8", from)).trimStart());
  const scored: unknown = json?.model?.vocab;
  if (Array.isArray(scored)) tables.vocab = pack(scored.map(([token]) => token));
  if (!tables.vocab) throw new Error("it has no model.vocab");
  // Older files leave the model's type to be told by its fields.
  json.model.type ??= tables.merges ? "BPE" : scored ? "Unigram" : "WordPiece";
  return { ...json, ...tables };
}

function closingQuote(file: Buffer, at: number): number {
  while (++at < file.length && file[at] !== QUOTE) if (file[at] === BACKSLASH) at++;
  return at;
}

/** Collects the strings and numbers of the list or object that opens at `at`, and returns where it closes. */
function readTable(file: Buffer, at: number, { bytes, bounds, numbers }: Strings): number {
  const length = file.length;
  const isList = file[at] === OPEN_LIST;
  for (let size = 0, depth = 0; at < length; at++) {
    let byte = file[at];
    while (byte <= 32 && ++at < length) byte = file[at];
    if (byte === QUOTE) {
      const start = size;
      const opening = at;
      while (++at < length && (byte = file[at]) !== QUOTE && byte !== BACKSLASH) bytes[size++] = byte;
      if (byte === BACKSLASH) {
        at = closingQuote(file, opening);
        size = start + bytes.write(JSON.parse(file.toString("utf8", opening, at + 1)), start);
      }
      if (isList && depth === 1) { // Older files write a merge as "left right".
        let space = start;
        while (space < size && bytes[space] !== SPACE) space++;
        bounds.push(space);
        for (size--; space < size; space++) bytes[space] = bytes[space + 1];
      }
      bounds.push(size);
    } else if (byte >= ZERO && byte <= NINE) {
      let number = byte - ZERO;
      while ((byte = file[at + 1]) >= ZERO && byte <= NINE) number = number * 10 + file[++at] - ZERO;
      numbers.push(number);
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) depth++;
    else if ((byte === CLOSE_LIST || byte === CLOSE_OBJECT) && --depth === 0) return at;
  }
  throw new Error("it ends in the middle");
}

function pack(tokens: string[]): Strings {
  const bounds = [0];
  for (const token of tokens) bounds.push(bounds[bounds.length - 1] + Buffer.byteLength(token));
  return { bytes: Buffer.from(tokens.join("")), bounds, numbers: tokens.map((_, id) => id) };
}

/** The stages that a part stands for, in order: none for `null`, several for a `Sequence`. */
export function unfold(part: Part | null | undefined): Part[] {
  if (part?.type !== "Sequence") return part ? [part] : [];
  return (part.normalizers ?? part.pretokenizers ?? part.processors ?? part.decoders).flatMap(unfold);
}

/** Builds a part from the entry for its type. */
export function build<T>(kind: string, table: Record<string, (part: Part) => T>, part: Part): T {
  if (Object.hasOwn(table, part.type)) return table[part.type](part);
  throw new Error(
    `its ${kind} has the type ${quote(part.type)}, and tokenwalk reads ${Object.keys(table).join(", ")}`,
  );
}
