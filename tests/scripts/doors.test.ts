// The package's doors in a clone. workshop/package.test.ts tries them from an installed package.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { entryPath, entryText, readDoors } from "../../scripts/entries.ts";
import { runtimeCommand } from "../../scripts/kernel/spec.ts";
import { listFiles } from "../../scripts/paths.ts";
import { ROOT, withFolder } from "../support/inputs.ts";
import { needs, run, verify, writeNotebook } from "./support.ts";

test("every mod.ts in lib/ is a door under its folder's name", () => {
  const files = listFiles(join(ROOT, "lib")).filter((file) => /(^|\/)mod\.ts$/.test(file));
  const doors = files.map((file) => [`tokenwalk/${file}`.replace("/mod.ts", ""), `./lib/${file}`]);
  assert.deepEqual(Object.fromEntries(readDoors()), Object.fromEntries(doors), "List it in deno.json.");
});

test("an installed package's entries have every name of their doors", async () => {
  for (const [specifier, source] of readDoors()) {
    const written = readFileSync(entryPath(specifier), "utf8");
    assert.equal(written, await entryText(source), "Run `deno task entries`.");
  }
});

for (const runtime of ["deno", "bun", "node"]) {
  test(`on ${runtime}, a program in the clone imports the doors`, needs(runtime), async () => {
    const outcome = await run([...runtimeCommand(runtime), join(ROOT, "tests/scripts/use-doors.ts")]);
    assert.deepEqual(outcome, { code: 0, output: "true true\n" });
  });
}

test("a notebook anywhere imports the doors, with their types", () =>
  withFolder(async (folder) => {
    writeNotebook(join(folder, "a.ipynb"), [
      readFileSync(join(ROOT, "tests/scripts/use-doors.ts"), "utf8"),
      'if (audit !== library.audit || openLesson !== library.openLesson) throw new Error("Two copies");',
      '// @ts-expect-error A number is no tokenizer.\n() => audit(1, "train.jsonl");',
    ]);
    const { code, output } = await verify(folder, ["a.ipynb"]);
    assert.equal(code, 0, output);
  }));
