/** A page's files. They are kept in memory, for as long as the page lives. A folder is there if it has a file. */
import type { ModelFile } from "../model-file.ts";

/** A file grows by pieces, so that a download is never copied, and needs no single block of its size. */
interface Stored {
  pieces: { start: number; bytes: Uint8Array }[];
  size: number;
  version: number;
}

const files = new Map<string, Stored>();
let writes = 0;

export function join(...parts: string[]): string {
  return parts.join("/");
}

export function absolutePath(path: string): string {
  const names: string[] = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}

export function basename(path: string): string {
  return absolutePath(path).split("/").at(-1)!;
}

export function dirname(path: string): string {
  return absolutePath(join(path, ".."));
}

export function dataPath(name: string): string {
  return `/data/${name}`;
}

export function exists(path: string): boolean {
  return files.has(absolutePath(path)) || isFolder(path);
}

export function isFolder(path: string): boolean {
  return listFolder(path).length > 0;
}

export function listFolder(path: string): string[] {
  const prefix = absolutePath(path).replace(/\/?$/, "/");
  const inside = [...files.keys()].filter((file) => file.startsWith(prefix));
  return [...new Set(inside.map((file) => file.slice(prefix.length).split("/")[0]))].sort();
}

export function fileAt(path: string): ModelFile {
  const file = files.get(absolutePath(path));
  if (!file) throw new Error(`This page has no file ${path}.`);
  return {
    name: path,
    size: file.size,
    bytes() {
      const whole = new Uint8Array(file.size);
      for (const { start, bytes } of file.pieces) whole.set(bytes, start);
      return whole;
    },
    read(into, at) {
      if (at >= file.size) return 0;
      const { start, bytes } = pieceAt(file, at);
      const part = bytes.subarray(at - start, at - start + into.length);
      into.set(part);
      return part.length;
    },
    stamp: () => `version ${file.version}`,
    close() {},
  };
}

/** The last piece that starts at or before byte `at`. */
function pieceAt({ pieces }: Stored, at: number): Stored["pieces"][number] {
  let [low, high] = [0, pieces.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (pieces[middle].start <= at) low = middle;
    else high = middle - 1;
  }
  return pieces[low];
}

export function writeAtomic(path: string, data: string | Uint8Array): void {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  files.set(absolutePath(path), { pieces: [{ start: 0, bytes }], size: bytes.length, version: ++writes });
}

export async function append(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  if (!exists(path)) writeAtomic(path, "");
  const file = files.get(absolutePath(path))!;
  for await (const bytes of chunks) {
    file.pieces.push({ start: file.size, bytes });
    file.size += bytes.length;
    file.version = ++writes;
  }
}

export function move(from: string, to: string): boolean {
  const file = files.get(absolutePath(from));
  if (!file) return false;
  remove(from);
  files.set(absolutePath(to), file);
  return true;
}

export function remove(path: string): void {
  files.delete(absolutePath(path));
}

export async function withTemporaryFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  function removeAll(path: string): void {
    for (const name of listFolder(path)) removeAll(join(path, name));
    remove(path);
  }
  const folder = `/tmp/${Math.random().toString(36).slice(2)}`;
  try {
    return await use(folder);
  } finally {
    removeAll(folder);
  }
}
