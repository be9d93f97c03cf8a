import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hasTag, listNotebooks, readNotebook } from "../../../scripts/verify/notebook.ts";
import { QWEN3, withFolder } from "../../support/inputs.ts";
import { needs, readJson, run, tokenwalk } from "../../support/command.ts";

test(
  "init overwrites nothing, and a learner may solve an exercise in the copy",
  needs("deno"),
  () =>
    withFolder(async (folder) => {
      const copy = join(folder, "my lessons");
      assert.equal((await tokenwalk(["init", "my lessons"], { cwd: folder })).code, 0);
      const { name, path, cells } = readNotebook(listNotebooks(copy)[1]);
      const { id } = cells.find((cell) => hasTag(cell, "exercise"));
      const mine = readJson(path);
      const withId = (cell) => cell.id === id;
      mine.cells.find(withId).source = readJson(copy, "solutions", name).cells.find(withId).source;
      writeFileSync(path, JSON.stringify(mine));

      assert.equal((await tokenwalk(["init", copy])).code, 0);
      assert.equal(readFileSync(path, "utf8"), JSON.stringify(mine));
      const { code, output } = await run([
        "deno",
        "task",
        "verify",
        "1",
        "--model",
        QWEN3,
        "--skip-generation",
      ], {
        cwd: copy,
      });
      assert.equal(code, 0, output);
      const [{ exercises: [solved, untouched] }] = readJson(copy, "results.json").notebooks;
      assert.deepEqual([solved.edited, solved.solved, untouched.edited, untouched.solved], [
        true,
        true,
        false,
        false,
      ]);
    }),
);
