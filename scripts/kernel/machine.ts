/** The host of cells on Deno, Bun and Node: the disk, real modules, and a script that Ctrl-C can break. */
import { statSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join, resolve, sep } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { runInThisContext } from "node:vm";
import { interrupt } from "../../lib/core/host/mod.ts";
import { ENTRY_SOURCES, findEntryPoint, readPackage, ROOT } from "../paths.ts";
import { createTslabModule } from "./cells/display.ts";
import type { Host, TypeScript } from "./cells/host.ts";
import { publish } from "./output.ts";

const ownRequire = createRequire(import.meta.url);
const notebookRequire = createRequire(resolve("cell.js"));
const loadTypeScript = (): TypeScript => ownRequire("@tslab/typescript-for-tslab");
const TSLAB = createTslabModule(publish, process.version);

const withSlashes = (path: string) => path.replaceAll(sep, "/");

/** For each import name, the file that has its types. */
function listEntryPoints(): Record<string, string> {
  return Object.fromEntries(
    [...ENTRY_SOURCES.keys()].map((
      name,
    ) => [name, withSlashes(findEntryPoint(name)!).replace(/\.js$/, ".d.ts")]),
  );
}

/** Resolves an `import` from the notebook's folder to a file. */
function locate(specifier: string): string | undefined {
  const file = resolve(specifier);
  const isPlainPath = specifier.startsWith(".") && statSync(file, { throwIfNoEntry: false })?.isFile();
  const path = isPlainPath ? file : resolveWithCompiler(specifier);
  // An installed package runs its compiled copy. A notebook that imports an entry point by its path must share that.
  const [name] = [...ENTRY_SOURCES].find(([, source]) => join(ROOT, source) === path) ?? [];
  return name ? findEntryPoint(name) : path;
}

function resolveWithCompiler(specifier: string): string | undefined {
  const ts = loadTypeScript();
  const options = { moduleResolution: ts.ModuleResolutionKind.Bundler, allowJs: true, noDtsResolution: true };
  const { resolvedModule } = ts.resolveModuleName(specifier, resolve("cell.ts"), options, ts.sys);
  return resolvedModule && resolve(resolvedModule.resolvedFileName);
}

/** A CommonJS module's exports are its default export too. */
function asModule(exports: unknown): object {
  return Object(exports).__esModule ? exports as object : { default: exports, ...Object(exports) };
}

async function importModule(specifier: string): Promise<object> {
  const importFile = (path: string) => import(pathToFileURL(path).href);
  const entryPoint = findEntryPoint(specifier);
  if (entryPoint) return await importFile(entryPoint);
  if (specifier === "tslab") return TSLAB;
  if (isBuiltin(specifier)) return await import(specifier.replace(/^(node:)?/, "node:"));
  // A cell shares these with the library, wherever its notebook is.
  if (Object.hasOwn(readPackage().dependencies, specifier.match(/^(@[^/]+\/)?[^/]*/)![0])) {
    const module = await import(specifier);
    return { ...Object(module.default), ...module };
  }
  const path = locate(specifier);
  if (path && specifier.startsWith(".") && !/\.(json|cjs)$/.test(path)) return await importFile(path);
  try {
    return asModule(notebookRequire(specifier));
  } catch (error) {
    // `require` refuses a package with a top-level await, or one that has only an `import` entry.
    if (path) return await importFile(path);
    throw error;
  }
}

function evaluate(script: string, filename: string): unknown {
  try {
    return runInThisContext(script, { filename, breakOnSigint: true });
  } catch (error) {
    // A SIGINT that aborts a script does not reach the signal's listeners.
    if (Object(error).code === "ERR_SCRIPT_EXECUTION_INTERRUPTED") interrupt();
    throw error;
  }
}

export const MACHINE: Host = {
  get ts() {
    return loadTypeScript();
  },
  get system() {
    return loadTypeScript().sys;
  },
  layout: {
    tslab: withSlashes(dirname(ownRequire.resolve("tslab/dist/converter.js"))),
    typeRoot: withSlashes(dirname(dirname(ownRequire.resolve("@types/node/package.json")))),
    entryPoints: listEntryPoints(),
  },
  importModule,
  inspect: (value) => inspect(value, { depth: 4 }),
  evaluate,
  variables: {
    require: Object.assign(
      (name: string) => name === "tslab" ? TSLAB : notebookRequire(name),
      notebookRequire,
    ),
  },
};
