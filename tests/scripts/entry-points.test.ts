import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { entryPath, entryText } from "../../scripts/dev/entries.ts";
import { ENTRY_SOURCES } from "../../scripts/paths.ts";
import { ROOT } from "../support/inputs.ts";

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

test("tokenwalk/dataset has the audit, as the manual says", async () => {
  const [{ audit, fix }, library] = [await import("tokenwalk/dataset"), await import("tokenwalk")];
  assert.deepEqual([audit === library.audit, typeof fix], [true, "function"]);
});
