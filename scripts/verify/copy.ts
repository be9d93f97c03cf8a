/** A learner's copy of a course: making it, and bringing the course's corrections into it. */
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readText } from "../../lib/core/hub/mod.ts";
import { isRecord, writeAtomic } from "../../lib/core/host/mod.ts";
import { LESSONS } from "../paths.ts";
import { readJson } from "../web/build/unrecorded.ts";
import { besideName, decideUpdate, fingerprint, originalName } from "../web/copies.ts";
import { COPY_RECORD, courseOf, type Language, listCourseFiles, nameIn, readCourse } from "./course.ts";
import { type Notebook, readNotebook } from "./notebook.ts";

export interface CopyRecord {
  format: 1;
  /** The course's folder, unless it is the package's own, whose place changes with each version. */
  from?: string;
  /** Absent if the copy has both editions. */
  language?: Language;
  /** The fingerprint of each of the course's files when this copy last received it. */
  received: Record<string, string>;
}

export function readCopyRecord(folder: string): CopyRecord | undefined {
  const record = readJson<CopyRecord>(join(folder, COPY_RECORD));
  return record?.format === 1 && isRecord(record.received) ? record : undefined;
}

/** Undefined for a file that cannot be read as what its name says. */
function fingerprintAt(path: string): string | undefined {
  try {
    return fingerprint(path.endsWith(".ipynb") ? readNotebook(path) : readText(path));
  } catch {
    return undefined;
  }
}

/** Whether nothing is at `path`, or only the first part of `data`, as an interrupted copy leaves it. */
export function isVacant(path: string, data: Uint8Array): boolean {
  const found = lstatSync(path, { throwIfNoEntry: false });
  return !found ||
    found.isFile() && found.size < data.length && readFileSync(path).equals(data.subarray(0, found.size));
}

/** Updates one file. Returns what the learner should be told, if anything. */
function updateFile(folder: string, name: string, from: string, received?: string): string | undefined {
  const [path, data, course] = [join(folder, name), readFileSync(from), fingerprintAt(from)!];
  const copy = fingerprintAt(path);
  // A script that is shorter than the course's may well be an edit, or its earlier version.
  if ((copy === undefined || name.endsWith(".ipynb")) && isVacant(path, data)) {
    writeAtomic(path, data);
    return undefined;
  }
  if (copy === undefined) {
    return `Kept your ${name}, but it is not a whole notebook. Move it away and run init again for a new one.`;
  }
  const decision = decideUpdate({ copy, course, received });
  if (decision === "keep") return undefined;
  if (decision === "replace" && lstatSync(path).isFile()) {
    writeAtomic(path, data);
    return `Updated ${name}, which you had not edited.`;
  }
  for (let count = 1;; count++) {
    const beside = join(folder, besideName(name, count));
    // An earlier offer that the learner did not touch gives way to this one.
    const isUntouched = [course, received ?? course].includes(fingerprintAt(beside) ?? "");
    if (lstatSync(beside, { throwIfNoEntry: false }) && !isUntouched) continue;
    writeAtomic(beside, data);
    return `Kept your ${name}. The course's new version is beside it, as ${besideName(name, count)}.`;
  }
}

export interface CopyOptions {
  /** Both default to those that the copy was made with. */
  from?: string;
  language?: Language;
  /** Whether a file that the learner deleted comes back. */
  restore: boolean;
}

/** Copies a course into `folder`, or updates the copy there. Returns what the learner should be told. */
export function followCourse(folder: string, options: CopyOptions): string[] {
  const record = readCopyRecord(folder);
  const { from = record?.from ?? LESSONS, language = record?.language, restore } = options;
  const lessons = readCourse(from, language);
  if (lessons.length === 0) {
    const which = language ? `lessons in the language ${language}` : "lessons";
    throw new Error(`${from} holds no ${which}. Give init the course's folder with --from.`);
  }
  const received = { ...record?.received };
  const notes = [];
  for (const [name, path] of listCourseFiles(lessons)) {
    if (!restore && name in received && !existsSync(join(folder, name))) continue;
    notes.push(updateFile(folder, name, path, received[name]) ?? []);
    received[name] = fingerprintAt(path)!;
  }
  const updated: CopyRecord = { format: 1, ...from !== LESSONS && { from }, language, received };
  writeAtomic(join(folder, COPY_RECORD), `${JSON.stringify(updated, null, 2)}\n`);
  return notes.flat();
}

/** The course from which a folder was copied. Undefined if it is no copy. */
export function originOfCourse(folder: string): string | undefined {
  const record = readCopyRecord(courseOf(folder));
  return record && (record.from ?? LESSONS);
}

/** The path of the course's lesson from which a notebook may have been copied. It need not exist. */
export function originOf({ path }: Notebook): string {
  const folder = courseOf(dirname(path));
  return join(originOfCourse(folder) ?? LESSONS, originalName(nameIn(folder, path)));
}

/** Whether a notebook is a learner's copy, and differs from what they received. */
export function isEditedCopy(notebook: Notebook): boolean {
  const folder = courseOf(dirname(notebook.path));
  const received = readCopyRecord(folder)?.received[originalName(nameIn(folder, notebook.path))];
  return received !== undefined && received !== fingerprint(notebook);
}
