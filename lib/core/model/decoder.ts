/** What generation needs of a network, whatever runs it: token IDs in, a score for every next token out. */
import { yieldToEventLoop } from "../host/threads.ts";
import { PASS_TOKENS } from "./memory.ts";
import { argmax } from "./sampling.ts";

/** One row of a batch. The three lists have one length. */
export interface Sequence {
  ids: number[];
  mask: number[];
  positions: number[];
}

/** What a decoder remembers of the tokens that it has read. */
export interface Cache {
  /** How many tokens of each row it holds. */
  readonly length: number;
  /** A cache for each row, if the rows are to be read one at a time. */
  readonly apart?: Cache[];
  clear(): void;
  free(): void;
}

export interface Decoder {
  /** Names the model in errors. */
  readonly place: string;
  readonly vocabulary: number;
  /** The most tokens that the model was made for. */
  readonly window: number;
  /** An empty cache for rows of up to `length` tokens. The caller frees it. */
  newCache(rows: number, length: number): Cache;
  /**
   * Reads the next `count` tokens of each row into a cache that it made, and gives the logits of the last
   * `scored` of them, as [row, token, vocabulary].
   */
  pass(rows: Sequence[], cache: Cache, count: number, scored: number): Promise<Float32Array>;
  release(): Promise<void>;
}

/**
 * Reads the tokens that the cache does not hold yet. For each from index `scoreFrom` on, it yields every
 * row's logits for the token that comes next. Timers and interrupts get a turn before each pass.
 */
export async function* forward(
  decoder: Decoder,
  rows: Sequence[],
  cache: Cache,
  scoreFrom: number,
  signals: (AbortSignal | null | undefined)[],
): AsyncGenerator<Float32Array[]> {
  if (cache.apart) return yield* forwardApart(decoder, rows, cache.apart, scoreFrom, signals);
  const { vocabulary } = decoder;
  const width = rows[0].ids.length;
  while (cache.length < width) {
    await yieldToEventLoop();
    for (const signal of signals) signal?.throwIfAborted();
    const count = Math.min(width - cache.length, Math.ceil(PASS_TOKENS / rows.length));
    // How many tokens at the end of this pass need logits: those at index `scoreFrom` or later.
    const wanted = Math.max(0, Math.min(count, cache.length + count - scoreFrom));
    const logits = await decoder.pass(rows, cache, count, Math.max(1, wanted));
    if (!Number.isFinite(logits[argmax(logits)])) throw damaged(decoder.place);
    for (let token = 0; token < wanted; token++) {
      const starts = rows.map((_, row) => (row * wanted + token) * vocabulary);
      yield starts.map((start) => logits.subarray(start, start + vocabulary));
    }
  }
}

/**
 * For a decoder that quantises its activations. In a batch, or with padding, float32 sums run in another order
 * and differ in the last bit; quantising magnifies that until tokens change. So each row is run by itself.
 */
export function cacheApart(rows: number, newCache: () => Cache): Cache {
  const apart: Cache[] = [];
  const free = () => apart.forEach((cache) => cache.free());
  try {
    while (apart.length < rows) apart.push(newCache());
  } catch (error) {
    free();
    throw error;
  }
  return {
    apart,
    get length() {
      return apart[0].length;
    },
    clear: () => apart.forEach((cache) => cache.clear()),
    free,
  };
}

async function* forwardApart(
  decoder: Decoder,
  rows: Sequence[],
  caches: Cache[],
  scoreFrom: number,
  signals: (AbortSignal | null | undefined)[],
): AsyncGenerator<Float32Array[]> {
  const readers = rows.map(({ ids, mask, positions }, row) => {
    const start = mask.indexOf(1);
    const unpadded = { ids: ids.slice(start), mask: mask.slice(start), positions: positions.slice(start) };
    return forward(decoder, [unpadded], caches[row], scoreFrom - start, signals);
  });
  const width = rows[0].ids.length;
  for (let token = scoreFrom; token < width; token++) {
    const logits: Float32Array[] = [];
    for (const reader of readers) logits.push((await reader.next()).value[0]);
    yield logits;
  }
}

export function damaged(place: string): Error {
  return new Error(
    `${place} gives scores that are not numbers. Its weights are damaged, or its training diverged. ` +
      "Download them again, or use an earlier checkpoint.",
  );
}

export function released(place: string): Error {
  return new Error(`${place} has been released. Call loadModel again, and use what it returns.`);
}
