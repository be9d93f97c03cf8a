// Lets Node run the TypeScript sources: node --import ./scripts/node-hooks.js FILE.ts
import { readFileSync } from "node:fs";
import { createRequire, register } from "node:module";

// Node loads this file a second time, on the thread where its hooks run.
if (!import.meta.url.endsWith("?hooks")) register(`${import.meta.url}?hooks`);

export function resolve(specifier, context, next) {
  const door = /^tokenwalk(\/\w+)?$/.exec(specifier);
  if (!door) return next(specifier, context);
  return next(new URL(`../lib${door[1] ?? ""}/mod.ts`, import.meta.url).href, context);
}

export function load(url, context, next) {
  if (!url.endsWith(".ts")) return next(url, context);
  const ts = createRequire(import.meta.url)("@tslab/typescript-for-tslab");
  const { outputText } = ts.transpileModule(readFileSync(new URL(url), "utf8"), {
    compilerOptions: { module: "esnext", target: "es2022" },
  });
  return { format: "module", source: outputText, shortCircuit: true };
}
