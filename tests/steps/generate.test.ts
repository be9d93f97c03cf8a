import assert from "node:assert/strict";
import { test } from "node:test";
import { interrupt } from "../../lib/core/host/interrupt.ts";
import { generate, generateSteps, probabilities, tokenLoss } from "../../lib/mod.ts";
import { decoderOf } from "../../lib/core/model/load.ts";
import { warningsOf } from "../support/environment.ts";
import { CASES, fixture, RECIPES, withModel } from "../core/model/tiny.ts";

const expected = fixture("generation");
const prompt = { input_ids: [4, 8, 15] };
const withLlama = (use, generation_config = {}) => withModel({ ...RECIPES.llama, generation_config }, use);

async function stepsOf(...call) {
  const steps = [];
  for await (const step of generateSteps(...call)) steps.push(step);
  return steps;
}

test("steps give each row's tokens, end with the reason, and leave out padding", () =>
  withLlama(async (model) => {
    const { inputs, options } = CASES["rows that stop are padded"];
    const steps = await stepsOf(model, inputs, { ...options, max_new_tokens: 4 });
    const of = (row, field) => steps.filter((step) => step.row === row).map((step) => step[field]);
    const { new_ids } = expected["rows that stop are padded"];
    assert.deepEqual(
      [0, 1, 2].map((row) => of(row, "id")),
      [2, 4, 1].map((n, row) => new_ids[row].slice(0, n)),
    );
    assert.deepEqual(of(0, "stop"), [null, "eos_token"]);
    assert.deepEqual(of(1, "stop"), [null, null, null, "max_new_tokens"]);
    assert.deepEqual(of(1, "step"), [0, 1, 2, 3]);
    assert.deepEqual((await stepsOf(model, prompt, { max_length: 4 })).map((step) => step.stop), [
      "max_length",
    ]);
  }));

test("a step's candidates are the likeliest of the filtered distribution", () =>
  withModel(RECIPES.qwen3, async (model) => {
    const { inputs, options } = CASES["sampling filters over stored ones"];
    const steps = await stepsOf(model, inputs, { ...options, candidates: 9 });
    expected["sampling filters over stored ones"].last_scores.forEach((scores, row) => {
      const shares = probabilities(scores.map((score) => score ?? -Infinity));
      const ids = [...shares.keys()].filter((id) => shares[id]).sort((a, b) => shares[b] - shares[a]);
      assert.deepEqual(steps[row].candidates.map(({ id }) => id), ids);
      for (const { id, probability } of [steps[row], ...steps[row].candidates]) {
        assert.ok(Math.abs(probability - shares[id]) < 1e-4);
      }
    });
    assert.equal(
      (await stepsOf(model, prompt, { max_new_tokens: 1, do_sample: false }))[0].candidates.length,
      5,
    );
  }));

test("a seed repeats a sample, in generate and generateSteps alike", () =>
  withLlama(async (model) => {
    const options = { do_sample: true, max_new_tokens: 30 };
    const sample = async (seed) => (await generate(model, prompt, { ...options, seed }))[0].slice(3);
    assert.deepEqual(
      (await stepsOf(model, prompt, { ...options, seed: 0 })).map(({ id }) => id),
      await sample(0),
    );
    assert.notDeepEqual(await sample(0), await sample(1));
    assert.notDeepEqual(await sample(), await sample());
  }));

test("sampling keeps 50 candidates unless told otherwise, also from a last layer in slices", () =>
  withModel({ ...RECIPES.llama, config: { ...RECIPES.llama.config, vocab_size: 9000 } }, async (model) => {
    const kept = async (options) =>
      (await stepsOf(model, prompt, { do_sample: true, max_new_tokens: 1, candidates: 9999, ...options }))[0]
        .candidates.length;
    assert.deepEqual([await kept({}), await kept({ top_k: 0 })], [50, 9000]);
  }));

test("without the cache, every step reads the whole text", () =>
  withLlama(async (model) => {
    const decoder = decoderOf("test", model);
    const { pass } = decoder;
    const read = [];
    decoder.pass = (rows, cache, ...rest) => {
      read.push(rows[0].ids.length - cache.length);
      return pass.call(decoder, rows, cache, ...rest);
    };
    for (const use_cache of [true, false]) await generate(model, prompt, { max_new_tokens: 3, use_cache });
    assert.deepEqual(read, [3, 1, 1, 3, 4, 5]);
  }));

test("one row, rows, typed arrays and tensors are the same input, and none is changed", () =>
  withLlama(async (model) => {
    const { Tensor } = await import("@huggingface/transformers");
    const { inputs, options } = CASES["max_new_tokens over max_length"];
    const row = Object.freeze([...inputs.input_ids[0]]);
    const big = BigInt64Array.from(row, BigInt);
    for (
      const input_ids of [row, [row], big, new Tensor("int64", big, [9]), new Tensor("int64", big, [1, 9])]
    ) {
      assert.deepEqual(await generate(model, { input_ids }, { max_new_tokens: options.max_new_tokens }), [
        [...row, ...expected["max_new_tokens over max_length"].new_ids[0]],
      ]);
    }
  }));

