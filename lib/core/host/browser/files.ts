/** The store behind the browser version of disk.ts. A page that keeps files between visits fills and watches it. */

/** A Blob stays outside the page's memory, but only a worker can read one without waiting. */
export type Piece = { start: number; data: Uint8Array | Blob };

/** A file grows by pieces, so that a download is never copied, and needs no single block of its size. */
export interface Stored {
  pieces: Piece[];
  size: number;
  version: number;
  /** Remembered, because JavaScript takes many seconds to hash weights. */
  sha256?: string;
}

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

export const READS_BLOBS: boolean = typeof FileReaderSync === "function";

/** By absolute path. */
export const files = new Map<string, Stored>();

/** Each is called with the path of a file that was replaced, moved or removed. */
export const watchers = new Set<(path: string) => void>();

let writes = 0;

const sizeOf = (data: Piece["data"]) => data instanceof Blob ? data.size : data.length;

/** Stores a file without calling the watchers. */
export function place(path: string, data: Piece["data"]): void {
  files.set(path, { pieces: [{ start: 0, data }], size: sizeOf(data), version: ++writes });
}

export function grow(file: Stored, data: Piece["data"]): void {
  file.pieces.push({ start: file.size, data });
  file.size += sizeOf(data);
  file.version = ++writes;
  file.sha256 = undefined;
}

export function blobOf({ pieces }: Stored): Blob {
  return new Blob(pieces.map(({ data }) => data as BlobPart));
}

/** At most `length` bytes from byte `at`, and no further than the end of the piece that holds it. */
export function readPiece({ pieces }: Stored, at: number, length: number): Uint8Array {
  let [low, high] = [0, pieces.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (pieces[middle].start <= at) low = middle;
    else high = middle - 1;
  }
  const { start, data } = pieces[low];
  const range = [at - start, at - start + length];
  if (!(data instanceof Blob)) return data.subarray(...range);
  try {
    return new Uint8Array(new FileReaderSync().readAsArrayBuffer(data.slice(...range)));
  } catch (cause) {
    throw new Error(
      "The browser has lost a file, or has no room to hold it. Free some disk space, leave private " +
        "browsing, or choose a smaller model. Then reload the page.",
      { cause },
    );
  }
}
