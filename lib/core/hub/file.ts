/** A model's files, as the loaders see them. */
import type { ModelFile } from "../host/model-file.ts";

export type { ModelFile };

/** The files that can hold a vocabulary. The first that a model has is used. merges.txt needs vocab.json beside it. */
export const VOCABULARY_FILES: readonly string[] = [
  "tokenizer.json",
  "merges.txt",
  "tokenizer.model",
  "tiktoken.model",
  "spiece.model",
  "sentencepiece.bpe.model",
];

export interface LoadOptions {
  /** A commit, branch or tag. Only a commit always means the same files. */
  revision?: string;
  /** Where downloads are kept, in place of `$HF_HOME/hub`. */
  cache_dir?: string;
  /** Use the cache alone, and make no request at all. */
  local_files_only?: boolean;
  /** Makes the requests, in place of the global `fetch`. `HF_HUB_OFFLINE` does not silence it. */
  fetch?: typeof fetch;
  /** Called before each request to the hub, and once for each file that the cache gives in place of a request. */
  on_request?: (request: { url: string; to: "hub" | "cache" }) => void;
}

/** Where a model's files come from: a folder, or a repository on the hub. */
export interface Store {
  /** The hub ID, or the folder's absolute path. */
  source: string;
  /** The commit. A folder has none. */
  revision: string | null;
  /** A file, downloaded if need be, or undefined if the model has no such file. */
  find(name: string): Promise<ModelFile | undefined>;
  /** The same, for a file that must be there. */
  get(name: string): Promise<ModelFile>;
  /** Whether the model is known to have no such file. Offline, `find` also misses one that was never fetched. */
  lacks(name: string): boolean;
  /** The names of the files in a subfolder. */
  list(folder: string): Promise<string[]>;
}

/** Where each file is, by its name in the model. */
export function pathsOf(files: Record<string, ModelFile>): Record<string, string> {
  return Object.fromEntries(Object.entries(files).map(([name, file]) => [name, file.path ?? file.name]));
}
