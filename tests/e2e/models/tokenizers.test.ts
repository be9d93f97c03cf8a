// Published tokenizers, which are downloaded, against the Rust library.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadTokenizer } from "../../../lib/core/tokenizer/load.ts";
import { bothEncodings, hardTexts, load, rustOf } from "../../core/tokenizer/support.ts";
import { assertLikeRust, HARD_STRINGS } from "../../core/tokenizer/rust.ts";

const MODELS = {
  Qwen3: () => load("qwen3"),
  SmolLM2: () => loadTokenizer("smollm2"),
  "GPT-2": () => loadTokenizer("openai-community/gpt2"),
  RoBERTa: () => loadTokenizer("FacebookAI/roberta-base"),
  BERT: () => loadTokenizer("google-bert/bert-base-uncased"),
};

for (const [name, open] of Object.entries(MODELS)) {
  test(`IDs, offsets and decoded text equal Rust's: ${name}`, async () => {
    const tokenizer = await open();
    await assertLikeRust(tokenizer, [...HARD_STRINGS, ...hardTexts(tokenizer, 1000)]);
  });
}

test("T5 has Rust's IDs, and its offsets unless its normalizer removes a control character", async (t) => {
  const tokenizer = await loadTokenizer("google-t5/t5-small");
  const rust = rustOf(tokenizer);
  const texts = [...HARD_STRINGS, ...hardTexts(tokenizer, 1000)];
  let differing = 0;
  for (const text of texts) {
    const [ours, theirs] = await bothEncodings(tokenizer, rust, text);
    assert.deepEqual(ours.ids, theirs.ids, JSON.stringify(text));
    // Beside a removed character, Rust's offsets can point at that character.
    if (!/(?![\t\n\r])\p{Cc}/u.test(text)) assert.deepEqual(ours, theirs);
    differing += Number(String(ours.offsets) !== String(theirs.offsets));
  }
  t.diagnostic(`offsets differ on ${differing} of ${texts.length} texts`);
});
