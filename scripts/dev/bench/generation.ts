/** Generation beside PyTorch (float32, eager attention), on SmolLM2 and on Qwen3-0.6B's shape. */
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { openFiles } from "../../../lib/core/hub/mod.ts";
import { fetchModel, readArchitecture, weightBytes } from "../../../lib/core/model/mod.ts";
import { QWEN3_SHAPE, writeCheckpoint } from "../fullsize/checkpoint.ts";
import { type Bench, commandFor, inTurns, measure, median, warmUp } from "./measure.ts";
import { beside, figure, printTable } from "./table.ts";

/** What generation-run.ts and generation-run.py report. */
export interface Report {
  /** From the launch of the process to the first token of the short prompt. */
  first_token_ms: number;
  /** Each step after the first, for the short prompt. */
  step_ms: number[];
  ids: number[];
  /** To the first token of the long prompt. */
  prefill_ms: number;
  peak_bytes: number;
}

const prompt = (length: number) => Array.from({ length }, (_, index) => 100 + index * 7919 % 40000);
export const JOB = { short: prompt(32), long: prompt(256), new_tokens: 64 };

export const decodeRate = ({ step_ms }: Report) => 1000 * step_ms.length / step_ms.reduce((a, b) => a + b);
export const prefillRate = ({ prefill_ms }: Report) => 1000 * JOB.long.length / prefill_ms;

const FIGURES: Record<string, (report: Report) => number> = {
  "Start to first token, s": (report) => report.first_token_ms / 1000,
  "Prefill, tokens/s": prefillRate,
  "Decode, tokens/s": decodeRate,
  "Peak memory, MiB": (report) => report.peak_bytes / 2 ** 20,
};

export async function run(bench: Bench): Promise<void> {
  if (bench.wants("SmolLM2-135M")) await compare("SmolLM2-135M", await smollm2Folder(), bench);
  if (bench.wants("Qwen3-0.6B shape")) {
    await withQwen3Shape((folder) => compare("Qwen3-0.6B shape", folder, bench));
  }
}

export async function smollm2Folder(): Promise<string> {
  return dirname((await fetchModel(await openFiles("smollm2")))["config.json"].name);
}

export async function withQwen3Shape<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "tokenwalk-bench-"));
  try {
    writeCheckpoint(folder, QWEN3_SHAPE);
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function compare(name: string, folder: string, bench: Bench): Promise<void> {
  const processors = availableParallelism();
  const threadCounts = [...[1, 2, 4, 8, 16].filter((count) => count < processors), processors];
  const contender = (script: string, options: object) => () =>
    measure<Report>(commandFor(script, bench), { ...JOB, folder, ...options });
  await warmUp(contender("generation-run.py", { threads: 1, short: [1], long: [1], new_tokens: 1 }));
  const [wasm, cpu, ...torch] = await inTurns(bench.rounds, [
    ...["wasm", "cpu"].map((device) => contender("generation-run.ts", { device })),
    ...threadCounts.map((threads) => contender("generation-run.py", { threads })),
  ]);
  const rates = torch.map((reports) => median(reports.map(decodeRate)));
  const best = rates.indexOf(Math.max(...rates));
  const peer = torch[best];
  if ([...wasm, ...cpu].some(({ ids }) => String(ids) !== String(peer[0].ids))) {
    throw new Error(`On ${name}, the greedy IDs differ from PyTorch's.`);
  }

  const rows = Object.entries(FIGURES).map(([label, read]) => {
    const [theirs, ...ours] = [peer, wasm, cpu].map((reports) => median(reports.map(read)));
    return [label, figure(theirs), ...ours.map((value) => beside(value, theirs))];
  });
  // Every new token reads every weight once.
  const config = await (await openFiles(folder)).json("config.json");
  const bytes = weightBytes(readArchitecture(config!, name), { device: "cpu", dtype: "fp32" });
  const limit = await measure<number>(commandFor("bandwidth.py", bench), { bytes, threadCounts });
  const reading = [peer, wasm, cpu].map((reports) => bytes * median(reports.map(decodeRate)));
  rows.push([
    `Weights read, GB/s (limit ${figure(limit / 1e9)})`,
    ...reading.map((rate) => `${figure(rate / 1e9)} (${Math.round(100 * rate / limit)}%)`),
  ]);
  printTable([name, `PyTorch (threads: ${threadCounts[best]})`, "wasm", "cpu"], rows);
}
