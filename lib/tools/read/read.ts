/** Opens a dataset, and streams its rows in batches. */
import { joinBytes } from "./bytes.ts";
import { type ByteSource, CHUNK_BYTES, type Chunks, openBlob } from "../../core/host/byte-source.ts";
import { keepChunks, openPath } from "../../core/host/streams.ts";
import { parseJson } from "../../core/jinja/json.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { markOf, refuseOtherFormats, WRAPPINGS } from "./formats.ts";
import { type RawRow, splitterFor } from "./raw-rows.ts";

/** A path, a file URL, a `Blob` or `File`, or a stream of bytes such as standard input. */
export type DatasetSource = string | URL | Blob | AsyncIterable<Uint8Array>;

const UTF8_BOM = [0xef, 0xbb, 0xbf];

const startsWith = (bytes: Uint8Array, mark: number[]) => mark.every((byte, at) => bytes[at] === byte);

export function openDataset(source: DatasetSource): ByteSource {
  if (typeof source === "string" || source instanceof URL) return openPath(source);
  if (source instanceof Blob) return openBlob(source, source instanceof File ? source.name : "the Blob");
  return { name: "standard input", size: 0, chunks: source };
}

export function readRows(source: DatasetSource): AsyncGenerator<RawRow[]> {
  return rowsOf(openDataset(source));
}

/**
 * JSON starts with a bracket, in quotes if it was encoded twice, or has a line that does after a stray first one. So
 * may a table's cell.
 */
function isTable(name: string, head: string): boolean {
  if (/^\s*([[{]|"\{\\"|$)/.test(head)) return false;
  return /\.[ct]sv(\.\w+)?$/i.test(name) || !/^[ \t]*(\[\s*)?\{\s*"\w+"\s*:/m.test(head);
}

export async function* rowsOf(file: ByteSource): AsyncGenerator<RawRow[]> {
  const { head, chunks, wasWrapped, close } = await unwrap(file.name, file.chunks);
  try {
    if (markOf(head).startsWith("PAR1")) {
      // Parquet's index stands at its end, so it cannot be read as a stream.
      const { parquetRows } = await import("./parquet.ts");
      const ranges = wasWrapped || !file.openRanges ? keepChunks(chunks) : file.openRanges();
      return yield* parquetRows(file.name, await ranges);
    }
    refuseOtherFormats(file.name, head);
    const text = new TextDecoder().decode(head);
    if (isTable(file.name, text)) return yield* (await import("./csv.ts")).csvRows(file.name, text, chunks);
    const splitter = splitterFor(text);
    for await (const chunk of chunks) yield splitter.push(chunk);
    yield splitter.end();
  } finally {
    await close();
  }
}

interface Peeked {
  head: Uint8Array;
  chunks: Chunks;
  close(): Promise<unknown>;
}

async function unwrap(name: string, source: Chunks): Promise<Peeked & { wasWrapped: boolean }> {
  const peeked = await peek(source);
  const wrapping = WRAPPINGS.find(({ marks }) => marks.some((mark) => markOf(peeked.head).startsWith(mark)));
  if (!wrapping) return { ...peeked, wasWrapped: false };
  async function* inside(): Chunks {
    try {
      yield* wrapping!.open(peeked.chunks);
    } catch (cause) {
      const problem = `cannot be read as ${wrapping!.kind} (${(cause as Error).message})`;
      throw new Error(`${name} ${problem}. Is it whole?`, { cause });
    }
  }
  return { ...await unwrap(name, inside()), wasWrapped: true };
}

/** The start of a stream, less any BOM, and the stream again, with that start as its first chunk. */
async function peek(source: Chunks): Promise<Peeked> {
  const rest = copies(source);
  const first: Uint8Array[] = [];
  for (let size = 0; size < CHUNK_BYTES;) {
    const { done, value } = await rest.next();
    if (done) break;
    first.push(value);
    size += value.length;
  }
  const joined = joinBytes(first);
  const head = startsWith(joined, UTF8_BOM) ? joined.subarray(UTF8_BOM.length) : joined;
  async function* whole(): Chunks {
    try {
      yield head;
      yield* rest;
    } finally {
      await rest.return();
    }
  }
  return { head, chunks: whole(), close: () => rest.return() };
}

/** A caller's stream may fill one buffer again and again, or give text. */
async function* copies(source: AsyncIterable<Uint8Array | string>): AsyncGenerator<Uint8Array, void> {
  for await (const chunk of source) {
    yield typeof chunk === "string" ? new TextEncoder().encode(chunk) : new Uint8Array(chunk);
  }
}

const UTF8 = new TextDecoder("utf-8", { fatal: true });

export function parseRow({ bytes, line, problem }: RawRow): unknown {
  if (!bytes) throw new RowError("unreadable-row", problem!);
  let text: string;
  try {
    text = UTF8.decode(bytes).trimEnd();
  } catch {
    throw new RowError("unreadable-row", "The row is not UTF-8 text. Save the file as UTF-8.");
  }
  try {
    // Lines that were copied out of an array keep their commas.
    return parseJson(text.endsWith("},") ? text.slice(0, -1) : text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new RowError("unreadable-row", placeInFile(error.message, line ?? 1));
  }
}

/** The parser counts lines from the row's start, and the user from the file's. */
function placeInFile(message: string, firstLine: number): string {
  return message.replace(/line (\d+), column (\d+)/, (_, line, column) => {
    if (line === "1") return `character ${column} of the row`;
    return `line ${firstLine + Number(line) - 1}, column ${column}`;
  });
}