test("generations that take turns on one model do not disturb each other", () =>
  withLlama(async (model) => {
    const names = ["left padding", "repetition_penalty", "a prompt of one token"];
    const results = await Promise.all(
      names.map((name) => generate(model, CASES[name].inputs, CASES[name].options)),
    );
    names.forEach((name, index) => {
      const width = CASES[name].inputs.input_ids[0].length;
      assert.deepEqual(results[index].map((row) => row.slice(width)), expected[name].new_ids);
    });
  }));

test("a signal or an interrupt stops generation between steps, and the model goes on working", () =>
  withLlama(async (model) => {
    const controller = new AbortController();
    for (
      const [stop, options] of [[() => controller.abort(), { signal: controller.signal }], [interrupt, {}]]
    ) {
      const steps = generateSteps(model, prompt, { max_new_tokens: 9, ...options });
      await steps.next();
      stop();
      await assert.rejects(steps.next(), { name: "AbortError" });
    }
    setTimeout(interrupt, 1);
    await assert.rejects(generate(model, prompt, { max_new_tokens: 500 }), { name: "AbortError" });
    const { inputs, options } = CASES["a prompt of one token"];
    assert.deepEqual(
      (await generate(model, inputs, options))[0].slice(1),
      expected["a prompt of one token"].new_ids[0],
    );
  }));

const WARNINGS = [
  [prompt, { temperature: 0 }, {}, /temperature has no effect.*do_sample: true/],
  [prompt, { top_k: 3, do_sample: false }, { do_sample: true }, /top_k has no effect/],
  [prompt, { seed: 1 }, {}, /seed has no effect/],
  [prompt, { output_scores: true }, {}, /output_scores has no effect without return_dict_in_generate/],
  [prompt, { max_length: 9 }, {}, /max_length has no effect because generate: max_new_tokens is 1/],
  [prompt, { max_new_tokens: null }, {}, /at most 20 tokens by default/],
  [prompt, { min_p: 0.1 }, {}, /min_p has no effect/],
  [prompt, { min_new_tokens: 2 }, {}, /min_new_tokens is 2, but only 1/],
];

for (const [inputs, options, stored, pattern] of WARNINGS) {
  test(`warns once: ${pattern.source}`, () =>
    withLlama(async (model) => {
      const warnings = await warningsOf(() => generate(model, inputs, { max_new_tokens: 1, ...options }));
      assert.equal(warnings.length, 1);
      assert.match(warnings[0], pattern);
    }, stored));
}

