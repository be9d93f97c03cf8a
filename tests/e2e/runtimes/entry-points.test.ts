// The entry points in a clone. workshop/package.test.ts tries them from an installed package.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runtimeCommand } from "../../../scripts/kernel/spec.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";
import { needs, run, verify, writeNotebook } from "../../support/command.ts";

for (const runtime of ["deno", "bun", "node"]) {
  test(`on ${runtime}, a program in the clone imports the entry points`, needs(runtime), async () => {
    const outcome = await run([
      ...runtimeCommand(runtime),
      join(ROOT, "tests/e2e/runtimes/use-entry-points.ts"),
    ]);
    assert.deepEqual(outcome, { code: 0, output: "true true\n" });
  });
}

test("a notebook anywhere imports the entry points, with their types", () =>
  withFolder(async (folder) => {
    writeNotebook(join(folder, "a.ipynb"), [
      readFileSync(join(ROOT, "tests/e2e/runtimes/use-entry-points.ts"), "utf8"),
      'if (audit !== library.audit || openLesson !== library.openLesson) throw new Error("Two copies");',
      '// @ts-expect-error A number is no tokenizer.\n() => audit(1, "train.jsonl");',
    ]);
    const { code, output } = await verify(folder, ["a.ipynb"]);
    assert.equal(code, 0, output);
  }));
