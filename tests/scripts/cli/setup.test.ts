// kernel, lab and doctor.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { PINNED } from "../../../lib/core/hub/pinned.ts";
import { LESSONS } from "../../../scripts/paths.ts";
import { chooseNotebooks } from "../../../scripts/verify/course.ts";
import { listNotebooks } from "../../../scripts/verify/notebook.ts";
import { QWEN3, withFolder } from "../../support/inputs.ts";
import { readJson, tokenwalk } from "../../support/command.ts";

test("a lesson is chosen by its number, its name or its path", () => {
  const path = listNotebooks(LESSONS)[4];
  const name = basename(path);
  for (const word of ["04", "4", name, name.slice(0, -6), name.slice(3, -6).toUpperCase(), path]) {
    assert.deepEqual(chooseNotebooks([word, word]).map((notebook) => notebook.path), [path]);
  }
});

test("kernel registers a kernelspec that carries the model, and removes it again", () =>
  withFolder(async (folder) => {
    const options = { cwd: dirname(QWEN3), env: { JUPYTER_DATA_DIR: folder } };
    const path = join(folder, "kernels/tokenwalk/kernel.json");
    await tokenwalk(["kernel", "--model", basename(QWEN3), "--device", "cpu"], options);
    const { argv, env, language } = readJson(path);
    assert.deepEqual([argv.at(-1), language], ["{connection_file}", "typescript"]);
    assert.ok(existsSync(join(env.TOKENWALK_MODEL, "tokenizer.json")));
    assert.deepEqual([env.TOKENWALK_DEVICE, env.ORT_DISABLE_TELEMETRY], ["cpu", "1"]);
    await tokenwalk(["kernel", "--remove"], options);
    assert.ok(!existsSync(path));
  }));

test("doctor passes a sound machine, and names the remedy for each fault", () =>
  withFolder(async (folder) => {
    const env = { JUPYTER_DATA_DIR: folder, HF_HUB_CACHE: folder };
    const sound = await tokenwalk(["doctor"], { env });
    assert.equal(sound.code, 0, sound.output);
    assert.match(sound.output, /ok +kernel +starts.*note +smollm2 +not downloaded.*memory/s);

    const FAULTS = {
      [`models--Qwen--Qwen3-0.6B/snapshots/${PINNED.qwen3.revision}/tokenizer.json`]: "{}",
      "kernels/tokenwalk/kernel.json": JSON.stringify({ argv: [join(folder, "moved")] }),
    };
    for (const [name, text] of Object.entries(FAULTS)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    const { code, output } = await tokenwalk(["doctor"], { env });
    assert.equal(code, 1);
    assert.match(output, /FAIL +kernelspec .*Run `tokenwalk kernel` again/);
    assert.match(output, /FAIL +qwen3 .*differs from its pinned hash. Delete it/);
  }));

test(
  "lab without uv or Python says what to install",
  { skip: existsSync(join(LESSONS, "../.venv")) && "needs a clone without .venv" },
  () =>
    withFolder(async (folder) => {
      const { code, output } = await tokenwalk(["lab"], { env: { PATH: folder } });
      assert.equal(code, 2);
      assert.match(output, /JupyterLab needs Python. Install uv/);
    }),
);
