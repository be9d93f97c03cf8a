import { Tokenizer as Library } from "@huggingface/tokenizers";
import assert from "node:assert/strict";
import { test } from "node:test";
import { decode, decodeStream } from "../../../lib/steps/decode.ts";
import { loadTokenizer } from "../../../lib/core/tokenizer/load.ts";
import { segment } from "../../../lib/core/tokenizer/segment.ts";
import { needsShared, sharedJson } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";
import { bothEncodings, definitionOf, hardTexts, load, loadFiles, rustOf } from "./support.ts";
import { VARIANTS } from "./variants.ts";

const HARD_STRINGS = needsShared.skip ? [] : sharedJson("cases/hard_strings.json");

async function assertLikeRust(tokenizer, texts) {
  const rust = rustOf(tokenizer);
  const random = seeded(2);
  for (const text of texts) {
    const [ours, theirs] = await bothEncodings(tokenizer, rust, text);
    assert.deepEqual(ours, theirs);
    // Leaving tokens out breaks characters, as a model's sampling can.
    for (const ids of [theirs.ids, theirs.ids.filter(() => random.next() < 0.8)]) {
      const options = { skip_special_tokens: random.next() < 0.5, clean_up_tokenization_spaces: false };
      const expected = await rust.decode(ids, options.skip_special_tokens);
      assert.equal(decode(tokenizer, ids, options), expected);
      const stream = decodeStream(tokenizer, options);
      assert.equal(ids.map((id) => stream.push(id)).join("") + stream.end(), expected);
    }
  }
}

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

for (const [name, define] of Object.entries(VARIANTS)) {
  test(`IDs, offsets and decoded text equal Rust's: ${name}`, async () => {
    const tokenizer = await loadFiles({ "tokenizer.json": define() });
    await assertLikeRust(tokenizer, [...HARD_STRINGS, ...hardTexts(tokenizer, 150)]);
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
