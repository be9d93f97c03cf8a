/** Opens a dataset, and streams its rows in batches. */
import { Buffer } from "node:buffer";
import { createReadStream, statSync } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { parseJson } from "../template/json.ts";
import { RowError } from "./rules.ts";
import { type RawRow, splitterFor } from "./raw-rows.ts";

/** A path, or a stream of bytes such as standard input. */
export type DatasetSource = string | URL | AsyncIterable<Uint8Array>;

type Chunks = AsyncIterable<Buffer>;

const CHUNK_BYTES = 2 ** 16;
const UTF8_BOM = "efbbbf";

function openFile(path: string): Chunks {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw new Error(`${path} does not exist. Check the path.`);
  if (found.isDirectory()) throw new Error(`${path} is a folder. Name one file in it.`);
  return createReadStream(path, { highWaterMark: CHUNK_BYTES });
}

/** The start of a stream, less any BOM, and the stream again, with that start as its first chunk. */
async function peek(source: AsyncIterable<Uint8Array>): Promise<[Buffer, Chunks]> {
  const rest = (async function* () {
    for await (const chunk of source) yield Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk);
  })();
  const first: Buffer[] = [];
  for (let size = 0; size < CHUNK_BYTES;) {
    const { done, value } = await rest.next();
    if (done) break;
    first.push(value);
    size += value.length;
  }
  const joined = Buffer.concat(first);
  const head = joined.subarray(joined.toString("hex", 0, 3) === UTF8_BOM ? 3 : 0);
  async function* whole() {
    try {
      yield head;
      yield* rest;
    } finally {
      await rest.return();
    }
  }
  return [head, whole()];
}

async function* recode(chunks: Chunks, encoding: string): Chunks {
  const decoder = new TextDecoder(encoding);
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}

async function* gunzip(chunks: Chunks): Chunks {
  try {
    yield* pipeline(Readable.from(chunks), createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  } catch (cause) {
    throw new Error(`The gzip file cannot be read (${(cause as Error).message}). Is it whole?`, { cause });
  }
}

/** What a file's first bytes announce, and how to get plain UTF-8 from it. */
const WRAPPINGS: Record<string, (chunks: Chunks) => Chunks> = {
  "1f8b": gunzip,
  "fffe": (chunks) => recode(chunks, "utf-16le"),
  "feff": (chunks) => recode(chunks, "utf-16be"),
};

async function unwrap(source: AsyncIterable<Uint8Array>): Promise<[Buffer, Chunks]> {
  const [head, chunks] = await peek(source);
  const open = WRAPPINGS[head.toString("hex", 0, 2)];
  return open ? unwrap(open(chunks)) : [head, chunks];
}

export async function* readRows(source: string | AsyncIterable<Uint8Array>): AsyncGenerator<RawRow[]> {
  const [head, chunks] = await unwrap(typeof source === "string" ? openFile(source) : source);
  if (head.toString("latin1", 0, 4) === "PAR1") {
    const { parquetRows } = await import("./parquet.ts");
    return yield* parquetRows(
      chunks,
      typeof source === "string" && statSync(source).isFile() ? source : undefined,
    );
  }
  const splitter = splitterFor(head.toString());
  for await (const chunk of chunks) yield splitter.push(chunk);
  yield splitter.end();
}

const UTF8 = new TextDecoder("utf-8", { fatal: true });

export function parseRow({ bytes, line, problem }: RawRow): unknown {
  if (!bytes) throw new RowError("unreadable-row", problem!);
  try {
    // Lines that were copied out of an array keep their commas.
    const text = UTF8.decode(bytes).trimEnd();
    return parseJson(text.endsWith("},") ? text.slice(0, -1) : text);
  } catch (error) {
    const message = error instanceof SyntaxError
      ? error.message.replace(
        /line (\d+), column (\d+)/,
        (_, within, column) =>
          within === "1"
            ? `character ${column} of the row`
            : `line ${line! + Number(within) - 1}, column ${column}`,
      )
      : "The row is not UTF-8 text. Save the file as UTF-8.";
    throw new RowError("unreadable-row", message);
  }
}
