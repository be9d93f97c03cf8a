/** Finds out, in a folder of learners' work, whose each notebook is and which lesson it answers. */
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { escapeRegex } from "../../lib/core/host/mod.ts";
import { fingerprint } from "../web/copies.ts";
import { findExerciseIds, withTranslations } from "./course.ts";
import { codeCells, hasTag, isFolder, type Notebook, readNotebook, sourceOf } from "./notebook.ts";

export interface HandIn {
  /** Its path in the folder. */
  file: string;
  notebook: Notebook;
  lesson: Notebook;
  isEdited: boolean;
}

export interface Learner {
  name: string;
  handIns: HandIn[];
  /** What the teacher should know, such as a file that could not be read. */
  notes: string[];
}

/** Some browsers and mail programs add an extension to a notebook. */
const NOTEBOOK = /\.ipynb(\.json|\.txt)?$/i;
const NOT_WORK = /^(\..*|__MACOSX|node_modules|solutions|exercises|Thumbs\.db|desktop\.ini)$/;
const NOT_A_NAME = ["zh", "notebooks", "tokenwalk-lessons"];

const stemOf = ({ name }: Notebook) => name.replace(NOTEBOOK, "");

/** The IDs of a lesson's exercises, in order. */
export function listExercises(lesson: Notebook): string[] {
  const cells = codeCells(lesson).filter((cell) => hasTag(cell, "exercise"));
  return [...new Set(cells.flatMap((cell) => findExerciseIds(sourceOf(cell))))];
}

/** The paths of the notebooks at or below `path`, from `folder`. */
function findNotebooks(folder: string, path: string): string[] {
  if (!isFolder(join(folder, path))) return NOTEBOOK.test(path) ? [path] : [];
  return readdirSync(join(folder, path), { withFileTypes: true })
    .filter((entry) => !NOT_WORK.test(entry.name) && !entry.isSymbolicLink())
    .map(({ name }) => name).sort().flatMap((name) => findNotebooks(folder, `${path}/${name}`));
}

/** Files get renamed, so a lesson is known by its exercises first, and by its name only when those are gone. */
function matchLesson(notebook: Notebook, lessons: Notebook[]): Notebook | undefined {
  const ids = codeCells(notebook).flatMap((cell) => [cell.id, ...findExerciseIds(sourceOf(cell))]);
  const score = (lesson: Notebook) =>
    2 * listExercises(lesson).filter((id) => ids.includes(id)).length +
    Number(notebook.name === lesson.name);
  return lessons.filter((lesson) => score(lesson) > 0).sort((a, b) => score(b) - score(a))[0];
}

/** The folders that lead to a file or, with none, what its name has besides the lesson's. */
function nameLearner(file: string, lessons: Notebook[]): string {
  const stems = lessons.map(stemOf).sort((a, b) => b.length - a.length);
  const folders = file.split("/").slice(0, -1).filter((name) => ![...NOT_A_NAME, ...stems].includes(name));
  if (folders.length > 0) return folders.join("/").normalize();
  const stem = basename(file).replace(NOTEBOOK, "").normalize();
  // Only a lesson's whole name is taken out: a lesson called "ann" leaves "Joanna" as it is.
  const names = stems.map(escapeRegex).join("|");
  const lesson = new RegExp(`[\\s_.+-]*(?<![a-z](?=[a-z]))(${names})(?![a-z])`, "i");
  if (!lesson.test(stem)) return stem;
  const rest = stem.replace(lesson, "").replace(/^[\s_.+-]+/, "");
  // "02-templates (1)" and "03-encoding (1)" need not be from one learner.
  return rest && !/^\(\d+\)$/.test(rest) ? rest : stem;
}

/** A row holds one notebook for a lesson. Of several edited ones, those that were renamed get rows of their own. */
function separateRivals({ name, handIns, notes }: Learner): Learner[] {
  const rows: Learner[] = [{ name, handIns: [], notes }];
  for (const lesson of new Set(handIns.map((handIn) => handIn.lesson))) {
    const all = handIns.filter((handIn) => handIn.lesson === lesson);
    const edited = all.filter(({ isEdited }) => isEdited);
    const candidates = edited.length > 0
      ? edited
      : all.filter(({ notebook }) => !notebook.name.startsWith(stemOf(lesson)));
    const own = candidates.length > 1
      ? candidates.find(({ notebook }) => notebook.name === lesson.name)
      : candidates[0] ?? all[0];
    if (own) rows[0].handIns.push(own);
    for (const handIn of candidates.filter((other) => other !== own)) {
      rows.push({ name: handIn.file, handIns: [handIn], notes: [] });
    }
  }
  return rows.filter((row) => row.handIns.length + row.notes.length > 0);
}

/** `ignored` are the paths of files in the folder that no learner wrote. */
export function findLearners(folder: string, lessons: Notebook[], ignored: string[]): Learner[] {
  const editions = withTranslations(lessons);
  const unedited = new Set(editions.map((lesson) => fingerprint(lesson)));
  ignored = [...ignored, ...editions.map(({ path }) => path)];
  const learners = new Map<string, Learner>();
  function learnerCalled(name: string): Learner {
    if (!learners.has(name)) learners.set(name, { name, handIns: [], notes: [] });
    return learners.get(name)!;
  }
  const unmatched: [Learner, string][] = [];
  for (const entry of readdirSync(folder).filter((name) => !NOT_WORK.test(name))) {
    const files = findNotebooks(folder, entry);
    if (files.length === 0 && !ignored.includes(join(folder, entry))) {
      const remedy = /\.(zip|rar|7z|tar|t?gz)$/i.test(entry) ? " Unpack it, and mark again." : "";
      learnerCalled(entry).notes.push(`No notebook was found.${remedy}`);
    }
    for (const file of files.filter((name) => !ignored.includes(join(folder, name)))) {
      const learner = learnerCalled(nameLearner(file, lessons));
      try {
        const notebook = readNotebook(join(folder, file));
        const lesson = matchLesson(notebook, lessons);
        if (lesson) {
          learner.handIns.push({ file, notebook, lesson, isEdited: !unedited.has(fingerprint(notebook)) });
        } else unmatched.push([learner, file]);
      } catch (error) {
        learner.notes.push((error as Error).message.replaceAll(join(folder, file), file));
      }
    }
  }
  // Scratch notebooks and other lessons are worth a word only if there is nothing else.
  for (const [{ handIns, notes }, file] of unmatched) {
    if (handIns.length + notes.length === 0) notes.push(`${file} has none of these exercises.`);
  }
  return [...learners.values()].flatMap(separateRivals)
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}
