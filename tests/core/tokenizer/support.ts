// Tokenizers for these tests, and the Rust tokenizer as their oracle.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { encode } from "../../../lib/steps/encode.ts";
import { loadTokenizer } from "../../../lib/core/tokenizer/load.ts";
import { QWEN3, ROOT, withFolder } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";

export const fixture = (...path) => join(ROOT, "tests/fixtures/tokens", ...path);
export const folderOf = (name) => name === "qwen3" ? QWEN3 : fixture(name);
export const definitionOf = (name) =>
  JSON.parse(readFileSync(join(folderOf(name), "tokenizer.json"), "utf8"));

const loaded = new Map();
/** A copy, so that a test may assign to it. */
export async function load(name) {
  if (!loaded.has(name)) {
    // Python reads some of the small tokenizers with classes that tokenwalk does not know.
    loaded.set(name, await loadTokenizer(folderOf(name), name === "qwen3" ? {} : { like: "file" }));
  }
  return { ...loaded.get(name) };
}

/** Loads a tokenizer from files given as text, as bytes or as JSON values. */
export function loadFiles(files, options = {}) {
  return withFolder((folder) => {
    for (const [name, value] of Object.entries(files)) {
      writeFileSync(
        join(folder, name),
        typeof value === "string" || value instanceof Uint8Array ? value : JSON.stringify(value),
      );
    }
    return loadTokenizer(folder, options);
  });
}

/** The warnings that `run` prints. */
export function warnings(run) {
  const [said, original] = [[], console.warn];
  console.warn = (message) => said.push(message);
  try {
    run();
  } finally {
    console.warn = original;
  }
  return said;
}

export function rustOf(tokenizer) {
  const { Tokenizer } = createRequire(import.meta.url)("tokenizers");
  return Tokenizer.fromString(new TextDecoder().decode(tokenizer.pipeline.file));
}

/** Our IDs and offsets, and Rust's with its code points counted as string indices. */
export async function bothEncodings(tokenizer, rust, text) {
  const { input_ids, offset_mapping } = encode(tokenizer, text, {
    return_offsets_mapping: true,
    verbose: false,
  });
  const theirs = await rust.encode(text.toWellFormed());
  const indices = [0];
  for (const char of text) indices.push(indices.at(-1) + char.length);
  return [
    { text, ids: input_ids, offsets: offset_mapping },
    { text, ids: theirs.getIds(), offsets: theirs.getOffsets().map((pair) => pair.map((at) => indices[at])) },
  ];
}

// deno-fmt-ignore
const PARTS = [
  " ", " ", " ", "  ", "\n", "\n\n", "\r\n", "\t", "\u0085", "\u00a0", "\u2028", "\u3000", "\ufeff", "\u200b", "\u200d",
  "\0", "\x04", "\x1c", "\x7f", "the", "The", " tide", "boats", "HARBOUR", "a", "e", "s", "x_y", "camelCase", "'s", "'S",
  "'ſ", "'ll", "'RE", "n't", "\u212a", "1", "12", "2024", "½", "²", "Ⅻ", "٣", ".", ",", "!", "?", "...", "-", "/", "$&",
  "<", "|>", "\\", '"', "▁", "Ġ", "é", "\u0301", "\u0323", "\u0307", "\u0344", "\u0f73", "Å", "ﬁ", "İ", "Σ", "ß", "ǅ",
  "Привет", "你好", "海", "，", "こ", "\u3099", "ｶﾞ", "한", "\u1112\u1161", "\u11ab", "क़", "น้ำ", "שָׁ", "😀", "👍🏽", "𠮷",
  "𝐀", "\u{1d15e}", "\u{2f800}", "\ufffd", "\ud83d", "\ude00", "<0x41>",
];

/** Seeded texts made of the pieces on which tokenizers go wrong, and of this tokenizer's added tokens. */
export function hardTexts(tokenizer, count, seed = 1) {
  const random = seeded(seed);
  const added = tokenizer.added_tokens.map((token) => token.content);
  const parts = [...PARTS, ...added.slice(0, 3), ...added.slice(-8)];
  return Array.from({ length: count }, () => random.text(parts, 12));
}

/** The cases that a script of scripts/dev/reference/ stored. */
export const referenceCases = (name) =>
  readFileSync(fixture(name), "utf8").trim().split("\n").map((line) => JSON.parse(line));
