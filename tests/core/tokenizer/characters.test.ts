// Byte-level BPE starts from whole characters where it can. That must never change a token.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BYTE_SPELLINGS } from "../../../lib/core/tokenizer/vocabulary.ts";
import { seeded } from "../../support/random.ts";
import { bothEncodings, loadFiles, rustOf } from "./support.ts";

// These share some of their bytes. They have one, two, three and four bytes.
const CHARACTERS = [..."aéй一丁七乸中😀"];
const spell = (text) =>
  Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(BYTE_SPELLINGS[byte]));

/** A vocabulary whose merges join random neighbours, within characters and across them. */
function randomDefinition(random, isShuffled) {
  const tokens = new Set(BYTE_SPELLINGS.map((code) => String.fromCharCode(code)));
  const merges = new Set();
  for (let i = 0; i < 30; i++) {
    const symbols = spell(random.text(CHARACTERS, 3));
    for (let left = 4; left > 0 && symbols.length > 1; left--) {
      const at = random.below(symbols.length - 1);
      merges.add(`${symbols[at]} ${symbols[at + 1]}`);
      symbols.splice(at, 2, symbols[at] + symbols[at + 1]);
      tokens.add(symbols[at]);
    }
  }
  const unused = [...merges];
  const takeAny = () => unused.splice(random.below(unused.length), 1)[0];
  return {
    version: "1.0",
    added_tokens: [],
    pre_tokenizer: { type: "ByteLevel", add_prefix_space: false, trim_offsets: false, use_regex: false },
    model: {
      type: "BPE",
      vocab: Object.fromEntries(Array.from(tokens, (token, id) => [token, id])),
      merges: isShuffled ? Array.from(merges, takeAny) : unused,
    },
  };
}

test("merges that cross characters, in any order, give Rust's tokens in short and long words", async () => {
  const random = seeded(7);
  for (let i = 0; i < 60; i++) {
    const files = { "tokenizer.json": randomDefinition(random, i % 2 === 1) };
    const tokenizer = await loadFiles(files, { like: "file" });
    const rust = rustOf(tokenizer);
    for (const length of [2, 5, 10, 20, 40, 600]) {
      const [ours, theirs] = await bothEncodings(tokenizer, rust, random.text(CHARACTERS, length));
      assert.deepEqual(ours, theirs);
    }
  }
});
