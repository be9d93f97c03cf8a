// The real lessons, replayed by verify.
import assert from "node:assert/strict";
import { cpSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readData } from "../../../lib/core/hub/pinned.ts";
import { readText } from "../../../lib/core/hub/text.ts";
import { runtimeCommand, THIS_RUNTIME } from "../../../scripts/kernel/spec.ts";
import { LESSONS } from "../../../scripts/paths.ts";
import { startKernel } from "../../../scripts/verify/client.ts";
import { listNotebooks, readNotebook } from "../../../scripts/verify/notebook.ts";
import { replay } from "../../../scripts/verify/replay.ts";
import { needs, readJson, run, tokenwalk, verify } from "../../support/command.ts";
import { startHub } from "../../support/hub.ts";
import { QWEN3, ROOT, withFolder } from "../../support/inputs.ts";

const withStatus = (claims, status) => claims.filter((claim) => claim.status === status);

for (const runtime of ["deno", "bun", "browser"]) {
  test(
    `Qwen3's tokenizer passes all 64 claims that need no weights, on ${runtime}`,
    needs(runtime === "browser" ? "chromium" : runtimeCommand(runtime)[0]),
    () =>
      withFolder(async (folder) => {
        const { code, output, results } = await verify(folder, ["--skip-generation", "--runtime", runtime], {
          runtime: runtime === "browser" ? THIS_RUNTIME : runtime,
        });
        assert.equal(code, 0, output);
        const { claims, notebooks, environment } = results;
        assert.equal(environment.runtime, runtime);
        assert.deepEqual([withStatus(claims, "pass").length, withStatus(claims, "not-run").length], [64, 5]);
        const expected = readData("expected/qwen3.json");
        for (const { id, actual } of withStatus(claims, "pass")) assert.deepEqual(actual, expected[id], id);
        for (const { name, exercises } of notebooks) {
          assert.ok(exercises.length >= 2, `${name} has exercises`);
        }
      }),
  );
}

test("SmolLM2 replays a learner's copy of every lesson from an offline kit, with real text and no request", () =>
  withFolder(async (folder) => {
    assert.equal((await tokenwalk(["init", "."], { cwd: folder })).code, 0);
    const made = await tokenwalk(["kit", "kit", "--model", "smollm2"], { cwd: folder });
    assert.equal(made.code, 0, made.output);
    const hub = await startHub({});
    const { code, output, results } = await verify(folder, ["--kit", "kit", "--html", "site"], {
      model: null,
      env: { HF_ENDPOINT: hub.url },
    }).finally(hub.close);
    assert.equal(code, 0, output);
    assert.deepEqual(hub.requests, []);
    assert.deepEqual(results.claims.map(({ id }) => id).sort(), Object.keys(readData("claims.json")).sort());
    const expected = readData("expected/smollm2.json");
    for (const { id, status } of results.claims) {
      assert.equal(status, Array.isArray(expected[id]) ? "pass" : "not-run", id);
    }
    const pages = readdirSync(join(folder, "site"));
    assert.equal(pages.length, 2 * results.notebooks.length + 1, "lessons, solutions and the index");
    for (const page of pages) {
      const links = readText(join(folder, "site", page)).matchAll(/<a href="(?!https:)([^"#]+)/g);
      for (const [, target] of links) assert.ok(pages.includes(target), `${page} links to ${target}`);
    }
    const runs = results.notebooks.flatMap((notebook) => notebook.runs);
    assert.ok(runs.some(({ generated_text }) => /\p{L}{2}/u.test(generated_text ?? "")));
  }));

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
    const args = ["verify", "03", "--model", QWEN3, "--skip-generation"];
    const { code, output } = await run([...runtimeCommand(THIS_RUNTIME), "scripts/tokenwalk.ts", ...args], {
      cwd: folder,
    });
    assert.equal(code, 1);
    assert.match(
      output,
      /encode.newline-ids failed.*expected \[\[198\],\[272\]\]\s+actual +\[\[198\],\[271\]\]/s,
    );
    assert.equal(withStatus(readJson(folder, "results.json").claims, "fail").length, 1);
  }));

test("the same cells run on Deno's own kernel", needs(runtimeCommand("deno")[0]), async () => {
  const spec = {
    argv: [...runtimeCommand("deno"), join(ROOT, "tests/e2e/workshop/deno-kernel.ts"), "{connection_file}"],
    env: { TOKENWALK_MODEL: QWEN3, TOKENWALK_SKIP_GENERATION: "1", ORT_DISABLE_TELEMETRY: "1" },
  };
  for (const notebook of listNotebooks(LESSONS).map(readNotebook)) {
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
      [unfinished, withStatus(claims, "fail")],
      [[], []],
      `${notebook.name}: ${errors.at(-1)?.message}`,
    );
  }
});
