/**
 * Moves a finished build into a site's folder, which may also hold a teacher's own files. A record of the files
 * that we wrote says which ones a later build may replace or delete, and which ones `--serve` may send.
 */
import { existsSync, lstatSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileAt, move, remove, writeAtomic } from "../../../lib/core/host/mod.ts";
import { sha256File } from "../../../lib/core/hub/mod.ts";
import { copyFile, isInside, removeEmptyFolders } from "../../files.ts";
import { listFiles } from "../../paths.ts";
import { heldPath, KERNEL_FILES, type SiteManifest } from "../manifest.ts";
import { isJupyterLiteFile, listUnrecorded, MODEL_FILE, readJson } from "./unrecorded.ts";

const RECORD = ".tokenwalk-site.json";

/** What `hashOf` gives for each file, by its path in the site. */
type Hashes = Record<string, string>;

interface SiteRecord {
  format: 1;
  files: Hashes;
  /** The files of a build that is being moved in. While this is set, the site is a mix of two builds. */
  incoming?: Hashes;
}

function readRecord(site: string): SiteRecord | undefined {
  const record = readJson<SiteRecord>(join(site, RECORD));
  return record?.format === 1 && record.files ? record : undefined;
}

function writeRecord(site: string, record: Omit<SiteRecord, "format">): void {
  writeAtomic(join(site, RECORD), `${JSON.stringify({ format: 1, ...record }, null, 2)}\n`);
}

/** The paths of the files that builds wrote into the folder. */
export function siteFiles(site: string): string[] {
  const record = readRecord(site);
  return record ? Object.keys({ ...record.files, ...record.incoming }) : listUnrecorded(site);
}

/** `siteFiles` for a server: the list is read again only after another build. */
export function followSiteFiles(site: string): () => string[] {
  let known: { time?: number; files: string[] } | undefined;
  return () => {
    const time = statSync(join(site, RECORD), { throwIfNoEntry: false })?.mtimeMs;
    if (!known || known.time !== time) known = { time, files: siteFiles(site) };
    return known.files;
  };
}

/** The file that each part of a build writes last. */
const LAST_FILES = ["index.html", KERNEL_FILES, "jupyter/api/contents/all.json", "lessons/index.html"];

/** Whether the folder holds a site whose build ran to its end. */
export function isComplete(site: string): boolean {
  const manifest = readJson<SiteManifest>(join(site, "site.json"));
  if (readRecord(site)?.incoming || manifest?.format !== 1 || siteFiles(site).length === 0) return false;
  const models = manifest.models.flatMap(({ files }) =>
    Object.entries(files).map((file) => heldPath(...file))
  );
  return [...LAST_FILES, ...models].every((name) => existsSync(join(site, name)));
}

/** A file's SHA-256. A model's file has that in its name, so its size is enough, which saves reading gigabytes. */
function hashOf(folder: string, name: string): string | Promise<string> {
  const file = fileAt(join(folder, name));
  return MODEL_FILE.test(name) ? `${file.size} bytes` : sha256File(file);
}

const statOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });

/** The files that we wrote, and that nobody has edited since. */
async function findUnedited(site: string, built: Hashes): Promise<Hashes> {
  const record = readRecord(site);
  const unedited: Hashes = {};
  for (const name of siteFiles(site)) {
    const path = join(site, name);
    if (!existsSync(path) || !lstatSync(path).isFile() || !isInside(site, path)) continue;
    const hash = await hashOf(site, name);
    const isOurs = record
      ? MODEL_FILE.test(name) || [record.files[name], record.incoming?.[name]].includes(hash)
      : !isJupyterLiteFile(name) || name in built;
    if (isOurs) unedited[name] = hash;
  }
  return unedited;
}

/** What stands where the build needs a file or a folder, if it is not ours to replace. */
async function findObstacle(site: string, name: string, hash: string): Promise<string | undefined> {
  const parts = name.split("/");
  for (let count = 1; count < parts.length; count++) {
    const folder = parts.slice(0, count).join("/");
    if (statOf(join(site, folder))?.isDirectory() === false) return folder;
  }
  const found = statOf(join(site, name));
  // GitHub Pages needs only that .nojekyll exists, so any will do.
  const isSame = found?.isFile() && (name === ".nojekyll" || await hashOf(site, name) === hash);
  return found && !isSame ? name : undefined;
}

/** Throws before it changes anything if the build would replace a file that is not ours, or that was edited. */
export async function installSite(build: string, site: string): Promise<void> {
  const built: Hashes = {};
  for (const name of listFiles(build)) built[name] = await hashOf(build, name);
  const unedited = await findUnedited(site, built);

  const obstacles = new Set<string>();
  for (const [name, hash] of Object.entries(built)) {
    const obstacle = name in unedited ? undefined : await findObstacle(site, name, hash);
    if (obstacle) obstacles.add(obstacle);
  }
  if (obstacles.size > 0) {
    throw new Error(
      `The site would replace what you added or edited in ${site}: ${[...obstacles].join(", ")}. ` +
        "Nothing was changed. Move that away, or give a new folder.",
    );
  }

  writeRecord(site, { files: unedited, incoming: built });
  for (const name of Object.keys(unedited).filter((name) => !(name in built))) {
    remove(join(site, name));
    removeEmptyFolders(dirname(join(site, name)), site);
  }
  for (const [name, hash] of Object.entries(built)) {
    const [from, to] = [join(build, name), join(site, name)];
    if (!existsSync(to)) move(from, to);
    // A copy keeps the mode of the file that it replaces. A model's file is replaced in case it was damaged.
    else if (name in unedited && (unedited[name] !== hash || MODEL_FILE.test(name))) copyFile(from, to);
  }
  writeRecord(site, { files: built });
}
