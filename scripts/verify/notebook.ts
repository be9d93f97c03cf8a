/** Notebook files (nbformat 4): reading and storing them. */
import { readdirSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readText } from "../../lib/core/hub/mod.ts";
import { isRecord, writeAtomic } from "../../lib/core/host/mod.ts";
import { KERNEL } from "../kernel/spec.ts";
import type { Bundle, CellError } from "../kernel/wire.ts";

export type Output =
  | { output_type: "stream"; name: string; text: string }
  | { output_type: "display_data"; data: Bundle; metadata: object }
  | { output_type: "execute_result"; data: Bundle; metadata: object; execution_count: number | null }
  | { output_type: "error" } & CellError;

export interface Cell {
  cell_type: string;
  id: string;
  metadata: { tags?: string[] };
  source: string | string[];
  outputs?: object[];
  execution_count?: number | null;
}

export interface Notebook {
  path: string;
  /** The file's name. */
  name: string;
  cells: Cell[];
  metadata: {
    kernelspec?: { name?: string };
    /** The lesson's place in the site's index, and the cells that follow each section of the articles. */
    tokenwalk?: {
      track?: string;
      language?: string;
      sections?: { article: string; section: string; cell: string }[];
    };
  };
}

/** nbformat keeps text either whole or as a list of lines. */
export const sourceOf = (cell: Cell): string => [cell.source].flat().join("");
export const codeCells = ({ cells }: Notebook): Cell[] => cells.filter((cell) => cell.cell_type === "code");
export const hasTag = (cell: Cell, tag: string): boolean => cell.metadata.tags?.includes(tag) ?? false;

export function readNotebook(path: string): Notebook {
  const text = readText(path);
  try {
    const { cells, metadata, nbformat } = JSON.parse(text);
    const isCell = (cell: unknown) =>
      isRecord(cell) && /^(code|markdown|raw)$/.test(`${cell.cell_type}`) && "source" in cell;
    if (nbformat !== 4 || !Array.isArray(cells) || !cells.every(isCell)) throw new Error("not nbformat 4");
    // Cells have had IDs only since nbformat 4.5.
    const whole = cells.map((cell, i) => ({ id: `cell-${i + 1}`, metadata: {}, ...cell }));
    return { path: resolve(path), name: basename(path), cells: whole, metadata: metadata ?? {} };
  } catch (error) {
    const { message } = error as Error;
    throw new Error(`${path} is not a notebook (${message}). Open it in Jupyter and save it, or restore it.`);
  }
}

export const isFolder = (path: string): boolean =>
  statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

export function listNotebooks(folder: string): string[] {
  if (!isFolder(folder)) return [];
  // macOS leaves a `._name` beside each file that it copies to a USB stick.
  return readdirSync(folder).filter((name) => /^[^.].*\.ipynb$/.test(name)).sort()
    .map((name) => resolve(folder, name));
}

const toLines = (text: string) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

function storedForm(output: Output): object {
  if (output.output_type === "stream") return { ...output, text: toLines(output.text) };
  if (output.output_type === "error") return output;
  const isText = (type: string) => type.startsWith("text/") || type === "image/svg+xml";
  const entries = Object.entries(sorted(output.data))
    .map(([type, value]) => [type, isText(type) ? toLines(String(value)) : value]);
  return { ...output, data: Object.fromEntries(entries) };
}

const sorted = (record: object) =>
  Object.fromEntries(Object.entries(record).sort(([a], [b]) => a < b ? -1 : 1));

/** Stores outputs in Jupyter's own layout. A cell that is not in `outputs` keeps those that it has. */
export function storeNotebook(notebook: Notebook, outputs: Map<Cell, Output[]>): void {
  if (!isDeepStrictEqual(readNotebook(notebook.path), notebook)) {
    throw new Error(`${notebook.path} was edited during the run, and is left as it is. Run --update again.`);
  }
  let count = 0;
  const cells = notebook.cells.map((cell) => {
    const source = toLines(sourceOf(cell));
    if (cell.cell_type !== "code") return sorted({ ...cell, source });
    // Numbered by position, so that skipped cells and solutions leave no trace.
    const execution_count = ++count;
    const stored = (outputs.get(cell)?.map(storedForm) ?? cell.outputs ?? [])
      .map((output) => sorted("execution_count" in output ? { ...output, execution_count } : output));
    return sorted({ ...cell, source, execution_count, outputs: stored });
  });
  const language_info = { file_extension: ".ts", mimetype: "text/typescript", name: KERNEL.language };
  const metadata = sorted({ kernelspec: KERNEL, language_info, ...notebook.metadata });
  writeAtomic(
    notebook.path,
    `${JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`,
  );
}
