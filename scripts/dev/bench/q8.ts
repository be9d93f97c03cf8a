/** What 8-bit weights change. Their speed and memory are in generation.ts. */
import { chatTokens, meanDivergences } from "./kl.ts";
import type { Bench } from "./measure.ts";
import { printTable } from "./table.ts";

const DEVICES = ["wasm", "cpu"] as const;
const TOKENS = 2000;

export async function run(bench: Bench): Promise<void> {
  const divergences = await meanDivergences(await chatTokens(TOKENS, bench.dataset), DEVICES);
  printTable(["SmolLM2-135M, q8", ...DEVICES], [
    [`Mean KL from float32, ${TOKENS} tokens`, ...divergences.map((kl) => kl.toFixed(4))],
  ]);
}
