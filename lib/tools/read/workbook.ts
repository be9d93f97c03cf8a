/** Excel and OpenDocument workbooks. A sheet is read as the CSV file that it would be saved as. */
import { type CellObject, read, SSF, type WorkBook, type WorkSheet } from "@e965/xlsx";
import type { Chunks } from "../../core/host/byte-source.ts";
import { quote, warn } from "../../core/host/options.ts";
import { joinBytes } from "./bytes.ts";
import { isKnownColumn, type ReadOptions } from "./columns.ts";
import { type RawRow, unreadableRow } from "./raw-rows.ts";
import {
  chooseHeader,
  type Header,
  MAX_TITLE_LINES,
  namesKnownColumn,
  rowOfCells,
  tableReader,
} from "./table.ts";

/** A workbook is held whole, in several times its unpacked size. */
const MAX_BYTES = 128 * 2 ** 20;
const BATCH_ROWS = 64;
/** The first bytes of each entry in a zip archive's directory. Its unpacked size stands 24 bytes later. */
const ZIP_ENTRY = 0x02014b50;

/** Adds up the sizes in the archive's directory. An .xls file has none, and is not packed. */
function unpackedSize(bytes: Uint8Array): number {
  const view = new DataView(bytes.buffer);
  let end = bytes.length - 22;
  while (end >= 0 && view.getUint32(end, true) !== 0x06054b50) end--;
  let size = 0;
  let at = end < 0 ? bytes.length : view.getUint32(end + 16, true);
  while (at + 46 <= bytes.length && view.getUint32(at, true) === ZIP_ENTRY) {
    size += view.getUint32(at + 24, true);
    // A name, extra fields and a comment follow, and the entry gives their lengths.
    at += [28, 30, 32].reduce((length, field) => length + view.getUint16(at + field, true), 46);
  }
  return size;
}

async function openWorkbook(file: string, chunks: Chunks): Promise<WorkBook> {
  const tooLarge = new Error(
    `${file} passes a workbook's limit of ${MAX_BYTES / 2 ** 20} MiB, unpacked. Save it as CSV UTF-8.`,
  );
  const pieces: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MAX_BYTES) throw tooLarge;
    pieces.push(chunk);
  }
  const bytes = joinBytes(pieces.splice(0));
  if (unpackedSize(bytes) > MAX_BYTES) throw tooLarge;
  try {
    // Without WTF, the library silently leaves out a sheet that it cannot parse.
    return read(bytes, { dense: true, cellNF: true, cellHTML: false, sheetStubs: true, WTF: true });
  } catch (cause) {
    throw new Error(
      `${file} cannot be read as a workbook (${(cause as Error).message}). It is damaged, has a password, ` +
        "or is another kind of document. Save its table as CSV UTF-8.",
      { cause },
    );
  }
}

/** Excel shows a date in the reader's own locale, so the file does not tell how its author saw it. */
function isoFormat(format: string): string {
  const codes = format.replace(/"[^"]*"|\[[^\]]*\]|\\./g, "");
  // Such as [h]:mm, which is a duration.
  if (/\[[hms]+\]/i.test(format)) return format;
  const time = /s/i.test(codes) ? "hh:mm:ss" : /h/i.test(codes) ? "hh:mm" : "";
  return [/[dy]/i.test(codes) || !time ? "yyyy-mm-dd" : "", time].join(" ").trim();
}

/** A number reads as it is shown, such as 15% or 007. One with no format keeps every digit that Excel keeps. */
function cellText({ t, v, w, z = "General" }: CellObject, date1904?: boolean): string {
  if (t === "n" && SSF.is_date(z)) return SSF.format(isoFormat(String(z)), v, { date1904 });
  if (t === "n" && /^(General|@)$/i.test(String(z))) return String(Number(Number(v).toPrecision(15)));
  return t === "s" ? String(v) : t === "z" ? "" : w?.trim() ?? String(v ?? "");
}

