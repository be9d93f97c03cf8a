/** CSV and TSV, as the JSON of one object for each record. Every cell stays text. */
import { tidyName } from "../../core/messages/shapes.ts";
import type { Chunks } from "../../core/host/byte-source.ts";
import { parse } from "../../core/host/csv.ts";
import type { ReadOptions } from "./columns.ts";
import { NOT_A_DATASET } from "./formats.ts";
import { MAX_ROW_BYTES, type RawRow, TOO_LONG, unreadableRow } from "./raw-rows.ts";
import { chooseHeader, type Header, MAX_TITLE_LINES, rowOfCells, tableReader } from "./table.ts";

const DELIMITERS = [",", "\t", ";", "|"];
const NEWLINE = /\r\n|\r|\n/;

/** The delimiter is the one that gives the header the most names. */
function findHeader(
  head: string,
  options: ReadOptions,
): Header & { delimiter: string; text: string } {
  const guesses = head.split(NEWLINE, MAX_TITLE_LINES).flatMap((text, i) =>
    DELIMITERS.map((delimiter) => {
      const names = text.split(delimiter).map((name) => tidyName(name.replaceAll('"', ""))).filter(Boolean);
      return { line: i + 1, delimiter, text, names };
    }).sort((a, b) => b.names.length - a.names.length)
  );
  return chooseHeader(guesses, options) ?? { line: 1, delimiter: ",", text: "", names: [] };
}

/** A quote inside a cell is text, as in pandas. A stray one at a cell's start pulls the next lines into the cell. */
function hasStrayQuote(cells: string[], raw: string): boolean {
  // Each search starts where the last one ended, so that a row of many cells is read only once.
  let from = 0;
  function isQuoted(cell: string): boolean {
    const quoted = `"${cell.replaceAll('"', '""')}"`;
    const at = raw.indexOf(quoted, from);
    from = at + quoted.length;
    return at >= 0;
  }
  return cells.some((cell) => NEWLINE.test(cell) && !isQuoted(cell));
}

/** Nothing tells which lines the cell was meant to hold, so the whole file is refused. */
function openQuote(file: string, line: number): Error {
  return new Error(
    `${file}, line ${line}: A quote opens a cell and does not close it, so the next lines would become part of ` +
      'that cell. Close the quote. Inside a quoted cell, write a quote as "".',
  );
}

function rowOf(names: string[], cells: string[], line: number, raw: string): RawRow {
  if (cells.length < names.length || cells.slice(names.length).some(Boolean)) {
    const problem = `The header has ${names.length} cells, and the row ${cells.length}. ` +
      "Put a cell that holds the delimiter or a line break in double quotes.";
    return unreadableRow(line, problem, raw.replace(/^\n|[\r\n]+$/g, ""));
  }
  return rowOfCells(names, cells, line);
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

  const readLine = tableReader(file, header, rowOf);
  let nextLine = 1;
  function takeRows(): RawRow[] {
    return records.splice(0).flatMap(({ record, raw }) => {
      const line = nextLine;
      nextLine += raw.split(NEWLINE).length - 1;
      if (hasStrayQuote(record, raw)) throw openQuote(file, line);
      return readLine(record, line, raw);
    });
  }

  const decoder = new TextDecoder("utf-8", { fatal: true });
  function decode(chunk?: Uint8Array): string {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch (cause) {
      // Text in another encoding has no zero byte, and nearly every binary format has one near its start.
      if (head.includes("\0")) throw new Error(`${file} is not text. ${NOT_A_DATASET}`, { cause });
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
