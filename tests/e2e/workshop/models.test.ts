// Which model verify runs on, and the offline kit. The hub is a mock on loopback.
import assert from "node:assert/strict";
import { appendFileSync, lstatSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { PINNED } from "../../../lib/core/hub/pinned.ts";
import { loadTokenizer } from "../../../lib/mod.ts";
import { startHub } from "../../support/hub.ts";
import { needsRealQwen3, QWEN3, SMOLLM2, withFolder } from "../../support/inputs.ts";
import { readJson, tokenwalk, verify, writeNotebook } from "../../support/command.ts";

function withHub(repos, use) {
  return withFolder(async (folder) => {
    const hub = await startHub(repos);
    const env = { HF_ENDPOINT: hub.url, HF_HUB_CACHE: join(folder, "cache"), HF_HUB_OFFLINE: "" };
    writeNotebook(join(folder, "a.ipynb"), [
      `import { encode, loadTokenizer } from "tokenwalk";
       encode(await loadTokenizer(process.env.TOKENWALK_MODEL), "你好").input_ids.join()`,
    ]);
    try {
      await use({ folder, hub, env });
    } finally {
      await hub.close();
    }
  });
}

const smollm2Folder = async () => dirname((await loadTokenizer("smollm2")).files["tokenizer.json"]);

test("without Qwen3, verify says why, goes on with SmolLM2, and records that", async () =>
  await withHub({ [SMOLLM2]: await smollm2Folder() }, async ({ folder, env }) => {
    const { code, output, results: { model } } = await verify(folder, ["a.ipynb"], { model: null, env });
    assert.equal(code, 0, output);
    assert.match(output, /Qwen3-0.6B cannot be loaded: .*HTTP 401.*Replaying with HuggingFaceTB/s);
    assert.deepEqual([model.id, model.revision, model.fallback.wanted], [
      SMOLLM2,
      PINNED.smollm2.revision,
      PINNED.qwen3.id,
    ]);
    assert.equal(model.hashes["tokenizer.json"], PINNED.smollm2.hashes["tokenizer.json"]);
  }));

test("a model that was named is never swapped", async () =>
  await withHub({ [SMOLLM2]: await smollm2Folder() }, async ({ folder, hub, env }) => {
    const { code, results } = await verify(folder, ["a.ipynb"], { model: "qwen3", env });
    assert.deepEqual([code, results.model, results.notebooks[0].status], [1, null, "not-run"]);
    assert.match(results.error, /refused Qwen/);
    assert.ok(hub.requests.every(({ url }) => url.includes("Qwen")));
  }));

test("when no model can be loaded, the error says how to point at a folder", () =>
  withHub({}, async ({ folder, env }) => {
    const { code, output, results } = await verify(folder, ["a.ipynb"], { model: null, env });
    assert.deepEqual([code, results.status], [1, "fail"]);
    assert.match(output, /--model FOLDER/);
  }));

test(
  "a kit can be moved, has no links, serves verify without a request, and shows damage",
  needsRealQwen3,
  () =>
    withHub({ [PINNED.qwen3.id]: QWEN3 }, async ({ folder, hub, env }) => {
      const command = (...args) => tokenwalk(args, { cwd: folder, env });
      const made = await command("kit", "made", "--skip-generation");
      assert.equal(made.code, 0, made.output);
      const kit = join(folder, "USB stick");
      renameSync(join(folder, "made"), kit);
      rmSync(env.HF_HUB_CACHE, { recursive: true });
      assert.ok(
        readdirSync(kit, { recursive: true }).every((name) => !lstatSync(join(kit, name)).isSymbolicLink()),
      );

      hub.requests.length = 0;
      const { results } = await verify(folder, ["a.ipynb", "--kit", "USB stick"], { model: null, env });
      assert.deepEqual([results.model.id, results.notebooks[0].cells[0].text], [PINNED.qwen3.id, "108386\n"]);
      assert.deepEqual(hub.requests, []);

      const { files } = readJson(kit, "kit.json");
      const named = (ending) =>
        Object.keys(files).find((name) => name.includes("snapshots") && name.endsWith(ending));
      assert.equal(files[named("/tokenizer.json")].sha256, PINNED.qwen3.hashes["tokenizer.json"]);
      assert.equal((await command("kit", kit, "--check")).code, 0);
      appendFileSync(join(kit, named("/tokenizer.json")), " ");
      const config = named("/tokenizer_config.json");
      writeFileSync(join(kit, config), " ".repeat(files[config].bytes));
      const { code, output } = await command("kit", kit, "--check");
      assert.equal(code, 1);
      assert.match(
        output,
        /tokenizer.json has \d+ bytes, not \d+.*tokenizer_config.json differs from its hash/s,
      );
      assert.equal((await command("kit", kit, "--skip-generation")).code, 0, "making it again repairs it");
    }),
);

test("a kit takes a model from a folder too", () =>
  withHub({}, async ({ folder, hub, env }) => {
    await tokenwalk(["kit", "kit", "--model", QWEN3, "--skip-generation"], { cwd: folder, env });
    const { results } = await verify(folder, ["a.ipynb", "--kit", "kit"], { model: null, env });
    assert.deepEqual([results.status, results.model.id, hub.requests], ["pass", PINNED.qwen3.id, []]);
  }));
