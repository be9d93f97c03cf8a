/** The site as a worker sees it: its settings, and the models that it holds. */
import { download, explain, PINNED } from "../../../lib/core/hub/mod.ts";
import { files, interruptSignal, place } from "../../../lib/core/host/mod.ts";
import {
  CACHE,
  GZIPPED,
  type HeldFile,
  type HeldModel,
  heldPath,
  isWeights,
  type SiteManifest,
} from "../manifest.ts";
import { downloadsKept, restoreDownloads } from "./storage.ts";

/** Every bundle is in the site's folder app/. */
export const SITE_URL: string = new URL("../", import.meta.url).href;

/** What the library reads in place of the environment. */
export const variables: Record<string, string> = { HF_HUB_CACHE: `${CACHE}/hub` };
Reflect.set(globalThis, "TOKENWALK_ENV", variables);

/** `fetch`, which unpacks what the site has compressed. Such a file is always fetched whole. */
async function fetchUnpacked(url: string | URL | Request, options?: RequestInit): Promise<Response> {
  if (!String(url).endsWith(GZIPPED)) return await fetch(url, options);
  const response = await fetch(url, { ...options, headers: {} });
  if (!response.ok || response.headers.get("content-type")?.startsWith("text/html")) return response;
  return new Response(response.body!.pipeThrough(new DecompressionStream("gzip")));
}

export async function fetchJson<T>(path: string): Promise<T> {
  const url = SITE_URL + path;
  try {
    const response = await fetchUnpacked(url, { cache: "no-cache" });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return await response.json();
  } catch (error) {
    throw new Error(
      `${url} cannot be downloaded (${(error as Error).message}). Check the network, and try again.`,
    );
  }
}

let opened: Promise<SiteManifest> | undefined;

export function openSite(): Promise<SiteManifest> {
  opened ??= fetchJson<SiteManifest>("site.json").then((manifest) => {
    Object.assign(variables, manifest.variables);
    return manifest;
  }, (error) => {
    opened = undefined; // The next call asks again.
    throw error;
  });
  return opened;
}

export async function findHeld(source: string): Promise<HeldModel | undefined> {
  const { models } = await openSite();
  return models.find((model) => model.source === String(source).toLowerCase() || model.source === source) ??
    models.find(({ name }) => name === source);
}

export interface ListedModel {
  name: string;
  source: string;
  /** Whether the site itself has its tokenizer. If not, it comes from the hub. */
  held: boolean;
}

/** The models to pick from: the site's own, then the pinned ones unless the site is offline. */
export async function listModels(): Promise<ListedModel[]> {
  const held = (await openSite()).models.map(({ name, source }) => ({ name, source, held: true }));
  const pinned = Object.entries(PINNED).map(([source, { id }]) => ({ name: id, source, held: false }))
    .filter(({ source }) => !variables.HF_HUB_OFFLINE && !held.some((model) => model.source === source));
  return [...held, ...pinned];
}

/** A file is kept under its hash, so a rebuilt site never gets a stale copy. */
const keptAt = ({ sha256 }: HeldFile) => `${CACHE}/site/${sha256}`;

/** Whether a file is already in the browser: under its hash, or under its own path if it came from the hub. */
export function isDownloaded(path: string, file: HeldFile): boolean {
  return file.bytes === 0 || files.has(path) || files.has(keptAt(file));
}

/** A pinned model's file enters the cache only if it matches the pinned hash. */
function notePinnedHashes(): void {
  for (const { id, revision, hashes } of Object.values(PINNED)) {
    for (const [name, sha256] of Object.entries(hashes)) {
      const file = files.get(`${CACHE}/hub/models--${id.replace("/", "--")}/snapshots/${revision}/${name}`);
      if (file) file.sha256 = sha256;
    }
  }
}

/**
 * Puts what the site holds of a model on the worker's disk, checked against its hashes, and gives the source to
 * load. Any other source is given back as it is, for the loaders to find on the hub.
 */
export async function fetchHeld(source: string, { weights }: { weights: boolean }): Promise<string> {
  const signal = interruptSignal();
  const [model] = await Promise.all([findHeld(source), restoreDownloads()]);
  notePinnedHashes();
  if (!model) return source;
  const hub = { id: model.name, endpoint: SITE_URL.slice(0, -1), fetch: fetchUnpacked, signal };
  for (const [path, file] of Object.entries(model.files)) {
    if (files.has(path) || (isWeights(path) && !weights)) continue;
    const name = path.split("/").at(-1)!;
    if (file.bytes === 0) place(keptAt(file), new Uint8Array());
    if (!files.has(keptAt(file))) {
      const job = { name, path: heldPath(path, file), target: keptAt(file), hash: file.sha256 };
      const found = await download(hub, { ...job, drafts: `${CACHE}/drafts` })
        .catch((error) => Promise.reject(explain(error, `${name} of ${model.name}`)));
      if (!found) throw new Error(`The site lacks ${job.path}. Copy the whole site to its host.`);
    }
    files.set(path, Object.assign(files.get(keptAt(file))!, { sha256: file.sha256 }));
  }
  await downloadsKept();
  return model.source;
}
