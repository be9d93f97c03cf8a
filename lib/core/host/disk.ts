/** The machine's files. Every function that writes a file creates its folder first. */
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ModelFile } from "./model-file.ts";

export { basename, dirname, join };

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

/** Runs `write`. If the system refuses it, the error names the file and a remedy, and keeps the system's `code`. */
export function writing<T>(path: string, write: () => T): T {
  try {
    return write();
  } catch (cause) {
    const { code } = cause as { code?: string };
    if (!code) throw cause;
    const remedy = ["ENOSPC", "EDQUOT", "EFBIG"].includes(code)
      ? "There is no room for it. Free some disk space, or choose another disk."
      : "Choose a folder that you may write to.";
    throw Object.assign(new Error(`${path} cannot be written (${code}). ${remedy}`, { cause }), { code });
  }
}

/**
 * Writes to a temporary file and renames that, so a reader finds the old file or the whole new one. An existing
 * file keeps its mode and owner, and `mode` is for a new one. Through a link, the file that it points to is replaced.
 *
 * The packages write-file-atomic and atomically do not check how many bytes were written, so on a full disk they
 * replace the file with a truncated one. That is why neither is used.
 */
export function writeAtomic(
  path: string,
  data: string | Uint8Array | Iterable<Uint8Array>,
  mode?: number,
): void {
  const chunks = typeof data === "string" || data instanceof Uint8Array ? [data] : data;
  function writeTo(file: string, flag: string, mode?: number): void {
    const descriptor = fs.openSync(file, flag, mode);
    try {
      for (const chunk of chunks) fs.writeFileSync(descriptor, chunk);
    } finally {
      fs.closeSync(descriptor);
    }
  }
  writing(path, () => {
    fs.mkdirSync(dirname(path), { recursive: true });
    const old = fs.statSync(path, { throwIfNoEntry: false });
    // A rename would destroy a pipe, a device, or a link whose target does not exist yet.
    const canRename = old ? old.isFile() : !fs.lstatSync(path, { throwIfNoEntry: false });
    if (!canRename) return writeTo(path, "w", mode);

    const target = old ? fs.realpathSync(path) : path;
    const temporary = join(dirname(target), `.tokenwalk-${randomUUID().slice(0, 8)}.tmp`);
    try {
      writeTo(temporary, "wx", old?.mode ?? mode);
      if (old) copyPermissions(old, temporary);
      fs.renameSync(temporary, target);
    } finally {
      remove(temporary);
    }
  });
}

function copyPermissions({ mode, uid, gid }: fs.Stats, path: string): void {
  try {
    fs.chmodSync(path, mode); // Restore the permission bits that the umask removed.
    fs.chownSync(path, uid, gid);
  } catch {
    // Only root may give a file to another user, and a USB stick stores no permissions.
  }
}

/** Appends chunks as they arrive. If `chunks` fails, what came before stays in the file. */
export async function append(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  writing(path, () => fs.mkdirSync(dirname(path), { recursive: true }));
  const descriptor = writing(path, () => fs.openSync(path, "a"));
  try {
    for await (const chunk of chunks) writing(path, () => fs.writeFileSync(descriptor, chunk));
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
