/**
 * Marks one learner's notebook. The course's lesson is opened first, with the course's checkers. The learner's cells
 * then run, and each answer that they give to `exercise` is judged by that lesson, in a cell that we send.
 */
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { copyFile, isInside } from "../files.ts";
import type { Message } from "../kernel/wire.ts";
import type { Cells, Kernels } from "./client.ts";
import { courseOf, isChecker, listImports, listModules, nameIn } from "./course.ts";
import { type HandIn, listExercises } from "./hand-ins.ts";
import { type Cell, codeCells, hasTag, type Notebook, sourceOf } from "./notebook.ts";
import { collectOutputs, plainText } from "./outputs.ts";

export interface Mark {
  /** `not-run` means that no answer reached the checker. */
  status: "solved" | "unsolved" | "not-run";
  /** What the checker said, or why it got no answer. */
  detail: string;
}

export interface MarkOptions {
  kernels: Kernels;
  /** A folder that is emptied for each notebook. The hand-ins themselves are only read. */
  scratch: string;
  skipGeneration: boolean;
  /** The time limit of each cell. */
  seconds: number;
}

/** How often a notebook starts again, without the cell that ended its kernel or ran out of time. */
const RESTARTS = 2;
/** The course's own cells may have to load a model, however short the learners' time limit is. */
const SECONDS_FOR_THE_COURSE = 900;

