import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { Buffer } from "node:buffer";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { generate, loadModel, tokenLoss } from "../../../lib/mod.ts";
import { divergence } from "../../../scripts/dev/bench/kl.ts";
import { runtimeCommand, THIS_RUNTIME } from "../../../scripts/kernel/spec.ts";
import { withEnv } from "../../support/environment.ts";
import { ROOT } from "../../support/inputs.ts";
import { CASES, fixture, LOSS, RECIPES, withCheckpoint, withModel } from "./tiny.ts";

const SCORES = { do_sample: false, eos_token_id: [], return_dict_in_generate: true, output_scores: true };
const scoresOf = async (model, inputs, options) =>
  (await generate(model, inputs, { ...SCORES, max_new_tokens: 1, ...options })).scores;

/** No size is a multiple of a block, a pair or a panel, and the last layer comes in two slices. */
const ODD = {
  ...RECIPES.llama,
  config: {
    ...RECIPES.llama.config,
    vocab_size: 4133,
    hidden_size: 67,
    head_dim: 10,
    intermediate_size: 131,
  },
};

for (const device of ["wasm", "cpu"]) {
  const q8 = { device, dtype: "q8" };

  for (const [name, recipe] of Object.entries({ ...RECIPES, "odd sizes": ODD })) {
    test(`8 bits on ${device} stay near float32's probabilities: ${name}`, () =>
      withModel(recipe, async (model, folder) => {
        const exact = await loadModel(folder, { device, threads: 1 });
        assert.deepEqual([model.dtype, exact.dtype], ["q8", "fp32"]);
        const [[expected], [actual]] = [
          await scoresOf(exact, CASES.llama.inputs),
          await scoresOf(model, CASES.llama.inputs),
        ];
        await exact.dispose();
        for (const row of [0, 1]) {
          const drift = divergence(expected[row], actual[row]);
          assert.ok(drift > 1e-7 && drift < 0.02, `row ${row} drifts by ${drift}`);
        }
      }, q8));
  }

  test(`tokenLoss in 8 bits on ${device} is near PyTorch's`, () =>
    withModel(RECIPES[LOSS.model], async (model) => {
      const { losses } = fixture("loss");
      const errors = (await tokenLoss(model, LOSS.prompt, LOSS.reply)).map((loss, i) =>
        Math.abs(loss - losses[i])
      );
      assert.equal(errors.length, losses.length);
      assert.ok(errors.reduce((a, b) => a + b) / errors.length < 0.1);
    }, q8));

  test(`in 8 bits on ${device}, padding and neighbours change no bit of a row's scores`, () =>
    withModel(RECIPES.qwen3, async (model) => {
      for (const [name, use_cache] of [["qwen3", true], ["left padding", true], ["left padding", false]]) {
        const { inputs } = CASES[name];
        const options = { max_new_tokens: 5, use_cache };
        const together = await scoresOf(model, inputs, options);
        for (const [row, ids] of inputs.input_ids.entries()) {
          const alone = await scoresOf(model, { input_ids: ids.filter(Boolean) }, options);
          assert.deepEqual(together.map((step) => step[row]), alone.map(([scores]) => scores));
        }
      }
    }, q8));

  for (
    const name of ["layers.1.mlp.up_proj", "layers.0.input_layernorm", "embed_tokens"].map((part) =>
      `model.${part}.weight`
    )
  ) {
    test(`rounding on ${device} does not hide a NaN in ${name}`, () =>
      withCheckpoint(RECIPES["llama with biases, in three shards"], async (folder) => {
        const path = join(
          folder,
          JSON.parse(readFileSync(join(folder, "model.safetensors.index.json"))).weight_map[name],
        );
        const bytes = Buffer.from(readFileSync(path));
        const start = 8 + bytes.readUInt32LE(0);
        bytes.writeFloatLE(NaN, start + JSON.parse(bytes.subarray(8, start))[name].data_offsets[0] + 20);
        writeFileSync(path, bytes);
        await assert.rejects(async () => {
          const model = await loadModel(folder, { ...q8, threads: 1 });
          await scoresOf(model, { input_ids: [0, 2] }).finally(() => model.dispose());
        }, /not numbers.*damaged/);
      }));
  }

  test(`a program with 8 bits on ${device} ends by itself, and leaves no temporary file`, () =>
    withModel(RECIPES.llama, async (model, folder) => {
      const [script, temporary] = [join(folder, "main.mjs"), join(folder, "temporary")];
      mkdirSync(temporary);
      writeFileSync(
        script,
        `import { generate, loadModel } from "${pathToFileURL(join(ROOT, "lib/mod.ts"))}";
        process.env.TMPDIR = ${JSON.stringify(temporary)};
        const model = await loadModel(${JSON.stringify(folder)}, ${JSON.stringify({ ...q8, threads: 2 })});
        console.log(JSON.stringify(await generate(model, { input_ids: [5] }, { max_new_tokens: 1 })));`,
      );
      const [program, ...args] = runtimeCommand(THIS_RUNTIME);
      const { stdout } = await promisify(execFile)(program, [...args, script], {
        cwd: ROOT,
        timeout: 120_000,
      });
      assert.deepEqual(JSON.parse(stdout), await generate(model, { input_ids: [5] }, { max_new_tokens: 1 }));
      assert.deepEqual(readdirSync(temporary).filter((name) => name.startsWith("tokenwalk")), []);
    }, q8));
}

test("TOKENWALK_DTYPE sets the default, and an unknown dtype is refused", () =>
  withCheckpoint(RECIPES.llama, async (folder) => {
    for (const [dtype, expected] of [[undefined, "q8"], ["fp32", "fp32"]]) {
      const model = await withEnv({ TOKENWALK_DTYPE: "q8" }, () => loadModel(folder, { dtype, threads: 1 }));
      assert.equal(model.dtype, expected);
      await model.dispose();
    }
    await assert.rejects(loadModel(folder, { dtype: "Q8_0" }), /dtype is "Q8_0".*"q8"/);
    await assert.rejects(
      withEnv({ TOKENWALK_DTYPE: "int8" }, () => loadModel(folder)),
      /TOKENWALK_DTYPE is "int8"/,
    );
  }));
