/**
 * Keeps a worker's downloads for the next visit, as Blobs in IndexedDB. Unlike the private file system and the
 * Cache API, that is also there over plain HTTP, and several tabs can read one file at once.
 */
import { createStore, del, entries, get, set } from "idb-keyval";
import { blobOf, files, place, warn, watchers } from "../../../lib/core/host/mod.ts";
import { CACHE } from "../manifest.ts";

const downloads = createStore("tokenwalk downloads", "files");

let writing = Promise.resolve();
let hasWarned = false;

async function write(path: string): Promise<void> {
  const file = files.get(path);
  if (!file) return await del(path, downloads);
  await set(path, blobOf(file), downloads);
  // Use the stored copy from now on, so that the browser can free the one in memory.
  const data = await get<Blob>(path, downloads);
  if (data) file.pieces = [{ start: 0, data }];
}

function explain({ name }: Error): void {
  if (hasWarned) return;
  hasWarned = true;
  const cause = name === "QuotaExceededError" ? "has too little storage" : "gives this site no storage";
  warn(
    `The browser ${cause}, so the model's files will be downloaded again next time. ` +
      "To keep them, free some disk space or leave private browsing.",
  );
}

function keep(path: string): void {
  if (!path.startsWith(`${CACHE}/`) || path.endsWith(".incomplete")) return;
  writing = writing.then(() => write(path)).catch(explain);
}

/** Loads the files that earlier visits and other tabs downloaded, and stores each new download. */
export async function restoreDownloads(): Promise<void> {
  watchers.add(keep);
  const stored = await writing.then(() => entries<string, Blob>(downloads)).catch(() => []);
  for (const [path, blob] of stored) {
    if (!files.has(path)) place(path, blob);
  }
}

/** Resolves once all that was downloaded has been stored. */
export const downloadsKept = (): Promise<void> => writing;

/** The browser's estimate of its free storage, in bytes. */
export async function storageLeft(): Promise<number> {
  const { storage } = navigator as { storage?: { estimate(): Promise<{ quota?: number; usage?: number }> } };
  const { quota = Infinity, usage = 0 } = await storage?.estimate().catch(() => undefined) ?? {};
  return quota - usage;
}
