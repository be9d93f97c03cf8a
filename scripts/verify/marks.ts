/** `verify --mark`: marks a folder of learners' notebooks, and writes the table as CSV and as a page. */
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import process from "node:process";
import { sha256 } from "../../lib/core/hub/mod.ts";
import { interrupt, interruptSignal, writeAtomic } from "../../lib/core/host/mod.ts";
import { chooseModel } from "../../lib/lesson/choose.ts";
import type { KernelSpec } from "../kernel/spec.ts";
import { findLearners, type Learner, listExercises } from "./hand-ins.ts";
import { openLocalKernels } from "./kernels.ts";
import { type Mark, markNotebook, needsWeights } from "./mark.ts";
import type { Notebook } from "./notebook.ts";
import { say } from "./report.ts";
import { SIGNALS } from "./run.ts";
import { escape, isLessonPage, note, page, titleOf } from "./site-html.ts";

interface Row extends Learner {
  marks: Map<Notebook, Map<string, Mark>>;
}

const SYMBOLS = { "solved": ["pass", "✓"], "unsolved": ["fail", "✗"], "not-run": ["not-run", "!"] };
const LEGEND = "✓ solved · ✗ not solved · ! no answer reached the checker · – not handed in";

/** A row's marks in the order of the columns. A lesson that was not handed in has none. */
function marksOf(row: Row, lessons: Notebook[]): (Mark | undefined)[] {
  return lessons.flatMap((lesson) => listExercises(lesson).map((id) => row.marks.get(lesson)?.get(id)));
}

const countSolved = (marks: (Mark | undefined)[]) => marks.filter((mark) => mark?.status === "solved").length;

/** An apostrophe keeps a spreadsheet from reading text as a formula, or a name such as 007 or 3-1 as a number. */
export function csvText(text: string): string {
  const isMisread = /^[\s=+@＝＋－＠-]|^[\d\s.,:/%()e+-]*\d[\s%)]*$|^(true|false)$/i.test(text);
  return `"${isMisread ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function renderCsv(rows: Row[], lessons: Notebook[]): string {
  const exercises = lessons.flatMap((lesson) =>
    listExercises(lesson).map((id) => `${lesson.name.replace(/\.ipynb$/, "")}: ${id}`)
  );
  const lines = rows.map((row) => {
    const marks = marksOf(row, lessons);
    const points = marks.map((mark) => mark ? Number(mark.status === "solved") : "");
    return [csvText(row.name), countSolved(marks), ...points, csvText(row.notes.join(" "))];
  });
  const header = ["learner", "solved", ...exercises, "notes"].map(csvText);
  // Without a byte order mark, Excel does not read the names as UTF-8.
  return `\ufeff${[header, ...lines].map((cells) => `${cells.join(",")}\r\n`).join("")}`;
}

function renderDetails({ name, handIns, notes, marks }: Row, i: number): string {
  const items = handIns.flatMap(({ file, lesson }) =>
    [...marks.get(lesson) ?? []].filter(([, { status }]) => status !== "solved")
      .map(([id, { detail }]) => `${file}, ${id}: ${detail}`)
  );
  const boxes = [...notes, ...items].map((text) =>
    `<pre class="output">${escape(text.slice(0, 2000))}</pre>`
  );
  const files = note(handIns.map(({ file }) => file).join(", "));
  return `<h3 id="learner-${i}">${escape(name)}</h3>${files}${boxes.join("")}`;
}

function renderPage(rows: Row[], lessons: Notebook[], about: string, csv: string): string {
  const titles = lessons.map((lesson) =>
    `<th colspan="${listExercises(lesson).length}">${escape(titleOf(lesson))}</th>`
  );
  const ids = lessons.flatMap(listExercises).map((id) => `<th>${escape(id)}</th>`);
  const body = rows.map((row, i) => {
    const marks = marksOf(row, lessons);
    const cells = marks.map((mark) => {
      const [style, symbol] = mark ? SYMBOLS[mark.status] : ["not-run", "–"];
      return `<td class="${style}">${symbol}</td>`;
    });
    const name = `<a href="#learner-${i}">${escape(row.name)}</a>${row.notes.length > 0 ? " ⚠" : ""}`;
    return `<tr><th scope="row">${name}</th><td>${countSolved(marks)}</td>${cells.join("")}</tr>`;
  });
  const solvers = ids.map((_, i) => `<td>${countSolved(rows.map((row) => marksOf(row, lessons)[i]))}</td>`);
  const table = `<table class="marks" data-csv="${sha256(csv)}">