const REFUSED = [
  [prompt, {}, { num_beams: 4 }, /sets num_beams to 4.*\{ num_beams: 1 \}/, { num_beams: 1 }],
  [prompt, {}, { sequence_bias: [[[3], 1]] }, /sets sequence_bias/, { sequence_bias: null }],
  [prompt, { num_return_sequences: 2 }, {}, /all would be the same/, { do_sample: true }],
  [prompt, { bad_words_ids: [3] }, {}, /a list of lists/, { bad_words_ids: [[3]] }],
  [prompt, {}, { bad_words_ids: [[3, 48]] }, /json: bad_words_ids is 48/, { bad_words_ids: null }],
  [prompt, { do_sample: true }, { typical_p: 0.1 }, /sets typical_p to 0.1/, { do_sample: false }],
  [prompt, { num_beams: 2 }, {}, /does not apply num_beams/, { num_beams: 1 }],
  [prompt, {}, { stop_strings: ["a"] }, /stop_strings needs the tokens' text/, { stop_strings: null }],
  [CASES["right padding"].inputs, {}, {}, /row 0 is padded on the right.*padding_side: "left"/, {
    allow_right_padding: true,
  }],
  [{ input_ids: [[2, 5], [4, 5]] }, {}, { eos_token_id: 2 }, /token 2, which both pads and stops/, {
    pad_token_id: 0,
  }],
];

for (const [inputs, options, stored, pattern, override] of REFUSED) {
  test(`refuses until the caller overrides it: ${pattern.source}`, () =>
    withLlama(async (model) => {
      await assert.rejects(generate(model, inputs, { max_new_tokens: 1, ...options }), pattern);
      assert.ok(await generate(model, inputs, { max_new_tokens: 1, ...options, ...override }));
    }, stored));
}

test("generation never passes the model's context window", () =>
  withLlama(async (model) => {
    const options = { max_new_tokens: 9, eos_token_id: [] };
    await assert.rejects(
      generate(model, { input_ids: Array(512).fill(1) }, options),
      /context window is 512/,
    );
    let steps;
    const warnings = await warningsOf(async () =>
      steps = await stepsOf(model, { input_ids: Array(510).fill(1) }, options)
    );
    assert.deepEqual(steps.map(({ stop }) => stop), [null, "max_length"]);
    assert.match(warnings.join(), /context window of 512/);
  }));

test("null turns a stored filter off", () =>
  withLlama(async (model) => {
    const kept = async (options) => {
      const asked = { max_new_tokens: 1, return_dict_in_generate: true, output_scores: true, ...options };
      return (await generate(model, prompt, asked)).scores[0][0].filter(Number.isFinite).length;
    };
    const { vocabulary } = decoderOf("test", model);
    assert.deepEqual([await kept({}), await kept({ top_p: null })], [1, 5]);
    assert.equal(await kept({ top_p: null, top_k: null }), vocabulary);
  }, { do_sample: true, top_k: 5, top_p: 1e-6 }));

test("stored settings that do nothing raise no warning", () =>
  withLlama(async (model) => {
    assert.deepEqual(await warningsOf(() => generate(model, prompt, { max_new_tokens: 1 })), []);
  }, { temperature: 0.6, min_p: 0.1, max_length: 99, num_beams: 1, suppress_tokens: [], pad_token_id: -1 }));

const REFUSALS = [
  [prompt, { stop_strings: ["six"] }, /stop_strings needs .*Pass \{ tokenizer \}/],
  [prompt, { suppress_tokens: [48] }, /suppress_tokens is 48/],
  [prompt, { logits_processor: (_, scores) => void (scores[7] = -Infinity) }, /change scores\[row\]\[id\]/],
  [prompt, { logits_processor: (_, [scores]) => [scores.fill(-Infinity)] }, /no token to choose/],
  [{ input_ids: [[1, 48]] }, {}, /input_ids\[0\]\[1\] is 48. Use a token ID from 0 to 47/],
  [{ input_ids: [1, -100] }, {}, /input_ids\[1\] is -100/],
  [{ input_ids: [1.5] }, {}, /input_ids\[0\] is 1.5/],
  [{ input_ids: [] }, {}, /input_ids is a list of 0/],
  [{ input_ids: "Hello" }, {}, /input_ids is "Hello"/],
  [[1, 2], {}, /inputs is a list of 2. Use \{ input_ids/],
  [{ input_ids: [[1, 2], [3]] }, {}, /input_ids\[1\] has 1 tokens.*padding: true/],
  [{ ...prompt, attention_mask: [1, 1] }, {}, /attention_mask is 1 × 2, but input_ids is 1 × 3/],
  [{ ...prompt, attention_mask: [1, 2, 1] }, {}, /attention_mask\[1\] is 2/],
  [{ ...prompt, attention_mask: [0, 0, 0] }, {}, /row 0 is all padding/],
  [{ ...prompt, assistant_masks: [0, 0, 1] }, {}, /no input "assistant_masks"/],
  [prompt, { maxNewTokens: 3 }, /Did you mean max_new_tokens/],
  [prompt, { beams: 2 }, /no option "beams"/],
  [prompt, { max_new_tokens: 0 }, /max_new_tokens is 0/],
  [prompt, { max_new_tokens: null, max_length: 3 }, /max_length is 3, and the prompt alone has 3/],
  [prompt, { do_sample: true, temperature: 0 }, /temperature is 0.*do_sample: false/],
  [prompt, { top_p: 1.1 }, /top_p is 1.1/],
  [prompt, { eos_token_id: [2, 151645] }, /eos_token_id is 151645/],
  [prompt, { pad_token_id: 48 }, /pad_token_id is 48/],
];

test("a limit that would not fit in memory costs nothing until the text is that long", () =>
  withModel({
    ...RECIPES.llama,
    config: { ...RECIPES.llama.config, max_position_embeddings: 2e12 },
    generation_config: { max_length: 1e12 },
  }, async (model) => {
    const ids = expected["a prompt of one token"].new_ids[0];
    const [row] = await generate(model, { input_ids: [5] }, { eos_token_id: ids[3] });
    assert.deepEqual(row, [5, ...ids.slice(0, ids.indexOf(ids[3]) + 1)]);
  }));

test("a prompt that cannot fit in memory is refused before it is read", () =>
  withModel(
    { ...RECIPES.llama, config: { ...RECIPES.llama.config, head_dim: 4096, max_position_embeddings: 1e6 } },
    (model) =>
      assert.rejects(
        generate(model, { input_ids: Array(50_000).fill(1) }, { max_new_tokens: 1 }),
        /1 × 50000 tokens need .* GiB.*new tokens within \d+/,
      ),
  ));

test("bad input is refused with its value, its place and a remedy", () =>
  withLlama(async (model) => {
    for (const [inputs, options, pattern] of REFUSALS) {
      await assert.rejects(generate(model, inputs, { max_new_tokens: 1, ...options }), pattern);
    }
    await assert.rejects(generate(Promise.resolve(model), prompt), /await loadModel/);
    await assert.rejects(
      generate(model, prompt, { max_new_tokens: 1, do_sample: true }),
      /json: top_k is "20"/,
    );
    await assert.rejects(tokenLoss(model, [], [1]), /promptIds is a list of 0/);
    await assert.rejects(tokenLoss(model, [1], [1, 48]), /replyIds\[1\] is 48/);
  }, { top_k: "20" }));
