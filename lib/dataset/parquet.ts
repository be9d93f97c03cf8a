/** Parquet, one row group at a time, as the JSON that its rows were made from. */
import { parquetMetadataAsync, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import type { Ranges } from "../host/byte-source.ts";
import { isPlainObject, parseJson, stringifyJson } from "../template/json.ts";
import { MOST_ROW_BYTES, type RawRow, TOO_LONG } from "./raw-rows.ts";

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
  const bytes = new TextEncoder().encode(stringifyJson(withoutNulls(row)));
  return bytes.length > MOST_ROW_BYTES ? { line: null, problem: TOO_LONG } : { line: null, bytes };
}

/** Closes `file` when it is done. */
export async function* parquetRows(file: Ranges): AsyncGenerator<RawRow[]> {
  try {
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
    await file.close();
  }
}
