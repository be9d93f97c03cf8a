// Compares a tokenizer with Hugging Face's Rust library.
import assert from "node:assert/strict";
import { decode, decodeStream } from "../../../lib/steps/decode.ts";
import { needsShared, sharedJson } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";
import { bothEncodings, rustOf } from "./support.ts";

export const HARD_STRINGS = needsShared.skip ? [] : sharedJson("cases/hard_strings.json");

export async function assertLikeRust(tokenizer, texts) {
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
