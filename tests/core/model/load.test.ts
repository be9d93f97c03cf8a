import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFile } from "node:child_process";
import { existsSync, linkSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { inspect, promisify } from "node:util";
import { generate, generateSteps, loadModel, tokenLoss } from "../../../lib/mod.ts";
import { writeCheckpoint } from "../../../scripts/dev/fullsize/checkpoint.ts";
import { withEnv } from "../../support/environment.ts";
import { COMMIT, startHub } from "../../support/hub.ts";
import { ROOT } from "../../support/inputs.ts";
import { CASES, fixture, RECIPES, withCheckpoint, withModel } from "./tiny.ts";

const SHARDED = "llama with biases, in three shards";

async function assertIsPytorch(model, name) {
  const { inputs, options } = CASES[name];
  const sequences = await generate(model, inputs, options);
  assert.deepEqual(
    sequences.map((row) => row.slice(inputs.input_ids[0].length)),
    fixture("generation")[name].new_ids,
  );
}

/** Serves the checkpoint as `tiny/model`. */
const withHub = (recipe, use) =>
  withCheckpoint(recipe, async (folder) => {
    const hub = await startHub({ "tiny/model": folder });
    const env = {
      HF_ENDPOINT: hub.url,
      HF_HOME: join(folder, "home"),
      HF_HUB_CACHE: undefined,
      HF_HUB_OFFLINE: undefined,
    };
    await withEnv(env, () => use(hub, folder)).finally(hub.close);
  });

test("a sharded model loads from a hub, and lists its files", () =>
  withHub(RECIPES[SHARDED], async () => {
    const model = await loadModel("tiny/model", { threads: 1 });
    assert.deepEqual([model.name_or_path, model.revision, model.device], ["tiny/model", COMMIT, "wasm"]);
    assert.equal(Object.values(model.files).filter((path) => existsSync(path)).length, 5);
    assert.ok(inspect(model).length < 300);
    await assertIsPytorch(model, SHARDED);
    await model.dispose();
  }));

const UNSUPPORTED = [
  [{ model_type: "gpt2" }, /model_type is "gpt2".*"llama" or "qwen2" or "qwen3"/],
  [
    { architectures: ["LlamaForSequenceClassification"] },
    /architectures is "LlamaForSequenceClassification"/,
  ],
  [{ hidden_act: "gelu" }, /hidden_act is "gelu"/],
  [{ quantization_config: { bits: 4 } }, /quantization_config/],
  [{ auto_map: { AutoModelForCausalLM: "mine.Model" } }, /auto_map/],
  [{ rope_scaling: { type: "yarn", factor: 4 } }, /rope_scaling.rope_type is "yarn"/],
  [{ rope_parameters: { rope_type: "linear", factor: 2 } }, /rope_parameters.rope_type is "linear"/],
  [{ rope_scaling: { rope_type: "llama3", factor: 8 } }, /low_freq_factor is undefined/],
  [{ rope_parameters: { full_attention: { rope_theta: 9 } } }, /rope_parameters.full_attention/],
  [{ partial_rotary_factor: 0.5 }, /partial_rotary_factor is 0.5/],
  [{ layer_types: ["full_attention", "sliding_attention"] }, /layer_types is "sliding_attention"/],
  [{ model_type: "qwen2", use_sliding_window: true, max_window_layers: 1 }, /use_sliding_window is true/],
  [{ sliding_window: 4 }, /sliding_window is 4/],
  [{ is_causal: false }, /is_causal is false/],
  [{ num_key_value_heads: 3 }, /num_key_value_heads is 3/],
  [{ hidden_size: "24" }, /hidden_size is "24"/],
  [{ hidden_size: 2048, intermediate_size: 8192, num_hidden_layers: 24 }, /needs 5.\d GiB.*smaller model/],
  [
    { hidden_size: 2048, intermediate_size: 8192, num_hidden_layers: 48, dtype: "bfloat16" },
    /needs 5.\d GiB/,
  ],
];

test("a config that the graph would get wrong, or that will not fit, is refused before the weights are fetched", () =>
  withHub(RECIPES.llama, async (hub, folder) => {
    for (const [change, pattern] of UNSUPPORTED) {
      writeFileSync(join(folder, "config.json"), JSON.stringify({ ...RECIPES.llama.config, ...change }));
      rmSync(join(folder, "home"), { recursive: true, force: true });
      await assert.rejects(loadModel("tiny/model"), pattern);
    }
    assert.deepEqual(hub.requests.filter(({ url }) => !/config\.json|onnx/.test(url)), []);
  }));

const replace = (from, to) => (bytes) => Buffer.from(bytes.toString("latin1").replace(from, to), "latin1");

const DAMAGE = [
  [
    "model.safetensors",
    (bytes) => bytes.subarray(0, -1),
    /has \d+ bytes, but its header says.*download it again/,
  ],
  ["model.safetensors", (bytes) => bytes.subarray(0, 100), /no whole header/],
  ["model.safetensors", () => "", /ends too early/],
  ["model.safetensors", () => "<!doctype html><title>Sign in</title>", /no whole header/],
  ["model.safetensors", () => "version https://git-lfs.github.com/spec/v1\n", /git lfs pull/],
  ["model.safetensors", replace('{"__', '["__'), /header is not a JSON object/],
  ["model.safetensors", replace('"shape"', '"shope"'), /does not describe "model.embed_tokens.weight"/],
  ["model.safetensors", replace("[0,", "[2,"), /does not start where/],
  ["model.safetensors", replace('"BF16"', '"I16" '), /has type "I16"/],
  ["model.safetensors", replace('"BF16"', '"F32" '), /does not suit its shape/],
  [
    "config.json",
    replace('"intermediate_size":40', '"intermediate_size":32'),
    /\[40,24\], but config.json says \[32,24\]/,
  ],
  ["config.json", replace('"num_hidden_layers":2', '"num_hidden_layers":3'), /no tensor model.layers.2/],
  ["config.json", replace('"num_hidden_layers":2', '"num_hidden_layers":1'), /a tensor "model.layers.1/],
  ["config.json", replace('embeddings":true', 'embeddings":false'), /no tensor lm_head.weight/],
];

test("damaged weights, or weights that do not suit the config, are refused by name", async () => {
  for (const [name, damage, pattern] of DAMAGE) {
    await withCheckpoint(RECIPES.llama, async (folder) => {
      writeFileSync(join(folder, name), damage(readFileSync(join(folder, name))));
      await assert.rejects(loadModel(folder), pattern);
    });
  }
});

test("missing weights and missing shards are named", () =>
  withCheckpoint(RECIPES[SHARDED], async (folder) => {
    rmSync(join(folder, "model-00002-of-00003.safetensors"));
    await assert.rejects(loadModel(folder), /no model-00002-of-00003.safetensors/);
    rmSync(join(folder, "model.safetensors.index.json"));
    await assert.rejects(loadModel(folder), /no model.safetensors.*save_pretrained/);
  }));

/** Loads a checkpoint whose bytes were edited first. */
const withEdited = (recipe, edit, use) =>
  withCheckpoint(recipe, async (folder) => {
    const path = join(folder, "model.safetensors");
    writeFileSync(path, edit(readFileSync(path)));
    const model = await loadModel(folder, { threads: 1 });
    await use(model).finally(model.dispose);
  });

test("tied weights may be stored under either name, and without the leading model.", async () => {
  const asHead = replace('"model.embed_tokens.weight"', '"lm_head.weight"'.padEnd(27));
  for (const edit of [asHead, replace(/"model\./g, '      "')]) {
    await withEdited(RECIPES.llama, edit, (model) => assertIsPytorch(model, "llama"));
  }
});

test("weights that hold NaN give an error, not tokens", () =>
  withEdited(
    RECIPES.llama,
    (bytes) => bytes.fill(0xff, bytes.length - 2),
    (model) => assert.rejects(generate(model, { input_ids: [1] }, { max_new_tokens: 1 }), /not numbers/),
  ));

test("loading again gives the same model, also for two calls at once", () =>
  withCheckpoint(RECIPES.llama, async (folder) => {
    const [first, second] = await Promise.all([1, 2].map(() => loadModel(folder, { threads: 1 })));
    assert.equal(second, first);
    await first.dispose();
    const third = await loadModel(folder, { threads: 1 });
    await first.dispose();
    await assertIsPytorch(third, "llama");
    await third.dispose();
  }));

test("when the files change, the old model says so, and loading again replaces it", () =>
  withModel(RECIPES.llama, async (old, folder) => {
    writeCheckpoint(folder, RECIPES.qwen3);
    await assert.rejects(tokenLoss(old, [1], [2]), /changed on disk/);
    const model = await loadModel(folder, { threads: 1 });
    await assert.rejects(tokenLoss(old, [1], [2]), /has been released/);
    await assertIsPytorch(model, "qwen3");
    await model.dispose();
  }));

for (const device of ["wasm", "cpu"]) {
  test(`weights load on ${device} from odd offsets, through links, in a folder with an odd name`, async () => {
    for (const name of ["llama", "qwen3 with biases and the default head size"]) {
      await withCheckpoint(RECIPES[name], async (folder) => {
        const [blob, odd] = [join(folder, "blob"), join(folder, "v1..2 #50%")];
        const bytes = readFileSync(join(folder, "model.safetensors"));
        const end = 8 + bytes.readUInt32LE(0);
        bytes.writeUInt32LE(end - 7, 0);
        writeFileSync(blob, Buffer.concat([bytes.subarray(0, end), Buffer.from(" "), bytes.subarray(end)]));
        writeCheckpoint(odd, RECIPES[name]);
        rmSync(join(odd, "model.safetensors"));
        linkSync(blob, join(odd, "twin"));
        symlinkSync("twin", join(odd, "model.safetensors"));
        const model = await loadModel(odd, { device, threads: 1 });
        await assertIsPytorch(model, name).finally(model.dispose);
      });
    }
  });

  test(`a model released in mid-generation on ${device} says so, and harms no other`, () =>
    withModel(RECIPES.llama, async (model) => {
      const steps = generateSteps(model, { input_ids: [1] }, { max_new_tokens: 9 });
      await steps.next();
      await model.dispose();
      await withModel(RECIPES.qwen3, async (next) => {
        await assert.rejects(steps.next(), /has been released. Call loadModel again/);
        await assertIsPytorch(next, "qwen3");
      }, { device });
    }, { device }));

  test(
    `a program that generates on ${device} ends by itself, and starts no telemetry`,
    { timeout: 120_000 },
    () =>
      withCheckpoint(RECIPES.llama, async (folder) => {
        const program = join(folder, "program.mjs");
        writeFileSync(
          program,
          `import { generate, loadModel } from "${pathToFileURL(join(ROOT, "lib/mod.ts"))}";
        const model = await loadModel(${JSON.stringify(folder)}, { device: "${device}", threads: 2 });
        console.log(String(await generate(model, { input_ids: [5] }, { max_new_tokens: 1 })));`,
        );
        const flags = process.versions.deno
          ? ["run", "-A", "--config", "deno.json"]
          : process.versions.bun
          ? []
          : ["--import", "./scripts/node-hooks.js"];
        // onnxruntime keeps its queue of events in the home folder. It stays quiet by itself if CI is set.
        const env = { PATH: process.env.PATH, HOME: folder, DENO_NO_UPDATE_CHECK: "1" };
        const options = { cwd: ROOT, env, timeout: 100_000 };
        const { stdout } = await promisify(execFile)(process.execPath, [...flags, program], options);
        assert.equal(stdout, `5,${fixture("generation")["a prompt of one token"].new_ids[0][0]}\n`);
        assert.equal(existsSync(join(folder, ".cache/Microsoft")), false);
      }),
  );
}

for (const device of ["wasm", "cpu"]) {
  test(`on ${device} the cache grows with the text, so only a text that does not fit is refused`, () => {
    const window = 2 ** 30;
    const config = { ...RECIPES.llama.config, max_position_embeddings: window, head_dim: 4096 };
    return withModel(
      { ...RECIPES.llama, config, generation_config: { max_length: window } },
      async (model) => {
        const eos_token_id = Array.from({ length: config.vocab_size }, (_, id) => id);
        const [ids] = await generate(model, { input_ids: [4, 8], attention_mask: [1, 1] }, { eos_token_id });
        assert.equal(ids.length, 3);
        if (device === "cpu") return; // Its limit is the machine's.
        await assert.rejects(
          generate(model, { input_ids: Array(40_000).fill(4) }),
          /1 × 40000 tokens need \d\.\d GiB.*within \d+/,
        );
      },
      { device },
    );
  });
}
