// What verify says of a run that checked little or nothing, and how it keeps its results.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { PINNED } from "../../../lib/core/hub/pinned.ts";
import { kernelSpec, runtimeCommand, THIS_RUNTIME } from "../../../scripts/kernel/spec.ts";
import { startKernel } from "../../../scripts/verify/client.ts";
import { readNotebook } from "../../../scripts/verify/notebook.ts";
import { replay } from "../../../scripts/verify/replay.ts";
import { writeSite } from "../../../scripts/verify/site.ts";
import { commandLine, needs, readJson, start, verify, writeNotebook } from "../../support/command.ts";
import { needsRealQwen3, needsShared, QWEN3, ROOT, shared, withFolder } from "../../support/inputs.ts";

const TINY = join(ROOT, "data/samples/tiny-bert");
const CLAIM = `import { openLesson } from "tokenwalk";
  (await openLesson()).claims({ "encode.newline-ids": [[198], [271]] });`;

test("on another model the summary starts by saying that no claim was checked, and skipped cells show", () =>
  withFolder(async (folder) => {
    writeNotebook(join(folder, "a.ipynb"), [CLAIM, { code: "1", tags: ["weights"] }]);
    const args = ["a.ipynb", "--skip-generation", "--html", "site"];
    const { code, output, results } = await verify(folder, args, { model: TINY });
    assert.equal(code, 0, output);
    assert.match(output, /a.ipynb: partly run, 1 of 2 cells/);
    assert.match(
      output,
      /\n\nNo claim was checked on tiny-bert.\nNotebooks: 0 passed, 1 partly run, 0 failed/,
    );
    assert.deepEqual([results.claims_checked, results.notebooks[0].partly_run], [0, true]);
    const index = readFileSync(join(folder, "site/index.html"), "utf8");
    assert.match(index, /No claim was checked on tiny-bert.*partly run/s);
    assert.doesNotMatch(index, /✓ pass/);
  }));

test(
  "a pinned model that is not recognised fails, with the hash that differs",
  needsRealQwen3,
  () =>
    withFolder(async (folder) => {
      const snapshot = join(folder, "cache/models--Qwen--Qwen3-0.6B/snapshots", PINNED.qwen3.revision);
      cpSync(QWEN3, snapshot, { recursive: true });
      writeFileSync(join(snapshot, "chat_template.jinja"), "{{ messages }}");
      writeNotebook(join(folder, "a.ipynb"), [CLAIM]);
      const env = { HF_HUB_CACHE: join(folder, "cache"), HF_HUB_OFFLINE: "1" };
      const { code, output, results } = await verify(folder, ["a.ipynb"], { model: null, env });
      assert.deepEqual([code, results.status], [1, "fail"], output);
      assert.match(output, new RegExp(`SHA-256 of chat_template is \\w{64}, not ${PINNED.qwen3.template}`));
    }),
);

test("an --output or --html that cannot be written is refused before any cell runs", () =>
  withFolder(async (folder) => {
    writeNotebook(join(folder, "a.ipynb"), ['import fs from "node:fs"; fs.writeFileSync("ran", "");']);
    for (const flag of ["--output", "--html"]) {
      const { code, output } = await verify(folder, ["a.ipynb", flag, "a.ipynb/out"], { model: TINY });
      assert.equal(code, 2, output);
      assert.match(output, new RegExp(`${flag} a.ipynb/out cannot be written`));
    }
    assert.ok(!existsSync(join(folder, "ran")));
  }));

for (const runtime of ["deno", "bun", "node"]) {
  test(
    `the results are written when nobody reads the output, on ${runtime}`,
    needs(runtimeCommand(runtime)[0]),
    () =>
      withFolder(async (folder) => {
        writeNotebook(join(folder, "a.ipynb"), ["6 * 7"]);
        const args = ["verify", "a.ipynb", "--model", TINY, "--html", "site"];
        const { child, done } = start(commandLine(args, runtime), { cwd: folder });
        child.stdout.destroy();
        child.stderr.destroy();
        assert.equal((await done).code, 0);
        assert.equal(readJson(folder, "results.json").notebooks[0].cells[0].text, "42\n");
        assert.ok(existsSync(join(folder, "site/index.html")));
      }),
  );
}

test(
  "--update refuses a notebook that is not UTF-8, and leaves it as it is",
  needsShared,
  () =>
    withFolder(async (folder) => {
      const bytes = readFileSync(shared("cases/files/latin1.ipynb"));
      writeFileSync(join(folder, "latin1.ipynb"), bytes);
      const { code, output } = await verify(folder, ["latin1.ipynb", "--update"], { model: TINY });
      assert.equal(code, 2, output);
      assert.match(output, /latin1.ipynb.*UTF-8/);
      assert.deepEqual(readFileSync(join(folder, "latin1.ipynb")), bytes);
    }),
);

test("the kernel chooses its own ports, so that none is free between choosing and binding", () =>
  withFolder(async (folder) => {
    const print = 'console.error(fs.readFileSync(process.argv[2], "utf8")); process.exit(1);';
    writeFileSync(
      join(folder, "print.mjs"),
      `import fs from "node:fs"; import process from "node:process"; ${print}`,
    );
    const argv = [...runtimeCommand(THIS_RUNTIME), "print.mjs", "{connection_file}"];
    await assert.rejects(startKernel({ argv, env: {} }, folder), /("\w+_port":0,?){5}/);

    const kernel = await startKernel(kernelSpec(THIS_RUNTIME), folder);
    await kernel.stop();
    const ports = Object.entries(kernel.connection).filter(([name, port]) =>
      name.endsWith("_port") && port > 0
    );
    assert.equal(new Set(ports.map(([, port]) => port)).size, 5);
  }));

test("the site says why a lesson failed, also when its kernel never started", () =>
  withFolder(async (folder) => {
    const notebook = readNotebook(writeNotebook(join(folder, "a.ipynb"), ["1"]));
    const spec = { argv: [`${process.execPath}-absent`], env: {} };
    const failed = await replay(notebook, { start: () => startKernel(spec, folder) });
    const results = { started: "", environment: {}, model: null, claims: [], claims_checked: 0 };
    await writeSite(folder, [{ replays: [failed], results }]);
    for (const page of ["index.html", "a.html"]) {
      assert.match(readFileSync(join(folder, page), "utf8"), /Cannot start .*-absent/);
    }
  }));
