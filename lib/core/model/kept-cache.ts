/** Keeps a KV cache from one turn of a chat to the next, so that the history is not read again. */
import { sharedLength } from "../host/shared-length.ts";
import type { Cache, Decoder } from "./decoder.ts";

/** A model keeps one cache, with the IDs that it holds. That bounds the memory by the longest conversation. */
const kept = new WeakMap<Decoder, { cache: Cache; ids: number[] }>();

/**
 * A cache with as much of the prompt as the last turn has in common with it. The last token is always left to read,
 * since its scores are needed. The cache is the caller's alone, so a second chat at the same time starts a new one.
 */
export function takeCache(decoder: Decoder, prompt: readonly number[]): Cache {
  const { cache, ids } = kept.get(decoder) ?? { cache: decoder.newCache(1), ids: [] };
  kept.delete(decoder);
  cache.truncate(sharedLength(prompt.slice(0, -1), ids));
  return cache;
}

/** Keeps a cache that has read a beginning of `ids`, in place of the one that was kept. */
export function keepCache(decoder: Decoder, cache: Cache, ids: readonly number[]): void {
  freeKeptCache(decoder);
  kept.set(decoder, { cache, ids: ids.slice(0, cache.length) });
}

export function freeKeptCache(decoder: Decoder): void {
  kept.get(decoder)?.cache.free();
  kept.delete(decoder);
}
