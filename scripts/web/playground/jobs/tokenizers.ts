/** The worker's tokenizers: of the site's models, of the hub's, and of files that were dropped. */
import { loadOrFallBack } from "../../../../lib/core/hub/mod.ts";
import { place } from "../../../../lib/core/host/mod.ts";
import { loadTokenizer, type Tokenizer } from "../../../../lib/mod.ts";
import { loadSiteTokenizer } from "../../page/models.ts";
import { openSite } from "../../page/site.ts";

export interface ModelSource {
  source: string;
  name: string;
  /** The files that the user dropped. `source` is then the folder to put them in. */
  files?: File[];
  /** False for a model that a link names, until the user agrees to download it. */
  mayDownload: boolean;
}

/** A tokenizer can take hundreds of megabytes. Keep the two that are compared, and one that is being loaded. */
const MOST_KEPT = 3;
const kept = new Map<string, Tokenizer>();

async function load({ source, files, mayDownload }: ModelSource): Promise<Tokenizer> {
  if (!source) throw new Error("No model is loaded yet. Pick one, and try again.");
  if (!files) return await loadSiteTokenizer(source, { local_files_only: !mayDownload });
  for (const file of files) place(`${source}/${file.name}`, new Uint8Array(await file.arrayBuffer()));
  return await loadTokenizer(source).catch(({ message }) => {
    // The folder's name is made up, and would mean nothing to the user.
    throw new Error(message.replaceAll(`${source}/`, "").replaceAll(source, "What you dropped"));
  });
}

export async function tokenizerOf(model: ModelSource): Promise<Tokenizer> {
  const tokenizer = kept.get(model.source) ?? Object.assign(await load(model), { name_or_path: model.name });
  kept.delete(model.source);
  kept.set(model.source, tokenizer);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value!);
  return tokenizer;
}

/** Loads a model's tokenizer, and gives its default template. */
export async function openModel(model: ModelSource): Promise<string> {
  const { chat_template } = await tokenizerOf(model);
  return typeof chat_template === "string" ? chat_template : chat_template?.default ?? "";
}

/** The lessons' model, or the fallback model if that cannot be downloaded. */
export async function findDefault(listed: ModelSource[]) {
  await openSite();
  return await loadOrFallBack(undefined, async (source) => {
    await tokenizerOf({
      name: source,
      ...listed.find((model) => model.source === source),
      source,
      mayDownload: true,
    });
    return source;
  });
}
