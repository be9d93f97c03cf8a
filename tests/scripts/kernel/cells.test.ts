// The cell compiler and runner, as a browser bundles them: with no disk, and nothing from Node.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";
import { build, stop } from "esbuild";
import * as library from "../../../lib/mod.ts";
import { VERSIONS } from "../../../scripts/kernel/cells/display.ts";
import { systemOf } from "../../../scripts/kernel/cells/host.ts";
import { createSession } from "../../../scripts/kernel/cells/session.ts";
import { MACHINE } from "../../../scripts/kernel/machine.ts";
import { takeSnapshot } from "../../../scripts/kernel/snapshot.ts";
import { readPackage } from "../../../scripts/paths.ts";
import { ROOT } from "../../support/inputs.ts";

test("the cells' files bundle for a browser, with no package", async () => {
  const entryPoints = [join(ROOT, "scripts/kernel/cells/session.ts")];
  const { metafile } = await build({
    entryPoints,
    bundle: true,
    format: "esm",
    write: false,
    metafile: true,
  });
  await stop();
  const bundled = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
  assert.ok(bundled.includes("scripts/kernel/cells/run.ts"));
  assert.deepEqual(bundled.filter((path) => path.includes("node_modules")), []);
});

test("the versions that a kernel reports are those that package.json pins", () => {
  const { tslab, "@tslab/typescript-for-tslab": typescript } = readPackage().dependencies;
  assert.deepEqual(VERSIONS, { tslab, typescript });
});

test("cells are checked and run from a snapshot of the types, which names no path of this machine", async () => {
  const json = JSON.stringify(takeSnapshot(["arquero"]));
  assert.ok(!json.includes(`"${ROOT}`));
  const snapshot = JSON.parse(json);
  const session = createSession({
    ts: MACHINE.ts,
    system: systemOf(snapshot),
    layout: snapshot.layout,
    importModule: () => Promise.resolve(library),
    inspect,
  });
  const first =
    'import { table } from "tokenwalk"; const rows = table([{ id: 1 }]).groupby("id"); rows.numRows()';
  assert.deepEqual(await session.execute(first, 1), { result: { "text/plain": "1" } });
  assert.match((await session.execute("rows.nope", 2)).error.evalue, /Property 'nope' does not exist/);
  assert.deepEqual((await session.execute('1;\nJSON.parse("{")', 3)).error.traceback.slice(1), [
    "Line 2:",
    '  JSON.parse("{")',
  ]);
  const misspelt = 'import { decode } from "tokenwalk"; decode(null, [1], { skip_special_token: true })';
  assert.match(
    (await session.execute(misspelt, 4)).error.evalue,
    /Did you mean to write 'skip_special_tokens'/,
  );
  assert.deepEqual(session.complete({ code: "rows.numRo", cursor_pos: 10 }).matches, ["numRows"]);
});
