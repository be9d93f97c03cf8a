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
import { createCompiler } from "./compiler.ts";
import { describeDiagnostics, describeThrown, showPlaces } from "./errors.ts";
import type { Host } from "./host.ts";
import { createRunner } from "./run.ts";

interface CursorRequest {
  code: string;
  cursor_pos: number;
}

export type Session = ReturnType<typeof createSession>;

const DISPLAY = Symbol.for("Jupyter.display");
const STOPPED = "The cell was stopped.";

/** Jupyter counts a cursor's position in code points, and TypeScript in UTF-16 units. */
const cursorOf = ({ code, cursor_pos }: CursorRequest) => [...code].slice(0, cursor_pos).join("").length;

export function createSession(host: Host) {
  const runner = createRunner(host);
  const compiler = createCompiler(host, runner.isVariable);

  async function present(value: unknown): Promise<Bundle> {
    const display = (Object(value) as Record<symbol, unknown>)[DISPLAY];
    if (typeof display === "function") return await display.call(value);
    return { "text/plain": typeof value === "string" ? value : host.inspect(value) };
  }

  /** Never rejects. `count` is the number that Jupyter shows beside the cell. */
  async function execute(source: string, count: number): Promise<{ result?: Bundle; error?: CellError }> {
    try {
      const compiled = compiler.compile(source);
      if (Array.isArray(compiled)) {
        return { error: describeDiagnostics(source, compiled, compiler.entryPointOf) };
      }
      const cell = { ...compiled, source, count };
      const outcome = await runner.run(cell, present);
      if (!("thrown" in outcome)) return outcome;
      const error = outcome.stopped
        ? { ename: "Interrupted", evalue: STOPPED, traceback: [STOPPED] }
        : describeThrown(outcome.thrown, host.inspect);
      error.traceback.push(...showPlaces(outcome.places, cell));
      return { error };
    } catch (thrown) {
      return { error: describeThrown(thrown, host.inspect) };
    }
  }

  return {
    execute,
    /** The stop button. It takes effect when the cell, or the library, next awaits. */
    interrupt,

    /** The text for an error that no cell was waiting for, such as one in a timer. */
    describeStray: (thrown: unknown): string =>
      [...describeThrown(thrown, host.inspect).traceback, ...showPlaces(runner.placesOf(thrown))].join("\n"),

    complete(request: CursorRequest) {
      const { start, end, candidates } = compiler.complete(request.code, cursorOf(request));
      const inPoints = (units: number) => [...request.code.slice(0, units)].length;
      return { matches: candidates, cursor_start: inPoints(start), cursor_end: inPoints(end), metadata: {} };
    },

    inspect(request: CursorRequest) {
      const text = compiler.describe(request.code, cursorOf(request));
      return { found: text !== "", data: text ? { "text/plain": text } : {}, metadata: {} };
    },

    isComplete({ code }: { code: string }) {
      const { completed, indent } = compiler.isComplete(code);
      return completed ? { status: "complete" } : { status: "incomplete", indent };
    },

    info: () => ({
      protocol_version: "5.3",
      implementation: "tslab",
      implementation_version: "1.0.0",
      banner: "TypeScript",
      language_info: {
        name: "typescript",
        version: host.ts.version,
        mimetype: "text/typescript",
        file_extension: ".ts",
        // JupyterLab reads `mode`, and the classic notebook the other two.
        codemirror_mode: { mode: "typescript", name: "javascript", typescript: true },
      },
    }),
  };
}
