/** `tokenwalk kit`: gathers models into a folder that can be copied to machines without network. */
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { cacheFolder, openFiles, readText, sha256, sha256File } from "../../lib/core/hub/mod.ts";
import { fileAt, isFolder, move, printable, remove } from "../../lib/core/host/mod.ts";
import { chooseModel } from "../../lib/lesson/choose.ts";
import type { Flags, Syntax } from "./common/command.ts";
import {
  checkKit,
  isKit,
  type KitModel,
  type Manifest,
  readManifest,
  writeManifest,
} from "../kernel/kit-manifest.ts";
import { copyFile, isInside, withFolderLock } from "../files.ts";
import { isCachedModelFile, isModelFile } from "../model-files.ts";
import { listFiles } from "../paths.ts";
import {
  chooseNotebooks,
  describeLeftOut,
  LANGUAGE_FLAG,
  listCourseFiles,
  readLanguage,
  withTranslations,
} from "../verify/course.ts";
import { say } from "../verify/report.ts";

export const SYNTAX = {
  operands: ["DIR", "[NOTEBOOK…]"],
  about: `Gathers what the lessons download into DIR. Copy it, then give --kit DIR to lab, verify or kernel.
    With a NOTEBOOK, which is as for verify, the kit brings those lessons too.`,
  flags: {
    model: {
      value: "MODEL",
      multiple: true,
      help:
        "qwen3, smollm2, a hub ID or a folder; the first is the kit's default (default: Qwen3, else SmolLM2)",
    },
    "skip-generation": { help: "Leave out the weights" },
    language: { ...LANGUAGE_FLAG, help: "Bring the lessons, in one edition: en or zh" },
    check: { help: "Compare a kit's files with their hashes, and change nothing" },
  },
  exit: "0 if every file matches its hash, 1 if not",
} as const satisfies Syntax;

/** A model to add to the kit. */
interface Addition {
  model: KitModel;
  /** The folder that holds its files, and their folder in the kit. */
  from: string;
  place: string;
  /** Whether a file in either folder is one that the loaders need. */
  isNeeded(name: string): boolean;
}

const isOnnx = (name: string): boolean => /(^|\/)onnx\/[^/]+\.onnx[^/]*$/.test(name);
const isWeights = (name: string): boolean =>
  !name.startsWith(".no_exist/") && (name.endsWith(".safetensors") || isOnnx(name));

/** Downloads go through the user's cache, so that nothing is fetched twice. */
async function prepare(name: string | undefined, weights: boolean, taken: KitModel[]): Promise<Addition> {
  const { source, id, revision, hashes, fallback } = await chooseModel({ model: name, weights });
  if (fallback) console.log(printable(`${fallback.wanted} cannot be loaded: ${fallback.reason}`));
  const files = await openFiles(source);
  if (revision === null) {
    return { ...placeFolder(files.source, id, taken), isNeeded: (name) => isModelFile(name, hashes) };
  }

  const repository = `models--${files.source.replace("/", "--")}`;
  const from = join(cacheFolder(), repository);
  const isNeeded = (name: string) =>
    name.startsWith("refs/")
      ? existsSync(join(from, name)) && readText(join(from, name)).trim() === revision
      : isCachedModelFile(name, revision, hashes) || (name.split("/")[1] === revision && isOnnx(name));
  return { model: { id, revision, source }, from, place: `hub/${repository}`, isNeeded };
}

/** Many trainers name their output `final`, so each source folder gets its own name in the kit: final, final-2, … */
function placeFolder(from: string, id: string, taken: KitModel[]): Omit<Addition, "isNeeded"> {
  const origin = sha256(realpathSync(from)).slice(0, 16);
  // A USB stick does not tell upper from lower case.
  const isTaken = (place: string) =>
    taken.some((other) => other.folder?.toLowerCase() === place.toLowerCase() && other.origin !== undefined);
  let place = taken.find((other) => other.origin === origin)?.folder;
  for (let count = 1; place === undefined; count++) {
    const candidate = `folders/${basename(from)}${count > 1 ? `-${count}` : ""}`;
    if (!isTaken(candidate)) place = candidate;
  }
  console.log(printable(`${from} goes to ${place}.`));
  return {
    model: { id: id === basename(from) ? basename(place) : id, revision: null, folder: place, origin },
    from,
    place,
  };
}

/** The files of a model to copy, by their paths in the kit. Without `weights`, no weights are added. */
async function listCopies(manifest: Manifest, { from, place, isNeeded }: Addition, weights: boolean) {
  const copies = new Map<string, { from: string; bytes: number; sha256: string }>();
  for (const name of listFiles(from)) {
    const path = `${place}/${name}`;
    if (!(isWeights(name) && !weights ? path in manifest.files : isNeeded(name))) continue;
    const original = fileAt(join(from, name));
    copies.set(path, { from: original.name, bytes: original.size, sha256: await sha256File(original) });
  }
  return copies;
}

async function hasHash(path: string, hash: string): Promise<boolean> {
  return existsSync(path) && !isFolder(path) && await sha256File(fileAt(path)) === hash;
}

