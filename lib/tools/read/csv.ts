/** CSV and TSV, as the JSON of one object for each record. Every cell stays text. */
import { tidyName } from "../../core/messages/shapes.ts";
import type { Chunks } from "../../core/host/byte-source.ts";
import { parse } from "../../core/host/csv.ts";
import { quote, warn } from "../../core/host/options.ts";
import { isKnownColumn, type ReadOptions } from "./columns.ts";
import { MAX_ROW_BYTES, type RawRow, TOO_LONG, unreadableRow } from "./raw-rows.ts";

const DELIMITERS = [",", "\t", ";", "|"];
const NEWLINE = /\r\n|\r|\n/;
/** A spreadsheet may have a title or notes above its header. */
const MAX_TITLE_LINES = 10;

/** The header is the first line that names a known column or, failing that, has two names. */
function findHeader(
  head: string,
  options: ReadOptions,
): { line: number; delimiter: string; text: string; names: string[] } {
  const guesses = head.split(NEWLINE, MAX_TITLE_LINES).flatMap((text, i) =>
    DELIMITERS.map((delimiter) => {
      const names = text.split(delimiter).map((name) => tidyName(name.replaceAll('"', ""))).filter(Boolean);
      return { line: i + 1, delimiter, text, names };
    }).sort((a, b) => b.names.length - a.names.length)
  );
  return guesses.find(({ names }) => names.some((name) => isKnownColumn(name, options))) ??
    guesses.find(({ names }) => names.length > 1) ?? { line: 1, delimiter: ",", text: "", names: [] };
}

/** A quote inside a cell is text, as in pandas. A stray one at a cell's start pulls the next lines into the cell. */
function hasStrayQuote(cells: string[], raw: string): boolean {
  const isQuoted = (cell: string) => raw.includes(`"${cell.replaceAll('"', '""')}"`);
  return cells.some((cell) => NEWLINE.test(cell) && !isQuoted(cell));
}

/** Nothing tells which lines the cell was meant to hold, so the whole file is refused. */
function openQuote(file: string, line: number): Error {
  return new Error(
    `${file}, line ${line}: A quote opens a cell and does not close it, so the next lines would become part of ` +
      'that cell. Close the quote. Inside a quoted cell, write a quote as "".',
  );
}

function rowOf(names: string[], cells: string[], raw: string, line: number): RawRow {
  if (cells.length < names.length || cells.slice(names.length).some(Boolean)) {
    const problem = `The header has ${names.length} cells, and the row ${cells.length}. ` +
      "Put a cell that holds the delimiter or a line break in double quotes.";
    return unreadableRow(line, problem, raw.replace(/^\n|[\r\n]+$/g, ""));
  }
  // A column with no name gets the one that pandas gives it.
  const entries = names.flatMap((name, i) => name || cells[i] ? [[name || `Unnamed: ${i}`, cells[i]]] : []);
  return { line, bytes: new TextEncoder().encode(JSON.stringify(Object.fromEntries(entries))) };
}

function readNames(file: string, cells: string[]): string[] {
  const names = cells.map((cell) => cell.trim());
  while (names.at(-1) === "") names.pop();
  const twice = names.find((name, i) => name && names.map(tidyName).indexOf(tidyName(name)) < i);
  if (twice) throw new Error(`${file} has two columns named ${quote(twice)}. Rename one.`);
  return names;
}

export async function* csvRows(
  file: string,
  head: string,
  chunks: Chunks,
  options: ReadOptions,
): AsyncGenerator<RawRow[]> {
  const header = findHeader(head, options);
  const records: { record: string[]; raw: string }[] = [];
  const parser = parse({
    delimiter: header.delimiter,
    // A space at a cell's start is text, unless the header too has one after each delimiter.
    ltrim: header.text.includes(`${header.delimiter} `),
    record_delimiter: ["\r\n", "\n", "\r"],
    relax_column_count: true,
    relax_quotes: true,
    raw: true,
    max_record_size: MAX_ROW_BYTES,
    on_record: (record: unknown) => void records.push(record as typeof records[number]),
  });
  let failure: Error | undefined;
  const ended = new Promise((resolve) => {
    parser.on("end", resolve).on("error", (error: Error) => resolve(failure = error)).resume();
  });

  let names: string[] | undefined;
  let nextLine = 1;
  function takeRows(): RawRow[] {
    return records.splice(0).flatMap(({ record, raw }) => {
      const line = nextLine;
      nextLine += raw.split(NEWLINE).length - 1;
      if (hasStrayQuote(record, raw)) throw openQuote(file, line);
      if (record.every((cell) => !cell.trim())) return [];
      if (line < header.line) {
        const isLikeRow = record.filter((cell) => cell.trim()).length >= header.names.length;
        const problem =
          `The row stands above the header, which is line ${header.line}. Put the header first.`;
        if (isLikeRow) return [unreadableRow(line, problem, raw.trim())];
        warn(
          `${file}, line ${line} stands above the header and is skipped as a title: ${quote(raw.trim())}.`,
        );
        return [];
      }
      if (names) return [rowOf(names, record, raw, line)];
      names = readNames(file, record);
      return [];
    });
  }

  const decoder = new TextDecoder("utf-8", { fatal: true });
  function decode(chunk?: Uint8Array): string {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch (cause) {
      throw new Error(`${file} is not UTF-8 text. Save it as UTF-8, which Excel calls CSV UTF-8.`, { cause });
    }
  }
  for await (const chunk of chunks) {
    const text = decode(chunk);
    await new Promise((resolve) => parser.write(text, resolve));
    yield takeRows();
    if (failure) throw new Error(`${file}, line ${nextLine}: ${TOO_LONG} Is a closing quote missing?`);
  }
  parser.end(decode());
  await ended;
  yield takeRows();
  if (failure) throw openQuote(file, nextLine);
}
