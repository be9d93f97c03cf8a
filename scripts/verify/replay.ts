/** Replays one notebook, cell by cell, in a kernel of its own. */
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Message } from "../kernel/wire.ts";
import type { Cells } from "./client.ts";
import { isEditedCopy, originOf } from "./copy.ts";
import { findSolutions } from "./course.ts";
import {
  type Cell,
  codeCells,
  hasTag,
  type Notebook,
  type Output,
  readNotebook,
  sourceOf,
} from "./notebook.ts";
import { collectOutputs, plainText, type Reports } from "./outputs.ts";
import { type CellOutcome, type Claim, type NotebookOutcome, quotedClaims } from "./results.ts";

export interface ReplayOptions {
  start(): Promise<Cells>;
  skipGeneration: boolean;
  /** The time limit of each cell. */
  seconds: number;
  onCell(number: number, of: number): void;
}

export interface Replay {
  notebook: Notebook;
  outcome: NotebookOutcome;
  claims: Claim[];
  /** Of each cell that ran. */
  outputs: Map<Cell, Output[]>;
}

export const SKIPPED = "its cell needs weights, and --skip-generation is set";

/** Runs code. If that fails, `error` says why, and the outputs are those that came before. */
async function execute(kernel: Cells, code: string, seconds: number) {
  const messages: Message[] = [];
  const request = { code, silent: false, store_history: true, allow_stdin: false, stop_on_error: false };
  const onMessage = (message: Message) => messages.push(message);
  let error: string | undefined;
  try {
    const { status, traceback } = await kernel.request("execute_request", request, { seconds, onMessage });
    if (status !== "ok") error = [traceback ?? status].flat().join("\n");
  } catch (thrown) {
    const { name, message } = thrown as Error;
    error = name === "TimeoutError" ? `${message} --timeout sets it.` : message;
  }
  return { error, ...collectOutputs(messages) };
}

/** The code of the cell with the same ID in another notebook. */
function counterpart(path: string | undefined, cell: Cell): string | undefined {
  const found = path && existsSync(path)
    ? readNotebook(path).cells.find(({ id }) => id === cell.id)
    : undefined;
  return found && sourceOf(found);
}

/** An untouched exercise must be unsolved, and its solution must solve it. */
async function checkExercise(
  notebook: Notebook,
  cell: Cell,
  { exercise: [report] }: Reports,
  run: (code: string) => ReturnType<typeof execute>,
) {
  const bare = (code: string) => code.replace(/\s+/g, "");
  const origin = originOf(notebook);
  const original = counterpart(origin, cell);
  // The course may be out of reach, as on a stick that was taken out.
  const edited = original === undefined ? isEditedCopy(notebook) : bare(original) !== bare(sourceOf(cell));
  const solutions = join(dirname(notebook.path), "solutions");
  const solution = counterpart(findSolutions(notebook.path), cell) ??
    counterpart(findSolutions(origin), cell);
  const tried = solution === undefined ? undefined : await run(solution);
  const solved = report?.solved === true;
  const solution_solved = tried ? !tried.error && tried.reports.exercise.at(-1)?.solved === true : null;

  let fault: string | undefined;
  if (!report && !edited) fault = "The cell is tagged `exercise`, but checks none.";
  else if (solved && !edited) fault = "The exercise passes untouched.";
  else if (!tried) fault = `${join(solutions, notebook.name)} has no solution with the cell ID ${cell.id}.`;
  else if (!solution_solved) {
    fault = `The solution does not pass. ${tried.error ?? plainText(tried.outputs)}`.trim();
  }
  return { fault, exercise: { id: String(report?.id ?? cell.id), edited, solved, solution_solved } };
}

function readClaim({ id, status, expected = null, actual = null, ...words }: Record<string, unknown>) {
  const known = status === "pass" || status === "not-run" ? status : "fail";
  const { reason, statement } = words as Pick<Claim, "reason" | "statement">;
  return { id: String(id), status: known, expected, actual, reason, statement } as const;
}

/** The outcome of a notebook none of whose cells has run. */
export function unreached(notebook: Notebook, skipGeneration: boolean): Replay {
  const cells = codeCells(notebook).map((cell, i): CellOutcome => ({
    cell: i + 1,
    id: cell.id,
    status: "not-run",
    reason: skipGeneration && hasTag(cell, "weights") ? SKIPPED : "its cell was not reached",
    text: "",
  }));
  return {
    notebook,
    outcome: {
      name: notebook.name,
      status: "not-run",
      partly_run: false,
      seconds: 0,
      errors: [],
      cells,
      runs: [],
      exercises: [],
    },
    claims: quotedClaims(notebook, cells),
    outputs: new Map(),
  };
}

/** Never rejects: whatever goes wrong is in the outcome. The first cell that fails ends the notebook. */
export async function replay(notebook: Notebook, options: ReplayOptions): Promise<Replay> {
  const started = performance.now();
  const { outcome, outputs } = unreached(notebook, options.skipGeneration);
  const { cells, errors } = outcome;
  const reported: Claim[] = [];
  let kernel: Cells | undefined;
  let number: number | null = null;
  try {
    kernel = await options.start();
    const run = (source: string) => execute(kernel!, source, options.seconds);
    for (const [i, cell] of codeCells(notebook).entries()) {
      if (cells[i].reason === SKIPPED) continue;
      number = i + 1;
      const at = { cell: number };
      options.onCell(number, cells.length);
      const { error, outputs: shown, reports } = await run(sourceOf(cell));
      outputs.set(cell, shown);
      cells[i] = { ...at, id: cell.id, status: "pass", text: plainText(shown) };
      for (const claim of reports.claims) {
        reported.push({ ...readClaim(claim), notebook: notebook.name, ...at });
      }
      for (const layers of reports.run) outcome.runs.push({ ...at, cell_id: cell.id, ...layers });
      if (error) {
        Object.assign(cells[i], { status: "fail", reason: "its cell failed" });
        throw new Error(error);
      }
      if (!hasTag(cell, "exercise")) continue;
      const { exercise, fault } = await checkExercise(notebook, cell, reports, run);
      outcome.exercises.push({ ...exercise, ...at });
      if (fault) errors.push({ ...at, message: fault });
    }
  } catch (error) {
    errors.push({ cell: number, message: (error as Error).message });
  } finally {
    await kernel?.stop();
  }

  outcome.status = errors.length || reported.some((claim) => claim.status === "fail") ? "fail" : "pass";
  outcome.partly_run = outcome.status === "pass" && cells.some(({ status }) => status === "not-run");
  outcome.seconds = Math.round((performance.now() - started) / 100) / 10;
  const unreported = quotedClaims(notebook, cells).filter(({ id }) => !reported.some((c) => c.id === id));
  return { notebook, outcome, outputs, claims: [...reported, ...unreported].sort((a, b) => a.cell - b.cell) };
}
