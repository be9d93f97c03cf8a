/** The machine's files. Whatever writes a file makes its folder first. */
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ModelFile } from "./model-file.ts";

export { basename, dirname, join } from "node:path";

/** A leading `~` is the user's home, as in a shell. */
export function absolutePath(path: string): string {
  return resolve(path.replace(/^~(?=$|[/\\])/, () => homedir()));
}

/** One of the project's own files in `data/`. */
export function dataPath(name: string): string {
  return fileURLToPath(new URL(`../../../data/${name}`, import.meta.url));
}

export function exists(path: string): boolean {
  return fs.existsSync(path);
}

export function isFolder(path: string): boolean {
  return exists(path) && fs.statSync(path).isDirectory();
}

/** The names in a folder, sorted. A folder that is not there has none. */
export function listFolder(path: string): string[] {
  return isFolder(path) ? fs.readdirSync(path).sort() : [];
}

export function fileAt(path: string): ModelFile {
  let descriptor: number | undefined;
  return {
    name: path,
    path,
    size: fs.statSync(path).size,
    bytes: () => fs.readFileSync(path),
    read(into, at) {
      descriptor ??= fs.openSync(path, "r");
      return fs.readSync(descriptor, into, 0, into.length, at);
    },
    stamp() {
      const { size, mtimeMs } = descriptor === undefined ? fs.statSync(path) : fs.fstatSync(descriptor);
      return `${size} bytes at ${mtimeMs}`;
    },
    close() {
      if (descriptor !== undefined) fs.closeSync(descriptor);
      descriptor = undefined;
    },
  };
}

/**
 * A reader finds the old file or the whole new one, never a part. The file keeps its mode. A link stays a link,
 * and the file that it points to is replaced.
 */
export function writeAtomic(path: string, data: string | Uint8Array): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  const old = fs.statSync(path, { throwIfNoEntry: false });
  // Nothing can be renamed over a pipe or a device, or over a file that a link points to but that is not there yet.
  const canRename = old ? old.isFile() : !fs.lstatSync(path, { throwIfNoEntry: false });
  if (!canRename) return fs.writeFileSync(path, data);

  const target = old ? fs.realpathSync(path) : path;
  const draft = `${target}.${randomUUID().slice(0, 8)}.tmp`;
  try {
    fs.writeFileSync(draft, data, { mode: old?.mode });
    if (old) fs.chmodSync(draft, old.mode); // The umask has had its say in the line above.
    fs.renameSync(draft, target);
  } finally {
    remove(draft);
  }
}

/** If `chunks` fails, what came before stays in the file. */
export async function append(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  fs.mkdirSync(dirname(path), { recursive: true });
  const descriptor = fs.openSync(path, "a");
  try {
    for await (const chunk of chunks) fs.writeFileSync(descriptor, chunk);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Returns false if there is no such file, as when another process moved it first. */
export function move(from: string, to: string): boolean {
  fs.mkdirSync(dirname(to), { recursive: true });
  try {
    fs.renameSync(from, to);
    return true;
  } catch (error) {
    if ((error as { code?: string }).code === "ENOENT") return false;
    throw error;
  }
}

/** Removes a file, if it is there. */
export function remove(path: string): void {
  fs.rmSync(path, { force: true });
}

export async function withTemporaryFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = fs.mkdtempSync(resolve(tmpdir(), "tokenwalk-"));
  try {
    return await use(folder);
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
