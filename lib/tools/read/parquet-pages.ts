/**
 * Reads a Parquet row group a few rows at a time. A group may be a whole file, and the library's own reader decodes
 * all of it at once. This holds one page of each column.
 */
import crc32 from "crc-32";
import type { ColumnMetaData, DecodedArray, RowGroup, SchemaTree } from "hyparquet";
import { assembleColumn } from "hyparquet/src/assemble.js";
import { parquetHeader, readPage } from "hyparquet/src/column.js";
import { convert, DEFAULT_PARSERS } from "hyparquet/src/convert.js";
import { getMaxDefinitionLevel, isFlatColumn } from "hyparquet/src/schema.js";
import { compressors } from "hyparquet-compressors";
import type { Ranges } from "../../core/host/byte-source.ts";
import type { Row } from "../../core/messages/shapes.ts";
import { PARSERS } from "./parquet-values.ts";

const BATCH_ROWS = 64;
const MAX_PAGE_BYTES = 512 * 2 ** 20;
const MAX_PAGE_VALUES = 2 ** 25;

export class PageTooLarge extends Error {}

const DECODING = {
  utf8: false,
  parsers: { ...DEFAULT_PARSERS, ...PARSERS },
  compressors: {
    ...compressors,
    // The library's LZ4 fails on the empty page of a field that is always null.
    LZ4_RAW: (input: Uint8Array, length: number) =>
      length ? compressors.LZ4_RAW!(input, length) : new Uint8Array(),
  },
};

const readerOf = (buffer: ArrayBuffer) => ({ view: new DataView(buffer), offset: 0 });

/** A header does not state its own length, and its statistics may hold whole values. */
async function readHeader(file: Ranges, start: number, end: number) {
  for (let size = 2 ** 14;; size *= 16) {
    const isAll = start + size >= end;
    const reader = readerOf(await file.slice(start, Math.min(start + size, end)));
    try {
      const header = parquetHeader(reader);
      if (isAll || reader.offset < size) return { header, length: reader.offset };
    } catch (error) {
      if (isAll || size > MAX_PAGE_BYTES) throw error;
    }
  }
}

async function* pagesOf(file: Ranges, column: ColumnMetaData, schemaPath: SchemaTree[]) {
  const { path_in_schema: pathInSchema, type, codec } = column;
  const decoder = { pathInSchema, type, codec, schemaPath, element: schemaPath.at(-1)!.element, ...DECODING };
  let at = Number(column.dictionary_page_offset || column.data_page_offset);
  const end = at + Number(column.total_compressed_size);
  let dictionary: DecodedArray | undefined;
  while (at < end - 1) {
    const { header, length } = await readHeader(file, at, end);
    const values = (header.data_page_header ?? header.data_page_header_v2)?.num_values ?? 0;
    if (header.uncompressed_page_size > MAX_PAGE_BYTES || values > MAX_PAGE_VALUES) {
      throw new PageTooLarge(
        `A page of the column ${pathInSchema[0]} passes the limit of ${MAX_PAGE_BYTES / 2 ** 20} MiB or ` +
          `${MAX_PAGE_VALUES} values. Write the file again with a smaller row_group_size.`,
      );
    }
    const start = at + length;
    at = start + header.compressed_page_size;
    if (!(at >= start && at <= end)) {
      throw new Error(`a page of the column ${pathInSchema[0]} has a wrong size`);
    }
    const bytes = await file.slice(start, at);
    // Spark gives each page a checksum, and pyarrow does on request. The library does not verify them.
    if (header.crc !== undefined && crc32.buf(new Uint8Array(bytes)) !== header.crc) {
      throw new Error(`a checksum of the column ${pathInSchema[0]} does not match`);
    }
    const page = readPage(readerOf(bytes), header, decoder, dictionary, 0);
    if (header.type === "DICTIONARY_PAGE") dictionary = convert(page.data!, decoder);
    else yield page;
  }
}

/**
 * Gives a function that takes the next rows of one leaf of the schema. A nested leaf has two levels for each entry:
 * a repetition level of 0 starts a row, and a definition level below the highest stands for a null, which has no value.
 */
function leafReader(file: Ranges, column: ColumnMetaData, schemaPath: SchemaTree[]) {
  const pages = pagesOf(file, column, schemaPath);
  const defined = isFlatColumn(schemaPath) ? 0 : getMaxDefinitionLevel(schemaPath);
  let page: ReturnType<typeof readPage> | void;
  let [entries, entry, value] = [0, 0, 0];

  return async (rows: number) => {
    const [values, definitions, repetitions]: [unknown[], number[], number[]] = [[], [], []];
    let started = 0;
    // A row may go on in the next page, so it ends only where another starts.
    while (true) {
      if (entry === entries) {
        page = (await pages.next()).value;
        [entries, entry, value] = [page?.definitionLevels?.length || page?.data?.length || 0, 0, 0];
        if (page) continue;
        break;
      }
      const repetition = page!.repetitionLevels?.[entry] ?? 0;
      if (!repetition && started === rows) break;
      if (!repetition) started++;
      const definition = page!.definitionLevels?.[entry] ?? defined;
      if (definition === defined) values.push(page!.data![value++]);
      definitions.push(definition);
      repetitions.push(repetition);
      entry++;
    }
    if (started < rows) throw new Error(`rows are missing from the column ${column.path_in_schema[0]}`);
    const [definitionLevels, repetitionLevels] = [definitions, repetitions].map((list) =>
      Uint8Array.from(list)
    );
    return { skipped: 0, data: [values], definitionLevels, repetitionLevels };
  };
}

/** The path from the root to each leaf, in the order in which a group stores the leaves. */
function leafPaths(path: SchemaTree[]): SchemaTree[][] {
  const { children } = path.at(-1)!;
  return children.length ? children.flatMap((child) => leafPaths([...path, child])) : [path];
}

export async function* groupRows(file: Ranges, group: RowGroup, schema: SchemaTree): AsyncGenerator<Row[]> {
  const leaves = leafPaths([schema]).map((path, i) => ({
    name: path.at(-1)!.path.join("."),
    take: leafReader(file, group.columns[i].meta_data!, path),
  }));
  for (let left = Number(group.num_rows); left > 0; left -= BATCH_ROWS) {
    const count = Math.min(left, BATCH_ROWS);
    const taken = new Map();
    for (const { name, take } of leaves) taken.set(name, await take(count));
    const columns = schema.children.map((column) =>
      isFlatColumn([schema, column])
        ? taken.get(column.element.name).data[0]
        : assembleColumn(column, taken, DECODING.parsers, 0, count)
    );
    yield Array.from(
      { length: count },
      (_, row) =>
        Object.fromEntries(schema.children.map(({ element }, i) => [element.name, columns[i][row]])),
    );
  }
}
