/** Puts models into a site, and lists them in site.json. */
import { join } from "node:path";
import process from "node:process";
import { gzipSync } from "node:zlib";
import {
  cacheFolder,
  hubEndpoint,
  openFiles,
  PINNED,
  sha256,
  sha256File,
} from "../../../lib/core/hub/mod.ts";
import { fileAt, listFolder, writeAtomic } from "../../../lib/core/host/mod.ts";
import { chooseModel } from "../../../lib/lesson/choose.ts";
import { copyFile } from "../../files.ts";
import { isCachedModelFile, isModelFile } from "../../model-files.ts";
import { listFiles } from "../../paths.ts";
import { CACHE, FOLDERS, type HeldModel, heldPath, isWeights, type SiteManifest } from "../manifest.ts";

/** A model that is on this machine, with the local path of each file, keyed by the path that it has in a browser. */
export interface LocalModel {
  name: string;
  /** What a page gives to the loaders. */
  source: string;
  /** What this machine gives to them. */
  localSource: string;
  paths: Map<string, string>;
  hasWeights: boolean;
}

/** Downloads a model if need be. A folder that has only a tokenizer is taken as it is. */
async function findModel(given: string, weights: boolean, taken: LocalModel[]): Promise<LocalModel> {
  const origin = await openFiles(given);
  if (origin.revision === null) weights &&= listFolder(origin.source).some(isWeights);
  const { id, revision, hashes, source: localSource } = await chooseModel({ model: given, weights });
  const alias = Object.entries(PINNED).find(([, model]) => model.id === id && model.revision === revision)
    ?.[0];
  const repository = `models--${id.replace("/", "--")}`;

  let name = id;
  for (let count = 2; taken.some((model) => model.name === name); count++) name = `${id}-${count}`;
  // A pinned model keeps its place in the cache. Any other becomes a folder, for which no hub is asked.
  const source = alias ?? `${FOLDERS}/${name}`;
  let from = revision === null ? origin.source : join(cacheFolder(), repository);
  if (revision !== null && !alias) from = join(from, "snapshots", revision);
  const to = alias ? `${CACHE}/hub/${repository}` : source;
  const names = listFiles(from)
    .filter((file) => alias ? isCachedModelFile(file, revision!, hashes) : isModelFile(file, hashes))
    .filter((file) => !/\.onnx/.test(file)) // A browser cannot run an ONNX export.
    .filter((file) => weights || !isWeights(file) || file.startsWith(".no_exist/"));
  const paths = new Map(names.map((file) => [`${to}/${file}`, join(from, file)]));
  return { name, source, localSource, paths, hasWeights: weights };
}

export async function findModels(wanted: { source: string; weights: boolean }[]): Promise<LocalModel[]> {
  const models: LocalModel[] = [];
  for (const { source, weights } of wanted) {
    if (!models.some(({ localSource }) => localSource === source)) {
      models.push(await findModel(source, weights, models));
    }
  }
  return models;
}

/** Trainers record in a model's configuration where they loaded it from. No loader reads those fields. */
function withoutLocalPaths(json: Uint8Array): Uint8Array {
  const field =
    /("(?:\w*name_or_path|\w+_file|cache_dir|output_dir)"\s*:\s*")(?:\/|[A-Za-z]:\\)(?:[^"]*[/\\])?([^"/\\]*")/g;
  const text = new TextDecoder().decode(json);
  return field.test(text) ? new TextEncoder().encode(text.replace(field, "$1$2")) : json;
}

async function copyModel(site: string, { name, source, paths }: LocalModel): Promise<HeldModel> {
  const files: HeldModel["files"] = {};
  for (const [path, from] of paths) {
    const original = fileAt(from);
    if (isWeights(path)) {
      files[path] = { bytes: original.size, sha256: await sha256File(original) };
      copyFile(from, join(site, heldPath(path, files[path])));
      continue;
    }
    const isConfig = path.startsWith(FOLDERS) && path.endsWith("config.json");
    const bytes = isConfig ? withoutLocalPaths(original.bytes()) : original.bytes();
    files[path] = { bytes: bytes.length, sha256: sha256(bytes) };
    writeAtomic(join(site, heldPath(path, files[path])), gzipSync(bytes));
  }
  return { name, source, files };
}

/** `lessonModel` is the model that browsers load. They get it from the hub if the site does not hold it. */
export async function writeModels(
  site: string,
  local: LocalModel[],
  offline: boolean,
  lessonModel: string | undefined = local[0]?.source,
): Promise<void> {
  const models: HeldModel[] = [];
  for (const model of local) models.push(await copyModel(site, model));
  const manifest: SiteManifest = {
    format: 1,
    models,
    variables: {
      ...lessonModel && { TOKENWALK_MODEL: lessonModel },
      ...offline && { HF_HUB_OFFLINE: "1" },
      ...process.env.HF_ENDPOINT && !offline && { HF_ENDPOINT: hubEndpoint() },
    },
  };
  writeAtomic(join(site, "site.json"), `${JSON.stringify(manifest, null, 2)}\n`);
}
