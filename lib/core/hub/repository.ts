/**
 * A hub repository, seen through the local cache. The layout is the hub's own, so Python shares the files.
 *
 *     refs/main                      the commit that the branch pointed to
 *     snapshots/COMMIT/NAME          a complete file
 *     .no_exist/COMMIT/NAME          the hub said that there is no such file
 *     .listings/COMMIT/FOLDER.json   the names in a folder
 *     .checks/COMMIT/NAME            "checked" or "unchecked", for each file or absence
 *     .versions/main/NAME            the file's ETag, on a mirror that names no commit
 *
 * A file is absent only if the hub said so. One that could not be fetched is an error.
 */
import { advice } from "../host/environment.ts";
import { absolutePath, exists, fileAt, join, listFolder, remove, writeAtomic } from "../host/disk.ts";
import { interruptSignal } from "../host/interrupt.ts";
import { warn } from "../host/options.ts";
import { isCut, isWebPage } from "./damage.ts";
import { download } from "./download.ts";
import type { LoadOptions, Store } from "./file.ts";
import { type Answer, explain, head, type Hub, HubError, OR_FOLDER, request, retrying } from "./hub.ts";
import { PINNED } from "./pinned.ts";
import { readText } from "./text.ts";
import { cacheFolder, hubCredentials, hubEndpoint, offlineVariable } from "./variables.ts";

const COMMIT = /^[0-9a-f]{40}$/;

/** A load asks for these whenever they count. To go on without one would silently give another prompt or other IDs. */
const DECIDES_PROMPT = [
  "chat_template.jinja",
  "tokenizer_config.json",
  "special_tokens_map.json",
  "added_tokens.json",
];
/** These decide IDs and stop tokens too, but the first release fetched them only with the weights. */
const MODEL_CONFIGS = ["config.json", "generation_config.json"];

