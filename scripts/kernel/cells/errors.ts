/** Errors as a learner reads them: the message, and the lines of the notebook that led to it. */
import type { Diagnostic } from "tslab/dist/converter.js";
import type { CellError } from "../wire.ts";
import { withoutHolders } from "./variables.ts";

/** A line of a cell, from 1. */
export interface Place {
  cell: { count: number; source: string };
  line: number;
}

/** TypeScript's codes for a name that nothing declares. */
const UNKNOWN_NAME = [2304, 2552, 18004];
/** Its codes for a property and for a string that are nearly right. */
const NEAR_MISS = [2561, 2820];
/** A long stack trace is shortened to this many lines: the innermost calls, and the outermost one. */
const MOST_PLACES = 6;

const linesOf = (source: string) => source.split(/\r\n|[\n\r\u2028\u2029]/);

/** `places` go from the innermost call outwards. A line outside the `current` cell is shown with its cell's number. */
export function showPlaces(places: Place[], current?: Place["cell"]): string[] {
  const texts = new Map(places.map(({ cell, line }) => [
    cell === current ? `Line ${line}:` : `Line ${line} of cell [${cell.count}]:`,
    `  ${linesOf(cell.source)[line - 1]}`,
  ]));
  return [...texts].filter((_, i) => i < MOST_PLACES - 1 || i === texts.size - 1).flat();
}

/** The message and its causes. */
export function describeThrown(thrown: unknown, inspect: (value: unknown) => string): CellError {
  const describe = (error: unknown) =>
    error instanceof Error
      ? [String(error.name), withoutHolders(String(error.message))]
      : ["Uncaught", inspect(error)];
  const [ename, evalue] = describe(thrown);
  const traceback = [`${ename}: ${evalue}`];
  let error = thrown;
  // The depth is limited because causes can form a cycle.
  for (let depth = 0; depth < 4 && error instanceof Error && error.cause; depth++) {
    error = error.cause;
    const [name, message] = describe(error);
    if (!evalue.includes(message)) traceback.push(`Caused by ${name}: ${message}`);
  }
  return { ename, evalue, traceback };
}

/** TypeScript names a misspelt option last, after lines about overloads and types. That line is enough by itself. */
function preferSuggestions(diagnostics: Diagnostic[]): Diagnostic[] {
  return diagnostics.filter((diagnostic) => {
    const suggestion = diagnostics.find(({ start, code }) =>
      start.offset === diagnostic.start.offset && NEAR_MISS.includes(code)
    );
    return !suggestion || suggestion === diagnostic;
  });
}

export function describeDiagnostics(
  source: string,
  all: Diagnostic[],
  entryPointOf: (name: string) => string | undefined,
): CellError {
  const lines = linesOf(source);
  const diagnostics = preferSuggestions(all);
  const traceback = diagnostics.flatMap(({ start, end, messageText, code }, i) => {
    let message = messageText.replace(/import\("[^"]*"\)\./g, "");
    // A further diagnostic at the same position explains the first one.
    if (start.offset === diagnostics[i - 1]?.start.offset) return `  ${message}`;
    const name = source.slice(start.offset, end.offset);
    const entryPoint = UNKNOWN_NAME.includes(code) && entryPointOf(name);
    if (entryPoint) message = `Cannot find name '${name}'. Add: import { ${name} } from "${entryPoint}";`;
    // The error of an incomplete cell is on an extra line that tslab adds. Show the cell's last line instead.
    if (start.line >= lines.length) return [`Line ${lines.length}: ${message}`, `  ${lines.at(-1)}`];
    const line = lines[start.line];
    const width = (end.line === start.line ? end.character : line.length) - start.character;
    const marks = " ".repeat(start.character) + "^".repeat(Math.max(width, 1));
    return [`Line ${start.line + 1}: ${message}`, `  ${line}`, `  ${marks}`];
  });
  const [evalue, ...rest] = traceback;
  return { ename: "TypeScriptError", evalue, traceback: [`TypeScriptError: ${evalue}`, ...rest] };
}
