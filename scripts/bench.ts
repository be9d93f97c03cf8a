/** `deno task bench`: runs tokenwalk beside Python, in one go, and prints the ratios. */
import { availableParallelism, cpus, loadavg } from "node:os";
import process from "node:process";
import { parseArgs } from "node:util";
import { checkValue, integerFrom, oneOf } from "../lib/options.ts";
import type { Bench } from "./bench/measure.ts";
import { type Runtime, THIS_RUNTIME } from "./kernel/spec.ts";

/** Each suite prints its own tables. */
const SUITES: Record<string, () => Promise<{ run(bench: Bench): Promise<void> }>> = {
  tokens: () => import("./bench/tokens.ts"),
  generation: () => import("./bench/generation.ts"),
};

const USAGE = `Usage: deno task bench [${Object.keys(SUITES).join("|")}] [options]

  --python PATH   A Python with transformers and torch (default: $TOKENWALK_PYTHON)
  --runtime NAME  deno, bun or node (default: this one)
  --rounds N      How often each contender runs, taking turns (default: 3)
  --dataset PATH  A fine-tuning set, or a folder of them, for tokens (default: ../shared/datasets)
  --only TEXT     Run only the workloads whose name contains this`;

async function main(): Promise<void> {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      python: { type: "string", default: process.env.TOKENWALK_PYTHON },
      runtime: { type: "string", default: THIS_RUNTIME },
      rounds: { type: "string", default: "3" },
      dataset: { type: "string" },
      only: { type: "string", default: "" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (flags.help) return console.log(USAGE);
  for (const name of positionals) checkValue("The suite", name, oneOf(...Object.keys(SUITES)));
  checkValue("--python", flags.python, {
    accepts: Boolean,
    remedy: "a Python with transformers and torch, or set TOKENWALK_PYTHON",
  });
  checkValue("--runtime", flags.runtime, oneOf("deno", "bun", "node"));
  checkValue("--rounds", Number(flags.rounds), integerFrom(1));

  const bench: Bench = {
    python: flags.python!,
    runtime: flags.runtime as Runtime,
    rounds: Number(flags.rounds),
    dataset: flags.dataset,
    wants: (workload) => workload.toLowerCase().includes(flags.only!.toLowerCase()),
  };
  console.log(
    `${cpus()[0].model}, ${availableParallelism()} processors, load ${loadavg()[0].toFixed(1)}; ` +
      `${bench.runtime}; medians of ${bench.rounds}.`,
  );
  for (const name of positionals.length ? positionals : Object.keys(SUITES)) {
    await (await SUITES[name]()).run(bench);
  }
}

await main().catch((error) => {
  console.error(`bench: ${error.message}`);
  process.exitCode = 2;
});
