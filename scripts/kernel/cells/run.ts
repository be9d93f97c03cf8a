/** Runs compiled cells over one set of variables, and tracks which line each cell has reached. */
import { interruptSignal } from "../../../lib/core/host/mod.ts";
import type { Bundle } from "../wire.ts";
import type { CompiledCell } from "./compiler.ts";
import type { Place } from "./errors.ts";
import type { Host } from "./host.ts";
import { HOOKS } from "./transform.ts";
import { createVariables, holderName } from "./variables.ts";

export interface Cell extends CompiledCell {
  /** The number that Jupyter shows beside it. */
  count: number;
  source: string;
}

/** `unfinished` are the names that the cell declares, but did not get to assign. */
export type Outcome =
  & { unfinished: string[] }
  & ({ result?: Bundle } | { thrown: unknown; places: Place[]; stopped: boolean });

/** Rewritten code calls these to report its line. A stack trace misses most awaits, and thrown non-errors. */
interface Hooks {
  /** Called before each top-level statement. */
  reach(line: number): void;
  /** Called at the line where a hoisted function was written. */
  define(line: number, name: string): void;
  /** Wraps the value of each `throw`. */
  raise(line: number, thrown: unknown): unknown;
  /** Wraps the value of each `await` in a function, so that the stop button can reject it, as in Python. */
  wait(line: number, value: unknown): Promise<unknown>;
  waitAtTop(line: number, value: unknown): Promise<unknown>;
  import(line: number, specifier: string): Promise<object>;
}

/** The name of the global through which a script gets its variables and hooks. */
const CELL_GLOBAL = "__tokenwalk_cell__";
const FRAME = /tokenwalk-cell-(\d+)\.js:(\d+):(\d+)/g;

/** A script copies these to local variables, to save a lookup through `with`. arquero needs their plain names. */
const COMMON_GLOBALS = (
  "undefined NaN Infinity Math Number String Boolean BigInt Symbol Object Array Map Set JSON parseInt parseFloat " +
  "isNaN isFinite Uint8Array Uint16Array Uint32Array Int8Array Int16Array Int32Array Float32Array Float64Array"
).split(" ");

/** The line of the cell for a position in its script. */
function lineAt({ lines }: Cell, scriptLine: number, column: number): number | undefined {
  const onLine = lines.filter(([line]) => line === scriptLine);
  return (onLine.findLast(([, start]) => start <= column) ?? onLine[0])?.[2];
}

const evaluateGlobally = (script: string, name: string) => (0, eval)(`${script}\n//# sourceURL=${name}`);

/** The awaits that the stop button rejects. They share a listener, since Node warns of more than ten. */
const waits = new WeakMap<AbortSignal, Set<(reason: unknown) => void>>();

function untilStopped<T>(value: T, signal = interruptSignal()): Promise<Awaited<T>> {
  const waiting = waits.get(signal) ?? new Set();
  if (!waits.has(signal)) {
    waits.set(signal, waiting);
    signal.addEventListener("abort", () => waiting.forEach((reject) => reject(signal.reason)));
  }
  return new Promise((resolve, reject) => {
    waiting.add(reject);
    Promise.resolve(value).then(resolve, reject).finally(() => waiting.delete(reject));
    signal.throwIfAborted();
  });
}

export function createRunner(host: Host) {
  const { scope, holders, declare } = createVariables(host.variables);
  const cells: Cell[] = [];
  /** The last value that was thrown, and the places that it has passed since. */
  let trail: { thrown?: unknown; places: Place[] } = { places: [] };
  // The default of 10 frames ends inside the library, before the cell that called it.
  Error.stackTraceLimit = 200;

  function framesOf(error: unknown): Place[] {
    const stack = error instanceof Error ? String(error.stack) : "";
    return [...stack.matchAll(FRAME)].flatMap(([, index, scriptLine, column]) => {
      const cell = cells[Number(index)];
      // The script has one line before the cell's code.
      const line = cell && lineAt(cell, Number(scriptLine) - 1, Number(column));
      return line ? { cell, line } : [];
    });
  }

  function placesOf(thrown: unknown): Place[] {
    return [...framesOf(thrown), ...Object.is(trail.thrown, thrown) ? trail.places : []];
  }

  function toScript(cell: Cell): string {
    const held = [...new Set([...cell.held, ...Object.keys(host.variables ?? {})])];
    const locals = [
      `${HOOKS} = ${CELL_GLOBAL}.hooks`,
      `{ ${held.map((name) => `${name}: ${holderName(name)}`)} } = ${CELL_GLOBAL}.holders`,
      `{ ${COMMON_GLOBALS.filter((name) => !(name in scope))} } = ${CELL_GLOBAL}.globals`,
    ];
    return `(async () => { with (${CELL_GLOBAL}.scope) { const ${locals};\n${cell.script}\n}})()`;
  }

  async function run(cell: Cell, present: (value: unknown) => Promise<Bundle>): Promise<Outcome> {
    const name = `tokenwalk-cell-${cells.push(cell) - 1}.js`;
    const signal = interruptSignal();
    const imported = cell.imports.flatMap(({ names }) => names.map(([local]) => local));
    const { unfinished, finish, rollBack } = declare([...imported, ...cell.names], cell.vars);
    const unreached = new Set(cell.functions);
    let reached = 0;
    let ended = false;
    trail = { places: [] };

    const hooks: Hooks = {
      reach(line) {
        if (ended) throw signal.reason;
        reached = line || reached;
      },
      define: (_, name) => void unreached.delete(name),
      raise(line, thrown) {
        const passed = Object.is(trail.thrown, thrown) && thrown instanceof Error ? trail.places : [];
        const callers = thrown instanceof Error ? [] : framesOf(new Error());
        trail = { thrown, places: [...passed, { cell, line }, ...callers] };
        return thrown;
      },
      wait: (line, value) =>
        untilStopped(value).catch((thrown) => {
          if (!Object.is(trail.thrown, thrown)) trail = { thrown, places: [] };
          trail.places.push({ cell, line });
          throw thrown;
        }),
      // A cell that caught the interrupt must not keep running while the next cell runs.
      waitAtTop: (line, value) => signal.aborted ? new Promise(() => {}) : hooks.wait(line, value),
      import: (_, specifier) => host.importModule(specifier),
    };

    try {
      for (const { specifier, line, names } of cell.imports) {
        const module = await hooks.wait(line, host.importModule(specifier)) as Record<string, unknown>;
        for (const [local, exported] of names) {
          scope[local] = exported === "*" ? module : module[exported];
        }
      }
      Reflect.set(globalThis, CELL_GLOBAL, { scope, holders, hooks, globals: globalThis });
      const value = await untilStopped((host.evaluate ?? evaluateGlobally)(toScript(cell), name), signal);
      finish();
      return { unfinished: [], ...value != null && { result: await untilStopped(present(value), signal) } };
    } catch (thrown) {
      // Lets the cell's own `finally` blocks run.
      if (signal.aborted) await new Promise((resolve) => setTimeout(resolve));
      const places = placesOf(thrown);
      const hasStatement = places.some((place) => place.cell === cell && place.line >= reached);
      if (reached && !hasStatement) places.push({ cell, line: reached });
      rollBack(unreached);
      return { thrown, places, stopped: signal.aborted, unfinished: [...unfinished] };
    } finally {
      ended = true;
    }
  }

  return { run, placesOf };
}
