import { Tokenizer as Library } from "@huggingface/tokenizers";
import assert from "node:assert/strict";
import { test } from "node:test";
import { segment } from "../../../lib/core/tokenizer/segment.ts";
import { seeded } from "../../support/random.ts";
import { definitionOf, hardTexts, load, loadFiles } from "./support.ts";
import { VARIANTS } from "./variants.ts";
import { assertLikeRust, HARD_STRINGS } from "./rust.ts";

for (const [name, define] of Object.entries(VARIANTS)) {
  test(`IDs, offsets and decoded text equal Rust's: ${name}`, async () => {
    const tokenizer = await loadFiles({ "tokenizer.json": define() });
    await assertLikeRust(tokenizer, [...HARD_STRINGS, ...hardTexts(tokenizer, 150)]);
  });
}

test("long runs of one character, and of marks out of order, equal Rust's", async () => {
  const runs = ["a", " ", "\n", "!", "海", "😀", "\u0f73", "\u0301\u0323\u0903\u0345\u0334", "the tide "];
  for (const name of ["qwen3", "sentencepiece"]) {
    await assertLikeRust(
      await load(name),
      runs.map((run) => `e${run.repeat(Math.ceil(4200 / run.length))}x`),
    );
  }
});

test("the fast path gives the IDs of the library's plain BPE, also after its cache has been emptied", async () => {
  const random = seeded(5);
  const letters = [..."etaoinshrdlu", "the", "ing", "海", "é", "1", ".", "😀"];
  for (const name of ["qwen3", "sentencepiece"]) {
    const tokenizer = await load(name);
    const plain = new Library(definitionOf(name), {});
    const sentence = () => Array.from({ length: 20 }, () => random.text(letters, 9)).join(" ");
    for (let i = 0; i < 5000; i++) {
      const text = sentence();
      const { ids } = segment(tokenizer, text);
      if (i % 20 === 0) assert.deepEqual(ids, plain.encode(text, { add_special_tokens: false }).ids, text);
    }
  }
});
