// The package's entry points in a clone. workshop/package.test.ts tries them from an installed package.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { entryPath, entryText } from "../../scripts/dev/entries.ts";
import { runtimeCommand } from "../../scripts/kernel/spec.ts";
import { ENTRY_SOURCES } from "../../scripts/paths.ts";
import { ROOT, withFolder } from "../support/inputs.ts";
import { needs, run, verify, writeNotebook } from "./support.ts";

test("deno.json and package.json name the same four entry points", () => {
  const { imports } = JSON.parse(readFileSync(join(ROOT, "deno.json"), "utf8"));
  assert.equal(ENTRY_SOURCES.size, 4);
  assert.deepEqual(Object.entries(imports).filter(([name]) => name.startsWith("tokenwalk")), [
    ...ENTRY_SOURCES,
  ]);
});

test("an installed package's entries have every name of their entry points", async () => {
  for (const [specifier, source] of ENTRY_SOURCES) {
    const written = readFileSync(entryPath(specifier), "utf8");
    assert.equal(written, await entryText(source), "Run `deno task entries`.");
  }
});

for (const runtime of ["deno", "bun", "node"]) {
  test(`on ${runtime}, a program in the clone imports the entry points`, needs(runtime), async () => {
    const outcome = await run([...runtimeCommand(runtime), join(ROOT, "tests/scripts/use-entry-points.ts")]);
    assert.deepEqual(outcome, { code: 0, output: "true true\n" });
  });
}

test("a notebook anywhere imports the entry points, with their types", () =>
  withFolder(async (folder) => {
    writeNotebook(join(folder, "a.ipynb"), [
      readFileSync(join(ROOT, "tests/scripts/use-entry-points.ts"), "utf8"),
      'if (audit !== library.audit || openLesson !== library.openLesson) throw new Error("Two copies");',
      '// @ts-expect-error A number is no tokenizer.\n() => audit(1, "train.jsonl");',
    ]);
    const { code, output } = await verify(folder, ["a.ipynb"]);
    assert.equal(code, 0, output);
  }));
