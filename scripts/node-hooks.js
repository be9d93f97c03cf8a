// Lets Node run the TypeScript sources: node --import ./scripts/node-hooks.js FILE.ts
import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire, register } from "node:module";

// Node loads this file a second time, on the thread where its hooks run.
if (!import.meta.url.endsWith("?hooks")) register(`${import.meta.url}?hooks`);

const ROOT = new URL("../", import.meta.url);
const { imports } = JSON.parse(readFileSync(new URL("deno.json", ROOT), "utf8"));

export function resolve(specifier, context, next) {
  return next(
    Object.hasOwn(imports, specifier) ? new URL(imports[specifier], ROOT).href : specifier,
    context,
  );
}

const require = createRequire(import.meta.url);
const COMPILER = "@tslab/typescript-for-tslab";
const OPTIONS = { compilerOptions: { module: "esnext", target: "es2022" } };
const CACHE = new URL("../node_modules/.cache/tokenwalk/node-hooks/", import.meta.url);

/** Compiling takes seconds in each process and thread, so the result is kept under the hash of all that made it. */
function compile(source) {
  const inputs = JSON.stringify([require(`${COMPILER}/package.json`).version, OPTIONS, source]);
  const cached = new URL(createHash("sha256").update(inputs).digest("hex"), CACHE);
  if (existsSync(cached)) return readFileSync(cached, "utf8");
  const { outputText } = require(COMPILER).transpileModule(source, OPTIONS);
  try {
    const draft = new URL(randomUUID(), CACHE);
    mkdirSync(CACHE, { recursive: true });
    writeFileSync(draft, outputText);
    renameSync(draft, cached);
  } catch {
    // A clone that is read-only compiles each time.
  }
  return outputText;
}

export function load(url, context, next) {
  if (!url.endsWith(".ts")) return next(url, context);
  return { format: "module", source: compile(readFileSync(new URL(url), "utf8")), shortCircuit: true };
}
