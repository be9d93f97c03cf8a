/** Runs cells in tslab's executor, with real ES modules behind their imports. */
import { basename, dirname, join, relative, resolve } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import type { Converter, Diagnostic } from "tslab/dist/converter.js";
import { interruptSignal } from "../../lib/interrupt.ts";
import { findDoor, ROOT } from "../paths.ts";
import { createConverter, createExecutor, ts } from "./tslab.ts";
import type { Bundle, CellError } from "./wire.ts";

const DISPLAY = Symbol.for("Jupyter.display");

/** What the cell under way has come to. tslab only prints these. */
let outcome: { diagnostics: Diagnostic[]; value?: unknown; thrown?: unknown };

const converter = createConverter();
const convert: Converter["convert"] = (declarations, source) => {
  const converted = converter.convert(declarations, source);
  outcome.diagnostics = converted.diagnostics;
  // tslab sees a top-level `await`, but not a top-level `for await`.
  return { ...converted, hasToplevelAwait: converted.hasToplevelAwait || /\bfor\s+await\b/.test(source) };
};
export const executor = createExecutor(
  process.cwd(),
  { node: { ...converter, convert }, browser: converter, close: converter.close },
  { log: (value) => outcome.value = value, error: (thrown) => outcome.thrown = thrown },
);

// tslab compiles imports to `require`, which cannot load an ES module. Those are imported beforehand.
const modules = new Map<string, object>();
const scope = Reflect.get(globalThis, "__tslab__") as { require(specifier: string): unknown };
const { require } = scope;
scope.require = (specifier) => modules.get(specifier) ?? require(specifier);

/** Where an ES module is, or undefined for what `require` can load. */
function locate(specifier: string): string | undefined {
  const door = findDoor(specifier);
  if (door) return pathToFileURL(door).href;
  if (specifier === "arquero") return specifier;
  const { resolvedModule } = ts.resolveModuleName(specifier, resolve("cell.ts"), {
    moduleResolution: ts.ModuleResolutionKind.Bundler,
  }, ts.sys);
  if (!resolvedModule || !specifier.startsWith(".")) return undefined;
  const path = resolve(resolvedModule.resolvedFileName);
  if (/\.(d\.ts|json|cjs)$/.test(path)) return undefined;
  // An installed package runs its compiled copy, and a notebook that names a door by its path must share that one.
  const folder = relative(join(ROOT, "lib"), dirname(path));
  const isDoor = basename(path).startsWith("mod.") && !folder.startsWith("..");
  return pathToFileURL(isDoor ? findDoor(`tokenwalk/${folder}`) ?? path : path).href;
}

async function importModules(source: string): Promise<void> {
  for (const { fileName: specifier } of ts.preProcessFile(source).importedFiles) {
    const url = locate(specifier);
    if (url) modules.set(specifier, { ...await import(url), __esModule: true });
  }
}

async function present(value: unknown): Promise<Bundle> {
  const display = (Object(value) as Record<symbol, unknown>)[DISPLAY];
  if (typeof display === "function") return await display.call(value);
  return { "text/plain": typeof value === "string" ? value : inspect(value, { depth: 4 }) };
}

/** The message and its causes. Stack frames would point into compiled code, which the learner never sees. */
export function describeError(thrown: unknown): CellError {
  const describe = (error: unknown) =>
    error instanceof Error ? [error.name, error.message] : ["Uncaught", inspect(error)];
  const [ename, evalue] = describe(thrown);
  const traceback = [`${ename}: ${evalue}`];
  let error = thrown;
  // The depth is limited because causes can form a circle.
  for (let depth = 0; depth < 4 && error instanceof Error && error.cause; depth++) {
    error = error.cause;
    const [name, message] = describe(error);
    if (!evalue.includes(message)) traceback.push(`Caused by ${name}: ${message}`);
  }
  return { ename, evalue, traceback };
}

function describeDiagnostics(source: string, diagnostics: Diagnostic[]): CellError {
  const lines = source.split(/\r?\n/);
  const traceback = diagnostics.flatMap(({ start, end, messageText }, i) => {
    const message = messageText.replace(/import\("[^"]*"\)\./g, "");
    // Further entries at one place explain the first.
    if (start.offset === diagnostics[i - 1]?.start.offset) return `  ${message}`;
    const line = lines[start.line] ?? "";
    const width = (end.line === start.line ? end.character : line.length) - start.character;
    const marks = " ".repeat(start.character) + "^".repeat(Math.max(width, 1));
    return [`Line ${start.line + 1}: ${message}`, `  ${line}`, `  ${marks}`];
  });
  const [evalue, ...rest] = traceback;
  return { ename: "TypeScriptError", evalue, traceback: [`TypeScriptError: ${evalue}`, ...rest] };
}

export async function runCell(source: string): Promise<{ result?: Bundle; error?: CellError }> {
  outcome = { diagnostics: [] };
  try {
    const signal = interruptSignal();
    await importModules(source);
    signal.throwIfAborted();
    if (!await executor.execute(source)) {
      const { diagnostics, thrown } = outcome;
      return { error: diagnostics.length ? describeDiagnostics(source, diagnostics) : describeError(thrown) };
    }
    const value = await outcome.value;
    return value === undefined ? {} : { result: await present(value) };
  } catch (thrown) {
    return { error: describeError(thrown) };
  }
}
