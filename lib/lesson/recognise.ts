/** Tells the pinned models by their hashes, under whatever name or folder they come. */
import { PINNED, type PinnedModel } from "../core/hub/pinned.ts";

type Hashes = Record<string, string>;

/** A phrase for each hash that is not the pinned model's. */
function differences(pinned: PinnedModel, hashes: Hashes, weights: boolean): string[] {
  const accepted: Record<string, string[]> = {
    "tokenizer.json": [pinned.hashes["tokenizer.json"]],
    chat_template: [pinned.template, ...pinned.earlier_templates ?? []],
  };
  if (weights) accepted["model.safetensors"] = [pinned.weights];
  return Object.keys(accepted)
    .filter((name) => !accepted[name].includes(hashes[name]))
    .map((name) => `the SHA-256 of ${name} is ${hashes[name] ?? "missing"}, not ${accepted[name][0]}`);
}

/** The pinned model that has this tokenizer and template and, with `weights`, these weights. */
export function recognise(hashes: Hashes, weights: boolean): keyof typeof PINNED | undefined {
  const names = Object.keys(PINNED) as (keyof typeof PINNED)[];
  return names.find((name) => differences(PINNED[name], hashes, weights).length === 0);
}

/** Refuses files that come from a pinned commit and are not recognised: no claim could be checked on them. */
export function checkPin(model: { id: string; revision: string | null; hashes: Hashes }): void {
  const pinned = Object.values(PINNED).find(({ id, revision }) =>
    id === model.id && revision === model.revision
  );
  if (!pinned) return;
  const found = differences(pinned, model.hashes, "model.safetensors" in model.hashes);
  if (found.length === 0) return;
  throw new Error(
    `${pinned.id} at ${pinned.revision.slice(0, 7)} is not the model that is pinned: ${found.join("; ")}. ` +
      "Delete the model from the cache or the kit, and download it again.",
  );
}
