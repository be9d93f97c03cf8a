/** One run of tokenwalk for contenders.ts. */
import process from "node:process";
import type { Report, Task, Timing } from "./contenders.ts";

const job = JSON.parse(process.argv.at(-1)!);
const { generateSteps, loadModel }: typeof import("../../../lib/mod.ts") = await import(job.library);
const model = await loadModel(job.folder, { device: job.device, dtype: job.dtype, threads: job.threads });

const now = () => performance.timeOrigin + performance.now();

async function timed({ input_ids, new_tokens }: Task): Promise<Timing> {
  const timing: Timing = { ids: [], times: [now()] };
  const inputs = { input_ids, attention_mask: input_ids.map((row) => row.map(() => 1)) };
  const options = { max_new_tokens: new_tokens, do_sample: false, eos_token_id: [] };
  for await (const { id, row } of generateSteps(model, inputs, options)) {
    if (row < input_ids.length - 1) continue;
    timing.ids.push(id);
    timing.times.push(now());
  }
  return timing;
}

const timings = [];
for (const task of job.tasks) timings.push(await timed(task));
const report: Report = { launched: job.launched, timings, peak_bytes: process.resourceUsage().maxRSS * 1024 };
console.log(JSON.stringify(report));
