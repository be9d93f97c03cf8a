import assert from "node:assert/strict";
import { test } from "node:test";
import { encode, mergeRank, traceMerges } from "../../../lib/mod.ts";
import { definitionOf, hardTexts, load } from "./support.ts";

test("the traced merges are the file's, and end in the tokens that encode gives", async () => {
  const tokenizer = await load("qwen3");
  const { merges } = definitionOf("qwen3").model;
  for (const text of hardTexts(tokenizer, 100)) {
    const words = traceMerges(tokenizer, text);
    assert.deepEqual(words.flatMap((word) => word.ids), encode(tokenizer, text).input_ids);
    for (const word of words) {
      assert.deepEqual((word.merges.at(-1) ?? word).symbols, word.tokens);
      for (const { left, right, rank } of word.merges) {
        assert.equal([merges[rank]].flat().join(" "), `${left} ${right}`);
        assert.equal(mergeRank(tokenizer, left, right), rank);
      }
    }
  }
  assert.deepEqual(traceMerges(tokenizer, "你")[0].bytes, [0xe4, 0xbd, 0xa0]);
  assert.equal(mergeRank(tokenizer, "not a symbol", "t"), null);
  assert.throws(() => traceMerges(tokenizer, "a".repeat(1001)), /over 1000 characters/);
});
