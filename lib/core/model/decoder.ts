/** What generation needs of a network, whatever runs it: token IDs in, a score for every next token out. */
import { yieldToEventLoop } from "../host/threads.ts";
import type { Architecture } from "./config.ts";
import { PASS_TOKENS } from "./memory.ts";
import { argmax } from "./sampling.ts";

/** One row of a batch. Its IDs, mask and positions have one length. */
export interface Sequence {
  ids: number[];
  mask: number[];
  positions: number[];
  /** If this is given, the decoder adds each token's query and key to it, as [token][layer]. */
  recorded?: QueryAndKey[][];
}

/** What one layer's attention compares: every head's numbers side by side, after their rotation. */
export interface QueryAndKey {
  query: Float32Array;
  key: Float32Array;
}

/** What a decoder remembers of the tokens that it has read. It grows with the text. */
export interface Cache {
  /** How many tokens of each row it holds. */
  readonly length: number;
  /** A cache for each row, if the rows are to be read one at a time. */
  readonly apart?: Cache[];
  /** Forgets every token after the first `length`. A cache that cannot be cut forgets them all. */
  truncate(length: number): void;
  free(): void;
}

export interface Decoder {
  /** Names the model in errors. */
  readonly place: string;
  readonly vocabulary: number;
  /** The most tokens that the model was made for. */
  readonly window: number;
  /** The network's sizes. Those of an ONNX export are not known, and it records no queries or keys. */
  readonly architecture?: Architecture;
  /** An empty cache for this many rows. The caller frees it. */
  newCache(rows: number): Cache;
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
export async function* readTokens(
  decoder: Decoder,
  rows: Sequence[],
  cache: Cache,
  scoreFrom: number,
  signals: (AbortSignal | null | undefined)[],
): AsyncGenerator<Float32Array[]> {
  if (cache.apart) return yield* readApart(decoder, rows, cache.apart, scoreFrom, signals);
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
    truncate: (length) => apart.forEach((cache) => cache.truncate(length)),
    free,
  };
}

async function* readApart(
  decoder: Decoder,
  rows: Sequence[],
  caches: Cache[],
  scoreFrom: number,
  signals: (AbortSignal | null | undefined)[],
): AsyncGenerator<Float32Array[]> {
  const readers = rows.map(async function* (sequence, row) {
    const start = sequence.mask.indexOf(1);
    const [ids, mask, positions] = [sequence.ids, sequence.mask, sequence.positions].map((list) =>
      list.slice(start)
    );
    // The padding before the text is not read, so it favours no token.
    for (let token = scoreFrom; token < start; token++) yield [new Float32Array(decoder.vocabulary)];
    yield* readTokens(
      decoder,
      [{ ...sequence, ids, mask, positions }],
      caches[row],
      scoreFrom - start,
      signals,
    );
  });
  const width = rows[0].ids.length;
  for (let token = scoreFrom; token < width; token++) {
    const logits: Float32Array[] = [];
    for (const reader of readers) logits.push((await reader.next()).value![0]);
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