/** The kit's files of this model that its source no longer has, or that the loaders do not need. */
function listOutdated(
  manifest: Manifest,
  { model, place, isNeeded }: Addition,
  copies: Map<string, unknown>,
): string[] {
  return Object.keys(manifest.files).filter((path) => {
    if (!path.startsWith(`${place}/`) || copies.has(path)) return false;
    if (!model.source) return true;
    const name = path.slice(place.length + 1);
    if (name.split("/")[1] !== model.revision) return false; // It belongs to another commit.
    // A file that is no longer in the cache may only have been cleared from it. It stays unless the hub lacks it.
    const isAbsent = copies.has(path.replace("/snapshots/", "/.no_exist/"));
    return isAbsent || !(isNeeded(name) || isWeights(name));
  });
}

function checkReplaceable(kit: string, path: string, manifest: Manifest): void {
  const file = join(kit, path);
  const isOurs = path in manifest.files || !lstatSync(file, { throwIfNoEntry: false });
  if (isOurs && isInside(kit, file)) return;
  throw new Error(
    `${file} ${
      isOurs ? "leads out of the kit by a link" : "is not listed in kit.json"
    }, and is left as it is. Move it away, or give a new folder.`,
  );
}

interface Contents {
  /** The models. Undefined stands for the default one. */
  names: (string | undefined)[];
  weights: boolean;
  /** The files of a course, as `listCourseFiles` gives them. If there are any, they replace the kit's. */
  lessons: Map<string, string>;
}

/** Changes nothing until every model is downloaded, and nothing at all if a file of the user's is in the way. */
async function addToKit(
  kit: string,
  { names, weights, lessons }: Contents,
  scratch: string,
): Promise<void> {
  const manifest: Manifest = isKit(kit) ? readManifest(kit) : { format: 1, models: [], files: {} };
  const added: KitModel[] = [];
  const entries: Manifest["files"] = {};
  const toCopy = new Map<string, string>();
  const outdated = new Set<string>();
  async function plan(path: string, from: string, entry: Manifest["files"][string]): Promise<void> {
    entries[path] = entry;
    if (await hasHash(join(kit, path), entry.sha256)) return;
    checkReplaceable(kit, path, manifest);
    toCopy.set(path, from);
  }
  for (const [name, from] of lessons) {
    const file = fileAt(from);
    await plan(`lessons/${name}`, from, { bytes: file.size, sha256: await sha256File(file) });
  }
  for (const path of Object.keys(manifest.files)) {
    if (lessons.size > 0 && path.startsWith("lessons/")) outdated.add(path);
  }
  for (const name of names) {
    const addition = await prepare(name, weights, [...added, ...manifest.models]);
    added.push(addition.model);
    const copies = await listCopies(manifest, addition, weights);
    for (const [path, { from, ...entry }] of copies) await plan(path, from, entry);
    for (const path of listOutdated(manifest, addition, copies)) outdated.add(path);
    for (const path of Object.keys(manifest.files)) {
      const isThisModels = path.startsWith(`${addition.place}/`) &&
        addition.isNeeded(path.slice(addition.place.length + 1));
      if (isThisModels && !existsSync(join(kit, path))) outdated.add(path);
    }
  }

  // The slow copying goes to `scratch`, so an interruption or a full disk leaves the kit as it was.
  // Links in the source are followed, since a USB stick cannot hold them.
  for (const [path, from] of toCopy) copyFile(from, join(scratch, path));
  for (const path of toCopy.keys()) move(join(scratch, path), join(kit, path));
  for (const path of outdated) {
    if (path in entries) continue;
    // A file that was edited in the kit is the user's now. It stays, but is no longer listed.
    const file = join(kit, path);
    if (isInside(kit, file) && await hasHash(file, manifest.files[path].sha256)) remove(file);
    delete manifest.files[path];
  }
  Object.assign(manifest.files, entries);

  const isSame = (a: KitModel, b: KitModel) => a.folder === b.folder && a.source === b.source;
  const models = [...added, ...manifest.models];
  manifest.models = models.filter((model) => model === models.find((other) => isSame(model, other)));
  writeManifest(kit, manifest);
}

export async function main(flags: Flags<typeof SYNTAX>, [folder, ...words]: string[]): Promise<number> {
  const kit = resolve(folder);

  if (flags.check) return await report(kit);
  const language = readLanguage(flags.language);
  const chosen = words.length > 0 || language ? chooseNotebooks(words, language) : [];
  const notebooks = language ? chosen : withTranslations(chosen);
  const lessons = listCourseFiles(notebooks);
  describeLeftOut(notebooks).forEach(say);
  // Adding lessons to a kit does not change its default model.
  const names = flags.model ?? (lessons.size > 0 && isKit(kit) ? [] : [undefined]);
  return await withFolderLock(kit, async (scratch) => {
    await addToKit(kit, { names, weights: !flags["skip-generation"], lessons }, scratch);
    return await report(kit);
  });
}

/** Checks the kit against its hashes, prints the result, and returns the exit code. */
async function report(kit: string): Promise<number> {
  const faults = await checkKit(kit);
  if (faults.length) {
    console.error(printable([...faults, "Copy the kit again."].join("\n")));
    return 1;
  }
  const { models, files } = readManifest(kit);
  const ids = new Set(models.map(({ id }) => id));
  if (Object.keys(files).some((path) => path.startsWith("lessons/"))) ids.add("lessons");
  const megabytes = Math.ceil(Object.values(files).reduce((sum, { bytes }) => sum + bytes, 0) / 1e6);
  console.log(printable(
    `${kit} holds ${[...ids].join(" and ")}: ` +
      `${Object.keys(files).length} files, ${megabytes} MB, all matching their hashes.`,
  ));
  return 0;
}
