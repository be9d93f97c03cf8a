import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { generate, generateSteps, loadModel, tokenLoss } from "../../../lib/mod.ts";
import { withEnv } from "../../support/environment.ts";
import { COMMIT, startHub } from "../../support/hub.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";
import { answersOf, exported, needsExporter } from "./exports.ts";

const EIGHT = { max_new_tokens: 8 };
const HOLE = "a hole in the mask";

async function withModel(source, use, options = {}) {
  const model = await loadModel(source, { threads: 1, ...options });
  await Promise.resolve(use(model)).finally(model.dispose);
}

/** A copy of an export, which the test may spoil. */
const withCopy = (name, use) =>
  withFolder((folder) => {
    cpSync(exported(name), folder, { recursive: true });
    return use(folder);
  });

async function assertGenerates(model, name, except?) {
  for (const [label, { inputs, sequences }] of Object.entries(answersOf(name).cases)) {
    if (label !== except) assert.deepEqual(await generate(model, inputs, EIGHT), sequences, label);
  }
}

async function lossError(model, name) {
  const { prompt, reply, losses } = answersOf(name);
  const ours = await tokenLoss(model, prompt, reply);
  return Math.max(...losses.map((loss, index) => Math.abs(loss - ours[index])));
}

for (const name of ["distilgpt2", "gemma3_text", "phi3", "llama", "mistral"]) {
  test(
    `an export of ${name} gives PyTorch's IDs and losses`,
    needsExporter,
    () =>
      withModel(exported(name), async (model) => {
        assert.deepEqual([model.device, model.dtype], ["cpu", "fp32"]);
        // optimum's Gemma takes no position_ids, nor does the model builder's Mistral.
        await assertGenerates(model, name, ["gemma3_text", "mistral"].includes(name) ? HOLE : undefined);
        assert.ok(await lossError(model, name) < 1e-3);
      }),
  );
}

test(
  "steps, sampling and use_cache work on an export",
  needsExporter,
  () =>
    withModel(exported("phi3"), async (model) => {
      const { inputs, sequences } = answersOf("phi3").cases["one row"];
      const ids = [...inputs.input_ids[0]];
      for await (const { id } of generateSteps(model, inputs, EIGHT)) ids.push(id);
      assert.deepEqual([ids], sequences);
      assert.deepEqual(await generate(model, inputs, { ...EIGHT, use_cache: false }), sequences);
      const sample = () => generate(model, inputs, { ...EIGHT, do_sample: true, temperature: 5, seed: 1 });
      assert.deepEqual(await sample(), await sample());
      assert.notDeepEqual(await sample(), sequences);
      await assert.rejects(generate(model, { input_ids: [96] }), /from 0 to 95/);
      await model.dispose();
      await assert.rejects(generate(model, inputs, EIGHT), /has been released/);
    }),
);

test(
  "an export with external data comes by our own requests, at its revision, and then by none",
  needsExporter,
  () =>
    withFolder(async (cache_dir) => {
      const hub = await startHub({ "tiny/export": exported("external") });
      const stray = [];
      const { fetch } = globalThis;
      globalThis.fetch = (url) => Promise.reject(new Error(`stray request ${stray.push(url)}`));
      try {
        await withEnv({ HF_ENDPOINT: hub.url }, async () => {
          const options = { cache_dir, revision: COMMIT, fetch };
          await withModel("tiny/export", (model) => assertGenerates(model, "phi3"), options);
          assert.ok(hub.requests.some(({ url }) => url.endsWith("onnx/model.onnx_data")));
          assert.deepEqual(hub.requests.filter(({ url, storage }) => !storage && !url.includes(COMMIT)), []);
          hub.requests.length = 0;
          await withModel("tiny/export", (model) => assertGenerates(model, "phi3"), {
            ...options,
            local_files_only: true,
          });
          assert.deepEqual([...hub.requests, ...stray], []);
        });
      } finally {
        globalThis.fetch = fetch;
        await hub.close();
      }
    }),
);

test(
  "external data may be a link, as in Python's cache, and is named if it is missing or cut",
  needsExporter,
  () =>
    withCopy("external", async (folder) => {
      const [data, blob] = [join(folder, "onnx/model.onnx_data"), join(folder, "blob")];
      renameSync(data, blob);
      await assert.rejects(loadModel(folder), /has no onnx\/model.onnx_data/);
      symlinkSync(blob, data);
      await withModel(folder, (model) => assertGenerates(model, "phi3"));
      writeFileSync(blob, readFileSync(blob).subarray(0, 100));
      await assert.rejects(loadModel(folder), /cannot load .*model.onnx.*again/s);
    }),
);

test("a file that is not ONNX is named", needsExporter, () =>
  withCopy("phi3", async (folder) => {
    const path = join(folder, "onnx/model.onnx");
    for (
      const bytes of [
        readFileSync(path).subarray(0, 9000),
        "",
        "version https://git-lfs.github.com/spec/v1\n",
      ]
    ) {
      writeFileSync(path, bytes);
      await assert.rejects(loadModel(folder), /model.onnx is not a whole ONNX file.*git lfs pull/);
    }
  }));

