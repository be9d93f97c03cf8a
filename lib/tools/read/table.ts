/** What CSV files and workbooks share: a header, perhaps under a title, and rows of cells that are all text. */
import { tidyName } from "../../core/messages/shapes.ts";
import { quote, warn } from "../../core/host/options.ts";
import { isKnownColumn, type ReadOptions } from "./columns.ts";
import { MAX_ROW_BYTES, type RawRow, TOO_LONG, unreadableRow } from "./raw-rows.ts";

/** A spreadsheet may have a title or notes above its header. */
export const MAX_TITLE_LINES = 10;

/** A line that may be the header, with the names that it would give. */
export interface Header {
  line: number;
  names: string[];
}

export const namesKnownColumn = ({ names }: Header, options: ReadOptions): boolean =>
  names.some((name) => isKnownColumn(name, options));

/** The header is the first line that names a known column or, failing that, has two names. */
export function chooseHeader<T extends Header>(candidates: T[], options: ReadOptions): T | undefined {
  return candidates.find((one) => namesKnownColumn(one, options)) ??
    candidates.find(({ names }) => names.length > 1);
}

function readNames(file: string, cells: string[]): string[] {
  const names = cells.map((cell) => cell.trim());
  while (names.at(-1) === "") names.pop();
  const seen = new Set<string>();
  for (const name of names.filter(Boolean)) {
    if (seen.has(tidyName(name))) {
      throw new Error(`${file} has two columns named ${quote(name)}. Rename one.`);
    }
    seen.add(tidyName(name));
  }
  return names;
}

export function rowOfCells(names: string[], cells: string[], line: number): RawRow {
  // A column with no name gets the one that pandas gives it.
  const entries = cells.flatMap((cell, i) => names[i] || cell ? [[names[i] || `Unnamed: ${i}`, cell]] : []);
  const bytes = new TextEncoder().encode(JSON.stringify(Object.fromEntries(entries)));
  return bytes.length > MAX_ROW_BYTES ? unreadableRow(line, TOO_LONG) : { line, bytes };
}

/**
 * Gives a function to call with each line in turn. It skips empty lines and titles, reads the header, and has `toRow`
 * read each line below that. `raw` is the line's text, for messages.
 */
export function tableReader(
  file: string,
  header: Header,
  toRow: (names: string[], cells: string[], line: number, raw: string) => RawRow,
): (cells: string[], line: number, raw: string) => RawRow[] {
  let names: string[] | undefined;
  return (cells, line, raw) => {
    if (cells.every((cell) => !cell.trim())) return [];
    if (names) return [toRow(names, cells, line, raw)];
    if (line >= header.line) {
      names = readNames(file, cells);
      return [];
    }
    // Above a single column, a title cannot be told from a row by its width.
    if (cells.filter((cell) => cell.trim()).length >= Math.max(2, header.names.length)) {
      const problem = `The row stands above the header, which is line ${header.line}. Put the header first.`;
      return [unreadableRow(line, problem, raw.trim())];
    }
    warn(`${file}, line ${line} stands above the header and is skipped as a title: ${quote(raw.trim())}.`);
    return [];
  };
}
