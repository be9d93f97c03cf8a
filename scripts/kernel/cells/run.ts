/** Runs compiled cells over one set of variables, and tracks which line each cell has reached. */
import { interruptSignal } from "../../../lib/core/host/mod.ts";
import type { Bundle } from "../wire.ts";
import type { CompiledCell } from "./compiler.ts";
import type { Place } from "./errors.ts";
import type { Host } from "./host.ts";
import { HOOKS, VARIABLES } from "./transform.ts";

export interface Cell extends CompiledCell {
  /** The number that Jupyter shows beside it. */
  count: number;
  source: string;
}

export type Outcome = { result?: Bundle } | { thrown: unknown; places: Place[]; stopped: boolean };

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
  const variables: Record<string, unknown> = Object.assign(Object.create(null), host.variables);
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
      const line = cell?.lineAt(Number(scriptLine) - 1, Number(column));
      return line ? { cell, line } : [];
    });
  }

  function placesOf(thrown: unknown): Place[] {
    return [...framesOf(thrown), ...Object.is(trail.thrown, thrown) ? trail.places : []];
  }

  function define(name: string, value: unknown): void {
    Object.defineProperty(variables, name, { value, writable: true, configurable: true, enumerable: true });
  }

  /** Until a name is assigned, it is `unfinished` and has its old value. */
  function declare(name: string, unfinished: Set<string>, isVar = false): void {
    unfinished.add(name);
    const old = Object.getOwnPropertyDescriptor(variables, name);
    Object.defineProperty(variables, name, {
      configurable: true,
      enumerable: false,
      get() {
        if (!old?.writable && !isVar) throw new ReferenceError(`${name} has no value yet.`);
        return old?.value;
      },
      set(value) {
        unfinished.delete(name);
        define(name, value);
      },
    });
  }

  async function run(cell: Cell, present: (value: unknown) => Promise<Bundle>): Promise<Outcome> {
    const name = `tokenwalk-cell-${cells.push(cell) - 1}.js`;
    const signal = interruptSignal();
    const before = new Map(Object.entries(variables));
    const unfinished = new Set<string>();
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
      const imported = cell.imports.flatMap(({ names }) => names.map(([local]) => local));
      for (const name of [...imported, ...cell.names]) declare(name, unfinished, cell.vars.includes(name));
      for (const { specifier, line, names } of cell.imports) {
        const module = await hooks.wait(line, host.importModule(specifier)) as Record<string, unknown>;
        for (const [local, exported] of names) {
          variables[local] = exported === "*" ? module : module[exported];
        }
      }
      Reflect.set(globalThis, CELL_GLOBAL, [variables, hooks, Math]);
      // A local `Math` is faster than a lookup through `with`. It keeps its name, because arquero parses it.
      const prologue = `const [${VARIABLES}, ${HOOKS}, ${
        "Math" in variables ? "" : "Math"
      }] = ${CELL_GLOBAL};`;
      const script = `(async () => { with (${CELL_GLOBAL}[0]) { ${prologue}\n${cell.script}\n}})()`;
      const value = await untilStopped((host.evaluate ?? evaluateGlobally)(script, name), signal);
      // The remaining names were never assigned, such as a `var` in a branch that was not taken.
      for (const name of unfinished) define(name, before.get(name));
      unfinished.clear();
      return value == null ? {} : { result: await untilStopped(present(value), signal) };
    } catch (thrown) {
      // Lets the cell's own `finally` blocks run.
      if (signal.aborted) await new Promise((resolve) => setTimeout(resolve));
      const places = placesOf(thrown);
      const hasStatement = places.some((place) => place.cell === cell && place.line >= reached);
      if (reached && !hasStatement) places.push({ cell, line: reached });
      for (const name of unreached) unfinished.add(name);
      for (const name of unfinished) {
        delete variables[name];
        if (before.has(name)) define(name, before.get(name));
        else if (!(name in globalThis)) declare(name, new Set());
      }
      return { thrown, places, stopped: signal.aborted };
    } finally {
      ended = true;
      cell.commit(unfinished);
    }
  }

  return { run, placesOf, isVariable: (name: string) => name in variables };
}
