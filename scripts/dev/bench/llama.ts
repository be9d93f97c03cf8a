/** llama.cpp's own benchmark, on the tasks that the other contenders get. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { type Task, THREADS } from "./contenders.ts";

export const LLAMA = "llama.cpp Q8_0";

/** Tokens a second, over all rows. It warms up by itself, and chooses no tokens. */
export async function llamaRates(
  gguf: string,
  { input_ids, new_tokens }: Task,
): Promise<{ prefill: number; decode: number }> {
  const [npl, npp] = [input_ids.length, input_ids[0].length];
  const options = { m: gguf, t: THREADS, c: npl * (npp + new_tokens), npl, npp, ntg: new_tokens };
  const args = Object.entries(options).flatMap(([flag, value]) => [`-${flag}`, String(value)]);
  const { stdout } = await promisify(execFile)("llama-batched-bench", [...args, "--output-format", "jsonl"])
    .catch((error) => {
      if (error.code !== "ENOENT") throw error;
      throw new Error(
        "llama-batched-bench is not on the PATH. Install llama.cpp, from conda-forge for example.",
      );
    });
  const { speed_pp, speed_tg } = JSON.parse(stdout.split("\n").find((line) => line.startsWith("{"))!);
  return { prefill: speed_pp, decode: speed_tg };
}
