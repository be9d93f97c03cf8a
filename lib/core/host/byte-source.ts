/** Bytes that may be too many to hold, such as a dataset's. The same on every runtime. */

export const CHUNK_BYTES = 2 ** 16;

export type Chunks = AsyncIterable<Uint8Array>;

/** Bytes that can be read in any order. */
export interface Ranges {
  byteLength: number;
  slice(start: number, end?: number): Promise<ArrayBuffer>;
  close(): Promise<void>;
}

export interface ByteSource {
  name: string;
  /** 0 if it is not known. */
  size: number;
  chunks: Chunks;
  /** Absent if the bytes come only once, as from a pipe. */
  openRanges?(): Promise<Ranges>;
}

export function openBlob(blob: Blob, name: string): Required<ByteSource> {
  const { size } = blob;
  const slice = (start: number, end = size) => blob.slice(start, end).arrayBuffer();
  // Not blob.stream(), whose chunks may be megabytes long.
  async function* chunks(): Chunks {
    for (let at = 0; at < size; at += CHUNK_BYTES) yield new Uint8Array(await slice(at, at + CHUNK_BYTES));
  }
  const ranges = { byteLength: size, slice, close: () => Promise.resolve() };
  return { name, size, chunks: chunks(), openRanges: () => Promise.resolve(ranges) };
}
