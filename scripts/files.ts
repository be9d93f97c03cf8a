/** File operations that several commands share: copying, following links, and locking a folder. */
import fs from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { isRunning, listFolder, writeAtomic, writing } from "../lib/core/host/mod.ts";

/** Where a path leads, through any links, even if its last parts do not exist yet. */
export function realPath(path: string): string {
  return fs.existsSync(path) ? fs.realpathSync(path) : join(realPath(dirname(resolve(path))), basename(path));
}

/** Whether `path` is `folder` or lies below it, once links are followed. */
export function isInside(folder: string, path: string): boolean {
  return join(realPath(path), sep).startsWith(join(realPath(folder), sep));
}

/** The bytes of an open file, from its start. */
export function* chunksOf(descriptor: number): Generator<Uint8Array> {
  for (let at = 0;;) {
    const chunk = new Uint8Array(2 ** 20);
    const size = fs.readSync(descriptor, chunk, 0, chunk.length, at);
    if (!size) return;
    at += size;
    yield chunk.subarray(0, size);
  }
}

/** The copy appears whole or not at all. */
export function copyFile(from: string, to: string): void {
  const descriptor = fs.openSync(from, "r");
  try {
    writeAtomic(to, chunksOf(descriptor));
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Removes `folder` and then its parents, for as long as they are empty. `keep` is the parent to stop at. */
export function removeEmptyFolders(folder: string, keep: string): void {
  for (let path = folder; path !== keep; path = dirname(path)) {
    if (!fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory() || listFolder(path).length > 0) return;
    fs.rmdirSync(path);
  }
}

const LOCK = /^\.tokenwalk-lock-(\d+)$/;
const LOCK_TRIES = 5;

/** The lock of another running process, if there is one. Locks that killed processes left are removed. */
function findOtherLock(folder: string): string | undefined {
  for (const name of listFolder(folder)) {
    const owner = Number(LOCK.exec(name)?.[1]);
    if (!owner || owner === process.pid) continue;
    if (isRunning(owner)) return join(folder, name);
    fs.rmSync(join(folder, name), { recursive: true, force: true });
  }
  return undefined;
}

/**
 * Runs `use` as the only tokenwalk process that writes to `folder`, or throws if another one does. The lock is an
 * empty subfolder, named for the process, which `use` gets for its temporary files.
 */
export async function withFolderLock<T>(folder: string, use: (scratch: string) => Promise<T>): Promise<T> {
  const lock = join(folder, `.tokenwalk-lock-${process.pid}`);
  const release = () => fs.rmSync(lock, { recursive: true, force: true });
  const isNew = !fs.existsSync(folder);
  try {
    // Each process makes its lock before it looks for others. Two that see each other both retry after a random wait.
    for (let tries = 1;; tries++) {
      writing(folder, () => fs.mkdirSync(lock, { recursive: true }));
      const other = findOtherLock(folder);
      if (!other && listFolder(lock).length === 0) return await use(lock);
      release();
      if (other && tries >= LOCK_TRIES) {
        throw new Error(
          `Another tokenwalk is writing to ${folder}. Run this again when it has ended. If none is running, delete ${other}.`,
        );
      }
      await sleep(200 * Math.random());
    }
  } finally {
    release();
    if (isNew) removeEmptyFolders(folder, dirname(folder));
  }
}