<thead><tr><th rowspan="2">Learner</th><th rowspan="2">Solved</th>${titles.join("")}</tr><tr>${
    ids.join("")
  }</tr></thead>
${body.join("\n")}
<tfoot><tr><th scope="row">Solved by</th><td></td>${solvers.join("")}</tr></tfoot></table>`;
  const parts = ["<h1>Marks</h1>", note(about), note(`${LEGEND} · ⚠ has a note below`), table];
  return page("Marks", [...parts, "<h2>What the checkers said</h2>", ...rows.map(renderDetails)].join("\n"));
}

/** Teachers add their own columns to a table of marks. The page has the hash of the CSV that was written with it. */
function checkReplaceable(csvPath: string, pagePath: string): void {
  const html = existsSync(pagePath) ? readFileSync(pagePath, "utf8") : undefined;
  const isEdited = existsSync(csvPath) && !html?.includes(`data-csv="${sha256(readFileSync(csvPath))}"`);
  const isOthers = html !== undefined && !(isLessonPage(html) && html.includes('class="marks"'));
  if (!isEdited && !isOthers) return;
  throw new Error(
    `${
      isOthers ? pagePath : csvPath
    } is not as verify wrote it, and is left as it is. Move it, or give --output another file.`,
  );
}

export interface MarkingOptions {
  /** The course's lessons, and whether the table has a column even for one that nobody worked on. */
  lessons: Notebook[];
  showsAll: boolean;
  spec: KernelSpec;
  skipGeneration: boolean;
  seconds: number;
  /** The CSV file. The page goes beside it. */
  output: string;
}

export async function markFolder(folder: string, options: MarkingOptions): Promise<void> {
  const { spec, seconds, skipGeneration } = options;
  const [csvPath, pagePath] = [options.output, options.output.replace(/\.csv$/i, ".html")].map((path) =>
    resolve(path)
  );
  checkReplaceable(csvPath, pagePath);
  const course = options.lessons.filter((lesson) => listExercises(lesson).length > 0);
  if (course.length === 0) {
    throw new Error("These lessons have no cell with the tag `exercise`. Name others.");
  }
  const learners = findLearners(resolve(folder), course, [csvPath, pagePath]);
  const handIns = learners.flatMap((learner) => learner.handIns);
  const courseFolders = [...new Set(course.map(({ path }) => dirname(path)))].join(" and ");
  if (handIns.length === 0) {
    throw new Error(
      `No notebook in ${folder} has an exercise of ${courseFolders}. For another course, name its folder: verify COURSE --mark DIR.`,
    );
  }
  const workedOn = course.filter((lesson) => handIns.some((one) => one.lesson === lesson && one.isEdited));
  const lessons = options.showsAll || workedOn.length === 0 ? course : workedOn;

  Object.assign(process.env, spec.env); // This process must load from the kit too.
  const weights = !skipGeneration && lessons.some(needsWeights);
  const { source, id: model } = await chooseModel({ weights });
  say(`Marking with the checkers of ${courseFolders}, on ${model}. This runs the learners' code.\n`);
  const signal = interruptSignal();
  const env = { ...spec.env, TOKENWALK_MODEL: source, TOKENWALK_SKIP_GENERATION: weights ? "" : "1" };
  const kernels = openLocalKernels({ ...spec, env }, signal);
  const scratch = mkdtempSync(join(tmpdir(), "tokenwalk-mark-"));
  const rows: Row[] = learners.map((learner) => ({ ...learner, marks: new Map() }));
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    for (const row of rows) {
      row.handIns = row.handIns.filter(({ lesson }) => lessons.includes(lesson));
      for (const handIn of row.handIns) {
        const { marks, notes } = await markNotebook(handIn, { kernels, scratch, skipGeneration, seconds });
        signal.throwIfAborted();
        row.marks.set(handIn.lesson, marks);
        row.notes.push(...notes);
      }
      const marks = marksOf(row, lessons);
      say([`${row.name}: ${countSolved(marks)} of ${marks.length} solved`, ...row.notes].join("\n      "));
    }
  } finally {
    await kernels.close();
    rmSync(scratch, { recursive: true, force: true });
    for (const name of SIGNALS) process.off(name, interrupt);
  }

  const csv = renderCsv(rows, lessons);
  const about = `Marked on ${new Date().toISOString().slice(0, 10)} with ${model}.`;
  checkReplaceable(csvPath, pagePath); // Marking a class takes minutes, in which the table may have been edited.
  writeAtomic(csvPath, csv);
  writeAtomic(pagePath, renderPage(rows, lessons, about, csv));
  say(`\nMarks: ${csvPath}\nPage: ${pagePath}`);
}
