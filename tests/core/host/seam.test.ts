// Only lib/core/host/ knows the runtime, so the rest of lib/ bundles for a browser as it is.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, sep } from "node:path";
import { test } from "node:test";
import { ROOT } from "../../support/inputs.ts";
import { bundle } from "./support.ts";

const ts = createRequire(import.meta.url)("@tslab/typescript-for-tslab");

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const parse = (text) => ts.createSourceFile("file.ts", text, ts.ScriptTarget.Latest, true);

const LIBRARY = readdirSync(join(ROOT, "lib"), { recursive: true })
  .filter((name) => name.endsWith(".ts")).map((name) => `lib/${name.replaceAll(sep, "/")}`);
const BROWSER_SIDES = JSON.parse(read("package.json")).browser;

const RUNTIME_NAMES = /^(process|Buffer|Deno|Bun|require|setImmediate)$/;

/** The runtime's modules and globals that this code uses. Comments and fields of the same name do not count. */
function runtimeUses(text) {
  const uses = [];
  function visit(node) {
    const isField = node.parent?.name === node && node.parent.expression?.text !== "globalThis" &&
      !ts.isShorthandPropertyAssignment(node.parent);
    if (ts.isIdentifier(node) && !isField && RUNTIME_NAMES.test(node.text)) uses.push(node.text);
    if (ts.isStringLiteral(node) && /^(node:\w|bun:\w|Deno$|Bun$)/.test(node.text)) uses.push(node.text);
    ts.forEachChild(node, visit);
  }
  visit(parse(text));
  return uses;
}

test("no file of lib/ but the machine's side of the host uses the runtime", () => {
  const sample = `import "node:fs"; Buffer.from(stage.process); globalThis.Bun; // Deno`;
  assert.deepEqual(runtimeUses(sample), ["node:fs", "Buffer", "Bun"]);
  const portable = LIBRARY.filter((path) => !(`./${path}` in BROWSER_SIDES));
  assert.ok(portable.includes("lib/mod.ts"));
  assert.deepEqual(portable.flatMap((path) => runtimeUses(read(path)).map((use) => `${path}: ${use}`)), []);
});

test("each browser side has the exports of the file that it stands in for", async () => {
  const sides = LIBRARY.filter((path) => path.startsWith("lib/core/host/browser/")).map((path) =>
    `./${path}`
  );
  assert.deepEqual(
    [...Object.values(BROWSER_SIDES), "./lib/core/host/browser/assets.ts", "./lib/core/host/browser/files.ts"]
      .sort(),
    sides.sort(),
  );
  for (const [machine, browser] of Object.entries(BROWSER_SIDES)) {
    assert.match(machine, /^\.\/lib\/core\/host\//);
    const namesOf = async (path) =>
      Object.keys(await import(new URL(`../../../${path}`, import.meta.url).href));
    assert.deepEqual(await namesOf(browser), await namesOf(machine), browser);
  }
});

test("an install has one onnxruntime of each kind, because we pin what transformers.js pins", () => {
  const ours = JSON.parse(read("package.json")).dependencies;
  const theirs = JSON.parse(read("node_modules/@huggingface/transformers/package.json")).dependencies;
  for (const name of ["onnxruntime-web", "onnxruntime-node"]) assert.equal(ours[name], theirs[name], name);
});

test("the package bundles for a browser with no polyfill and nothing left to import", async () => {
  const { code, metafile, warnings } = await bundle([
    "tokenwalk",
    "tokenwalk/dataset",
    "tokenwalk/lesson",
    "tokenwalk/serving",
  ]);
  assert.deepEqual(warnings.map(({ text }) => text), []);
  assert.deepEqual(Object.values(metafile.outputs).flatMap(({ imports }) => imports), []);
  assert.doesNotMatch(code, /["']node:\w/);
  const bundled = Object.keys(metafile.inputs);
  assert.ok(bundled.includes("lib/core/host/browser/disk.ts"));
  assert.deepEqual(bundled.filter((path) => `./${path}` in BROWSER_SIDES), []);
});
