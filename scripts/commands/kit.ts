/** `tokenwalk kit`: gathers models into a folder that can be copied to machines without network. */
import { copyFileSync, existsSync, mkdirSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { cacheFolder } from "../../lib/files/variables.ts";
import { sha256File } from "../../lib/files/hash.ts";
import { openFiles } from "../../lib/files/open.ts";
import { fileAt } from "../../lib/host/disk.ts";
import { chooseModel } from "../../lib/lesson/choose.ts";
import { printable } from "../../lib/options.ts";
import { loadTokenizer } from "../../lib/tokens/load.ts";
import type { Flags, Syntax } from "./common/command.ts";
import {
  checkKit,
  isKit,
  type KitModel,
  type Manifest,
  readManifest,
  writeManifest,
} from "./common/kit-manifest.ts";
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

/** Links are followed, since a USB stick cannot hold them. Each hash is taken from the original. */
async function copyInto(kit: string, manifest: Manifest, place: string, from: string, names: string[]) {
  for (const name of names) {
    const [original, copy] = [join(from, name), join(kit, place, name)];
    const sha256 = await sha256File(fileAt(original));
    mkdirSync(dirname(copy), { recursive: true });
    if (!existsSync(copy) || await sha256File(fileAt(copy)) !== sha256) copyFileSync(original, copy);
    manifest.files[`${place}/${name}`] = { bytes: statSync(original).size, sha256 };
  }
}

/** Downloads go through the user's cache, so that nothing is fetched twice. */
async function addModel(kit: string, manifest: Manifest, model: string | undefined, weights: boolean) {
  const { source, id, revision, fallback } = await chooseModel({ model, weights });
  if (fallback) console.log(printable(`${fallback.wanted} cannot be had: ${fallback.reason}`));
  await loadTokenizer(source);
  const files = await openFiles(source);
  const isWanted = (name: string) => weights || !name.endsWith(".safetensors");
  if (isAbsolute(files.source)) {
    const folder = `folders/${basename(files.source)}`;
    const isModelFile = (name: string) =>
      /^(additional_chat_templates\/)?[^/]+\.(json|jinja|txt|safetensors)$/.test(name);
    await copyInto(
      kit,
      manifest,
      folder,
      files.source,
      listFiles(files.source).filter(isModelFile).filter(isWanted),
    );
    return { id, revision, folder };
  }
  const repository = `models--${files.source.replace("/", "--")}`;
  const cached = join(cacheFolder(), repository);
  const ofRevision = (name: string) => name.startsWith("refs/") || name.split("/")[1] === files.revision;
  await copyInto(
    kit,
    manifest,
    `hub/${repository}`,
    cached,
    listFiles(cached).filter(ofRevision).filter(isWanted),
  );
  return { id, revision, source };
}

export async function main(flags: Flags<typeof SYNTAX>, [folder]: string[]): Promise<number> {
  const kit = resolve(folder);

  if (!flags.check) {
    const manifest: Manifest = isKit(kit) ? readManifest(kit) : { format: 1, models: [], files: {} };
    const added: KitModel[] = [];
    for (const model of flags.model ?? [undefined]) {
      added.push(await addModel(kit, manifest, model, !flags["skip-generation"]));
    }
    manifest.models = [
      ...added,
      ...manifest.models.filter(({ id }) => !added.some((model) => model.id === id)),
    ];
    writeManifest(kit, manifest);
  }

  const faults = await checkKit(kit);
  if (faults.length) return console.error(printable([...faults, "Copy the kit again."].join("\n"))), 1;
  const { models, files } = readManifest(kit);
  const megabytes = Math.ceil(Object.values(files).reduce((sum, { bytes }) => sum + bytes, 0) / 1e6);
  console.log(printable(
    `${kit} holds ${models.map(({ id }) => id).join(" and ")}: ` +
      `${Object.keys(files).length} files, ${megabytes} MB, all matching their hashes.`,
  ));
  return 0;
}
