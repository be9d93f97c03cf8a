/** Builds a Chinese notebook from the English one. Only the text is its own: the code is always copied. */
import { sha256 } from "../../../lib/core/hub/mod.ts";
import { type Cell, hasTag, sourceOf } from "../../verify/notebook.ts";
import { type LessonFile, MAP_CELL, withSectionMap } from "./sections.ts";

export interface Translations {
  /** Chinese text cells, by the fingerprint of the English that they translate. */
  texts: Map<string, string>;
  /** Chinese for comments and for whole string literals. */
  strings: Record<string, string>;
}

const COMMENT = /(?<=(?:^|\s)(?:\/\/|#) ).+$/gm;
const CLAIM_STATEMENT = /(?<=lesson\.claim\(\s*")[^"]+/g;

/** Wrapping the lines anew does not change it. */
export const fingerprint = (cell: Cell): string => sha256(sourceOf(cell).replace(/\s+/g, "")).slice(0, 12);

/** The translations that Chinese notebooks hold. */
export function readTranslations(notebooks: LessonFile[]): Translations {
  const texts = notebooks.flatMap(({ cells }) => cells).flatMap((cell): [string, string][] => {
    const { translates } = cell.metadata as { translates?: string };
    return translates ? [[translates, sourceOf(cell)]] : [];
  });
  const strings = Object.assign({}, ...notebooks.map(({ metadata }) => metadata.tokenwalk?.strings));
  return { texts: new Map(texts), strings };
}

/** `missing` lists the text cells, and the phrases in the code, that have no Chinese for their present English. */
export function translate(
  english: LessonFile,
  { texts, strings }: Translations,
): { chinese: LessonFile; missing: { cells: Cell[]; phrases: string[] } } {
  const missing = { cells: [] as Cell[], phrases: [] as string[] };
  const used: Record<string, string> = {};
  const chineseFor = (phrase: string) =>
    Object.hasOwn(strings, phrase) ? used[phrase] = strings[phrase] : phrase;
  function require(phrase: string): string {
    if (!Object.hasOwn(strings, phrase)) missing.phrases.push(phrase);
    return chineseFor(phrase);
  }

  function translateCode(source: string): string {
    for (const statement of source.match(CLAIM_STATEMENT) ?? []) require(statement);
    return source.replace(COMMENT, require)
      .replace(/"((?:[^"\\\n]|\\.)*)"/g, (_, text) => `"${chineseFor(text)}"`)
      .replace("<summary>The same in Python</summary>", "<summary>对应的 Python 代码</summary>")
      .replace(
        /\bopenLesson\((\)|\{)/,
        (_, next) => `openLesson({ language: "zh"${next === ")" ? " })" : ","}`,
      );
  }

  function translateCell(cell: Cell): Cell {
    if (cell.cell_type === "code" || hasTag(cell, "python")) {
      return { ...cell, source: translateCode(sourceOf(cell)) };
    }
    const translates = fingerprint(cell);
    if (!texts.has(translates)) missing.cells.push(cell);
    const metadata = { ...cell.metadata, translates };
    return { ...cell, metadata, source: texts.get(translates) ?? cell.source };
  }

  const cells = english.cells.filter(({ id }) => id !== MAP_CELL).map(translateCell);
  const metadata = {
    ...english.metadata,
    tokenwalk: { ...english.metadata.tokenwalk, language: "zh" as const, strings: used },
  };
  return { chinese: { cells: withSectionMap({ cells, metadata }), metadata }, missing };
}
