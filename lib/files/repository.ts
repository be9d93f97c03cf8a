/** A hub repository, seen through the local cache. The layout is the hub's own, so Python shares the files. */
import { absolutePath, exists, fileAt, join, listFolder, writeAtomic } from "../host/disk.ts";
import { variable } from "../host/environment.ts";
import { interruptSignal } from "../interrupt.ts";
import { quote, warn } from "../options.ts";
import type { ModelFile } from "./file.ts";
import { readText } from "./text.ts";
import { download } from "./download.ts";
import { type Answer, type Hub, request, retrying, Unreachable } from "./hub.ts";
import type { LoadOptions, ModelFiles } from "./open.ts";
import { PINNED } from "./pinned.ts";

const COMMIT = /^[0-9a-f]{40}$/;
const OR_FOLDER = "or give the path of a folder that holds the model's files.";

const hubHome = (): string =>
  variable("HF_HOME") || join(variable("XDG_CACHE_HOME") || absolutePath("~/.cache"), "huggingface");

export function cacheFolder(cache_dir?: string): string {
  return absolutePath(cache_dir ?? (variable("HF_HUB_CACHE") || join(hubHome(), "hub")));
}

function connect(options: LoadOptions): Hub {
  const endpoint = (variable("HF_ENDPOINT") || "https://huggingface.co").replace(/\/+$/, "");
  if (!/^https?:\/\/\S+$/.test(endpoint)) {
    throw new Error(
      `HF_ENDPOINT is ${quote(endpoint)}. Use an address that starts with https:// or http://.`,
    );
  }
  const login = join(hubHome(), "token");
  const token = (variable("HF_TOKEN") || (exists(login) ? readText(login) : "")).trim();
  return { endpoint, token, fetch: options.fetch ?? fetch, signal: interruptSignal() };
}

export async function openRepository(
  id: string,
  revision: string,
  options: LoadOptions,
): Promise<Omit<ModelFiles, "json">> {
  const hub = connect(options);
  const root = join(cacheFolder(options.cache_dir), `models--${id.replace("/", "--")}`);
  const atRevision = encodeURIComponent(revision);
  /** Why no request may be made, if so. */
  let offline = options.local_files_only
    ? "local_files_only is set"
    : /^(1|true|yes|on)$/i.test(variable("HF_HUB_OFFLINE") ?? "") && !options.fetch
    ? "HF_HUB_OFFLINE is set"
    : "";

  function refuse({ status }: Answer): void {
    if (status < 300) return;
    throw new Error(
      `${hub.endpoint} refused ${id} (HTTP ${status}). Check its name, set HF_TOKEN if it is gated or private, ` +
        OR_FOLDER,
    );
  }

  /** Asks the hub. If it cannot be reached and `cached` exists, the cache alone serves from here on. */
  async function ask<T>(cached: string, work: () => Promise<T>): Promise<T | undefined> {
    if (offline) return undefined;
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      if (!exists(cached)) {
        throw new Error(
          `Cannot download ${id}: ${error.message}. Check the network and try again, ${OR_FOLDER}`,
        );
      }
      if (!offline) warn(`${error.message}. Only the cached files of ${id} are used.`);
      offline = error.message;
    }
  }

  /** The commit that a branch or tag stands at. A mirror that does not say gets the name itself. */
  async function findCommit(): Promise<string> {
    const ref = join(root, "refs", revision);
    const said = await ask(
      ref,
      () =>
        retrying(hub, () =>
          request(hub, `${id}/resolve/${atRevision}/config.json`, (answer) => {
            if (answer.status !== 404) refuse(answer);
            return answer.headers.get("x-repo-commit");
          })),
    );
    if (said && COMMIT.test(said)) writeAtomic(ref, said);
    return exists(ref) ? readText(ref).trim() : atRevision;
  }

  const commit = COMMIT.test(revision) ? revision : await findCommit();
  const snapshot = join(root, "snapshots", commit);
  const pinned = Object.values(PINNED).find((model) => model.id === id && model.revision === commit);

  // What the repository lacks is noted too, so that a second load asks nothing. A 404 may also mean that a
  // mirror lacks the whole model, so the notes wait until one file has arrived.
  const notes = new Map<string, string>();
  function keepNotes(): void {
    if (!exists(snapshot)) return;
    for (const [path, text] of notes) writeAtomic(path, text);
    notes.clear();
  }
  const absence = (name: string) => join(root, ".no_exist", commit, name);

  async function obtain(name: string): Promise<ModelFile | undefined> {
    const target = join(snapshot, name);
    if (exists(target)) return fileAt(target);
    const found = await ask(snapshot, () =>
      download(hub, {
        path: `${id}/resolve/${atRevision}/${name.split("/").map(encodeURIComponent).join("/")}`,
        target,
        label: `${name} of ${id}`,
        drafts: join(root, ".drafts"),
        hash: pinned?.hashes[name],
        check(answer) {
          refuse(answer);
          const served = answer.headers.get("x-repo-commit") ?? commit;
          if (served !== commit && !COMMIT.test(revision)) {
            throw new Error(
              `${revision} of ${id} moved while it was loading. Load it again, or pin a revision.`,
            );
          }
        },
      }));
    if (found === false) notes.set(absence(name), "");
    keepNotes();
    return found ? fileAt(target) : undefined;
  }

  /** Names in a subfolder. A mirror without the listing API is taken to have none. */
  async function readListing({ status, chunks }: Answer): Promise<string[]> {
    if (status !== 200) return [];
    const parts = [];
    for await (const chunk of chunks) parts.push(chunk);
    const entries: { type: string; path: string }[] = JSON.parse(await new Blob(parts as BlobPart[]).text());
    return entries.filter(({ type }) => type === "file").map(({ path }) => path.split("/").at(-1)!);
  }

  return {
    source: id,
    revision: COMMIT.test(commit) ? commit : revision,
    find: async (name) => exists(absence(name)) ? undefined : await obtain(name),
    async get(name) {
      const path = await obtain(name);
      if (path) return path;
      throw new Error(
        offline
          ? `${name} of ${id} is not in the cache (${root}), and ${offline}. Load it once online, ${OR_FOLDER}`
          : `${hub.endpoint} has no ${name} for ${id} at ${revision}. Check the name and the revision, ${OR_FOLDER}`,
      );
    },
    async list(folder) {
      const listing = join(root, ".listings", commit, `${folder}.json`);
      if (exists(listing)) return JSON.parse(readText(listing));
      const path = `api/models/${id}/tree/${atRevision}/${folder}`;
      const names = await ask(snapshot, () => retrying(hub, () => request(hub, path, readListing)));
      if (!names) return listFolder(join(snapshot, folder));
      notes.set(listing, JSON.stringify(names));
      keepNotes();
      return names;
    },
  };
}
