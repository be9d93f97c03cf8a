/** Files that are too large to hold, such as datasets: in chunks, or in ranges. */
import { randomUUID } from "node:crypto";
import { createReadStream, statSync, unlinkSync, writeFileSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { createGunzip } from "node:zlib";
import { type ByteSource, CHUNK_BYTES, type Chunks, type Ranges } from "./byte-source.ts";
import { writing } from "./disk.ts";

export function openPath(file: string | URL): ByteSource {
  const path = file instanceof URL ? fileURLToPath(file) : file;
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw new Error(`${path} does not exist. Check the path.`);
  if (found.isDirectory()) throw new Error(`${path} is a folder. Name one file in it.`);
  // The file is opened when it is first read, because a dataset may have thousands.
  async function* chunks(): Chunks {
    yield* createReadStream(path, { highWaterMark: CHUNK_BYTES });
  }
  return {
    name: path,
    size: found.size,
    chunks: chunks(),
    openRanges: found.isFile() ? () => open(path).then(rangesOf) : undefined,
  };
}

async function rangesOf(handle: FileHandle): Promise<Ranges> {
  const byteLength = (await handle.stat()).size;
  return {
    byteLength,
    async slice(start, end = byteLength) {
      const bytes = new Uint8Array(Math.min(end, byteLength) - start);
      await handle.read(bytes, 0, bytes.length, start);
      return bytes.buffer;
    },
    close: () => handle.close(),
  };
}

/** Copies a stream to an unlinked temporary file, which the system deletes on close or when the process ends. */
export async function keepChunks(chunks: Chunks): Promise<Ranges> {
  const path = join(tmpdir(), `tokenwalk-${randomUUID()}`);
  const handle = await open(path, "wx+", 0o600);
  try {
    unlinkSync(path);
    for await (const chunk of chunks) writing(path, () => writeFileSync(handle.fd, chunk));
    return await rangesOf(handle);
  } catch (error) {
    await handle.close();
    throw error;
  }
}

/** Uses zlib, because `DecompressionStream` refuses concatenated gzip files. */
export function gunzip(chunks: Chunks): Chunks {
  return pipeline(Readable.from(chunks), createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
}