const EXERCISE_CALL = /\b([\w$]+)\s*\.\s*exercise\s*\(/g;

const defineMarker = (lesson: string) =>
  `const tokenwalkMarker = ((lesson: any, answers: Map<string, unknown>) => ({
  take: (id: string, answer?: unknown): any => answers.set(id, answer) && "",
  judge: async (id: string) => answers.has(id) ? await lesson.exercise(id, answers.get(id)) : undefined,
}))(${lesson}, new Map());`;

/** Whether a lesson's answers can be judged only with the model's weights. */
export const needsWeights = (lesson: Notebook): boolean =>
  codeCells(lesson).some((cell) => hasTag(cell, "exercise") && hasTag(cell, "weights"));

/** Resolves to the cell's error, if it has one. Rejects if the kernel dies or runs out of time. */
async function run(kernel: Cells, code: string, seconds: number, onMessage?: (message: Message) => void) {
  const request = { code, silent: false, store_history: true, allow_stdin: false, stop_on_error: false };
  const { status, traceback } = await kernel.request("execute_request", request, { seconds, onMessage });
  return status === "ok" ? undefined : [traceback ?? status].flat().join("\n");
}

/** Runs the course's cells up to the one that opens the lesson, and keeps that lesson from the learner's cells. */
async function openCourse(kernel: Cells, lesson: Notebook): Promise<void> {
  const sources = codeCells(lesson).map(sourceOf);
  const opening = sources.slice(0, sources.findIndex((code) => code.includes("openLesson(")) + 1);
  const [[, variable]] = sources.join("\n").matchAll(EXERCISE_CALL);
  for (const code of [...opening, defineMarker(variable)]) {
    const error = await run(kernel, code, SECONDS_FOR_THE_COURSE);
    if (error) {
      throw new Error(`The course's ${lesson.name} does not open, so nothing can be marked. ${error}`);
    }
  }
}

/** Undefined if the last cell gave no answer to this exercise. */
async function judge(kernel: Cells, id: string, seconds: number): Promise<Mark | undefined> {
  // Only the cell's result is kept. An answer may print without end, or display a verdict of its own.
  const results: Message[] = [];
  const error = await run(
    kernel,
    `await tokenwalkMarker.judge(${JSON.stringify(id)})`,
    seconds,
    (message) => {
      if (message.header.msg_type === "execute_result") results.push(message);
    },
  );
  if (error) return { status: "unsolved", detail: error };
  const { outputs, reports: { exercise: [report] } } = collectOutputs(results);
  return report &&
    { status: report.solved === true ? "solved" : "unsolved", detail: plainText(outputs).trim() };
}

/** Lays out the course's checkers and the learner's own modules in `scratch`. Returns the folder to run in. */
function prepareFolder(scratch: string, { notebook, lesson }: HandIn): string {
  const own = listImports(notebook).map((path) => [path, nameIn(dirname(notebook.path), path)])
    .filter(([, name]) => !name.startsWith("../") && !isChecker(name));
  // Notebooks in one folder share a compiler, which must not remember one learner's modules for the next.
  const folder = join(scratch, own.length > 0 ? randomUUID() : "work");
  mkdirSync(folder, { recursive: true });
  const stale = [scratch, folder].flatMap((place) => readdirSync(place).map((entry) => join(place, entry)));
  for (const path of stale.filter((entry) => entry !== folder && entry !== join(scratch, "work"))) {
    rmSync(path, { recursive: true, force: true });
  }
  for (const [path, name] of own) copyFile(path, join(folder, name));
  for (
    const path of listModules(lesson).filter((module) => isInside(courseOf(dirname(lesson.path)), module))
  ) {
    copyFile(path, join(folder, nameIn(dirname(lesson.path), path)));
  }
  return folder;
}

/** Runs the cells in one kernel, and adds to `marks`. Returns the cell that ended the kernel, if one did. */
async function markCells(
  kernel: Cells,
  cells: Cell[],
  marks: Map<string, Mark>,
  seconds: number,
): Promise<{ cell: Cell; reason: string } | undefined> {
  for (const cell of cells) {
    const source = sourceOf(cell);
    const code = source.replace(EXERCISE_CALL, "tokenwalkMarker.take(");
    const open = [...marks].filter(([id, { status }]) => status !== "solved" && source.includes(id));
    const fail = (ids: string[], detail: string) =>
      ids.forEach((id) => marks.set(id, { status: "not-run", detail }));
    try {
      const error = await run(kernel, code, seconds);
      for (const [id, earlier] of code === source ? [] : open) {
        const mark = await judge(kernel, id, seconds);
        if (mark) marks.set(id, mark);
        else if (error && earlier.status === "not-run") fail([id], error);
      }
    } catch (error) {
      const reason = (error as Error).message;
      fail(open.map(([id]) => id).filter((id) => marks.get(id)!.status !== "solved"), reason);
      return { cell, reason };
    }
  }
  return undefined;
}

/** The mark for each of the lesson's exercises. Rejects only if the course or the kernel itself is at fault. */
export async function markNotebook(
  handIn: HandIn,
  { kernels, scratch, skipGeneration, seconds }: MarkOptions,
): Promise<{ marks: Map<string, Mark>; notes: string[] }> {
  const { notebook, lesson, file, isEdited } = handIn;
  const initial: Mark = isEdited
    ? { status: "not-run", detail: "No cell that ran gave an answer to this exercise." }
    : { status: "unsolved", detail: "The notebook is as the course has it." };
  const marks = new Map(listExercises(lesson).map((id) => [id, initial]));
  const notes: string[] = [];
  const withWeights = !skipGeneration && needsWeights(lesson);
  let cells = codeCells(notebook).filter((cell) => withWeights || !hasTag(cell, "weights"));
  // The cells after the last answer cannot change a mark.
  cells = cells.slice(0, cells.findLastIndex((cell) => sourceOf(cell).search(EXERCISE_CALL) >= 0) + 1);

  while (isEdited && cells.length > 0 && notes.length <= RESTARTS) {
    const kernel = await kernels.start(prepareFolder(scratch, handIn));
    try {
      await openCourse(kernel, lesson);
      const ending = await markCells(kernel, cells, marks, seconds);
      if (!ending) break;
      notes.push(`${file}, cell ${codeCells(notebook).indexOf(ending.cell) + 1}: ${ending.reason}`);
      cells = cells.at(-1) === ending.cell ? [] : cells.filter((cell) => cell !== ending.cell);
    } finally {
      await kernel.stop();
    }
  }
  return { marks, notes };
}
