import assert from "node:assert/strict";
import { existsSync, linkSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { QWEN3, ROOT, withFolder } from "../../support/inputs.ts";
import {
  commandLine,
  isRunning,
  needs,
  readJson,
  reporting,
  run,
  start,
  tokenwalk,
  until,
  verify,
  writeNotebook,
} from "../../support/command.ts";

const claim = (id, status, expected, actual) =>
  reporting("claims", JSON.stringify([{ id, status, expected, actual }]));
const NOTE_PID = 'import { writeFileSync } from "node:fs"; writeFileSync("pid", `${process.pid}`);';
const START_CHILD = `import { spawn } from "node:child_process";
  writeFileSync("child", String(spawn("sleep", ["60"]).pid));`;

test("each way for a cell to fail is reported with its notebook and cell, and the others still run", () =>
  withFolder(async (folder) => {
    const later = claim("encode.offsets", "pass");
    const FAILURES = {
      "a-claim": [claim("encode.hello-world", "fail", [1, 2], [1, 3]), /encode.hello-world failed/],
      "b-type": ['const n: number = "one";', /TypeScriptError: Line 1: Type 'string'/],
      "c-throw": ['throw new Error("No \\x1b[2J.");', /Error: No \\u001b\[2J\./],
      "d-dead": ["process.exit(7);", /The kernel died \(exit code 7\)/],
    };
    for (const [name, [code]] of Object.entries(FAILURES)) {
      writeNotebook(join(folder, `${name}.ipynb`), [
        { markdown: "# Title" },
        "1",
        code,
        ...name > "b" ? [later] : [],
      ]);
    }
    writeNotebook(join(folder, "e-sound.ipynb"), [
      claim("encode.hello-world", "pass", 1, 1),
      'console.log("fine")',
    ]);

    const { code, output, results } = await verify(folder, ["."]);
    assert.deepEqual([code, results.format, results.status], [1, 2, "fail"]);
    for (const [name, [, message]] of Object.entries(FAILURES)) {
      assert.match(output, new RegExp(`${name}.ipynb, cell 2: .*${message.source}`));
    }
    assert.deepEqual(results.notebooks.map(({ status }) => status), ["fail", "fail", "fail", "fail", "pass"]);
    assert.deepEqual(results.notebooks[2].cells.map(({ status }) => status), ["pass", "fail", "not-run"]);
    assert.equal(results.notebooks[4].cells[1].text, "fine\n");
    assert.deepEqual(
      results.claims.map((
        { id, status, expected, actual, reason },
      ) => [id, status, expected, actual, reason]),
      [
        ["encode.hello-world", "fail", [1, 2], [1, 3], undefined],
        ["encode.offsets", "not-run", null, null, "its cell was not reached"],
      ],
    );
  }));

test("a cell past its time limit fails, and leaves no process behind", () =>
  withFolder(async (folder) => {
    const cells = [`${NOTE_PID} ${process.platform === "win32" ? "" : START_CHILD}`, "while (true) {}"];
    const { code, output } = await verify(folder, [
      writeNotebook(join(folder, "slow.ipynb"), cells),
      "--timeout",
      "6",
    ]);
    assert.equal(code, 1);
    assert.match(output, /slow.ipynb, cell 2: .*time limit of 6 s/);
    for (const file of ["pid", "child"].filter((name) => existsSync(join(folder, name)))) {
      assert.ok(!isRunning(readJson(folder, file)), file);
    }
  }));

test(
  "Ctrl-C ends the kernel, and replaces the results in one step",
  { skip: process.platform === "win32" },
  () =>
    withFolder(async (folder) => {
      writeNotebook(join(folder, "a.ipynb"), [`${NOTE_PID} while (true) {}`]);
      writeNotebook(join(folder, "b.ipynb"), ["1"]);
      writeFileSync(join(folder, "results.json"), "");
      // A second name for the old file would see a write in place.
      linkSync(join(folder, "results.json"), join(folder, "old.json"));
      const { child, done } = start(commandLine(["verify", ".", "--model", QWEN3]), { cwd: folder });
      await until(() => existsSync(join(folder, "pid")), "the cell to start");
      process.kill(child.pid, "SIGINT");
      assert.equal((await done).code, 1);
      assert.ok(!isRunning(readJson(folder, "pid")));
      const { error, notebooks } = readJson(folder, "results.json");
      assert.deepEqual([error, notebooks.map(({ status }) => status)], ["Interrupted.", ["fail", "not-run"]]);
      assert.equal(readFileSync(join(folder, "old.json"), "utf8"), "");
      assert.deepEqual(readdirSync(folder).sort(), ["a.ipynb", "b.ipynb", "old.json", "pid", "results.json"]);
    }),
);

test("an exercise must fail untouched, and pass with its solution", () =>
  withFolder(async (folder) => {
    const answer = (id, solved) => ({
      id,
      tags: ["exercise"],
      code: reporting("exercise", JSON.stringify({ id, solved })),
    });
    const ids = ["sound", "given-away", "wrong-solution", "no-solution"];
    const path = writeNotebook(join(folder, "a.ipynb"), ids.map((id) => answer(id, id === "given-away")));
    writeNotebook(
      join(folder, "solutions/a.ipynb"),
      ids.slice(0, 3).map((id) => answer(id, id !== "wrong-solution")),
    );
    const { code, output, results } = await verify(folder, [path]);
    assert.equal(code, 1);
    const [{ exercises, errors }] = results.notebooks;
    assert.deepEqual(exercises.map(({ id, solved, solution_solved }) => [id, solved, solution_solved]), [
      ["sound", false, true],
      ["given-away", true, true],
      ["wrong-solution", false, false],
      ["no-solution", false, null],
    ]);
    assert.deepEqual(errors.map(({ cell }) => cell), [2, 3, 4]);
    assert.match(
      output,
      /cell 2: .*passes untouched.*\n.*cell 3: The solution does not pass.*\n.*cell 4: .*no solution/,
    );
  }));

test("--update stores the same clean outputs each time, and leaves skipped cells alone", () =>
  withFolder(async (folder) => {
    const kept = [{ name: "stdout", output_type: "stream", text: ["from another day\n"] }];
    const path = writeNotebook(join(folder, "a.ipynb"), [
      { code: `throw new Error("generate.greedy-answer");`, tags: ["weights"], outputs: kept },
      `console.log("a"); await new Promise((go) => setTimeout(go, 100));
       console.log(process.env.TOKENWALK_MODEL, process.env.TOKENWALK_SKIP_GENERATION, process.env.TOKENWALK_DEVICE, process.env.TOKENWALK_DTYPE);
       ${claim("encode.offsets", "pass", 1, 1)} 42`,
    ]);
    // As Notepad saves it.
    writeFileSync(path, `\ufeff${JSON.stringify(readJson(path), null, 2).replaceAll("\n", "\r\n")}`);
    const args = ["a.ipynb", "--update", "--skip-generation", "--device", "cpu", "--dtype", "q8"];
    const { code, output, results } = await verify(folder, args);
    assert.equal(code, 0, output);
    assert.deepEqual(readJson(path).cells.map(({ outputs }) => outputs), [kept, [
      { name: "stdout", output_type: "stream", text: ["a\n", "Qwen/Qwen3-0.6B 1 cpu q8\n"] },
      { data: { "text/plain": ["42"] }, execution_count: 2, metadata: {}, output_type: "execute_result" },
    ]]);
    assert.deepEqual(results.claims.map(({ status }) => status), ["not-run", "pass"]);
    assert.equal(results.environment.dtype, "q8");
    assert.match(results.claims[0].reason, /--skip-generation/);
    const first = readFileSync(path, "utf8");
    await verify(folder, args);
    assert.equal(readFileSync(path, "utf8"), first);
  }));

test("--update leaves a failing notebook as it was, and --html keeps its text as text", () =>
  withFolder(async (folder) => {
    const tag = "<script>alert(1)</script>";
    const path = writeNotebook(join(folder, "index.ipynb"), [
      {
        markdown:
          `# A ${tag}\n\n<think>\n\n<details><summary>Hint</summary>\n\n[*go*](javascript:alert(1))\n\n</details>`,
      },
      `console.log(${JSON.stringify(tag)}); ${claim(tag, "fail", tag, "</dd>")}`,
      '({ [Symbol.for("Jupyter.display")]: () => ({ "text/html": "<table id=shown></table>" }) })',
    ]);
    const before = readFileSync(path, "utf8");
    assert.equal((await verify(folder, [path, "--update", "--html", "my site"])).code, 1);
    assert.equal(readFileSync(path, "utf8"), before);
    const [index, lesson] = ["index.html", "index_.html"].map((name) =>
      readFileSync(join(folder, "my site", name), "utf8")
    );
    for (const page of [index, lesson]) {
      assert.doesNotMatch(page, /<script|<think|href="javascript/);
      assert.match(page, /&lt;script&gt;alert/);
    }
    assert.match(index, /✗ fail.*href="index_.html#cell-1"/);
    assert.match(lesson, /<details><summary>Hint<\/summary>.*<table id=shown>/s);
  }));

test("--update keeps an edit that was saved during the run", () =>
  withFolder(async (folder) => {
    const edit = 'import fs from "node:fs"; fs.copyFileSync("edited.ipynb", "a.ipynb");';
    const edited = readFileSync(writeNotebook(join(folder, "edited.ipynb"), ["2"]), "utf8");
    const path = writeNotebook(join(folder, "a.ipynb"), [edit]);
    const { code, output } = await verify(folder, [path, "--update"]);
    assert.deepEqual([code, readFileSync(path, "utf8")], [1, edited]);
    assert.match(output, /edited during the run/);
  }));

test("--compare reads the old results before they are replaced", () =>
  withFolder(async (folder) => {
    const layers = (
      ids,
    ) => [reporting("run", `{ template: "hi", input_ids: [${ids}], generated_ids: [${ids}] }`)];
    await verify(folder, [writeNotebook(join(folder, "a.ipynb"), layers("1, 2"))]);
    const args = [writeNotebook(join(folder, "a.ipynb"), layers("1, 3")), "--compare", "results.json"];
    const { code, output, results } = await verify(folder, args);
    assert.deepEqual([code, results.comparison.first_difference], [0, "IDs"]);
    assert.match(
      output,
      /input_ids, at index 1\s+old \[1,2\]\s+new \[1,3\].*The first layer that differs: IDs/s,
    );
  }));

test(
  "a task takes relative paths from where the user stood",
  needs("bun"),
  () =>
    withFolder(async (folder) => {
      const { code, output } = await run([
        "bun",
        "run",
        "kernel",
        "--prefix",
        relative(join(ROOT, "scripts"), folder),
      ], {
        cwd: join(ROOT, "scripts"),
        env: { INIT_CWD: undefined, npm_config_local_prefix: undefined },
      });
      assert.equal(code, 0, output);
      assert.ok(existsSync(join(folder, "share/jupyter/kernels/tokenwalk/kernel.json")));
    }),
);

test("wrong usage is named, with exit code 2, and writes nothing", () =>
  withFolder(async (folder) => {
    writeNotebook(join(folder, "a.ipynb"), ["1"]);
    writeFileSync(join(folder, "cut.ipynb"), '{"cells": [');
    const MISTAKES = [
      [["verfy"], /Did you mean verify/],
      [["verify", "99"], /no notebook "99"/],
      [["verify", "cut.ipynb"], /cut.ipynb is not a notebook/],
      [["verify", "--skip-generaton"], /--skip-generaton/],
      [["verify", "--runtime", "python"], /--runtime is "python". Use "deno" or "bun" or "node"/],
      [["verify", "--device", "gpu"], /--device is "gpu"/],
      [["verify", "--dtype", "q4"], /--dtype is "q4". Use "fp32" or "q8"/],
      [["verify", "--timeout", "soon"], /--timeout is "soon"/],
      [["verify", "a.ipynb", "--output", "a.ipynb"], /--output is "a.ipynb"/],
      [["verify", "a.ipynb", "--compare", "a.ipynb"], /Cannot compare with a.ipynb/],
      [["verify", "--kit", "."], /has no kit.json/],
    ];
    for (const [args, message] of MISTAKES) {
      const { code, output } = await tokenwalk(args, { cwd: folder });
      assert.equal(code, 2, output);
      assert.match(output, message);
    }
    assert.deepEqual(readdirSync(folder).sort(), ["a.ipynb", "cut.ipynb"]);
  }));
