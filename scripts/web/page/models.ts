/**
 * Models for a worker of the site: from the site itself where it holds them, else from the hub, and kept for the
 * next visit. No weights are downloaded before the user has agreed.
 */
import { loadModel, loadTokenizer, type Model, type ModelOptions } from "../../../lib/mod.ts";
import type { Tokenizer, TokenizerOptions } from "../../../lib/mod.ts";
import { type Choice, makeOffer, type Offer, type OfferOptions } from "./offer.ts";
import { fetchHeld } from "./site.ts";
import { downloadsKept } from "./storage.ts";

export { sendProgressTo } from "../../../lib/core/host/mod.ts";
export { type ListedModel, listModels } from "./site.ts";
export type { Choice, Offer };

/** Shows an offer, and resolves to the choice that was made, or to undefined for none. */
export type Ask = (offer: Offer) => Promise<Choice | undefined>;

export async function loadSiteTokenizer(source: string, options?: TokenizerOptions): Promise<Tokenizer> {
  const tokenizer = await loadTokenizer(await fetchHeld(source, { weights: false }), options);
  await downloadsKept();
  return tokenizer;
}

/**
 * Asks which weights to load, unless the wanted ones are downloaded and fit in memory. `always` asks even then.
 * With `smaller`, the user may choose another model, which has its own tokenizer. Cancelling throws an `AbortError`.
 */
export async function agreeOnModel(
  source: string,
  ask: Ask,
  { always = false, ...options }: OfferOptions & { always?: boolean } = {},
): Promise<Choice> {
  const offer = await makeOffer(source, options);
  const { dtype = "fp32" } = options;
  const wanted = offer.choices.find((choice) => choice.source === offer.source && choice.dtype === dtype);
  const choice = wanted?.download === 0 && !always ? wanted : await ask(offer);
  if (!choice) {
    throw new DOMException("No weights were downloaded. Try again to choose a model.", "AbortError");
  }
  return choice;
}

/** Downloads and loads what `agreeOnModel` gave. Progress goes to the listener of `sendProgressTo`. */
export async function loadChoice({ source, dtype }: Choice, options?: ModelOptions): Promise<Model> {
  const model = await loadModel(await fetchHeld(source, { weights: true }), {
    dtype,
    ...options,
  });
  await downloadsKept();
  return model;
}
