/** Parquet, one row group at a time, as the JSON that its rows were made from. */
import crc32 from "crc-32";
import {
  parquetMetadataAsync,
  parquetReadObjects,
  parquetSchema,
  type RowGroup,
  type SchemaTree,
} from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import { compressors } from "hyparquet-compressors";
import type { Ranges } from "../../core/host/byte-source.ts";
import { stringifyJson } from "../../core/jinja/json.ts";
import { MEDIA_COLUMNS } from "../../core/messages/media.ts";
import { type Row, tidyName } from "../../core/messages/shapes.ts";
import { toBase64 } from "./bytes.ts";
import { isKnownColumn, type ReadOptions } from "./columns.ts";
import { damagedFile } from "./formats.ts";
import { restoreNullArguments } from "./parquet-arguments.ts";
import { fieldSchema, PARSERS, toJson, withoutDecimals } from "./parquet-values.ts";
import { MAX_ROW_BYTES, type RawRow, TOO_LONG, unreadableRow } from "./raw-rows.ts";

const BATCH_ROWS = 64;

const DECODING = {
  utf8: false,
  parsers: PARSERS,
  compressors: {
    ...compressors,
    // The library's LZ4 fails on the empty page of a field that is always null.
    LZ4_RAW: (input: Uint8Array, length: number) =>
      length ? compressors.LZ4_RAW!(input, length) : new Uint8Array(),
  },
};

/** The columns that reach a template, besides those that `--column` can name. */
const REQUEST_COLUMNS = [
  "functions",
  "chat_template_kwargs",
  "extra_body",
  "instructions",
  "system_instruction",
  "systeminstruction",
  "context",
  "kto_tag",
];

function rawRow(stored: Row, schema: SchemaTree, options: ReadOptions): RawRow {
  const base64Columns = new Set<string>();
  const row: Row = Object.fromEntries(
    Object.entries(stored).map(([name, value]) => {
      const isConversation = !MEDIA_COLUMNS.includes(tidyName(name)) &&
        (isKnownColumn(name, options) || REQUEST_COLUMNS.includes(tidyName(name)));
      function writeBytes(bytes: Uint8Array): string {
        // The checksum keeps two images of one size from counting as duplicates.
        if (!options.keepBytes) return `(${bytes.length} bytes, CRC ${crc32.buf(bytes) >>> 0})`;
        base64Columns.add(name);
        return toBase64(bytes);
      }
      if (value == null && isConversation) return [name, undefined];
      return [name, toJson(value, fieldSchema(schema, name), { isConversation, writeBytes })];
    }),
  );
  const diagnostics = restoreNullArguments(row);
  const bytes = new TextEncoder().encode(stringifyJson(row));
  if (bytes.length > MAX_ROW_BYTES) return unreadableRow(null, TOO_LONG);
  return { line: null, bytes, diagnostics, base64Columns: [...base64Columns] };
}

/** Spark gives each page a checksum, and pyarrow does on request. The library does not verify them. */
async function verifyChecksums(file: Ranges, group: RowGroup): Promise<void> {
  for (const { meta_data: column } of group.columns) {
    if (!column) continue;
    const start = Number(column.dictionary_page_offset || column.data_page_offset);
    const buffer = await file.slice(start, start + Number(column.total_compressed_size));
    const reader = { view: new DataView(buffer), offset: 0 };
    while (reader.offset < buffer.byteLength) {
      const { crc, compressed_page_size: size } = parquetHeader(reader);
      if (crc === undefined) break;
      if (crc32.buf(new Uint8Array(buffer, reader.offset, size)) !== crc) {
        throw new Error(`a checksum of the column ${column.path_in_schema[0]} does not match`);
      }
      reader.offset += size;
    }
  }
}

/** Closes `file` when it is done. */
export async function* parquetRows(
  name: string,
  file: Ranges,
  options: ReadOptions,
): AsyncGenerator<RawRow[]> {
  try {
    const stored = await parquetMetadataAsync(file);
    const schema = parquetSchema(stored);
    const metadata = { ...stored, schema: withoutDecimals(stored.schema) };
    let rowEnd = 0;
    for (const group of metadata.row_groups) {
      if (!group.num_rows) continue;
      const rowStart = rowEnd;
      rowEnd += Number(group.num_rows);
      await verifyChecksums(file, group);
      const rows = await parquetReadObjects({ file, metadata, rowStart, rowEnd, ...DECODING });
      if (rows.length !== rowEnd - rowStart) throw new Error(`rows are missing after row ${rowStart}`);
      for (let i = 0; i < rows.length; i += BATCH_ROWS) {
        yield rows.slice(i, i + BATCH_ROWS).map((row) => rawRow(row, schema, options));
      }
    }
    if (rowEnd !== Number(stored.num_rows)) {
      throw new Error(`it holds ${rowEnd} rows, and states ${stored.num_rows}`);
    }
  } catch (cause) {
    throw damagedFile(name, "Parquet", cause);
  } finally {
    await file.close();
  }
}
