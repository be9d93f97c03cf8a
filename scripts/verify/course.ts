/**
 * A course is a folder of lessons, with their solutions in solutions/, their checkers in exercises/, and their
 * Chinese edition in zh/. This file finds a course, and chooses lessons from it.
 */
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { readText } from "../../lib/core/hub/mod.ts";
import { checkValue, nearMiss, oneOf, quote } from "../../lib/core/host/mod.ts";
import { LESSONS } from "../paths.ts";
import { originalName } from "../web/copies.ts";
import { codeCells, isFolder, listNotebooks, type Notebook, readNotebook, sourceOf } from "./notebook.ts";

export type Language = "en" | "zh";

export const LANGUAGE_FLAG = { value: "CODE", help: "en, or zh for the Chinese edition" } as const;

/** The file in which a learner's copy records what it received. */
export const COPY_RECORD = ".tokenwalk-course.json";

export function readLanguage(code: string | undefined): Language | undefined {
  if (code !== undefined) checkValue("--language", code, oneOf("en", "zh"));
  return code as Language | undefined;
}

/** The course to which a folder of lessons belongs. */
export const courseOf = (folder: string): string => basename(folder) === "zh" ? dirname(folder) : folder;

export function languageOf({ path, metadata }: Notebook): Language {
  return basename(dirname(path)) === "zh" || metadata.tokenwalk?.language === "zh" ? "zh" : "en";
}

/** A path as a course lists it: from the course's folder, with `/` on every platform. */
export const nameIn = (course: string, path: string): string => relative(course, path).replaceAll(sep, "/");

/** The path that a lesson has, or would have, in one edition. */
export function editionOf(path: string, language: Language): string {
  return join(courseOf(dirname(path)), language === "zh" ? "zh" : "", basename(path));
}

/** A Chinese lesson that has no solutions of its own shares the English ones. */
export function findSolutions(path: string): string | undefined {
  return [dirname(path), courseOf(dirname(path))]
    .map((folder) => join(folder, "solutions", originalName(basename(path)))).find(existsSync);
}

/** With no language, the English edition, unless there is only a Chinese one. */
function listLessons(folder: string, language?: Language): string[] {
  // A new version that was put beside an edited lesson is no second lesson.
  const list = (place: string) =>
    listNotebooks(place).filter((path) => path === originalName(path) || !existsSync(originalName(path)));
  const course = courseOf(resolve(folder));
  if (language) return list(language === "zh" ? join(course, "zh") : course);
  return list(folder).length ? list(folder) : list(join(folder, "zh"));
}

/** The lessons of both editions, or of one. */
export function readCourse(course: string, language?: Language): Notebook[] {
  const languages: Language[] = language ? [language] : ["en", "zh"];
  return languages.flatMap((one) => listLessons(course, one)).map(readNotebook);
}

/** The course that a kit brings, if it brings one, and otherwise the package's. */
export function givenCourse(kit?: string): string {
  return kit !== undefined && listLessons(join(kit, "lessons")).length ? resolve(kit, "lessons") : LESSONS;
}

/** The learner's own copy of the lessons if the working folder is or holds one, and otherwise `givenCourse`. */
export function lessonsFolder(kit?: string): string {
  const names = [COPY_RECORD, ...listNotebooks(LESSONS).map((path) => basename(path))];
  const isCopy = (place: string) => place !== LESSONS && names.some((name) => existsSync(join(place, name)));
  const given = givenCourse(kit);
  const places = [".", "notebooks", "tokenwalk-lessons"].map((name) => resolve(name));
  return places.find((place) => place === given || isCopy(place)) ?? given;
}

const withoutNumber = (stem: string) => stem.replace(/^\d+\W/, "");

/** "06-padding" is matched by 6, by "padding" and, if no lesson has that very name, by "pad". */
function matchingStems(stems: string[], wanted: string): string[] {
  if (/^\d+$/.test(wanted)) return stems.filter((stem) => parseInt(stem) === Number(wanted));
  const exact = stems.filter((stem) => withoutNumber(stem) === wanted);
  return exact.length ? exact : stems.filter((stem) => stem.includes(wanted));
}

function requireLessons(folder: string, language?: Language): string[] {
  const paths = listLessons(folder, language);
  if (paths.length) return paths;
  if (!listLessons(folder).length) throw new Error(`${folder} holds no lessons. Give a folder of notebooks.`);
  const edition = language === "zh" ? "Chinese edition in zh/" : "English edition";
  throw new Error(`${folder} has no ${edition}. Leave out --language, or get that edition with \`init\`.`);
}

