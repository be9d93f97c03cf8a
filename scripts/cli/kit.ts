/** `tokenwalk kit`: gathers models into a folder that can be copied to machines without network. */
import { copyFileSync, existsSync, mkdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { cacheFolder } from "../../lib/core/hub/variables.ts";
import { sha256, sha256File } from "../../lib/core/hub/hash.ts";
import { openFiles } from "../../lib/core/hub/open.ts";
import { readText } from "../../lib/core/hub/text.ts";
import { fileAt, remove } from "../../lib/core/host/disk.ts";
import { chooseModel } from "../../lib/lesson/choose.ts";
import { printable } from "../../lib/core/host/options.ts";
import type { Flags, Syntax } from "./common/command.ts";
import {
  checkKit,
  isKit,
  type KitModel,
  type Manifest,
  readManifest,
  writeManifest,
} from "../kernel/kit-manifest.ts";
import { listFiles } from "../paths.ts";

export const SYNTAX = {
  operands: ["DIR"],
  about: `Gathers what the lessons download into DIR. Copy it, then give --kit DIR to lab, verify or kernel.`,
  flags: {
    model: {
      value: "MODEL",
      multiple: true,
      help:
        "qwen3, smollm2, a hub ID or a folder; the first is the kit's default (default: Qwen3, else SmolLM2)",
    },
    "skip-generation": { help: "Leave out the weights" },
    check: { help: "Compare a kit's files with their hashes, and change nothing" },
  },
  exit: "0 if every file matches its hash, 1 if not",
} as const satisfies Syntax;

/** A model on its way into the kit. */
interface Addition {
  model: KitModel;
  /** The folder that holds its files, and their place in the kit. */
  from: string;
  place: string;
  /** Whether a file there is part of this model. */
  owns(name: string): boolean;
}

const isWeights = (name: string): boolean => name.endsWith(".safetensors");

/** Downloads go through the user's cache, so that nothing is fetched twice. */
async function prepare(name: string | undefined, weights: boolean, taken: KitModel[]): Promise<Addition> {
  const { source, id, revision, fallback } = await chooseModel({ model: name, weights });
  if (fallback) console.log(printable(`${fallback.wanted} cannot be had: ${fallback.reason}`));
  const files = await openFiles(source);
  if (revision === null) return fromFolder(files.source, id, taken);

  const repository = `models--${files.source.replace("/", "--")}`;
  const from = join(cacheFolder(), repository);
  const owns = (name: string) =>
    name.startsWith("refs/")
      ? existsSync(join(from, name)) && readText(join(from, name)).trim() === revision
      : name.split("/")[1] === revision;
  return { model: { id, revision, source }, from, place: `hub/${repository}`, owns };
}

/** Trainers call every result `final`, so each source folder gets a place of its own: final, final-2, … */
function fromFolder(from: string, id: string, taken: KitModel[]): Addition {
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
    owns: (name) => /^(additional_chat_templates\/)?[^/]+\.(json|jinja|txt|safetensors)$/.test(name),
  };
}

/** Makes the kit's files of a model what its source has now. Without `weights`, none are added. */
async function copyInto(
  kit: string,
  manifest: Manifest,
  { model, from, place, owns }: Addition,
  weights: boolean,
) {
  const inKit = (name: string) => `${place}/${name}` in manifest.files;
  const names = listFiles(from).filter((name) => owns(name) && (weights || !isWeights(name) || inKit(name)));
  mkdirSync(join(kit, place), { recursive: true });
  for (const name of listFiles(join(kit, place))) {
    if (!owns(name) || !inKit(name) || names.includes(name)) continue;
    // A commit's weights do not change by leaving the cache.
    if (model.source && isWeights(name)) continue;
    remove(join(kit, place, name));
  }
  for (const path of Object.keys(manifest.files)) {
    const name = path.slice(place.length + 1);
    if (path.startsWith(`${place}/`) && owns(name) && !existsSync(join(kit, path))) {
      delete manifest.files[path];
    }
  }

  // Links are followed, since a USB stick cannot hold them. Each hash is taken from the original.
  for (const name of names) {
    const original = fileAt(join(from, name));
    const copy = join(kit, place, name);
    const hash = await sha256File(original);
    if (!existsSync(copy) || await sha256File(fileAt(copy)) !== hash) {
      mkdirSync(dirname(copy), { recursive: true });
      remove(copy); // It has the original's mode, which may be read-only.
      copyFileSync(join(from, name), copy);
    }
    manifest.files[`${place}/${name}`] = { bytes: original.size, sha256: hash };
  }
}

/** The kit is not touched until every model is at hand. */
async function addModels(kit: string, names: (string | undefined)[], weights: boolean): Promise<void> {
  const manifest: Manifest = isKit(kit) ? readManifest(kit) : { format: 1, models: [], files: {} };
  const additions: Addition[] = [];
  const added: KitModel[] = [];
  for (const name of names) {
    const addition = await prepare(name, weights, [...added, ...manifest.models]);
    additions.push(addition);
    added.push(addition.model);
  }
  for (const addition of additions) await copyInto(kit, manifest, addition, weights);

  const isSame = (a: KitModel, b: KitModel) => a.folder === b.folder && a.source === b.source;
  const models = [...added, ...manifest.models];
  manifest.models = models.filter((model) => model === models.find((other) => isSame(model, other)));
  writeManifest(kit, manifest);
}

export async function main(flags: Flags<typeof SYNTAX>, [folder]: string[]): Promise<number> {
  const kit = resolve(folder);

  if (!flags.check) await addModels(kit, flags.model ?? [undefined], !flags["skip-generation"]);

  const faults = await checkKit(kit);
  if (faults.length) {
    console.error(printable([...faults, "Copy the kit again."].join("\n")));
    return 1;
  }
  const { models, files } = readManifest(kit);
  const ids = new Set(models.map(({ id }) => id));
  const megabytes = Math.ceil(Object.values(files).reduce((sum, { bytes }) => sum + bytes, 0) / 1e6);
  console.log(printable(
    `${kit} holds ${[...ids].join(" and ")}: ` +
      `${Object.keys(files).length} files, ${megabytes} MB, all matching their hashes.`,
  ));
  return 0;
}
