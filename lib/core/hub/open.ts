/** A model's files, whether they are in a folder or on the hub. */
import { advice } from "../host/environment.ts";
import { absolutePath, dirname, exists, fileAt, isFolder, join, listFolder } from "../host/disk.ts";
import {
  BOOLEAN,
  checkValue,
  FUNCTION,
  isRecord,
  nearMiss,
  quote,
  type Rule,
  TEXT,
  warn,
} from "../host/options.ts";
import { openRepository } from "./repository.ts";
import type { LoadOptions, ModelFile, Store } from "./file.ts";
import { readText } from "./text.ts";
import { PINNED, type PinnedModel } from "./pinned.ts";

export type { LoadOptions };

/** A relative name that cannot lead out of its folder. */
const staysInside = (name: unknown): boolean =>
  typeof name === "string" && name.split("/").every((part) => /^(?!\.\.?$)[^\\:\0]+$/.test(part));

export const LOAD_RULES: Record<keyof LoadOptions, Rule> = {
  revision: { accepts: staysInside, remedy: "a commit, branch or tag" },
  cache_dir: TEXT,
  local_files_only: BOOLEAN,
  fetch: { ...FUNCTION, remedy: "a function like fetch" },
  on_request: FUNCTION,
};

export interface ModelFiles extends Store {
  /** A file that holds a JSON object, or undefined if the model has no such file. */
  json(name: string): Promise<Record<string, unknown> | undefined>;
}

/** `source` is a folder, a hub ID, or `qwen3` or `smollm2` for those models at their pinned commits. */
export async function openFiles(source: string, options: LoadOptions = {}): Promise<ModelFiles> {
  checkValue("The model", source, {
    accepts: (value) => typeof value === "string" && value !== "",
    remedy: advice("a hub ID or a folder", "a hub ID"),
  });
  return withJson(await locate(source, options));
}

export function withJson(files: Store): ModelFiles {
  // Names also come from the model's index files and listings, which are not trusted.
  const inside = (name: string): string => {
    checkValue(`A file name in ${files.source}`, name, {
      accepts: staysInside,
      remedy: "a name inside the model's folder",
    });
    return name;
  };
  return {
    ...files,
    find: async (name) => await files.find(inside(name)),
    get: async (name) => await files.get(inside(name)),
    async json(name) {
      const file = await files.find(inside(name));
      return file && readObject(file);
    },
  };
}

function locate(
  source: string,
  options: LoadOptions,
): Store | Promise<Store> {
  const path = absolutePath(source);
  if (isFolder(path)) {
    if (options.revision) warn(`revision has no effect on the folder ${source}.`);
    return openFolder(path);
  }
  const pinned = new Map<string, PinnedModel>(Object.entries(PINNED)).get(source.toLowerCase());
  if (pinned) return openRepository(pinned.id, options.revision ?? pinned.revision, options);
  if (/\.gguf$/i.test(source)) {
    throw new Error(
      `${source} is a GGUF file, of which only the tokenizer is read. Give the model's ${
        advice("folder or ")
      }hub ID.`,
    );
  }
  if (exists(path)) {
    throw new Error(
      `${source} is a file. ${advice("Give the folder that holds it:", "Give")} ${dirname(path)}`,
    );
  }
  if (/^(\w[\w.-]*\/)?\w[\w.-]*$/.test(source)) {
    const meant = nearMiss(source, Object.keys(PINNED));
    if (meant) warn(`${quote(source)} is taken as a hub ID. Did you mean ${meant}?`);
    return openRepository(source, options.revision ?? "main", options);
  }
  throw new Error(
    advice(
      `There is no folder ${path}. Give an existing folder, or`,
      `${quote(source)} names no model. Give`,
    ) +
      ` a hub ID such as ${PINNED.qwen3.id}.`,
  );
}

function openFolder(folder: string): Store {
  const lacks = (name: string) => !exists(join(folder, name));
  return {
    source: folder,
    revision: null,
    lacks,
    find: (name) => Promise.resolve(lacks(name) ? undefined : fileAt(join(folder, name))),
    get(name) {
      if (!lacks(name)) return Promise.resolve(fileAt(join(folder, name)));
      const gguf = name === "tokenizer.json" && listFolder(folder).find((file) => /\.gguf$/i.test(file));
      const remedy = gguf
        ? `Give the GGUF file itself: ${join(folder, gguf)}`
        : advice("Copy it there, or give another folder.", "Give all of the model's files together.");
      return Promise.reject(new Error(`${folder} has no ${name}. ${remedy}`));
    },
    list: (name) => Promise.resolve(listFolder(join(folder, name))),
  };
}

/** Python writes and reads `Infinity` and `NaN`, which JSON lacks. Strings are matched too, so that they are skipped. */
function withJsonNumbers(text: string): string {
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"?|Infinity|NaN/g, (match) => {
    if (match === "Infinity") return "1e999";
    return match === "NaN" ? "null" : match;
  });
}

function readObject(file: ModelFile): Record<string, unknown> {
  const text = readText(file);
  try {
    const value = JSON.parse(withJsonNumbers(text));
    if (!isRecord(value)) throw new Error(`it holds ${quote(value)}`);
    return value;
  } catch (error) {
    const remedy = text.startsWith("version https://git-lfs")
      ? `It is a Git LFS pointer: ${advice("run `git lfs pull`", "download the file itself")}.`
      : "Correct it, or delete it and download it again.";
    throw new Error(`${file.name} is not a JSON object (${(error as Error).message}). ${remedy}`);
  }
}
