// No command replaces, deletes or copies a file that is not its own.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { sha256 } from "../../../lib/core/hub/hash.ts";
import { LESSONS, listFiles } from "../../../scripts/paths.ts";
import { commandLine, readJson, run, tokenwalk, writeNotebook } from "../../support/command.ts";
import { QWEN3, ROOT, withFolder } from "../../support/inputs.ts";

const BERT = join(ROOT, "data/samples/tiny-bert");
const needsPosix = { skip: process.platform === "win32" };
const read = (...path) => fs.readFileSync(join(...path), "utf8");
const makeKit = (cwd) => tokenwalk(["kit", "kit", "--model", "./final", "--skip-generation"], { cwd });

test("verify replaces no results or page that it did not write", () =>
  withFolder(async (cwd) => {
    writeNotebook(join(cwd, "a.ipynb"), ["1"]);
    for (const name of ["results.json", "index.html", "a.html"]) {
      fs.writeFileSync(join(cwd, name), '{"format": 1, "accuracy": 0.9}');
      const { code, output } = await tokenwalk(["verify", "a.ipynb", "--model", BERT, "--html", "."], {
        cwd,
      });
      assert.deepEqual([code, output.includes(`${name} was not written by verify`)], [2, true], output);
      assert.equal(readJson(cwd, name).accuracy, 0.9);
      fs.rmSync(join(cwd, name));
    }
  }));

test("fix replaces its own file of dropped rows, and no other of that name", () =>
  withFolder(async (cwd) => {
    fs.writeFileSync(join(cwd, "in.jsonl"), '{"instruction": "Port?", "output": "Left."}\n');
    const fix = () => tokenwalk(["fix", "in.jsonl", "--output", "out.jsonl", "--model", QWEN3], { cwd });
    fs.writeFileSync(join(cwd, "out.dropped.jsonl"), '{"mine": true}');
    assert.equal((await fix()).code, 2);
    assert.deepEqual(readJson(cwd, "out.dropped.jsonl"), { mine: true });
    fs.cpSync(
      join(ROOT, "tests/fixtures/released/916f728/clean.dropped.jsonl"),
      join(cwd, "out.dropped.jsonl"),
    );
    assert.equal((await fix()).code, 0);
  }));

test("kernel leaves another's kernel.json, and the files beside its own", () =>
  withFolder(async (folder) => {
    const options = { env: { JUPYTER_DATA_DIR: folder } };
    const kernel = join(folder, "kernels/tokenwalk");
    await tokenwalk(["kernel"], options);
    fs.writeFileSync(join(kernel, "logo.svg"), "mine");
    await tokenwalk(["kernel", "--remove"], options);
    assert.deepEqual(fs.readdirSync(kernel), ["logo.svg"]);
    fs.writeFileSync(join(kernel, "kernel.json"), '{"argv": ["python"]}');
    for (const flags of [[], ["--remove"]]) {
      assert.equal((await tokenwalk(["kernel", ...flags], options)).code, 2);
    }
    assert.deepEqual(readJson(kernel, "kernel.json"), { argv: ["python"] });
  }));

test("init completes an interrupted copy, and keeps whatever differs from the lesson", () =>
  withFolder(async (cwd) => {
    const [cut, empty, broken] = listFiles(LESSONS);
    fs.writeFileSync(join(cwd, cut), fs.readFileSync(join(LESSONS, cut)).subarray(0, 500));
    fs.writeFileSync(join(cwd, empty), "");
    fs.writeFileSync(join(cwd, broken), '{"cells": ["mine');
    const { output } = await tokenwalk(["init", "."], { cwd });
    for (const name of [cut, empty]) assert.ok(read(cwd, name) === read(LESSONS, name), name);
    assert.equal(read(cwd, broken), '{"cells": ["mine');
    assert.ok(output.includes(`${broken}, but it is not a whole notebook`), output);
  }));

test("a kit takes only the model's files, and drops the others that it took before", () =>
  withFolder(async (cwd) => {
    fs.cpSync(BERT, join(cwd, "final"), { recursive: true });
    for (const name of ["trainer_state.json", "keys.txt", "draft.jinja", "optimizer.safetensors"]) {
      fs.writeFileSync(join(cwd, "final", name), "private");
    }
    const wanted = ["folders/final/tokenizer.json", "folders/final/tokenizer_config.json", "kit.json"];
    await makeKit(cwd);
    assert.deepEqual(listFiles(join(cwd, "kit")), wanted);

    const manifest = readJson(cwd, "kit/kit.json");
    manifest.files["folders/final/keys.txt"] = { bytes: 7, sha256: sha256("private") };
    fs.writeFileSync(join(cwd, "kit/kit.json"), JSON.stringify(manifest));
    fs.writeFileSync(join(cwd, "kit/folders/final/keys.txt"), "private");
    await makeKit(cwd);
    assert.deepEqual(listFiles(join(cwd, "kit")), wanted);

    fs.writeFileSync(join(cwd, "kit/folders/final/chat_template.jinja"), "mine");
    fs.writeFileSync(join(cwd, "final/chat_template.jinja"), "theirs");
    assert.match((await makeKit(cwd)).output, /chat_template.jinja is not listed in kit.json/);
    assert.equal(read(cwd, "kit/folders/final/chat_template.jinja"), "mine");
  }));

test("a folder that a running process has locked is refused, and an ended one's lock is removed", () =>
  withFolder(async (cwd) => {
    fs.cpSync(BERT, join(cwd, "final"), { recursive: true });
    const lock = join(cwd, `kit/.tokenwalk-lock-${process.pid}`);
    fs.mkdirSync(lock, { recursive: true });
    for (const { code, output } of [await makeKit(cwd), await tokenwalk(["site", "kit"], { cwd })]) {
      assert.deepEqual([code, /Another tokenwalk is writing/.test(output)], [2, true], output);
    }
    fs.renameSync(lock, join(cwd, "kit/.tokenwalk-lock-99999999")); // No system has so high a process ID.
    assert.equal((await makeKit(cwd)).code, 0);
    assert.deepEqual(fs.readdirSync(join(cwd, "kit")).sort(), ["folders", "kit.json"]);
  }));

test(
  "an output keeps its mode, and on a full disk keeps its content and is named",
  needsPosix,
  () =>
    withFolder(async (cwd) => {
      const rows = Array.from(
        { length: 300 },
        (_, i) => JSON.stringify({ instruction: `${i}`, output: "No." }),
      );
      fs.writeFileSync(join(cwd, "in.jsonl"), rows.join("\n"));
      fs.writeFileSync(join(cwd, "out.jsonl"), "old", { mode: 0o600 });
      const fix = commandLine(["fix", "in.jsonl", "--output", "out.jsonl", "--model", QWEN3]);
      assert.equal((await run(fix, { cwd })).code, 0);
      for (const name of ["out.jsonl", "out.dropped.jsonl"]) {
        assert.equal(fs.statSync(join(cwd, name)).mode & 0o777, 0o600, name);
      }

      // A limit on the size of files stands for a full disk.
      const written = read(cwd, "out.jsonl");
      const { code, output } = await run(["sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "sh", ...fix], {
        cwd,
      });
      assert.deepEqual([code, /out\.jsonl cannot be written.*no room/.test(output)], [2, true], output);
      assert.equal(read(cwd, "out.jsonl"), written);
      assert.deepEqual(fs.readdirSync(cwd).sort(), ["in.jsonl", "out.dropped.jsonl", "out.jsonl"]);
    }),
);
