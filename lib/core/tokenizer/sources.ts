/** Where a tokenizer's files are: in a model's folder or repository, in a GGUF file, or with an adapter's base model. */
import type { LoadOptions, ModelFile, Store } from "../hub/file.ts";
import { type ModelFiles, openFiles, withJson } from "../hub/open.ts";
import { absolutePath, exists, fileAt, isFolder } from "../host/disk.ts";
import { advice } from "../host/environment.ts";
import { checkValue, TEXT, warn } from "../host/options.ts";
import { findVocabulary } from "./convert/files.ts";
import { toTokenizerFiles } from "./gguf/convert.ts";
import { readMetadata } from "./gguf/header.ts";
import type { Like } from "./tokenizer.ts";
import { toBytes } from "./utf8.ts";

/** `onlyLike` is set for a GGUF file, which has one variant only: llama.cpp's. */
export async function openTokenizerFiles(
  source: string,
  options: LoadOptions,
  like?: Like,
): Promise<{ model: ModelFiles; onlyLike?: Like }> {
  if (typeof source === "string" && isGguf(source)) {
    if (like === "python") {
      throw new Error(`${source} is read as llama.cpp reads it. Leave out like: "python".`);
    }
    return { model: withJson(await openGguf(absolutePath(source))), onlyLike: "file" };
  }
  const model = await openFiles(source, options);
  if (await findVocabulary(model)) return { model };
  // If this file cannot be read, the later error about the missing tokenizer.json is the more useful one.
  const adapter = await model.json("adapter_config.json").catch(() => undefined);
  return { model: adapter ? await withBase(model, adapter, options) : model };
}

/** By its name or, since Ollama names its files by their hash, by its first bytes. */
function isGguf(source: string): boolean {
  const path = absolutePath(source);
  if (isFolder(path)) return false;
  if (!exists(path)) return /\.gguf$/i.test(source);
  const [file, start] = [fileAt(path), new Uint8Array(4)];
  file.read(start, 0);
  file.close();
  return /\.gguf$/i.test(source) || String.fromCharCode(...start) === "GGUF";
}

async function openGguf(path: string): Promise<Store> {
  if (!exists(path)) {
    throw new Error(`There is no file ${path}. Give the path of a GGUF file that is on this machine.`);
  }
  const gguf = fileAt(path);
  const metadata = await readMetadata(gguf);
  let contents: Record<string, object>;
  try {
    contents = toTokenizerFiles(metadata);
  } catch (cause) {
    const reason = (cause as Error).message;
    const remedy = `The model's own ${advice("folder or ")}hub ID may do instead.`;
    throw new Error(`${path} cannot be used: ${reason}. ${remedy}`, { cause });
  }
  const fileOf = (name: string): ModelFile => ({
    ...gguf,
    bytes: () => toBytes(JSON.stringify(contents[name])),
  });
  const lacks = (name: string) => !Object.hasOwn(contents, name);
  return {
    source: path,
    revision: null,
    lacks,
    find: (name) => Promise.resolve(lacks(name) ? undefined : fileOf(name)),
    get: (name) => Promise.resolve(fileOf(name)),
    list: () => Promise.resolve([]),
  };
}

/** A file that the adapter has itself, such as a template, comes before the base model's. */
async function withBase(
  own: ModelFiles,
  adapter: Record<string, unknown>,
  options: LoadOptions,
): Promise<ModelFiles> {
  const name = adapter.base_model_name_or_path as string;
  const place = `${own.source} has no tokenizer, and base_model_name_or_path in its adapter_config.json`;
  checkValue(place, name, { ...TEXT, remedy: "the base model's hub ID or folder" });
  const revision = typeof adapter.revision === "string" ? adapter.revision : undefined;
  try {
    const base = await openFiles(name, { ...options, revision });
    if (!await findVocabulary(base)) await base.get("tokenizer.json");
    warn(`${own.source} is an adapter with no tokenizer, so that of ${base.source} is used.`);
    // A template in the adapter's config must not lose to a template file of the base model.
    const hasTemplate = Boolean((await own.json("tokenizer_config.json"))?.chat_template);
    const inherits = (file: string) => !(hasTemplate && file.endsWith(".jinja"));
    return withJson({
      ...base,
      lacks: (file) => own.lacks(file) && base.lacks(file),
      find: async (file) => await own.find(file) ?? (inherits(file) ? await base.find(file) : undefined),
      get: async (file) => await own.find(file) ?? await base.get(file),
    });
  } catch (cause) {
    if ((cause as Error).name === "AbortError") throw cause;
    throw new Error(`${place} cannot be followed. ${(cause as Error).message}`, { cause });
  }
}
