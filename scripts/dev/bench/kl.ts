/** How far 8 bits move SmolLM2's next-token probabilities, on real chats. */
import {
  type Device,
  encode,
  forward,
  loadModel,
  loadTokenizer,
  type Model,
  render,
} from "../../../lib/mod.ts";
import { logTotal } from "../../../lib/core/model/mod.ts";
import { realRows } from "./tokens-inputs.ts";

const LONGEST_CHAT = 250;
/** A prime, so that the steps visit every part of the set. */
const ROW_STEP = 397;

/** The beginnings of chats from all over a dataset, with this many tokens in all. */
export async function chatTokens(total: number, dataset?: string): Promise<number[][]> {
  const tokenizer = await loadTokenizer("smollm2");
  const rows = await realRows(dataset);
  const chats: number[][] = [];
  for (let left = total; left > 0; left -= chats.at(-1)!.length) {
    const { messages } = rows[chats.length * ROW_STEP % rows.length];
    // SmolLM2's template cannot write a tool call, which has no text.
    const { input_ids } = encode(tokenizer, render(tokenizer, messages.filter(({ content }) => content)));
    chats.push(input_ids.slice(0, Math.min(left, LONGEST_CHAT)));
  }
  return chats;
}

/** The logits after each token. */
async function scoresOf(model: Model, input_ids: number[]): Promise<Float32Array[]> {
  return (await forward(model, { input_ids })).logits[0];
}

/** Σ p · ln(p / q), where p and q are the softmax of each. */
export function divergence(exact: Float32Array, rounded: Float32Array): number {
  const [exactTotal, roundedTotal] = [logTotal(exact), logTotal(rounded)];
  let sum = 0;
  for (let id = 0; id < exact.length; id++) {
    const logP = exact[id] - exactTotal;
    sum += Math.exp(logP) * (logP - (rounded[id] - roundedTotal));
  }
  return sum;
}

/** For each device, the mean over every token of every chat. */
export async function meanDivergences(chats: number[][], devices: readonly Device[]): Promise<number[]> {
  const exact = await loadModel("smollm2", { device: "cpu", dtype: "fp32" });
  const rounded = await Promise.all(devices.map((device) => loadModel("smollm2", { device, dtype: "q8" })));
  const sums = devices.map(() => 0);
  for (const ids of chats) {
    const expected = await scoresOf(exact, ids);
    for (const [index, model] of rounded.entries()) {
      (await scoresOf(model, ids)).forEach((scores, token) =>
        sums[index] += divergence(expected[token], scores)
      );
    }
  }
  for (const model of [exact, ...rounded]) await model.dispose();
  return sums.map((sum) => sum / chats.flat().length);
}
