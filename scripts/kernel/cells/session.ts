/**
 * One notebook's cells: type errors, running, completion and inspection. Nothing in this folder knows a
 * transport or a machine, so it runs in a Web Worker too. A host (`Host` in host.ts) provides:
 *
 * - `ts`: the module @tslab/typescript-for-tslab.
 * - `system` and `layout`: the type files, and tslab's converter as text. Without a disk, take
 *   `takeSnapshot()` of ../snapshot.ts at build time, and pass `systemOf(snapshot)` and `snapshot.layout`.
 * - `importModule`: the module for a specifier. Its "tokenwalk" must share lib/core/host/interrupt.ts with these files.
 * - `inspect`: a value as plain text.
 *
 * The host also runs one cell at a time, and captures `console` and the library's displays. Requests and
 * replies are the contents of Jupyter's messages, without `status`.
 */
import { interrupt } from "../../../lib/core/host/mod.ts";
import type { Bundle, CellError } from "../wire.ts";
import { type CompiledCell, createCompiler } from "./compiler.ts";
import { describeDiagnostics, describeThrown, showPlaces } from "./errors.ts";
import { VERSIONS } from "./display.ts";
import type { Host } from "./host.ts";
import { createRunner } from "./run.ts";

interface CursorRequest {
  code: string;
  cursor_pos: number;
}

interface Executed {
  result?: Bundle;
  error?: CellError;
}

export type Session = ReturnType<typeof createSession>;

const DISPLAY = Symbol.for("Jupyter.display");
const STOPPED = "The cell was stopped.";

/** Jupyter counts a cursor's position in code points, and TypeScript in UTF-16 units. */
const cursorOf = ({ code, cursor_pos }: CursorRequest) => [...code].slice(0, cursor_pos).join("").length;

export function createSession(host: Host) {
  const runner = createRunner(host);
  // An exercise catches what an answer throws, and asks here for the line that threw it.
  const lineOf = (thrown: unknown) => runner.placesOf(thrown)[0];
  Reflect.set(globalThis, Symbol.for("tokenwalk.lineOf"), lineOf);
  /** It takes seconds to make, and a session that is given compiled cells never needs it. */
  let created: ReturnType<typeof createCompiler> | undefined;
  const compiler = () => created ??= createCompiler(host);

  async function present(value: unknown): Promise<Bundle> {
    const display = (Object(value) as Record<symbol, unknown>)[DISPLAY];
    if (typeof display === "function") return await display.call(value);
    return { "text/plain": typeof value === "string" ? value : host.inspect(value) };
  }

  function compile(source: string): { compiled?: CompiledCell; error?: CellError } {
    try {
      const compiled = compiler().compile(source);
      if (!Array.isArray(compiled)) return { compiled };
      return { error: describeDiagnostics(source, compiled, compiler().entryPointOf) };
    } catch (thrown) {
      return { error: describeThrown(thrown, host.inspect) };
    }
  }

  /** Never rejects. `count` is the number that Jupyter shows beside the cell. */
  async function run(
    compiled: CompiledCell,
    source: string,
    count: number,
  ): Promise<Executed & { unfinished: string[] }> {
    const cell = { ...compiled, source, count };
    const outcome = await runner.run(cell, present);
    if (!("thrown" in outcome)) return outcome;
    let error: CellError = { ename: "Interrupted", evalue: STOPPED, traceback: [STOPPED] };
    try {
      if (!outcome.stopped) error = describeThrown(outcome.thrown, host.inspect);
    } catch (thrown) {
      error = describeThrown(thrown, host.inspect); // A getter of the thrown value threw in turn.
    }
    error.traceback.push(...showPlaces(outcome.places, cell));
    return { error, unfinished: outcome.unfinished };
  }

  /** Compiles a cell, runs it, and keeps its types. */
  async function execute(source: string, count: number): Promise<Executed> {
    const { compiled, error } = compile(source);
    if (!compiled) return { error };
    const { unfinished, ...executed } = await run(compiled, source, count);
    compiler().commit(unfinished);
    return executed;
  }

  return {
    execute,
    /** The parts of `execute`, for `verify`, which compiles in one process and runs in another. */
    compile,
    run,
    commit: (unfinished: string[]) => compiler().commit(unfinished),
    reset: () => created?.reset(),

    /** Loads the compiler and the library's types, unless a request has done so. */
    warmUp(): void {
      if (!created) compile('import { openLesson } from "tokenwalk"; openLesson().then(String);');
    },

    /** The stop button. It takes effect when the cell, or the library, next awaits. */
    interrupt,

    /** The text for an error that no cell was waiting for, such as one in a timer. */
    describeStray: (thrown: unknown): string =>
      [...describeThrown(thrown, host.inspect).traceback, ...showPlaces(runner.placesOf(thrown))].join("\n"),

    complete(request: CursorRequest) {
      const { start, end, candidates } = compiler().complete(request.code, cursorOf(request));
      const inPoints = (units: number) => [...request.code.slice(0, units)].length;
      return { matches: candidates, cursor_start: inPoints(start), cursor_end: inPoints(end), metadata: {} };
    },

    inspect(request: CursorRequest) {
      const text = compiler().describe(request.code, cursorOf(request));
      return { found: text !== "", data: text ? { "text/plain": text } : {}, metadata: {} };
    },

    isComplete({ code }: { code: string }) {
      const { completed, indent } = compiler().isComplete(code);
      return completed ? { status: "complete" } : { status: "incomplete", indent };
    },

    info: () => ({
      protocol_version: "5.3",
      implementation: "tslab",
      implementation_version: "1.0.0",
      banner: "TypeScript",
      language_info: {
        name: "typescript",
        version: VERSIONS.typescript,
        mimetype: "text/typescript",
        file_extension: ".ts",
        // JupyterLab reads `mode`, and the classic notebook the other two.
        codemirror_mode: { mode: "typescript", name: "javascript", typescript: true },
      },
    }),
  };
}
