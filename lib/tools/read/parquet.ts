/** Parquet, one row group at a time, as the JSON that its rows were made from. */
import { parquetMetadataAsync, parquetReadObjects, parquetSchema, type SchemaTree } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import type { Ranges } from "../../core/host/byte-source.ts";
import { isUtf8 } from "../../core/host/utf8.ts";
import { isPlainObject, parseJson, stringifyJson, WholeFloat } from "../../core/jinja/json.ts";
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
  utf8: false,
  parsers: { jsonFromBytes: (bytes?: Uint8Array) => bytes && new Verbatim(bytes) },
  compressors: {
    ...compressors,
    // The library's LZ4 fails on the empty page of a field that is always null.
    LZ4_RAW: (input: Uint8Array, length: number) =>
      length ? compressors.LZ4_RAW!(input, length) : new Uint8Array(),
  },
};

/** The schema of a list's items. Two groups stand around it, or one in files from older writers. */
function itemSchema(list?: SchemaTree): SchemaTree | undefined {
  if (list?.element.converted_type !== "LIST" && list?.element.logical_type?.type !== "LIST") return list;
  const [repeated] = list.children;
  return repeated.children.length === 1 ? repeated.children[0] : repeated;
}

function fieldSchema(holder: SchemaTree | undefined, name: string): SchemaTree | undefined {
  if (holder?.element.converted_type === "MAP") return holder.children[0].children[1];
  return holder?.children.find(({ element }) => element.name === name);
}

/**
 * Only the schema tells that a 20 is the float 20.0. Null fields are left out, because Parquet gives every struct the
 * fields of all the others: a tool call would get every tool's arguments.
 */
function restore(value: unknown, schema?: SchemaTree): unknown {
  if (Array.isArray(value)) return value.map((item) => restore(item, itemSchema(schema)));
  if (value instanceof Verbatim) return value.value;
  if (value instanceof Uint8Array) {
    return isUtf8(value) ? new TextDecoder().decode(value) : `(${value.length} bytes)`;
  }
  if (Number.isInteger(value) && /^(FLOAT|DOUBLE|FIXED)/.test(schema?.element.type ?? "")) {
    return new WholeFloat(value);
  }
  if (!isPlainObject(value)) return value;
  const given = Object.entries(value).filter(([, item]) => item != null);
  return Object.fromEntries(given.map(([key, item]) => [key, restore(item, fieldSchema(schema, key))]));
}

function rawRow(row: unknown): RawRow {
  const bytes = new TextEncoder().encode(stringifyJson(row));
  return bytes.length > MOST_ROW_BYTES ? { line: null, problem: TOO_LONG } : { line: null, bytes };
}

/** Closes `file` when it is done. */
export async function* parquetRows(name: string, file: Ranges): AsyncGenerator<RawRow[]> {
  try {
    const metadata = await parquetMetadataAsync(file);
    const schema = parquetSchema(metadata);
    let rowEnd = 0;
    for (const group of metadata.row_groups) {
      const rowStart = rowEnd;
      rowEnd += Number(group.num_rows);
      const rows = await parquetReadObjects({ file, metadata, rowStart, rowEnd, ...DECODING });
      for (let i = 0; i < rows.length; i += BATCH_ROWS) {
        yield rows.slice(i, i + BATCH_ROWS).map((row) => rawRow(restore(row, schema)));
      }
    }
  } catch (cause) {
    throw new Error(`${name} cannot be read as Parquet (${(cause as Error).message}). Is it whole?`, {
      cause,
    });
  } finally {
    await file.close();
  }
}
