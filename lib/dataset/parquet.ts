/** Parquet, one row group at a time, as the JSON that its rows were made from. */
import { Buffer } from "node:buffer";
import { createWriteStream, mkdtempSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { parquetMetadataAsync, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { isPlainObject, parseJson, stringifyJson } from "../template/json.ts";
import { type RawRow, sized } from "./raw-rows.ts";

const BATCH_ROWS = 64;

/** A value of a JSON column, whose nulls and floats are its own. */
class Verbatim {
  value: unknown;

  constructor(bytes: Uint8Array) {
    this.value = parseJson(new TextDecoder().decode(bytes));
  }
}

const DECODING = {
  parsers: { jsonFromBytes: (bytes?: Uint8Array) => bytes && new Verbatim(bytes) },
  compressors: {
    ...compressors,
    // The library's LZ4 fails on the empty page of a field that is always null.
    LZ4_RAW: (input: Uint8Array, length: number) =>
      length ? compressors.LZ4_RAW!(input, length) : new Uint8Array(),
  },
};

/** Parquet gives every struct the fields of all the others, as nulls. A tool call would get every tool's arguments. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (value instanceof Verbatim) return value.value;
  if (value instanceof Uint8Array) return `(${value.length} bytes)`;
  if (!isPlainObject(value)) return value;
  const given = Object.entries(value).filter(([, item]) => item != null);
  return Object.fromEntries(given.map(([key, item]) => [key, withoutNulls(item)]));
}

function rawRow(row: unknown): RawRow {
  const bytes = Buffer.from(stringifyJson(withoutNulls(row)));
  return sized(null, bytes.length, () => bytes);
}

async function* readGroups(path: string): AsyncGenerator<RawRow[]> {
  const handle = await open(path);
  try {
    const byteLength = (await handle.stat()).size;
    const slice = async (start: number, end = byteLength) => {
      const bytes = new Uint8Array(Math.min(end, byteLength) - start);
      await handle.read(bytes, 0, bytes.length, start);
      return bytes.buffer;
    };
    const file = { byteLength, slice };
    const metadata = await parquetMetadataAsync(file);
    let rowEnd = 0;
    for (const group of metadata.row_groups) {
      const rowStart = rowEnd;
      rowEnd += Number(group.num_rows);
      const rows = await parquetReadObjects({ file, metadata, rowStart, rowEnd, ...DECODING });
      for (let i = 0; i < rows.length; i += BATCH_ROWS) yield rows.slice(i, i + BATCH_ROWS).map(rawRow);
    }
  } catch (cause) {
    throw new Error(`The Parquet file cannot be read (${(cause as Error).message}). Is it whole?`, { cause });
  } finally {
    await handle.close();
  }
}

/** Parquet's index stands at its end, so a stream that has no `path` is first saved to a temporary file. */
export async function* parquetRows(chunks: AsyncIterable<Buffer>, path?: string): AsyncGenerator<RawRow[]> {
  if (path) {
    for await (const _ of chunks) break; // Closes the stream.
    return yield* readGroups(path);
  }
  const folder = mkdtempSync(join(tmpdir(), "tokenwalk-"));
  try {
    await pipeline(chunks, createWriteStream(join(folder, "rows.parquet")));
    yield* readGroups(join(folder, "rows.parquet"));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
