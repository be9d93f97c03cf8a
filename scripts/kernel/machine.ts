/** The host of cells on Deno, Bun and Node: the disk, real modules, and a script that Ctrl-C can break. */
import { readdirSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { runInThisContext } from "node:vm";
import { interrupt } from "../../lib/interrupt.ts";
import { findDoor, LIBRARY, readPackage, ROOT } from "../paths.ts";
import type { Host, TypeScript } from "./cells/host.ts";

const ownRequire = createRequire(import.meta.url);
const notebookRequire = createRequire(resolve("cell.js"));
const ts: TypeScript = ownRequire("@tslab/typescript-for-tslab");

const withSlashes = (path: string) => path.replaceAll(sep, "/");

function listDoors(): Record<string, string> {
  const doors = ["tokenwalk", ...readdirSync(dirname(LIBRARY)).map((folder) => `tokenwalk/${folder}`)];
  return Object.fromEntries(
    doors.filter(findDoor).map((door) => [door, withSlashes(findDoor(door)!).replace(/\.js$/, ".d.ts")]),
  );
}

/** The file that an `import` in the notebook's folder means. */
function locate(specifier: string): string | undefined {
  const options = { moduleResolution: ts.ModuleResolutionKind.Bundler, allowJs: true, noDtsResolution: true };
  const { resolvedModule } = ts.resolveModuleName(specifier, resolve("cell.ts"), options, ts.sys);
  if (!resolvedModule) return undefined;
  const path = resolve(resolvedModule.resolvedFileName);
  // An installed package runs its compiled copy, and a notebook that names a door by its path must share that one.
  const folder = relative(join(ROOT, "lib"), dirname(path));
  const isDoor = basename(path).startsWith("mod.") && !folder.startsWith("..");
  return isDoor ? findDoor(`tokenwalk/${folder}`) ?? path : path;
}

/** A CommonJS module's exports are its default export too. */
function asModule(exports: unknown): object {
  return Object(exports).__esModule ? exports as object : { default: exports, ...Object(exports) };
}

async function importModule(specifier: string): Promise<object> {
  const importFile = (path: string) => import(pathToFileURL(path).href);
  const door = findDoor(specifier);
  if (door) return await importFile(door);
  if (isBuiltin(specifier)) return await import(specifier.replace(/^(node:)?/, "node:"));
  // A cell shares these with the library, wherever its notebook lies.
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
    // A signal that breaks a script reaches no listener.
    if (Object(error).code === "ERR_SCRIPT_EXECUTION_INTERRUPTED") interrupt();
    throw error;
  }
}

export const MACHINE: Host = {
  ts,
  system: ts.sys,
  layout: {
    tslab: withSlashes(dirname(ownRequire.resolve("tslab/dist/converter.js"))),
    typeRoot: withSlashes(dirname(dirname(ownRequire.resolve("@types/node/package.json")))),
    doors: listDoors(),
  },
  importModule,
  inspect: (value) => inspect(value, { depth: 4 }),
  evaluate,
  variables: { require: notebookRequire },
};
