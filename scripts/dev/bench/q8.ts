/** 8-bit weights: speed beside llama.cpp's Q8_0 and our own float32, what they change, and their memory. */
import { execFile } from "node:child_process";
import { availableParallelism } from "node:os";
import { promisify } from "node:util";
import { decodeRate, JOB, prefillRate, type Report, smollm2Folder, withQwen3Shape } from "./generation.ts";
import { smollm2Gguf } from "./gguf.ts";
import { chatTokens, meanDivergences } from "./kl.ts";
import { type Bench, commandFor, inTurns, measure, median } from "./measure.ts";
import { beside, figure, printTable } from "./table.ts";

const THREADS = Math.min(4, availableParallelism());
const DEVICES = ["cpu", "wasm"] as const;
const KL_TOKENS = 2000;

/** Tokens a second. */
type Rates = Record<"Decode" | "Prefill", number>;

export async function run(bench: Bench): Promise<void> {
  const ours = (folder: string, device: string, dtype: string, warm_up = false) =>
    measure<Report>(commandFor("generation-run.ts", bench), {
      ...JOB,
      folder,
      device,
      dtype,
      threads: THREADS,
      warm_up,
    });

  if (bench.wants("SmolLM2-135M speed")) {
    const folder = await smollm2Folder();
    const gguf = await smollm2Gguf(bench.python, "Q8_0");
    const rates = (device: string, dtype: string) => async (): Promise<Rates> => {
      // llama-bench warms up too.
      const report = await ours(folder, device, dtype, true);
      return { Decode: decodeRate(report), Prefill: prefillRate(report) };
    };
    const contenders = [
      () => llamaBench(gguf),
      rates("cpu", "q8"),
      rates("wasm", "fp32"),
      rates("wasm", "q8"),
    ];
    const results = await inTurns(bench.rounds, contenders);
    const rows = (["Decode", "Prefill"] as const).map((phase) => {
      const [llama, cpu, float32, wasm] = results.map((rounds) =>
        median(rounds.map((rates) => rates[phase]))
      );
      return [
        `${phase}, tokens/s`,
        figure(llama),
        beside(cpu, llama),
        figure(float32),
        beside(wasm, float32),
      ];
    });
    printTable(
      [`SmolLM2-135M (threads: ${THREADS})`, "llama.cpp Q8_0", "cpu q8", "wasm fp32", "wasm q8"],
      rows,
    );
  }

  const rows: string[][] = [];
  if (bench.wants("SmolLM2-135M KL")) {
    const divergences = await meanDivergences(await chatTokens(KL_TOKENS, bench.dataset), DEVICES);
    rows.push([
      `SmolLM2-135M: mean KL from float32, ${KL_TOKENS} tokens`,
      ...divergences.map((kl) => kl.toFixed(4)),
    ]);
  }
  if (bench.wants("Qwen3-0.6B shape")) {
    const reports = await withQwen3Shape((folder) =>
      inTurns(1, DEVICES.map((device) => () => ours(folder, device, "q8")))
    );
    const row = (label: string, read: (report: Report) => number) =>
      rows.push([`Qwen3-0.6B shape: ${label}`, ...reports.map(([report]) => figure(read(report)))]);
    row("peak memory, GiB", (report) => report.peak_bytes / 2 ** 30);
    row("start to first token, s", (report) => report.first_token_ms / 1000);
    row("decode, tokens/s", decodeRate);
    row("prefill, tokens/s", prefillRate);
  }
  if (rows.length) printTable(["q8", ...DEVICES], rows);
}

/** The same prompt length, new tokens and threads. It warms up by itself. */
async function llamaBench(gguf: string): Promise<Rates> {
  async function rate(prompt: number, generated: number, depth: number): Promise<number> {
    const options = { m: gguf, t: THREADS, p: prompt, n: generated, d: depth, r: 1, o: "json" };
    const args = Object.entries(options).flatMap(([flag, value]) => [`-${flag}`, String(value)]);
    const { stdout } = await promisify(execFile)("llama-bench", args).catch((error) => {
      if (error.code !== "ENOENT") throw error;
      throw new Error("llama-bench is not on the PATH. Install llama.cpp, from conda-forge for example.");
    });
    return JSON.parse(stdout)[0].avg_ts;
  }
  return {
    Decode: await rate(0, JOB.new_tokens, JOB.short.length),
    Prefill: await rate(JOB.long.length, 0, 0),
  };
}
