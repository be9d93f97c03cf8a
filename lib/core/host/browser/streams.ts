/** Chunks and ranges in a browser, where a path names one of the page's own files. */
import { type ByteSource, type Chunks, openBlob, type Ranges } from "../byte-source.ts";
import { absolutePath, exists, isFolder } from "./disk.ts";
import { blobOf, files } from "./files.ts";

export function openPath(path: string | URL): ByteSource {
  if (path instanceof URL || !exists(path) || isFolder(path)) {
    throw new Error(`This page has no file ${path}. Give a File, or fetch it and give response.blob().`);
  }
  return openBlob(blobOf(files.get(absolutePath(path))!), path);
}

/** Keeps a stream in a Blob. */
export async function keepChunks(chunks: Chunks): Promise<Ranges> {
  return openBlob(await new Response(toStream(chunks)).blob(), "").openRanges();
}

export async function* gunzip(chunks: Chunks): Chunks {
  const reader = toStream(chunks).pipeThrough(new DecompressionStream("gzip")).getReader();
  try {
    // Safari's streams cannot be read with `for await`.
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } catch (cause) {
    const advice =
      "A browser also refuses gzip in several parts, as cat and bgzip make it: unpack that first";
    throw new Error(`${(cause as Error).message.replace(/\.$/, "")}. ${advice}`, { cause });
  }
}

/** `ReadableStream.from`, which Chromium lacks. */
function toStream(chunks: Chunks): ReadableStream {
  const iterator = chunks[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await iterator.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
}
