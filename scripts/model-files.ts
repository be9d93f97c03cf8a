/** Which files of a folder belong to the model. A trainer's folder also holds its state, logs and data. */
import { VOCABULARY_FILES } from "../lib/core/hub/mod.ts";

const MODEL_FILES = [
  /^(config|generation_config|adapter_config|chat_template)\.json$/,
  /^(tokenizer_config|special_tokens_map|added_tokens|vocab)\.json$/,
  /^vocab\.txt$/,
  /^(chat_template|additional_chat_templates\/[^/.][^/]*)\.jinja$/,
  /^(adapter_model|model(-\d+-of-\d+)?)\.safetensors$/,
  /^model\.safetensors\.index\.json$/,
];

/** `loaded` has the files that the loader asked for, since an index may give its shards any name. */
export function isModelFile(name: string, loaded: Record<string, unknown>): boolean {
  return Object.hasOwn(loaded, name) || VOCABULARY_FILES.includes(name) ||
    MODEL_FILES.some((pattern) => pattern.test(name));
}

/** The same for a path in a repository's cache, where the notes on what a commit lacks are needed offline too. */
export function isCachedModelFile(path: string, commit: string, loaded: Record<string, unknown>): boolean {
  const [part, revision, ...name] = path.split("/");
  if (revision !== commit) return false;
  return part === "snapshots"
    ? isModelFile(name.join("/"), loaded)
    : [".no_exist", ".listings"].includes(part);
}