/** An error such as #N/A is no text to train on, and a program may write a formula without its result. */
function cellProblem(cell?: CellObject): string | undefined {
  if (cell?.t === "e") return `the error ${cell.w}. Correct the cell`;
  if (cell?.f && (cell.t === "z" || cell.v === undefined)) {
    return `the formula ${quote(`=${cell.f}`)} with no result. Open the workbook in Excel, and save it again`;
  }
}

interface Sheet {
  name: string;
  /** The lines that have any text. `line` is the number that Excel shows. */
  lines: { line: number; texts: string[]; cells: CellObject[] }[];
  header?: Header;
}

function readSheet(name: string, book: WorkBook, options: ReadOptions): Sheet {
  const { "!data": rows = [], "!merges": merges = [] }: WorkSheet = book.Sheets[name];
  // A cell that is merged down a column belongs to each of its rows.
  for (const { s: first, e: last } of merges) {
    for (let row = first.r + 1; first.c === last.c && row <= last.r && row < rows.length; row++) {
      if (rows[row]) rows[row][first.c] = rows[first.r]?.[first.c];
    }
  }
  const lines = rows.flatMap((cells: CellObject[], i: number) => {
    const texts = Array.from(
      cells ?? [],
      (cell) => cell ? cellText(cell, book.Workbook?.WBProps?.date1904) : "",
    );
    return texts.some((text) => text.trim()) ? [{ line: i + 1, texts, cells }] : [];
  });
  const candidates = lines.slice(0, MAX_TITLE_LINES).map(({ line, texts }: Sheet["lines"][number]) => ({
    line,
    names: texts.filter((text) => text.trim()),
  }));
  return { name, lines, header: chooseHeader(candidates, options) ?? candidates[0] };
}

/** Sheets are often a set's splits, or its drafts, so several that hold rows are not joined. */
function chooseSheet(file: string, book: WorkBook, options: ReadOptions): Sheet | undefined {
  const sheets = book.SheetNames.map((name) => readSheet(name, book, options)).filter(({ header }) => header);
  const isHidden = ({ name }: Sheet) => book.Workbook?.Sheets?.[book.SheetNames.indexOf(name)]?.Hidden;
  const shown = sheets.filter((sheet) => !isHidden(sheet));
  const withRows = shown.filter(({ header }) => namesKnownColumn(header!, options));
  const list = (some: Sheet[]) => some.map(({ name }) => quote(name)).join(", ");
  if (withRows.length > 1) {
    throw new Error(
      `${file} has rows on the sheets ${
        list(withRows)
      }. Hide all but one, or save each as a file of its own.`,
    );
  }
  const chosen = withRows[0] ?? shown[0];
  const others = sheets.filter((sheet) => sheet !== chosen);
  if (others.length) {
    warn(`${file}: Not read, as hidden or with no known column: the sheets ${list(others)}.`);
  }
  return chosen;
}

export async function* workbookRows(
  file: string,
  chunks: Chunks,
  options: ReadOptions,
): AsyncGenerator<RawRow[]> {
  const sheet = chooseSheet(file, await openWorkbook(file, chunks), options);
  if (!sheet) return;
  let cells: CellObject[];
  const readLine = tableReader(file, sheet.header!, (names, texts, line, raw) => {
    const bad = names.findIndex((name, i) => cellProblem(cells[i]) && isKnownColumn(name, options));
    if (bad >= 0) return unreadableRow(line, `The column ${names[bad]} has ${cellProblem(cells[bad])}.`, raw);
    // A row ends at its last cell that was filled.
    return rowOfCells(names, [...texts, ...names.slice(texts.length).fill("")], line);
  });
  for (let i = 0; i < sheet.lines.length; i += BATCH_ROWS) {
    yield sheet.lines.slice(i, i + BATCH_ROWS).flatMap((one) => {
      cells = one.cells;
      return readLine(one.texts, one.line, one.texts.join("\t"));
    });
  }
}
