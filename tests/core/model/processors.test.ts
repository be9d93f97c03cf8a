import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { chat, decode, generate, loadModel, loadTokenizer } from "../../../lib/mod.ts";
import { endsAtString } from "../../../lib/core/model/processors.ts";
import { ROOT } from "../../support/inputs.ts";
import { fixture } from "./tiny.ts";

const python = fixture("stop_strings");

test("a stop string ends a row at the tokens where Python's does", async () => {
  for (const [name, { ids, endings }] of Object.entries(python.tokenizers)) {
    const tokenizer = await loadTokenizer(join(ROOT, "tests/fixtures/tokens", name));
    for (const [string, expected] of Object.entries(endings)) {
      const ends = ids.map((_, i) => i + 1).filter((end) =>
        endsAtString(ids.slice(0, end), [string], tokenizer)
      );
      assert.deepEqual(ends, expected, `${name}: ${string}`);
    }
  }
});

test("SmolLM2 gives Python's IDs with stop strings and with a processor, also through chat", async () => {
  const [tokenizer, model] = [await loadTokenizer("smollm2"), await loadModel("smollm2")];
  const run = (options) => generate(model, python.inputs, { max_new_tokens: 9, tokenizer, ...options });
  const stopped = await run({ stop_strings: ["six", "7"] });
  assert.deepEqual(stopped, python.stopped);
  assert.match(decode(tokenizer, stopped[0], { skip_special_tokens: true }), /^One, two, three,.* six$/);
  assert.deepEqual(await run({ stop_strings: ["six", "7"], eos_token_id: [] }), python.stopped_without_eos);

  const forbidLast = (input_ids, scores) => {
    input_ids.forEach((ids, row) => ids.slice(-4).forEach((id) => scores[row][id] = -Infinity));
  };
  assert.deepEqual(await run({ logits_processor: forbidLast }), python.processed);

  const question = [{ role: "user", content: "What is the capital of France?" }];
  const { text, steps } = await chat(model, tokenizer, question, { stop_strings: "Fran" });
  assert.deepEqual([text, steps.at(-1).stop], ["The capital of ", "stop_string"]);
  await model.dispose();
});
