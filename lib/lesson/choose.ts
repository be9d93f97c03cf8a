/** Which model a lesson runs on, and the hashes of its files. */
import { basename } from "../core/host/disk.ts";
import { type Fallback, loadOrFallBack } from "../core/hub/default-model.ts";
import { VOCABULARY_FILES } from "../core/hub/file.ts";
import { sha256, sha256File } from "../core/hub/hash.ts";
import { openFiles } from "../core/hub/open.ts";
import { PINNED } from "../core/hub/pinned.ts";
import { fetchModel } from "../core/model/load.ts";
import { loadTokenizer } from "../core/tokenizer/load.ts";
import { recognise } from "./recognise.ts";

export interface ChosenModel {
  /** What to give the loaders. */
  source: string;
  /** A pinned model's ID if the hashes say so, else the hub ID or the folder's name. */
  id: string;
  revision: string | null;
  /** SHA-256 of `tokenizer.json`, of the template's text, and of the model's files if they were asked for. */
  hashes: Record<string, string>;
  /** The default template's text. */
  chat_template: string | null;
  /** Why this is not the default model, if it stands in for it. */
  fallback: Fallback | null;
}

async function examine(source: string, weights: boolean): Promise<ChosenModel> {
  const tokenizer = await loadTokenizer(source);
  const files = await openFiles(source);
  const vocabulary = ["vocab.json", ...VOCABULARY_FILES].find((name) => name in tokenizer.files)!;
  const hashed = {
    [vocabulary]: await files.get(vocabulary),
    ...weights ? await fetchModel(files) : {},
  };
  const hashes: Record<string, string> = {};
  for (const [name, file] of Object.entries(hashed)) hashes[name] = await sha256File(file);
  const { chat_template } = tokenizer;
  const template = typeof chat_template === "string" ? chat_template : chat_template?.default;
  if (template !== undefined) hashes.chat_template = sha256(template);

  const { revision } = files;
  const found = { revision, hashes, chat_template: template ?? null, fallback: null };
  if (revision) return { source, id: files.source, ...found };
  const known = recognise(hashes, weights);
  const id = known ? PINNED[known].id : basename(files.source);
  return { source: files.source, id, ...found };
}

/** Downloads what the lessons need. */
export async function chooseModel(
  { model, weights }: { model?: string; weights: boolean },
): Promise<ChosenModel> {
  const [chosen, fallback] = await loadOrFallBack(model, (source) => examine(source, weights));
  return { ...chosen, fallback };
}
