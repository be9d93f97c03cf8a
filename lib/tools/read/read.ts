/** Opens a dataset, and streams its rows in batches. */
import { joinBytes } from "./bytes.ts";
import { type ByteSource, CHUNK_BYTES, type Chunks, openBlob } from "../../core/host/byte-source.ts";
import { keepChunks, openPath } from "../../core/host/streams.ts";
import type { ReadOptions } from "./columns.ts";
import { damagedFile, ENCODINGS, refuseOtherFormats, signatureOf, WORKBOOK } from "./formats.ts";
import type { RawRow } from "./raw-rows.ts";

export { parseRow } from "./raw-rows.ts";

/** A path, a file URL, a `Blob` or `File`, or a stream of bytes such as standard input. */
export type DatasetSource = string | URL | Blob | AsyncIterable<Uint8Array>;

const UTF8_BOM = [0xef, 0xbb, 0xbf];

const startsWith = (bytes: Uint8Array, mark: number[]) => mark.every((byte, at) => bytes[at] === byte);

export function openDataset(source: DatasetSource): ByteSource {
  if (typeof source === "string" || source instanceof URL) return openPath(source);
  if (source instanceof Blob) return openBlob(source, source instanceof File ? source.name : "the Blob");
  return { name: "standard input", size: 0, chunks: source };
}

export function readRows(source: DatasetSource, options?: ReadOptions): AsyncGenerator<RawRow[]> {
  return rowsOf(openDataset(source), options);
}

/**
 * Whether the file is CSV or TSV. JSON starts with a bracket, or with a quote and a bracket if it was encoded twice.
 * A later line that starts like a JSON row means JSON Lines with a stray first line, unless the name says otherwise.
 */
function isTable(name: string, head: string): boolean {
  if (/^\s*([[{]|"\{\\"|$)/.test(head)) return false;
  return /\.[ct]sv(\.\w+)?$/i.test(name) || !/^[ \t]*(\[\s*)?\{\s*"\w+"\s*:/m.test(head);
}

export async function* rowsOf(file: ByteSource, options: ReadOptions = {}): AsyncGenerator<RawRow[]> {
  const { head, chunks, wasEncoded, close } = await decodeStream(file.name, file.chunks);
  try {
    if (signatureOf(head).startsWith("PAR1")) {
      // Parquet's index stands at its end, so it cannot be read as a stream.
      const { parquetRows } = await import("./parquet.ts");
      const ranges = wasEncoded || !file.openRanges ? keepChunks(chunks) : file.openRanges();
      return yield* parquetRows(file.name, await ranges, options);
    }
    if (WORKBOOK.test(signatureOf(head))) {
      return yield* (await import("./workbook.ts")).workbookRows(file.name, chunks, options);
    }
    refuseOtherFormats(file.name, head);
    const text = new TextDecoder().decode(head);
    if (isTable(file.name, text)) {
      return yield* (await import("./csv.ts")).csvRows(file.name, text, chunks, options);
    }
    const splitter = (await import("./json.ts")).splitterFor(file.name, text);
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

/** Undoes any compression, and turns UTF-16 into UTF-8. */
async function decodeStream(name: string, source: Chunks): Promise<Peeked & { wasEncoded: boolean }> {
  const peeked = await peek(source);
  const signature = signatureOf(peeked.head);
  const encoding = ENCODINGS.find(({ starts }) => starts.test(signature));
  if (!encoding) return { ...peeked, wasEncoded: false };
  async function* decoded(): Chunks {
    try {
      yield* encoding!.decode(peeked.chunks);
    } catch (cause) {
      throw damagedFile(name, encoding!.name, cause);
    } finally {
      await peeked.close();
    }
  }
  return { ...await decodeStream(name, decoded()), wasEncoded: true };
}

/** Reads the start of a stream and removes any byte order mark. `chunks` is still the whole stream. */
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

/** Copies each chunk, because a caller's stream may reuse its buffer. It may also give text. */
async function* copies(source: AsyncIterable<Uint8Array | string>): AsyncGenerator<Uint8Array, void> {
  for await (const chunk of source) {
    yield typeof chunk === "string" ? new TextEncoder().encode(chunk) : new Uint8Array(chunk);
  }
}