test("safetensors that our graph can run are preferred, and others give way", needsExporter, async () => {
  for (const [name, weights] of [["llama", "model.safetensors"], ["phi3", "onnx/model.onnx"]]) {
    await withCopy(name, (folder) => {
      cpSync(exported("safetensors", name, "model.safetensors"), join(folder, "model.safetensors"));
      return withModel(folder, ({ files }) => {
        assert.deepEqual(Object.keys(files), ["config.json", "generation_config.json", weights]);
      });
    });
  }
});

test(
  "optimum-cli's own folder loads, even of a type that transformers.js does not know",
  needsExporter,
  () =>
    withCopy("phi3", (folder) => {
      renameSync(join(folder, "onnx/model.onnx"), join(folder, "model.onnx"));
      rmSync(join(folder, "onnx"), { recursive: true });
      writeFileSync(join(folder, "config.json"), '{ "model_type": "brand_new" }');
      return withModel(folder, (model) => assertGenerates(model, "phi3"));
    }),
);

test(
  "dtype picks the file, and one that is not published is refused with those that are",
  needsExporter,
  async () => {
    const folder = exported("other-dtypes");
    for (const [dtype, file, most] of [["fp16", "model_fp16", 0.02], ["q8", "model_quantized", 2]]) {
      await withModel(folder, async (model) => {
        assert.ok(`onnx/${file}.onnx` in model.files);
        const error = await lossError(model, "phi3");
        assert.ok(error > 1e-4 && error < most, `${dtype}: ${error}`);
      }, { dtype });
    }
    await assert.rejects(loadModel(folder), /no onnx\/model.onnx.*dtype: "q8" or "fp16"/);
  },
);

test(
  "an export without position_ids reads left padding, and refuses any other",
  needsExporter,
  () =>
    withModel(exported("no-positions"), async (model) => {
      await assertGenerates(model, "phi3", HOLE);
      const { inputs } = answersOf("phi3").cases[HOLE];
      await assert.rejects(generate(model, inputs, EIGHT), /takes no position_ids.*padding_side: "left"/);
    }),
);

test(
  "an export with only the last logits generates, and says that it cannot score",
  needsExporter,
  () =>
    withModel(exported("last-logits"), async (model) => {
      await assertGenerates(model, "phi3");
      await assert.rejects(lossError(model, "phi3"), /only the last token's logits/);
    }),
);

test(
  "an export that takes num_logits_to_keep generates and scores",
  needsExporter,
  () =>
    withModel(exported("kept-logits"), async (model) => {
      await assertGenerates(model, "phi3");
      assert.ok(await lossError(model, "phi3") < 1e-3);
    }),
);

test("an export without a cache is right, and warns that it is slow", needsExporter, async () => {
  const [{ warn }, warnings] = [console, []];
  console.warn = (message) => warnings.push(message);
  await withModel(exported("no-cache"), async (model) => {
    await assertGenerates(model, "phi3");
    assert.ok(await lossError(model, "phi3") < 1e-3);
  }).finally(() => console.warn = warn);
  assert.match(warnings.join(), /has no cache.*text-generation-with-past/);
});

test(
  "an export with a table of positions says where that ends",
  needsExporter,
  () =>
    withModel(
      exported("no-positions"),
      (model) => assert.rejects(tokenLoss(model, Array(600).fill(5), [5]), /past its 512 positions/),
    ),
);

test(
  "an export runs on Bun and Node too, float16 included",
  needsExporter,
  () =>
    withFolder(async (folder) => {
      const { inputs, sequences } = answersOf("phi3").cases["left padding"];
      const program = join(folder, "program.mjs");
      writeFileSync(
        program,
        `import { generate, loadModel } from "${pathToFileURL(join(ROOT, "lib/mod.ts"))}";
      const model = await loadModel(${
          JSON.stringify(exported("other-dtypes"))
        }, { dtype: "fp16", threads: 1 });
      console.log(JSON.stringify(await generate(model, ${JSON.stringify(inputs)}, { max_new_tokens: 8 })));`,
      );
      for (const [runtime, ...flags] of [["bun"], ["node", "--import", "./scripts/node-hooks.js"]]) {
        const { stdout, stderr } = await promisify(execFile)(runtime, [...flags, program], { cwd: ROOT });
        assert.deepEqual([JSON.parse(stdout), stderr], [sequences, ""], runtime);
      }
    }),
);

test("an export runs on wasm too, with external data or a float16 cache", needsExporter, async () => {
  for (const [name, dtype] of [["external", "fp32"], ["other-dtypes", "fp16"]]) {
    await withModel(exported(name), async (model) => {
      assert.equal(model.device, "wasm");
      await Promise.all([assertGenerates(model, "phi3"), assertGenerates(model, "phi3")]);
    }, { device: "wasm", dtype });
  }
});

test("a model with no export that can be run is told how to get one", () =>
  withFolder(async (folder) => {
    const configure = (config) => writeFileSync(join(folder, "config.json"), JSON.stringify(config));
    configure({ model_type: "phi3" });
    await assert.rejects(loadModel(folder), /"phi3".*onnx-community.*optimum-cli export onnx/);
    mkdirSync(join(folder, "onnx"));
    writeFileSync(join(folder, "onnx/embed_tokens.onnx"), "");
    await assert.rejects(loadModel(folder), /several graphs/);
    writeFileSync(join(folder, "onnx/model.onnx"), "");
    configure({ model_type: "bert", architectures: ["BertForMaskedLM"] });
    await assert.rejects(loadModel(folder), /model_type is "bert"/);
  }));