export async function openRepository(id: string, revision: string, options: LoadOptions): Promise<Store> {
  const hub: Hub = {
    id,
    endpoint: hubEndpoint(),
    ...hubCredentials(),
    // A browser's `fetch` refuses to be called as another object's method.
    fetch: (options.fetch ?? fetch).bind(globalThis),
    signal: interruptSignal(),
    onRequest: (url) => options.on_request?.({ url, to: "hub" }),
  };
  const cache = options.cache_dir ? absolutePath(options.cache_dir) : cacheFolder();
  const root = join(cache, `models--${id.replace("/", "--")}`);
  const atRevision = encodeURIComponent(revision);
  const onHub = (name: string) =>
    `${id}/resolve/${atRevision}/${name.split("/").map(encodeURIComponent).join("/")}`;

  /** The setting that forbids requests, if one does. */
  const offline = options.local_files_only ? "local_files_only" : !options.fetch && offlineVariable();

  // A 404 may also mean that a mirror lacks the whole model, so notes are written only after a file has arrived.
  const notes = new Map<string, string>();
  function keepNotes(): void {
    if (!exists(snapshot)) return;
    for (const [path, text] of notes) writeAtomic(path, text);
    notes.clear();
  }

  let commit = revision;
  /** On a mirror that names no commit, the branch's name is used as one, and any cached file may be out of date. */
  let changeable = false;
  let hubAnswered = false;
  if (!COMMIT.test(revision)) {
    const ref = join(root, "refs", revision);
    const known = exists(ref) ? readText(ref).trim() : atRevision;
    const found = offline ? undefined : await findCommit(hub, onHub("config.json"), exists(ref));
    hubAnswered = found !== undefined;
    const said = found ? found.commit : known;
    changeable = said === undefined;
    commit = said ?? atRevision;
    if (commit !== known || changeable) notes.set(ref, commit);
  }
  const snapshot = join(root, "snapshots", commit);
  const drafts = join(root, ".drafts");
  const absence = (name: string) => join(root, ".no_exist", commit, name);
  const pinned = Object.values(PINNED).find((model) => model.id === id && model.revision === commit);
  keepNotes();

  /** The files that the hub was asked for since the repository was opened. */
  const asked = new Set<string>();
  const isSettled = (name: string) => !changeable || asked.has(name);
  const lacks = (name: string) =>
    isSettled(name) && !exists(join(snapshot, name)) && (notes.has(absence(name)) || exists(absence(name)));

  const checkNote = (name: string) => join(root, ".checks", commit, name);
  const filledByPython = exists(join(root, "blobs"));

  /**
   * Whether to ask again about a cached file or absence that was never checked. Earlier versions of tokenwalk left
   * no note, so their templates and absences are asked about once, but only for a branch, which needs a request anyway.
   */
  function isDoubtful(name: string): boolean {
    if (offline || asked.has(name)) return false;
    if (exists(checkNote(name))) return readText(checkNote(name)) !== "checked";
    if (COMMIT.test(revision) || filledByPython || changeable || !hubAnswered) return false;
    return exists(join(snapshot, name)) ? /\.(jinja|txt)$/.test(name) : exists(absence(name));
  }

  /** Brings the cache's copy of a file up to date. With `again`, it is downloaded even if its version is the same. */
  async function update(name: string, again: boolean): Promise<void> {
    const [path, target] = [onHub(name), join(snapshot, name)];
    const versionNote = join(root, ".versions", commit, name);
    const version = changeable ? (await head(hub, path)).version ?? `unknown at ${Date.now()}` : undefined;
    if (!again && exists(target) && exists(versionNote) && readText(versionNote) === version) return;

    const branchAt = COMMIT.test(revision) || changeable ? undefined : commit;
    const job = { name, path, target, drafts, hash: pinned?.hashes[name], commit: branchAt, version };
    const outcome = await download(hub, job);
    notes.set(checkNote(name), outcome === "unchecked" ? outcome : "checked");
    if (outcome !== "absent") {
      remove(absence(name));
      if (version) notes.set(versionNote, version);
    } else if (changeable || !exists(target)) {
      remove(target);
      notes.set(absence(name), "");
    }
    keepNotes();
  }

  /** The files that `on_request` was told to be in the cache. A load may look for a file several times. */
  const reported = new Set<string>();

  async function obtain(name: string) {
    const target = join(snapshot, name);
    const isCached = exists(target);
    const isDamaged = isCached && !offline && !asked.has(name) && showsDamage(name, target);
    const isNeeded = isDamaged || !isSettled(name) || (!isCached && !isDoubtful(name));
    if (!offline && (isNeeded || isDoubtful(name))) {
      try {
        await update(name, isDamaged || isDoubtful(name));
      } catch (error) {
        if (isNeeded || !(error instanceof HubError)) throw explain(error, `${name} of ${id}`);
        warn(`${error.message}. The cache is trusted for ${name} of ${id}, which could not be checked.`);
      }
      asked.add(name);
    }
    if (isCached && !asked.has(name) && !reported.has(name)) {
      reported.add(name);
      options.on_request?.({ url: `${hub.endpoint}/${onHub(name)}`, to: "cache" });
    }
    return exists(target) ? fileAt(target) : undefined;
  }

  async function get(name: string) {
    const file = await obtain(name);
    if (file) return file;
    throw new Error(
      offline
        ? advice(
          `${name} of ${id} is not in the cache (${root}), and ${offline} is set. Load it once online, ${OR_FOLDER}`,
          `This site does not hold ${id}, and never asks the hub for its ${name}. Choose another model.`,
        )
        : `${hub.endpoint} has no ${name} for ${id} at ${revision}. Check the name and the revision, ${OR_FOLDER}`,
    );
  }

  return {
    source: id,
    revision: COMMIT.test(commit) ? commit : revision,
    lacks,
    async find(name) {
      // A cache with no notes is an earlier version's, which may be complete without the model's configs.
      const mayLack = offline && MODEL_CONFIGS.includes(name) && exists(drafts) && !exists(checkNote(""));
      if (pinned?.hashes[name] && !mayLack) return await get(name); // It is known to be there.
      if (lacks(name) && !isDoubtful(name)) return undefined;
      const file = await obtain(name);
      // Python's downloads, which have `blobs`, may be complete without noting what the model lacks.
      if (!file && offline && exists(snapshot) && !filledByPython) {
        // Our downloads leave the folder .drafts. With it, a missing file means that a load was interrupted.
        const decides = DECIDES_PROMPT.includes(name) || (MODEL_CONFIGS.includes(name) && !mayLack);
        if (decides && exists(drafts)) return await get(name);
        warn(
          `${id} may have a ${name}, but it is not in the cache, and ${offline} is set. Going on without it.`,
        );
      }
      return file;
    },
    get,
    async list(folder) {
      const listing = join(root, ".listings", commit, `${folder}.json`);
      if (exists(listing) && !changeable) return JSON.parse(readText(listing));
      if (offline) return listFolder(join(snapshot, folder));
      try {
        const path = `api/models/${id}/tree/${atRevision}/${folder}`;
        const names = await retrying(hub, () => request(hub, path, readListing));
        notes.set(listing, JSON.stringify(names));
        keepNotes();
        return names;
      } catch (error) {
        // A mirror may close the listing API. And Python keeps no listings, so its cache must serve without network.
        const kind = error instanceof HubError && error.kind;
        const cacheServes = kind === "refused" || (kind === "unreachable" && asked.size === 0);
        if (!cacheServes) throw explain(error, `the listing of ${folder} of ${id}`);
        warn(`${(error as Error).message}. Only the cached files in ${folder} are used.`);
        return listFolder(join(snapshot, folder));
      }
    },
  };
}

/** Earlier versions of tokenwalk could cache a sign-in page or a truncated file. */
function showsDamage(name: string, path: string): boolean {
  const file = fileAt(path);
  return file.sha256 === undefined && (isWebPage(file) || isCut(name, file));
}

/**
 * The commit that a branch or tag points to, if the hub names one. If one is cached, a busy hub is not waited for,
 * and a failure gives undefined.
 */
async function findCommit(
  hub: Hub,
  path: string,
  isCached: boolean,
): Promise<{ commit?: string } | undefined> {
  const ask = () => request(hub, path, (answer) => answer.commit);
  try {
    return { commit: await (isCached ? ask() : retrying(hub, ask)) ?? (await head(hub, path)).commit };
  } catch (error) {
    if (!isCached || !(error instanceof HubError)) throw explain(error, hub.id);
    warn(`${error.message}. The cached revision of ${hub.id} is used.`);
    return undefined;
  }
}

async function readListing({ status, origin, chunks }: Answer): Promise<string[]> {
  if (status === 404) return [];
  const parts = [];
  for await (const chunk of chunks) parts.push(chunk);
  try {
    const entries: { type: string; path: string }[] = await new Response(new Blob(parts as BlobPart[]))
      .json();
    return entries.filter(({ type }) => type === "file").map(({ path }) => path.split("/").at(-1)!);
  } catch {
    throw new HubError("cut", `${origin} sent something other than a list of files`);
  }
}
