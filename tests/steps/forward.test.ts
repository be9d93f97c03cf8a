import assert from "node:assert/strict";
import { test } from "node:test";
import { interrupt } from "../../lib/core/host/interrupt.ts";
import { forward } from "../../lib/mod.ts";
import { CASES, fixture, PASSES, RECIPES, withModel } from "../core/model/tiny.ts";

function assertNear(actual, expected, tolerance = 1e-4, place = "") {
  if (typeof expected === "number") {
    return assert.ok(Math.abs(actual - expected) < tolerance, `${place} is ${actual}, not ${expected}`);
  }
  assert.equal(actual.length, expected.length, `The length of ${place}`);
  expected.forEach((part, index) => assertNear(actual[index], part, tolerance, `${place}[${index}]`));
}

const best = (scores) => scores.indexOf(Math.max(...scores));

for (const device of ["wasm", "cpu"]) {
  for (const [dtype, tolerance] of [["fp32", 1e-4], ["q8", 0.4]]) {
    for (const [name, { model, inputs }] of Object.entries(PASSES)) {
      test(`PyTorch's logits and attention weights on ${device} in ${dtype}: ${name}`, () =>
        withModel(RECIPES[model], async (model) => {
          const expected = fixture("forward")[name];
          const { logits, attentions } = await forward(model, inputs, { output_attentions: true });
          assertNear(attentions, expected.attentions, tolerance / 4);
          logits.forEach((tokens, row) => {
            const start = inputs.attention_mask?.[row].indexOf(1) ?? 0;
            assertNear(tokens.slice(start), expected.logits[row].slice(start), tolerance);
          });
          assert.deepEqual(await forward(model, inputs), { logits });
        }, { device, dtype }));
    }
  }

  test(`a loop over forward on ${device} gives PyTorch's IDs, with a cache and without`, () =>
    withModel(RECIPES.llama, async (model) => {
      const { input_ids, attention_mask } = structuredClone(CASES.llama.inputs);
      let cached = await forward(model, { input_ids, attention_mask }, { use_cache: true });
      for (let step = 0; step < 12; step++) {
        const ids = fixture("generation").llama.new_ids.map((row) => row[step]);
        const { logits } = await forward(model, { input_ids, attention_mask }, { logits_to_keep: 1 });
        assert.deepEqual(logits.map((tokens) => tokens.map(best)), ids.map((id) => [id]));
        assert.deepEqual(cached.logits.map((tokens) => best(tokens.at(-1))), ids);
        ids.forEach((id, row) => [input_ids[row].push(id), attention_mask[row].push(1)]);
        // Python wants the whole mask again. Here it may be left out.
        const next = { input_ids: ids.map((id) => [id]), attention_mask: step % 2 ? attention_mask : null };
        cached = await forward(model, next, { past_key_values: cached.past_key_values });
      }
      assert.equal(cached.past_key_values.length, 162);
    }, { device }));
}

test("after a cache, and after an interrupted call, new tokens still look at all earlier ones", () =>
  withModel(RECIPES.llama, async (model) => {
    const [ids] = PASSES["padding without a mask"].inputs.input_ids;
    const { past_key_values } = await forward(model, { input_ids: ids.slice(0, 4) }, { use_cache: true });
    const stopped = forward(model, { input_ids: Array(300).fill(1) }, { past_key_values });
    interrupt();
    await assert.rejects(stopped, { name: "AbortError" });
    const options = { past_key_values, output_attentions: true };
    const { attentions } = await forward(model, { input_ids: ids.slice(4) }, options);
    const expected = fixture("forward")["padding without a mask"].attentions;
    assertNear(attentions, expected.map(([heads]) => [heads.map((queries) => queries.slice(4))]));
  }));

test("forward refuses bad input with a remedy", () =>
  withModel(
    { ...RECIPES.llama, config: { ...RECIPES.llama.config, max_position_embeddings: 9000 } },
    async (model) => {
      const one = { input_ids: [1] };
      const { past_key_values } = await forward(model, one, { use_cache: true });
      for (
        const [inputs, options, pattern] of [
          [one, { output_attention: true }, /Did you mean output_attentions/],
          [{ ...one, attention_mask: [0] }, {}, /row 0 is all padding/],
          [{ input_ids: Array(9001).fill(1) }, {}, /context window is 9000/],
          [
            { input_ids: Array(9000).fill(1) },
            { output_attentions: true },
            /2.4 GiB.*leave out output_attentions/,
          ],
          [{ input_ids: [[1], [2]] }, { past_key_values }, /rows in input_ids is 2.*which is 1/],
        ]
      ) await assert.rejects(forward(model, inputs, options), pattern);
      await withModel(RECIPES.qwen3, (other) =>
        assert.rejects(forward(other, one, { past_key_values }), /another model/));
      await assert.rejects(
        Promise.all([1, 2].map(() =>
          forward(model, one, { past_key_values })
        )),
        /one call at a time/,
      );
      past_key_values.dispose();
      await assert.rejects(forward(model, one, { past_key_values }), /before its dispose/);
    },
  ));
