/** A page's files. They last as long as the page does. A folder exists only while it holds a file. */
import type { ModelFile } from "../model-file.ts";
import { variable } from "./environment.ts";
import { files, grow, place, readPiece, READS_BLOBS, watchers } from "./files.ts";

/** A download's chunks are gathered into pieces of this size. */
const PIECE_BYTES = 2 ** 23;

const changed = (path: string) => watchers.forEach((watch) => watch(absolutePath(path)));

export function join(...parts: string[]): string {
  return parts.join("/");
}

export function absolutePath(path: string): string {
  const names: string[] = [];
  const whole = path.startsWith("/") ? path : join(variable("PWD") ?? "", path);
  for (const name of whole.split("/")) {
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
    sha256: file.sha256,
    bytes() {
      const whole = new Uint8Array(file.size);
      for (const { start } of file.pieces) whole.set(readPiece(file, start, file.size), start);
      return whole;
    },
    read(into, at) {
      if (at >= file.size) return 0;
      const part = readPiece(file, at, Math.min(into.length, PIECE_BYTES));
      into.set(part);
      return part.length;
    },
    stamp: () => `version ${file.version}`,
    close() {},
  };
}

/** A page's files are in memory, so no write is refused. */
export function writing<T>(_path: string, write: () => T): T {
  return write();
}

export function writeAtomic(path: string, data: string | Uint8Array): void {
  place(absolutePath(path), typeof data === "string" ? new TextEncoder().encode(data) : data);
  changed(path);
}

export async function append(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  if (!exists(path)) place(absolutePath(path), new Uint8Array());
  const file = files.get(absolutePath(path))!;
  const gathered: Uint8Array[] = [];
  let size = 0;
  function store(): void {
    const parts = gathered.splice(0);
    if (READS_BLOBS) grow(file, new Blob(parts as BlobPart[]));
    else parts.forEach((bytes) => grow(file, bytes));
    size = 0;
  }
  try {
    for await (const bytes of chunks) {
      gathered.push(bytes);
      size += bytes.length;
      if (size >= PIECE_BYTES) store();
    }
  } finally {
    store();
  }
}

export function move(from: string, to: string): boolean {
  const file = files.get(absolutePath(from));
  if (!file) return false;
  remove(from);
  files.set(absolutePath(to), file);
  changed(to);
  return true;
}

export function remove(path: string): void {
  if (files.delete(absolutePath(path))) changed(path);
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
