/**
 * Stands between open documents and JupyterLite's storage, which all tabs of a site share. A tab never saves over
 * what another has typed: it continues in a copy.
 */
import { createStore, update } from "idb-keyval";
import { fingerprint } from "../copies.ts";
import { followCourse } from "./course.ts";
import type { Contents, Entry } from "./jupyterlab.ts";
import { joinOutputLines } from "./lines.ts";

const saves = createStore("tokenwalk saves", "saves");
const THIS_TAB = Math.random();
/** A tab that has not finished a save in this time is taken to have been closed. */
const SAVE_MS = 30_000;

/**
 * Whether this tab is the first that means to replace this version of a file. Two tabs may both have read it before
 * either writes. This uses a transaction, because `navigator.locks` is absent over plain HTTP.
 */
async function isFirstToReplace(key: string, version: string): Promise<boolean> {
  let isFirst = true;
  const choose = (other?: { tab: number; version: string; time: number }) => {
    isFirst = !other || other.tab === THIS_TAB || other.version !== version ||
      Date.now() - other.time > SAVE_MS;
    return isFirst ? { tab: THIS_TAB, version, time: Date.now() } : other!;
  };
  // Without storage, tabs share nothing.
  await Promise.resolve().then(() => update(key, choose, saves)).catch(() => {});
  return isFirst;
}

/** Undefined for what is not a document's content, such as a folder, an upload or a damaged notebook. */
function fingerprintOf({ format, content }: Partial<Entry>): string | undefined {
  const isText = format === "text" && typeof content === "string";
  return isText || Array.isArray(Object(content).cells) ? fingerprint(content as string | object) : undefined;
}

/** `tell` shows a message, with a button that opens `path` if that is given. */
export function guardDocuments(
  contents: Contents,
  site: URL,
  tell: (message: string, path?: string) => void,
): void {
  const get = contents.get.bind(contents);
  const save = contents.save.bind(contents);
  /** The fingerprint of each document, as this tab last opened or saved it. */
  const known = new Map<string, string>();

  contents.fileChanged.connect((_, { type, oldValue, newValue }) => {
    if (type !== "rename") return;
    for (const [path, typed] of [...known]) {
      if (!`${path}/`.startsWith(`${oldValue!.path}/`)) continue;
      known.delete(path);
      known.set(newValue!.path + path.slice(oldValue!.path!.length), typed);
    }
  });

  // Only a document asks for a hash: when it is opened, and without its content before each save.
  contents.get = async (path, options) => {
    if (!options?.hash) return await get(path, options);
    if (!options.content) {
      const entry = await get(path, options);
      // A later time would make JupyterLab ask which tab's work to discard.
      return known.has(path) ? { ...entry, last_modified: new Date(0).toISOString() } : entry;
    }
    if (options.type === "notebook") {
      const beside = await followCourse({ get, save }, site, path).catch(() => undefined);
      if (beside) tell(`The course has a new version of this lesson: ${beside}. Your own is kept.`, beside);
    }
    const entry = await get(path, options);
    const typed = fingerprintOf(entry);
    if (typed) known.set(path, typed);
    if (typed && entry.format === "json") joinOutputLines(entry.content as object);
    return entry;
  };

  async function saveAsCopy(path: string, entry: Partial<Entry>): Promise<Entry> {
    for (let count = 1;; count++) {
      const copy = path.replace(/(\.[^./]+)?$/, `.copy${count > 1 ? `-${count}` : ""}$1`);
      const isTaken = await get(copy, { content: false }).then(() => true, () => false);
      if (isTaken || !await isFirstToReplace(site + copy, "")) continue;
      const saved = await save(copy, entry);
      contents.fileChanged.emit({ type: "rename", oldValue: { path }, newValue: saved });
      tell(`${path} was changed elsewhere, perhaps in another tab. This tab's work continues in ${copy}.`);
      return saved;
    }
  }

  async function saveDocument(path: string, entry: Partial<Entry>, typed: string): Promise<Entry> {
    const stored = await get(path, { content: true, format: entry.format }).catch(() => undefined);
    const mayReplace = !stored || [known.get(path), typed].includes(fingerprintOf(stored)) &&
        await isFirstToReplace(site + path, stored.last_modified);
    // This tab has only run cells, so it has nothing to keep.
    if (!mayReplace && typed === known.get(path)) return stored;
    const saved = mayReplace ? await save(path, entry) : await saveAsCopy(path, entry);
    known.set(saved.path, typed);
    return saved;
  }

  let saving: Promise<unknown> = Promise.resolve();
  contents.save = (path, entry) => {
    const typed = entry && known.has(path) && fingerprintOf(entry);
    if (!typed) return save(path, entry);
    // One at a time, so that a tab does not mistake its own save for another's.
    const saved = saving.then(() => saveDocument(path, entry, typed));
    saving = saved.catch(() => {});
    return saved;
  };
}
