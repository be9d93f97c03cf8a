import assert from "node:assert/strict";
import { test } from "node:test";
import { generate, loadModel, tokenLoss } from "../../../lib/mod.ts";
import { warningsOf } from "../../support/environment.ts";
import { needsShared, sharedJson } from "../../support/inputs.ts";
import { CASES, fixture, LOSS, RECIPES, withModel } from "./tiny.ts";

/** `null` stands for -Infinity. */
function assertNear(actual, expected) {
  assert.equal(actual.length, expected.length);
  expected.forEach((value, index) => {
    const near = value === null ? actual[index] === -Infinity : Math.abs(actual[index] - value) < 1e-4;
    assert.ok(near, `[${index}] is ${actual[index]}, not ${value}`);
  });
}

const expected = fixture("generation");

for (const device of ["wasm", "cpu"]) {
  for (const [name, { model, inputs, options }] of Object.entries(CASES)) {
    test(`PyTorch's IDs and scores on ${device}: ${name}`, () =>
      withModel(RECIPES[model], (model) =>
        warningsOf(async () => {
          const asked = { ...options, return_dict_in_generate: true, output_scores: true };
          // Python guesses in these two cases, where we make the caller say what is meant.
          asked.allow_right_padding = name === "right padding";
          const attention_mask = name.startsWith("no mask when")
            ? inputs.input_ids.map((row) => row.map(() => 1))
            : inputs.attention_mask;
          const { sequences, scores } = await generate(model, { ...inputs, attention_mask }, asked);
          const { new_ids, last_scores } = expected[name];
          assert.equal(scores.length, new_ids[0].length);
          last_scores.forEach((row, index) => assertNear(scores.at(-1)[index], row));
          if (name.includes("sampling filters")) return; // The draws are not PyTorch's.
          const promptOf = (row) => inputs.input_ids[Math.floor(row / (options.num_return_sequences ?? 1))];
          assert.deepEqual(sequences, new_ids.map((ids, row) => [...promptOf(row), ...ids]));
        }), { device }));
  }

  test(`tokenLoss on ${device} is PyTorch's cross-entropy`, () =>
    withModel(RECIPES[LOSS.model], async (model) => {
      assertNear(await tokenLoss(model, LOSS.prompt, LOSS.reply), fixture("loss").losses);
      assertNear(
        await tokenLoss(model, LOSS.prompt, LOSS.reply.slice(0, 1)),
        fixture("loss").losses.slice(0, 1),
      );
      assert.deepEqual(await tokenLoss(model, LOSS.prompt, []), []);
    }, { device }));

  test(`SmolLM2 on ${device} gives PyTorch's greedy IDs`, { ...needsShared, timeout: 600_000 }, async () => {
    const model = await loadModel("smollm2", { device });
    for (
      const { input_ids, attention_mask, max_new_tokens, new_ids } of sharedJson("cases/smollm2_greedy.json")
    ) {
      const sequences = await generate(model, { input_ids, attention_mask }, { max_new_tokens });
      assert.deepEqual(sequences.map((row) => row.slice(input_ids[0].length)), new_ids);
    }
    await model.dispose();
  });
}
