/** One run of tokenwalk for generation.ts and q8.ts. */
import process from "node:process";
import { generateSteps, loadModel } from "../../../lib/mod.ts";

const job = JSON.parse(process.argv.at(-1)!);
const model = await loadModel(job.folder, {
  device: job.device,
  dtype: job.dtype ?? "fp32",
  threads: job.threads,
});

/** Each new token, and the time at which it came. */
async function timed(input_ids: number[], max_new_tokens: number): Promise<{ id: number; at: number }[]> {
  const tokens = [];
  const options = { max_new_tokens, do_sample: false, eos_token_id: [] };
  for await (const { id } of generateSteps(model, { input_ids }, options)) {
    tokens.push({ id, at: Date.now() });
  }
  return tokens;
}

if (job.warm_up) await timed(job.long, job.new_tokens);
const tokens = await timed(job.short, job.new_tokens);
const started = Date.now();
const [afterLong] = await timed(job.long, 1);
console.log(JSON.stringify({
  first_token_ms: tokens[0].at - job.launched,
  step_ms: tokens.slice(1).map(({ at }, index) => at - tokens[index].at),
  ids: tokens.map(({ id }) => id),
  prefill_ms: afterLong.at - started,
  peak_bytes: process.resourceUsage().maxRSS * 1024,
}));
