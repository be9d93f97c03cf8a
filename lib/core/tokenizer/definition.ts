/** Reads tokenizer.json, which defines every stage between text and IDs. */
import { quote } from "../host/options.ts";
import { closingQuote, readTable, type Strings, stringsOf } from "./tables.ts";
import { toBytes, toText } from "./utf8.ts";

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

/** An added token that may have no ID yet. */
export type NamedToken = Omit<AddedToken, "id"> & { id?: number };

/** All of tokenizer.json but its two large tables. */
export interface Stages {
  added_tokens: AddedToken[];
  normalizer: Part | null;
  pre_tokenizer: Part | null;
  post_processor: Part | null;
  decoder: Part | null;
  model: Part;
}

export interface Definition extends Stages {
  padding?: { direction: string; pad_token: string } | null;
  truncation?: { direction?: string } | null;
  vocab: Strings;
  /** Left, right, left, right, … */
  merges?: Strings;
}

const [QUOTE, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = toBytes('"[]{}');
const NO_STAGES = {
  added_tokens: [],
  normalizer: null,
  pre_tokenizer: null,
  post_processor: null,
  decoder: null,
};

/** The vocabulary and the merges of a tokenizer.json. */
interface Tables {
  tables: Record<string, Strings>;
  /** The JSON of each table, as it stands in the file. */
  sources: Record<string, Uint8Array>;
  /** The rest of the file's JSON, with `null` in place of each table. */
  rest: string;
}

/**
 * Nearly all of the file is the vocabulary and the merges, and making half a million strings of them is most
 * of the cost of loading. So those two stay bytes, and `JSON.parse` reads what is left.
 */
function cutOutTables(file: Uint8Array): Tables {
  const tables: Tables["tables"] = {};
  const sources: Tables["sources"] = {};
  const keys: string[] = [];
  let rest = "";
  let from = 0;
  for (let at = 0, depth = 0; at < file.length; at++) {
    const byte = file[at];
    if (byte === QUOTE) {
      const end = closingQuote(file, at);
      if (depth <= 2) keys[depth] = toText(file, at + 1, end);
      at = end;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      const name = byte === OPEN_LIST ? "merges" : "vocab";
      if (depth === 2 && keys[1] === "model" && keys[2] === name) {
        rest += `${toText(file, from, at)}null`;
        const { table, end } = readTable(file, at);
        tables[name] = table;
        sources[name] = file.subarray(at, end + 1);
        at = end;
        from = end + 1;
      } else depth++;
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
  }
  return { tables, sources, rest: (rest + toText(file, from)).trimStart() };
}

export function readDefinition(file: Uint8Array): Definition {
  const { tables, rest } = cutOutTables(file);
  const json = JSON.parse(rest);
  // A Unigram's vocabulary is a list of tokens with their scores.
  const isScored = Array.isArray(json?.model?.vocab);
  if (isScored) tables.vocab = stringsOf(json.model.vocab.map((entry: unknown[]) => String(entry?.[0])));
  if (!tables.vocab) throw new Error("it has no model.vocab");
  // Older files do not state the model's type, so infer it from the fields.
  if (isScored) json.model.type ??= "Unigram";
  json.model.type ??= tables.merges ? "BPE" : "WordPiece";
  return { ...NO_STAGES, ...json, vocab: tables.vocab, merges: tables.merges };
}

/** A definition without its tables, and with these changes. */
export function stagesOf(definition: Definition, changes: Partial<Stages>): Stages {
  const { added_tokens, normalizer, pre_tokenizer, post_processor, decoder, model } = definition;
  return { added_tokens, normalizer, pre_tokenizer, post_processor, decoder, model, ...changes };
}

/** tokenizer.json with other stages around the same vocabulary and merges. */
export function withStages(file: Uint8Array, stages: Stages): Uint8Array {
  const { sources, rest } = cutOutTables(file);
  const { model: { vocab, merges }, ...others } = JSON.parse(rest);
  const { model, ...changed } = stages;
  const without = Object.fromEntries(Object.keys(sources).map((name) => [name, undefined]));
  // The model comes last, so that the tables' bytes can be put before the two closing braces.
  const json = JSON.stringify({ ...others, ...changed, model: { ...model, vocab, merges, ...without } });
  const parts = [
    toBytes(json.slice(0, -2)),
    ...Object.entries(sources).flatMap(([name, source]) => [toBytes(`,"${name}":`), source]),
    toBytes("}}"),
  ];
  const joined = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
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
