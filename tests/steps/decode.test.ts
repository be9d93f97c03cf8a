import assert from "node:assert/strict";
import { test } from "node:test";
import { decode, decodeStream } from "../../lib/steps/decode.ts";
import { encode } from "../../lib/steps/encode.ts";
import { seeded } from "../support/random.ts";
import { load, warnings } from "../core/tokenizer/support.ts";

const ANSWER = [108386, 6313, 104139, 111728, 103929, 101037, 11319, 151645];

function pieces(tokenizer, ids, options) {
  const stream = decodeStream(tokenizer, options);
  return [...ids.map((id) => stream.push(id)), stream.end()];
}

test("decode takes one ID, a sequence, a batch or a tensor", async () => {
  const tokenizer = await load("qwen3");
  assert.equal(decode(tokenizer, 108386), "你好");
  assert.equal(decode(tokenizer, []), "");
  assert.equal(
    decode(tokenizer, BigInt64Array.from(ANSWER, BigInt)),
    "你好！有什么可以帮助你的吗？<|im_end|>",
  );
  assert.deepEqual(decode(tokenizer, [ANSWER, []], { skip_special_tokens: true }), [
    "你好！有什么可以帮助你的吗？",
    "",
  ]);
  assert.deepEqual(decode(tokenizer, encode(tokenizer, "你好", { return_tensors: "pt" }).input_ids), [
    "你好",
  ]);
});

test("skipping special tokens keeps other added tokens, and an ID past the vocabulary gives nothing", async () => {
  assert.equal(
    decode(await load("qwen3"), [151644, 151667, 151935], { skip_special_tokens: true }),
    "<think>",
  );
});

test("what is not an ID is refused by its place", async () => {
  const tokenizer = await load("qwen3");
  assert.throws(() => decode(tokenizer, [[1], [2, -100]]), /ids\[1\]\[1\] is -100.*labels/);
  assert.throws(() => decode(tokenizer, [1.5]), /ids\[0\] is 1.5/);
  assert.throws(() => decode(tokenizer, "text"), /ids is "text"/);
  assert.throws(
    () => decode(tokenizer, [1], { skipSpecialTokens: true }),
    /Did you mean skip_special_tokens/,
  );
});

test("BPE ignores clean_up_tokenization_spaces and says so, and WordPiece obeys it", async () => {
  const [qwen, bert] = [await load("qwen3"), await load("wordpiece")];
  const clean = (tokenizer, text) =>
    decode(tokenizer, encode(tokenizer, text, { add_special_tokens: false }).input_ids, {
      clean_up_tokenization_spaces: true,
    });
  assert.match(warnings(() => assert.equal(clean(qwen, "a , b ."), "a , b ."))[0], /no effect on a BPE/);
  assert.equal(clean(bert, "it's late , six ."), "it's late, six.");
});

test("a stream never shows half a character", async () => {
  const said = pieces(await load("qwen3"), [3102, 11162, 248, 96, 145375, 389, 220, 150152]);
  assert.deepEqual(said, ["Row", " ", "", "🚣", "🏽", " on", " ", "𠮷", ""]);
});

test("a stream keeps SentencePiece's spaces between words, and drops the first", async () => {
  const tokenizer = await load("sentencepiece");
  const said = pieces(tokenizer, encode(tokenizer, "the tide 🚣 table").input_ids, {
    skip_special_tokens: true,
  });
  assert.equal(said.join(""), "the tide 🚣 table");
  assert.ok(said.filter(Boolean).length >= 3);
});

test("a stream of any IDs joins to what decode gives", async () => {
  const random = seeded(4);
  for (const name of ["bytelevel", "sentencepiece", "wordpiece"]) {
    const tokenizer = await load(name);
    const likely = encode(tokenizer, "n ' t's , 海 . 🚣").input_ids;
    for (let i = 0; i < 300; i++) {
      const ids = Array.from({ length: 12 }, () => i % 2 ? random.pick(likely) : random.below(700));
      const options = {
        skip_special_tokens: i % 3 === 0,
        clean_up_tokenization_spaces: name === "wordpiece",
      };
      assert.equal(pieces(tokenizer, ids, options).join(""), decode(tokenizer, ids, options));
    }
  }
});