/** The notebooks that a word stands for: a file, a folder, or a lesson's number or name. */
function locate(word: string, course: string, language?: Language): string[] {
  if (existsSync(word) && !isFolder(word)) {
    const translated = language && editionOf(resolve(word), language);
    return [translated && existsSync(translated) ? translated : resolve(word)];
  }
  const folder = [word, join(word, "notebooks")].find((place) => listLessons(place).length);
  if (folder !== undefined) return requireLessons(folder, language);

  const lessons = requireLessons(course, language);
  const stems = lessons.map((path) => basename(path, ".ipynb"));
  const wanted = word.toLowerCase().replace(/\.ipynb$/, "");
  const matches = matchingStems(stems, wanted);
  if (matches.length === 1) return [lessons[stems.indexOf(matches[0])]];
  if (matches.length) throw new Error(`${quote(word)} could be ${matches.join(" or ")}. Give its number.`);
  const meant = nearMiss(wanted, stems.map(withoutNumber));
  const remedy = meant ? `Did you mean ${meant}?` : `Give a path, or one of: ${stems.join(", ")}.`;
  throw new Error(`There is no notebook ${quote(word)}. ${remedy}`);
}

/** With no words, every lesson of `course`. */
export function chooseNotebooks(
  words: string[],
  language?: Language,
  course: string = lessonsFolder(),
): Notebook[] {
  const paths = words.length
    ? words.flatMap((word) => locate(word, course, language))
    : requireLessons(course, language);
  return [...new Set(paths)].map(readNotebook);
}

/** The lessons, followed by the Chinese edition of each that has one. */
export function withTranslations(lessons: Notebook[]): Notebook[] {
  const paths = lessons.map(({ path }) => editionOf(path, "zh"))
    .filter((path) => existsSync(path) && !lessons.some((lesson) => lesson.path === path));
  return [...lessons, ...paths.map(readNotebook)];
}

/** The files that code in `folder` imports by a relative path, and those that they import in turn. */
function followImports(code: string, folder: string, found = new Set<string>()): Set<string> {
  for (const [, specifier] of code.matchAll(/\b(?:from|import)\s*\(?\s*["'](\.\.?\/[^"']+)["']/g)) {
    const path = resolve(folder, specifier);
    if (found.has(path) || !existsSync(path) || isFolder(path)) continue;
    followImports(readText(path), dirname(path), found.add(path));
  }
  return found;
}

const codeOf = (notebook: Notebook) => codeCells(notebook).map(sourceOf).join("\n");

export const listImports = (notebook: Notebook): string[] => [
  ...followImports(codeOf(notebook), dirname(notebook.path)),
];

/** The IDs that code gives to `lesson.exercise`. */
export function findExerciseIds(code: string): string[] {
  return [...code.matchAll(/\.exercise\(\s*["'`]([^"'`]+)["'`]/g)].map(([, id]) => id);
}

/**
 * The files that a lesson needs: those in exercises/ that name one of its exercises, and whatever they or its
 * cells import. The package's own checkers are left out, since every learner has them.
 */
export function listModules(lesson: Notebook): string[] {
  const folders = [dirname(lesson.path), courseOf(dirname(lesson.path))].filter((folder) =>
    folder !== LESSONS
  );
  const ids = findExerciseIds(codeOf(lesson));
  const found = new Set(listImports(lesson));
  for (const folder of folders.map((place) => join(place, "exercises")).filter(isFolder)) {
    for (const name of readdirSync(folder).filter((file) => /^[^.].*\.js$/.test(file))) {
      const code = readText(join(folder, name));
      if (ids.some((id) => code.includes(id))) followImports(code, folder, found.add(join(folder, name)));
    }
  }
  return [...found];
}

export const isChecker = (name: string): boolean => /^(zh\/)?exercises\//.test(name);

/**
 * What is handed out with some lessons: themselves, their solutions, and what they need from exercises/. Any
 * other file of an author's may be private. The keys are the names in the course, and the values are the paths.
 */
export function listCourseFiles(lessons: Notebook[]): Map<string, string> {
  const files = new Map<string, string>();
  for (const lesson of lessons) {
    const course = courseOf(dirname(lesson.path));
    const checkers = listModules(lesson).filter((path) => isChecker(nameIn(course, path)));
    for (const path of [lesson.path, findSolutions(lesson.path) ?? [], checkers].flat()) {
      const name = nameIn(course, path);
      const other = files.get(name) ?? path;
      if (other !== path && (path === lesson.path || readText(other) !== readText(path))) {
        throw new Error(`Two files are called ${name}: ${other} and ${path}. Rename one.`);
      }
      files.set(name, path);
    }
  }
  return files;
}

/** A sentence for each file that a lesson needs, and that `listCourseFiles` leaves out. */
export function describeLeftOut(lessons: Notebook[]): string[] {
  return lessons.flatMap((lesson) =>
    listModules(lesson).map((path) => nameIn(courseOf(dirname(lesson.path)), path))
      .filter((name) => !isChecker(name))
      .map((name) =>
        `${lesson.name} imports ${name}, which is left out. Move it into exercises/ to hand it out.`
      )
  );
}
