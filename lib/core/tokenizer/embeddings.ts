/** A model has one embedding for each ID below its `vocab_size`. Tokens that are added later have none. */
import { isRecord, quote } from "../host/options.ts";
import type { Config, Tokenizer } from "./tokenizer.ts";

export const RESIZE =
  "Call the model's resize_token_embeddings and train the new rows, or leave the token out. Otherwise the forward pass fails.";

/** What a model's config.json says of its embeddings, if it does. */
export function embeddingsInConfig(config: Config): Tokenizer["embeddings"] {
  const isMultimodal = isRecord(config.text_config);
  const count = (isMultimodal ? config.text_config as Config : config).vocab_size;
  if (!Number.isSafeInteger(count) || Number(count) <= 0) return null;
  // The placeholder of an image or a sound needs no embedding, since another part of the model fills its place.
  const placeholders = Object.keys(isMultimodal ? config : {})
    .filter((name) => /^(?!bos|eos|pad).*_token_(id|index)$/.test(name))
    .map((name) => Number(config[name]));
  return { count: Number(count), placeholders };
}

/** The first of these IDs that the model has no embedding for: its index, and a sentence that says so. */
export function findBeyondEmbeddings(
  { embeddings, pipeline }: Tokenizer,
  ids: readonly number[],
): { index: number; message: string } | undefined {
  if (!embeddings) return undefined;
  const { count, placeholders } = embeddings;
  const index = ids.findIndex((id) => id >= count && !placeholders.includes(id));
  if (index < 0) return undefined;
  const token = pipeline.token(ids[index]);
  const named = token === undefined ? "The ID" : `${quote(token)} has the ID`;
  const message =
    `${named} ${ids[index]}${token === undefined ? "" : ", which"} is past the model's embeddings: ` +
    `config.json's vocab_size is ${count}, so the last ID is ${count - 1}.`;
  return { index, message };
}
