// The lessons on Qwen3's tokenizer. Each runtime replays them once, so add a new check to the replay that is here.
import assert from "node:assert/strict";
import { cpSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PINNED, readData } from "../../../lib/core/hub/pinned.ts";
import { runtimeCommand, THIS_RUNTIME } from "../../../scripts/kernel/spec.ts";
import { LESSONS } from "../../../scripts/paths.ts";
import { startKernel } from "../../../scripts/verify/client.ts";
import { codeCells, hasTag, sourceOf } from "../../../scripts/verify/notebook.ts";
import { replay } from "../../../scripts/verify/replay.ts";
import { allLessons } from "../../lesson/course.ts";
import { needs, readJson, run, verify } from "../../support/command.ts";
import { startHub } from "../../support/hub.ts";
import { needsRealQwen3, QWEN3, ROOT, withFolder } from "../../support/inputs.ts";

const STATEMENTS = readData("claims.json");
/** The article's claims. A lesson may state more of its own. */
const withStatus = (claims, status) =>
  claims.filter((claim) => claim.id in STATEMENTS && claim.status === status);

function assertLessonsPass({ code, output, results }, runtime) {
  assert.equal(code, 0, output);
  const { claims, notebooks, environment } = results;
  assert.equal(environment.runtime, runtime);
  assert.deepEqual([withStatus(claims, "pass").length, withStatus(claims, "not-run").length], [64, 5]);
  const expected = readData("expected/qwen3.json");
  for (const { id, actual } of withStatus(claims, "pass")) {
    assert.deepEqual(Object.values(actual), expected[id], id);
  }
  assert.deepEqual(claims.filter(({ actual }) => Array.isArray(actual)), [], "Each value has a name.");
  assert.deepEqual(notebooks.map(({ name }) => name), allLessons.map(({ name }) => name));
  for (const [i, { name, exercises, runs }] of notebooks.entries()) {
    const tasks = codeCells(allLessons[i]).filter((cell) => hasTag(cell, "exercise"));
    assert.ok(tasks.length >= 2, `${name} has exercises`);
    assert.equal(exercises.length, tasks.filter((cell) => !hasTag(cell, "weights")).length, name);
    assert.ok(runs.some(({ input_ids }) => input_ids?.length), `${name} records IDs without weights`);
  }
}

test(
  "on deno, a first run downloads Qwen3's tokenizer and passes all 64 claims that need no weights",
  needsRealQwen3,
  () =>
    withFolder(async (folder) => {
      const { id, revision } = PINNED.qwen3;
      const hub = await startHub({ [id]: QWEN3 });
      const env = { HF_ENDPOINT: hub.url, HF_HUB_CACHE: join(folder, "cache"), HF_HUB_OFFLINE: "0" };
      const replayed = await verify(folder, ["--skip-generation"], { model: null, env }).finally(hub.close);
      assertLessonsPass(replayed, "deno");
      const { model } = replayed.results;
      assert.deepEqual([model.id, model.revision, model.fallback], [id, revision, null]);
      assert.ok(hub.requests.some(({ url }) => url.startsWith("/api/resolve-cache/")), "a small file's 307");
      assert.ok(hub.requests.some(({ storage }) => storage), "a large file's 302");
    }),
);

// Deno has had its replay, unless the test above was skipped. Both editions have the same code, so Bun takes the Chinese.
for (const runtime of needsRealQwen3.skip ? ["deno", "bun", "browser"] : ["bun", "browser"]) {
  const language = runtime === "bun" ? "zh" : "en";
  test(
    `on ${runtime}, in ${language}, Qwen3's tokenizer passes all 64 claims that need no weights`,
    needs(runtime === "browser" ? "chromium" : runtimeCommand(runtime)[0]),
    () =>
      withFolder(async (folder) => {
        const options = { runtime: runtime === "browser" ? THIS_RUNTIME : runtime };
        assertLessonsPass(
          await verify(folder, ["--skip-generation", "--runtime", runtime, "--language", language], options),
          runtime,
        );
      }),
  );
}

test("a wrong expected value fails verify", () =>
  withFolder(async (folder) => {
    for (const name of ["data", "lib", "notebooks", "scripts", "deno.json", "package.json"]) {
      cpSync(join(ROOT, name), join(folder, name), { recursive: true });
    }
    symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"), "junction");
    const expected = readData("expected/qwen3.json");
    writeFileSync(
      join(folder, "data/expected/qwen3.json"),
      JSON.stringify({ ...expected, "encode.newline-ids": [[198], [272]] }),
    );
    const { name } = allLessons.find((lesson) =>
      codeCells(lesson).some((cell) => sourceOf(cell).includes('"encode.newline-ids"'))
    );
    const args = ["verify", name, "--model", QWEN3, "--skip-generation"];
    const { code, output } = await run([...runtimeCommand(THIS_RUNTIME), "scripts/tokenwalk.ts", ...args], {
      cwd: folder,
    });
    assert.equal(code, 1);
    assert.match(
      output,
      /encode.newline-ids failed.*272.*271/s,
    );
    assert.equal(withStatus(readJson(folder, "results.json").claims, "fail").length, 1);
  }));

test("the same cells run on Deno's own kernel", needs(runtimeCommand("deno")[0]), async () => {
  const spec = {
    argv: [...runtimeCommand("deno"), join(ROOT, "tests/e2e/workshop/deno-kernel.ts"), "{connection_file}"],
    env: { TOKENWALK_MODEL: QWEN3, TOKENWALK_SKIP_GENERATION: "1", ORT_DISABLE_TELEMETRY: "1" },
  };
  for (const notebook of allLessons) {
    // That kernel may lose an output, so only the cells' own status counts.
    const options = {
      start: () => startKernel(spec, LESSONS),
      skipGeneration: true,
      seconds: 120,
      onCell() {},
    };
    const { outcome: { cells, errors }, claims } = await replay(notebook, options);
    const unfinished = cells.filter(({ status, reason }) => status !== "pass" && !reason.includes("weights"));
    assert.deepEqual(
      [unfinished, claims.filter(({ status }) => status === "fail")],
      [[], []],
      `${notebook.name}: ${errors.at(-1)?.message}`,
    );
  }
});
