import assert from "node:assert/strict";
import { test } from "node:test";
import { addTokens, decode, encode, loadTokenizer, saveTokenizer } from "../../../lib/mod.ts";
import { withFolder } from "../../support/inputs.ts";
import { bothEncodings, hardTexts, load, rustOf } from "./support.ts";

test("added tokens get Python's IDs, in a new tokenizer that can be saved", async () => {
  const base = await load("qwen3");
  const extended = addTokens(base, ["<sketch>", "</sketch>"], { special_tokens: true });
  const ids = [32, 220, 151669, 15011, 151670, 13];
  const saved = await withFolder(async (folder) => {
    await saveTokenizer(extended, folder);
    return [await loadTokenizer(folder), await loadTokenizer(folder, { like: "file" })];
  });
  for (const tokenizer of [extended, ...saved]) {
    assert.deepEqual(encode(tokenizer, "A <sketch>fox</sketch>.").input_ids, ids);
    assert.equal(decode(tokenizer, ids, { skip_special_tokens: true }), "A fox.");
  }
  assert.ok(encode(base, "<sketch>").input_ids.length > 1);
});

test("known, repeated, empty and unnormalized tokens are added as Rust adds them", async () => {
  const base = await load("qwen3");
  const rust = rustOf(base);
  const [ordinary, special] = [["boats", "the", "", "boats", "<|im_end|>", "e\u0301", " tide"], [
    "x_y",
    "boats",
  ]];
  rust.addTokens(ordinary);
  rust.addSpecialTokens(special);
  const extended = addTokens(addTokens(base, ordinary), special, { special_tokens: true });
  for (const text of hardTexts(extended, 200)) assert.deepEqual(...await bothEncodings(extended, rust, text));
  assert.equal(decode(extended, [151645], { skip_special_tokens: true }), "");
});

test("addTokens names a token that is no text, and a misspelt flag", async () => {
  const base = await load("qwen3");
  assert.throws(() => addTokens(base, ["a", 7]), /tokens\[1\] is 7/);
  assert.throws(() => addTokens(base, { content: "a", l_strip: true }), /Did you mean lstrip/);
});
