/** Attention's weights, from the queries and keys of a pass. The pass itself keeps none, since they are rarely wanted. */
import type { Architecture } from "./config.ts";
import type { Sequence } from "./decoder.ts";
import { softmax } from "./sampling.ts";

/** The weights of one row in one layer, as [head][query][key], for the queries from index `first` on. */
export function attentionWeights(
  { heads, keyValueHeads, headSize }: Architecture,
  { mask, recorded }: Sequence,
  layer: number,
  first: number,
): Float32Array[][] {
  // The padding before the text may not have been read, so tokens are counted from the end.
  const vectorsOf = (token: number) => recorded!.at(token - mask.length)![layer];

  function weightsOf(head: number, token: number): Float32Array {
    const scores = new Float32Array(mask.length).fill(-Infinity);
    // Padding before the text may look at nothing. PyTorch then gives every token the same weight.
    if (token < mask.indexOf(1)) return softmax(scores.fill(0));
    const query = vectorsOf(token).query.subarray(head * headSize);
    const start = Math.floor(head * keyValueHeads / heads) * headSize;
    for (let seen = 0; seen <= token; seen++) {
      if (!mask[seen]) continue;
      const { key } = vectorsOf(seen);
      let sum = 0;
      for (let i = 0; i < headSize; i++) sum += query[i] * key[start + i];
      scores[seen] = sum / Math.sqrt(headSize);
    }
    return softmax(scores);
  }

  const queries = [...mask.keys()].slice(first);
  return Array.from({ length: heads }, (_, head) => queries.map((token) => weightsOf(head, token)));
}
