// The tree stays in the order that docs/architecture.md draws.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, posix } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { ENTRY_SOURCES, listFiles } from "../scripts/paths.ts";
import { ROOT } from "./support/inputs.ts";

const ts = createRequire(import.meta.url)("@tslab/typescript-for-tslab");

/** From the bottom up. A file imports only from its own layer and from those beneath it. */
const LAYERS = [
  ["lib/core/host/"],
  ["lib/core/hub/"],
  ["lib/core/jinja/"],
  ["lib/core/tokenizer/"],
  ["lib/core/model/"],
  ["lib/core/messages/"],
  ["lib/core/format/"],
  ["lib/steps/"],
  ["lib/explain/"],
  ["lib/view/"],
  ["lib/lesson/"],
  ["lib/tools/read/"],
  ["lib/tools/check/"],
  ["lib/tools/compare/"],
  ["lib/tools/audit/"],
  ["lib/tools/fix/"],
  ["lib/tools/dataset.ts", "lib/tools/serving.ts", "lib/mod.ts"],
  [
    "scripts/paths.ts",
    "scripts/files.ts",
    "scripts/model-files.ts",
    "scripts/build.js",
    "scripts/node-hooks.js",
  ],
  ["scripts/kernel/"],
  ["scripts/web/"],
  ["scripts/verify/"],
  ["scripts/cli/"],
  ["scripts/tokenwalk.ts", "scripts/bin.js", "scripts/entries/"],
  ["scripts/dev/"],
];

const layerOf = (path) => LAYERS.findIndex((parts) => parts.some((part) => path.startsWith(part)));

/** Imports of types and `import()` count too: a reader has to follow them all the same. */
function importsOf(path) {
  return ts.preProcessFile(readFileSync(join(ROOT, path), "utf8")).importedFiles
    .map(({ fileName }) => fileName)
    .filter((specifier) => /^\..*\.[jt]s$/.test(specifier))
    .map((specifier) => posix.join(posix.dirname(path), specifier));
}

const SOURCES = ["lib", "scripts"]
  .flatMap((folder) => listFiles(join(ROOT, folder)).map((name) => `${folder}/${name}`))
  .filter((path) => /\.[jt]s$/.test(path));
const IMPORTS = new Map(SOURCES.map((path) => [path, importsOf(path)]));

function findCircles(imports) {
  const circles = [];
  const visited = new Set();
  function visit(path, trail) {
    if (trail.includes(path)) circles.push([...trail.slice(trail.indexOf(path)), path].join(" → "));
    if (visited.has(path)) return;
    visited.add(path);
    for (const next of imports.get(path) ?? []) visit(next, [...trail, path]);
  }
  for (const path of imports.keys()) visit(path, []);
  return circles;
}

test("no file imports itself by way of others", () => {
  const circular = new Map([["a", ["b", "c"]], ["b", ["c"]], ["c", ["b"]]]);
  assert.deepEqual(findCircles(circular), ["b → c → b"]);
  assert.ok(IMPORTS.get("lib/mod.ts").length > 10, "The imports were read.");
  assert.deepEqual(findCircles(IMPORTS), []);
});

test("imports lead only downward", () => {
  assert.deepEqual(SOURCES.filter((path) => layerOf(path) < 0), [], "Give the folder a place in LAYERS.");
  const isUpward = (from, to) => layerOf(to) > layerOf(from);
  const upward = SOURCES.flatMap((from) =>
    IMPORTS.get(from).filter((to) => isUpward(from, to)).map((to) => `${from} → ${to}`)
  );
  assert.deepEqual(upward, []);
});

test("the programs import a folder of lib/core or lib/tools only through its entry file", () => {
  const isInner = (path) => /^lib\/(core|tools)\/\w+\/(?!mod\.ts$)/.test(path);
  assert.ok(isInner("lib/core/hub/open.ts") && !isInner("lib/core/hub/mod.ts"));
  const inner = SOURCES.filter((path) => path.startsWith("scripts/"))
    .flatMap((from) => IMPORTS.get(from).filter(isInner).map((to) => `${from} → ${to}`));
  assert.deepEqual(inner, [], "Export the name from the folder's mod.ts, and import it from there.");
});

test("every public function has a comment, and an example that asserts", async () => {
  const library = SOURCES.filter((path) => path.startsWith("lib/")).map((path) => join(ROOT, path));
  const program = ts.createProgram(library, {
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    noResolve: true,
    noLib: true,
    types: [],
  });
  const checker = program.getTypeChecker();
  const lacking = new Set();
  for (const [, source] of ENTRY_SOURCES) {
    const path = join(ROOT, source);
    const entryPoint = checker.getSymbolAtLocation(program.getSourceFile(path));
    for (const [name, value] of Object.entries(await import(pathToFileURL(path).href))) {
      if (typeof value !== "function" || String(value).startsWith("class")) continue;
      const symbol = checker.getAliasedSymbol(checker.tryGetMemberInModuleExports(name, entryPoint));
      const examples = symbol.getJsDocTags(checker).filter((tag) => tag.name === "example")
        .map(({ text }) => ts.displayPartsToString(text));
      // `deno test --doc` runs only a fenced block, and not one that is marked `ignore`.
      const shows = (code) => /```ts\n/.test(code) && /\bassert[.(]/.test(code) && code.includes(name);
      if (!symbol.getDocumentationComment(checker).length || !examples.some(shows)) lacking.add(name);
    }
  }
  assert.deepEqual([...lacking], []);
});

test("in the library, a type's name has one meaning", () => {
  const meanings = new Map();
  const clashes = [];
  // The browser's side of lib/core/host/ repeats the other side's names on purpose.
  for (
    const path of SOURCES.filter((path) =>
      path.startsWith("lib/") && !path.startsWith("lib/core/host/browser/")
    )
  ) {
    const source = ts.createSourceFile(
      path,
      readFileSync(join(ROOT, path), "utf8"),
      ts.ScriptTarget.Latest,
      true,
    );
    const isType = (node) =>
      ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node) || ts.isClassDeclaration(node);
    for (const node of source.statements.filter(isType)) {
      const meaning = node.type?.getText() ?? path;
      if ((meanings.get(node.name.text) ?? meaning) !== meaning) clashes.push(`${node.name.text} in ${path}`);
      meanings.set(node.name.text, meaning);
    }
  }
  assert.ok(meanings.has("Conversation"));
  assert.deepEqual(clashes, []);
});
