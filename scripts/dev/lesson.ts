/**
 * `deno task lesson NUMBER [FILE]`: formats a lesson, writes its map of the article, and builds its Chinese edition.
 *
 * If some English has no Chinese yet, it prints that English in the form that FILE must have. Translate it, and run
 * the task again with FILE. The Chinese notebooks keep the translations, so FILE is not needed afterwards.
 */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import process from "node:process";
import { writeAtomic } from "../../lib/core/host/mod.ts";
import { readText } from "../../lib/core/hub/mod.ts";
import { LESSONS } from "../paths.ts";
import { listNotebooks, readNotebook, sourceOf, storeNotebook } from "../verify/notebook.ts";
import { type LessonFile, withSectionMap } from "./course/sections.ts";
import { fingerprint, readTranslations, translate, type Translations } from "./course/translate.ts";

const FOLDERS = ["", "solutions/"];
const read = (path: string) => readNotebook(path) as LessonFile;

function write(path: string, { cells, metadata }: LessonFile): void {
  mkdirSync(dirname(path), { recursive: true });
  writeAtomic(path, JSON.stringify({ cells, metadata, nbformat: 4 }));
  storeNotebook(readNotebook(path), new Map());
  execFileSync(process.execPath, ["fmt", "-q", "--no-config", "--line-width", "110", path]);
}

/** The file has `<!-- CELL -->` before each text, and `<!-- strings -->` before lines of `English => Chinese`. */
function addTranslations(path: string, english: LessonFile[], { texts, strings }: Translations): void {
  const cells = new Map(english.flatMap(({ cells }, i) => cells.map((cell) => [FOLDERS[i] + cell.id, cell])));
  const parts = readText(path).split(/^<!-- (\S+) -->\r?$/m);
  for (let i = 1; i < parts.length; i += 2) {
    const [id, text] = [parts[i], parts[i + 1].trim()];
    if (id === "strings") {
      for (const [, from, to] of text.matchAll(/^(.+?) => (.+)$/gm)) strings[from] = to;
    } else if (cells.has(id)) texts.set(fingerprint(cells.get(id)!), text);
    else {throw new Error(
        `${path} translates the cell ${id}, which the lesson does not have. Correct the ID.`,
      );}
  }
}

const [number, file] = process.argv.slice(2);
const name = listNotebooks(LESSONS).map((path) => basename(path)).find((one) =>
  parseInt(one) === parseInt(number)
);
if (!name) throw new Error("Give a lesson's number: deno task lesson NUMBER [FILE]");

const english = FOLDERS.map((folder) => {
  const path = join(LESSONS, folder, name);
  const notebook = read(path);
  write(path, { ...notebook, cells: withSectionMap(notebook) });
  return read(path);
});
const targets = FOLDERS.map((folder) => join(LESSONS, "zh", folder, name));
const translations = readTranslations(targets.filter((path) => existsSync(path)).map(read));
if (file) addTranslations(file, english, translations);

const built = english.map((notebook) => translate(notebook, translations));
// A text that the solutions repeat is asked for once.
const untranslated = new Map<string, string>();
for (const [i, { missing }] of built.entries()) {
  for (const cell of missing.cells.filter((cell) => !untranslated.has(fingerprint(cell)))) {
    untranslated.set(fingerprint(cell), `<!-- ${FOLDERS[i]}${cell.id} -->\n${sourceOf(cell)}\n`);
  }
}
const phrases = [...new Set(built.flatMap(({ missing }) => missing.phrases))];
if (untranslated.size || phrases.length) {
  console.error("The Chinese edition is not written, because this has no translation:\n");
  console.log(
    [...untranslated.values(), "<!-- strings -->", ...phrases.map((one) => `${one} => `)].join("\n"),
  );
  process.exit(1);
}

for (const [i, { chinese }] of built.entries()) {
  // Outputs are in the notebook's language, so the English ones are not copied.
  const earlier = existsSync(targets[i]) ? read(targets[i]).cells : [];
  const cells = chinese.cells.map((cell) =>
    cell.outputs ? { ...cell, outputs: earlier.find(({ id }) => id === cell.id)?.outputs ?? [] } : cell
  );
  write(targets[i], { ...chinese, cells });
}
console.log(`Wrote notebooks/zh/${name}. Refresh the outputs of both editions with verify --update.`);
