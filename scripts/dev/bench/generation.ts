/** Generation beside PyTorch (float32, eager attention) and llama.cpp, on SmolLM2 and on Qwen3-0.6B's shape. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { openFiles } from "../../../lib/core/hub/mod.ts";
import { fetchModel, readArchitecture, weightBytes } from "../../../lib/core/model/mod.ts";
import { QWEN3_SHAPE, writeCheckpoint } from "../fullsize/checkpoint.ts";
import {
  checkSameIds,
  type Contender,
  everyPlacement,
  pytorch,
  type Report,
  stepRate,
  task,
  THREADS,
  tokenwalk,
} from "./contenders.ts";
import { compareDemands } from "./demands.ts";
import { smollm2Gguf } from "./gguf.ts";
import { LLAMA, llamaRates } from "./llama.ts";
import { type Bench, commandFor, inTurns, measure, median, warmUp } from "./measure.ts";
import { beside, figure, printTable } from "./table.ts";

const PREFILL_TOKENS = 256;
/** The first task gives the time to the first token, and warms the program up for the others. */
const tasksWith = (newTokens: number) => [task(32, 8), task(PREFILL_TOKENS, 1), task(32, newTokens)];

const FIGURES = {
  "Decode, tokens/s": ({ timings }: Report) => stepRate(timings[2]),
  "Prefill, tokens/s": ({ timings: [, { times }] }: Report) => 1000 * PREFILL_TOKENS / (times[1] - times[0]),
  "Start to first token, s": ({ timings, launched }: Report) => (timings[0].times[1] - launched) / 1000,
  "Peak memory, MiB": ({ peak_bytes }: Report) => peak_bytes / 2 ** 20,
};

export async function run(bench: Bench): Promise<void> {
  const folder = dirname((await fetchModel(await openFiles("smollm2")))["config.json"].name);
  const gguf = await smollm2Gguf(bench.python, "Q8_0");
  const threads = await fastestThreads(bench, folder);
  const contendersOn = (
    folder: string,
  ) => [pytorch(bench, folder, threads), ...everyPlacement(bench, folder)];

  if (bench.wants("SmolLM2-135M")) {
    const baselines = (["fp32", "q8"] as const).flatMap((dtype) =>
      bench.baseline ? [tokenwalk(bench, folder, "wasm", dtype, bench.baseline)] : []
    );
    await compare(bench, { name: "SmolLM2-135M", folder, gguf, newTokens: 64 }, [
      ...contendersOn(folder),
      ...baselines,
    ]);
  }
  if (bench.wants("Demands")) await compareDemands(contendersOn(folder), gguf);
  if (bench.wants("Qwen3-0.6B shape")) {
    const folder = mkdtempSync(join(tmpdir(), "tokenwalk-bench-"));
    try {
      writeCheckpoint(folder, QWEN3_SHAPE);
      const model = { name: "Qwen3-0.6B shape, one round", folder, newTokens: 24 };
      await compare({ ...bench, rounds: 1 }, model, contendersOn(folder));
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}

/** On some machines PyTorch decodes faster on one thread than on several. */
async function fastestThreads(bench: Bench, folder: string): Promise<number> {
  const rates: number[] = [];
  await warmUp(async () => {
    for (const threads of [1, THREADS]) {
      rates.push(stepRate((await pytorch(bench, folder, threads).run([task(32, 16)])).timings[0]));
    }
  });
  return rates[0] > rates[1] ? 1 : THREADS;
}

async function compare(
  bench: Bench,
  { name, folder, gguf, newTokens }: { name: string; folder: string; gguf?: string; newTokens: number },
  contenders: Contender[],
): Promise<void> {
  const tasks = tasksWith(newTokens);
  const reports: Report[] = [];
  const runs = contenders.map((contender, index) => async () => {
    reports[index] = await contender.run(tasks);
    return Object.values(FIGURES).map((read) => read(reports[index]));
  });
  if (gguf) {
    runs.push(
      async () => [(await llamaRates(gguf, tasks[2])).decode, (await llamaRates(gguf, tasks[1])).prefill],
    );
  }
  const medians = (await inTurns(bench.rounds, runs)).map((rounds) =>
    rounds[0].map((_, column) => median(rounds.map((figures) => figures[column])))
  );
  checkSameIds(contenders, reports);

  const [peer] = medians;
  printTable(
    [name, ...Object.keys(FIGURES)],
    medians.map((figures, index) => [
      contenders[index]?.name ?? LLAMA,
      ...peer.map((theirs, column) => {
        if (column >= figures.length) return "";
        return index === 0 ? figure(theirs) : beside(figures[column], theirs);
      }),
    ]),
  );

  // Every new token reads every weight once.
  const architecture = readArchitecture((await (await openFiles(folder)).json("config.json"))!, name);
  const bytes = weightBytes(architecture, contenders[1]);
  const limit = await measure<number>(commandFor("bandwidth.py", bench), { bytes, threadCounts: [THREADS] });
  const [ours, plain] = [bytes * medians[1][0], limit].map((rate) => figure(rate / 1e9));
  console.log(
    `\n${contenders[1].name} reads its weights at ${ours} GB/s. A plain read reaches ${plain} GB/s.`,
  );
}
