/** How surprising a given reply is to a model. */
import { interruptSignal } from "../host/interrupt.ts";
import { readTokens } from "./decoder.ts";
import { readList, tokenIdRule } from "./inputs.ts";
import { decoderOf, type Model } from "./load.ts";
import { logTotal } from "./sampling.ts";

/**
 * −ln p of each reply token, given the prompt and the reply so far. Their mean is the cross-entropy that
 * fine-tuning on this reply would lower.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { encode, loadModel, loadTokenizer, tokenLoss } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const model = await loadModel("smollm2");
 * const ids = (text: string) => encode(tokenizer, text).input_ids;
 * const [paris] = await tokenLoss(model, ids("The capital of France is"), ids(" Paris"));
 * const [rome] = await tokenLoss(model, ids("The capital of France is"), ids(" Rome"));
 * assert.ok(paris < rome);
 * await model.dispose();
 * ```
 */
export async function tokenLoss(
  model: Model,
  promptIds: readonly number[],
  replyIds: readonly number[],
): Promise<number[]> {
  const decoder = decoderOf("tokenLoss", model);
  const tokenId = tokenIdRule(decoder.vocabulary);
  const prompt = readList("tokenLoss: promptIds", promptIds, tokenId);
  if (Array.isArray(replyIds) && replyIds.length === 0) return [];
  const reply = readList("tokenLoss: replyIds", replyIds, tokenId);

  // Each token is scored from the one before it, so the last need not be read.
  const ids = [...prompt, ...reply.slice(0, -1)];
  const row = { ids, mask: ids.map(() => 1), positions: [...ids.keys()] };
  const losses: number[] = [];
  const cache = decoder.newCache(1);
  try {
    for await (const [logits] of readTokens(decoder, [row], cache, prompt.length - 1, [interruptSignal()])) {
      losses.push(logTotal(logits) - logits[reply[losses.length]]);
    }
  } finally {
    cache.free();
  }
  return losses;
}
