/** Parquet, as the JSON that its rows were made from. */
import crc32 from "crc-32";
import { parquetMetadataAsync, parquetSchema, type SchemaTree } from "hyparquet";
import type { Ranges } from "../../core/host/byte-source.ts";
import { stringifyJson } from "../../core/jinja/json.ts";
import { MEDIA_COLUMNS } from "../../core/messages/media.ts";
import { SIDE_COLUMNS } from "../../core/messages/pairs.ts";
import { type Row, tidyName } from "../../core/messages/shapes.ts";
import { toBase64 } from "./bytes.ts";
import { isKnownColumn, type ReadOptions } from "./columns.ts";
import { damagedFile } from "./formats.ts";
import { restoreNullArguments } from "./parquet-arguments.ts";
import { groupRows, PageTooLarge } from "./parquet-pages.ts";
import { toJson, withoutDecimals } from "./parquet-values.ts";
import { MAX_ROW_BYTES, type RawRow, TOO_LONG, unreadableRow } from "./raw-rows.ts";

/** The columns that reach a template, besides those that `--column` can name. */
const REQUEST_COLUMNS = [
  "functions",
  "chat_template_kwargs",
  "extra_body",
  "instructions",
  "system_instruction",
  "systeminstruction",
  "context",
  ...SIDE_COLUMNS,
];

function rawRow(stored: Row, schema: SchemaTree, options: ReadOptions): RawRow {
  const base64Columns = new Set<string>();
  const row: Row = Object.fromEntries(
    schema.children.map((column) => {
      const { name } = column.element;
      const value = stored[name];
      const isConversation = !MEDIA_COLUMNS.includes(tidyName(name)) &&
        (isKnownColumn(name, options) || REQUEST_COLUMNS.includes(tidyName(name)));
      function writeBytes(bytes: Uint8Array): string {
        // The checksum keeps two images of one size from counting as duplicates.
        if (!options.keepBytes) return `(${bytes.length} bytes, CRC ${crc32.buf(bytes) >>> 0})`;
        base64Columns.add(name);
        return toBase64(bytes);
      }
      if (value == null && isConversation) return [name, undefined];
      return [name, toJson(value, column, { isConversation, writeBytes })];
    }),
  );
  const diagnostics = restoreNullArguments(row);
  const bytes = new TextEncoder().encode(stringifyJson(row));
  if (bytes.length > MAX_ROW_BYTES) return unreadableRow(null, TOO_LONG);
  return { line: null, bytes, diagnostics, base64Columns: [...base64Columns] };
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
    const forReading = parquetSchema({ schema: withoutDecimals(stored.schema) });
    let rowEnd = 0;
    for (const group of stored.row_groups) {
      rowEnd += Number(group.num_rows);
      for await (const rows of groupRows(file, group, forReading)) {
        yield rows.map((row) => rawRow(row, schema, options));
      }
    }
    if (rowEnd !== Number(stored.num_rows)) {
      throw new Error(`it holds ${rowEnd} rows, and states ${stored.num_rows}`);
    }
  } catch (cause) {
    if (cause instanceof PageTooLarge) throw new Error(`${name}: ${cause.message}`);
    throw damagedFile(name, "Parquet", cause);
  } finally {
    await file.close();
  }
}
