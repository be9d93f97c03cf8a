/** From a model's scores to the next token. A token that a filter removes gets the score -Infinity. */
import { checkOptions, checkValue, integerFrom, POSITIVE, type Rule } from "../host/options.ts";
import { expOfNegative } from "./exponential.ts";

export interface SamplingOptions {
  /** Scores are divided by this: below 1 favours the likeliest tokens, and above 1 flattens the distribution. */
  temperature?: number | null;
  /** Keeps this many of the likeliest tokens, and any that tie with the last. 0 keeps all. */
  top_k?: number | null;
  /** Keeps the fewest of the likeliest tokens whose probabilities add up to this. */
  top_p?: number | null;
  /** Keeps the tokens whose probability is at least this fraction of the highest. */
  min_p?: number | null;
}

const SHARE: Rule = {
  accepts: (value) => typeof value === "number" && value >= 0 && value <= 1,
  remedy: "a number from 0 to 1",
};

export const SAMPLING_RULES = {
  temperature: {
    accepts: POSITIVE.accepts,
    remedy: "a number above 0, or do_sample: false to take the likeliest token",
  },
  top_k: integerFrom(0),
  top_p: SHARE,
  min_p: SHARE,
} satisfies Record<string, Rule>;

/**
 * The distribution that sampling draws from: temperature, top-k, top-p, min-p, then softmax. A filter
 * that is not given is off.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { probabilities } from "tokenwalk";
 *
 * assert.deepEqual([...probabilities([3, 3, 1], { top_k: 2 })], [0.5, 0.5, 0]);
 * ```
 */
export function probabilities(scores: ArrayLike<number>, options: SamplingOptions = {}): Float32Array {
  checkOptions("probabilities", options, SAMPLING_RULES);
  checkValue("probabilities: scores", scores, {
    accepts: isScores,
    remedy: "one row of scores, not all -Infinity and none NaN",
  });
  return softmax(applyFilters(Float32Array.from(scores), options));
}

function isScores(scores: unknown): boolean {
  if (!Array.isArray(scores) && !ArrayBuffer.isView(scores)) return false;
  const values = Array.from(scores as ArrayLike<unknown>);
  return values.every((value) => typeof value === "number" && Math.fround(value) < Infinity) &&
    values.some(Number.isFinite);
}

/** Makes each token that the text already has less likely, in place. */
export function penalize(scores: Float32Array, ids: number[], penalty: number): void {
  const factor = Math.fround(penalty);
  for (const id of new Set(ids)) scores[id] = scores[id] < 0 ? scores[id] * factor : scores[id] / factor;
}

/** Applies the options in Python's order, in place. */
export function applyFilters(
  scores: Float32Array,
  { temperature, top_k, top_p, min_p }: SamplingOptions,
): Float32Array {
  if (temperature != null && temperature !== 1) {
    const divisor = Math.fround(temperature);
    for (let id = 0; id < scores.length; id++) scores[id] /= divisor;
    checkValue("temperature", temperature, {
      accepts: () => Number.isFinite(scores[argmax(scores)]),
      remedy: "a larger one: the scores overflow",
    });
  }
  if (top_k && top_k < scores.length) {
    const least = scores[likeliest(scores, top_k).at(-1)!];
    for (let id = 0; id < scores.length; id++) if (scores[id] < least) scores[id] = -Infinity;
  }
  if (top_p != null && top_p < 1) {
    const shares = softmax(scores);
    const leastLikelyFirst = likeliest(scores, Infinity).sort((a, b) => scores[a] - scores[b] || a - b);
    let removed = 0;
    for (const id of leastLikelyFirst.slice(0, -1)) {
      removed += shares[id];
      if (Math.fround(removed) > Math.fround(1 - top_p)) break;
      scores[id] = -Infinity;
    }
  }
  if (min_p) {
    const shares = softmax(scores);
    const least = Math.fround(Math.fround(min_p) * shares[argmax(scores)]);
    for (let id = 0; id < scores.length; id++) if (shares[id] < least) scores[id] = -Infinity;
  }
  return scores;
}

/** The ID with the highest score: the first of several, or the first NaN. */
export function argmax(scores: Float32Array): number {
  let winner = 0;
  let highest = -Infinity;
  for (let id = 0; id < scores.length; id++) {
    if (scores[id] <= highest) continue;
    if (Number.isNaN(scores[id])) return id;
    winner = id;
    highest = scores[id];
  }
  return winner;
}

/** Up to `count` IDs, highest score first, leaving out those that were removed. */
export function likeliest(scores: Float32Array, count: number): number[] {
  const cut = (ids: number[]) => ids.sort((a, b) => scores[b] - scores[a]).slice(0, count);
  let ids: number[] = [];
  let bar = -Infinity;
  for (let id = 0; id < scores.length && count > 0; id++) {
    if (scores[id] <= bar) continue;
    ids.push(id);
    if (ids.length < 2 * count) continue;
    // Keep a short list, and skip scores below its lowest. That is much faster than sorting the whole vocabulary.
    ids = cut(ids);
    bar = scores[ids[count - 1]];
  }
  return cut(ids);
}

/** ln Σ exp(score). A token's probability is exp(its score − this). */
export function logTotal(scores: Float32Array): number {
  const highest = scores[argmax(scores)];
  let total = 0;
  for (let id = 0; id < scores.length; id++) total += expOfNegative(scores[id] - highest);
  return highest + Math.log(total);
}

export function softmax(scores: Float32Array): Float32Array {
  const highest = scores[argmax(scores)];
  const shares = new Float32Array(scores.length);
  let total = 0;
  for (let id = 0; id < scores.length; id++) {
    if (scores[id] === -Infinity) continue;
    const weight = expOfNegative(scores[id] - highest);
    shares[id] = weight;
    total += weight;
  }
  for (let id = 0; id < scores.length; id++) shares[id] /= total;
  return shares;
}

/** Samples an ID: the first whose cumulative probability passes `chance`, a random number from 0 up to 1. */
export function draw(shares: Float32Array, chance: number): number {
  let last = 0;
  for (let id = 0; id < shares.length && chance >= 0; id++) {
    if (shares[id] > 0) last = id;
    chance -= shares[id];
  }
  return last;
}

/** Random numbers from 0 up to 1 (SplitMix64). A seed gives the same sequence on every runtime. */
export function seededRandom(seed: number): () => number {
  let state = BigInt(seed);
  const mix = (bits: bigint, shift: bigint, factor: bigint) =>
    BigInt.asUintN(64, (bits ^ bits >> shift) * factor);
  return () => {
    state = BigInt.asUintN(64, state + 0x9e3779b97f4a7c15n);
    const bits = mix(mix(mix(state, 30n, 0xbf58476d1ce4e5b9n), 27n, 0x94d049bb133111ebn), 31n, 1n);
    return Number(bits >> 11n) / 2 ** 53;
  };
}
