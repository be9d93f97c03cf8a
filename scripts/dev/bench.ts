/** `deno task bench`: runs tokenwalk beside Python, in one go, and prints the ratios. */
import { availableParallelism, cpus, loadavg } from "node:os";
import process from "node:process";
import { checkValue, integerFrom, oneOf } from "../../lib/core/host/mod.ts";
import type { Bench } from "./bench/measure.ts";
import { exitWith, type Flags, runCommand, type Syntax } from "../cli/common/command.ts";
import { type Runtime, THIS_RUNTIME } from "../kernel/spec.ts";

/** Each suite prints its own tables. */
const SUITES: Record<string, () => Promise<{ run(bench: Bench): Promise<void> }>> = {
  tokens: () => import("./bench/tokens.ts"),
  generation: () => import("./bench/generation.ts"),
  browser: () => import("./bench/browser.ts"),
  playground: () => import("./bench/playground.ts"),
  kernel: () => import("./bench/kernel.ts"),
  q8: () => import("./bench/q8.ts"),
};

const SYNTAX = {
  operands: ["[SUITE…]"],
  about: `Runs tokenwalk beside Python, and prints the ratios. The suites are ${
    Object.keys(SUITES).join(", ")
  }.`,
  flags: {
    python: { value: "PATH", help: "A Python with transformers and torch (default: $TOKENWALK_PYTHON)" },
    runtime: { value: "NAME", default: THIS_RUNTIME, help: "deno, bun or node" },
    rounds: { value: "N", default: "3", help: "How often each contender runs, taking turns" },
    dataset: {
      value: "PATH",
      help: "A fine-tuning set, or a folder of them, for tokens and q8 (default: ../shared/datasets)",
    },
    baseline: { value: "FOLDER", help: "Another installed checkout, whose generation is timed too" },
    only: { value: "TEXT", default: "", help: "Run only the workloads whose name contains this" },
  },
} as const satisfies Syntax;

async function main(flags: Flags<typeof SYNTAX>, suites: string[]): Promise<number> {
  const python = flags.python ?? process.env.TOKENWALK_PYTHON;
  for (const name of suites) checkValue("The suite", name, oneOf(...Object.keys(SUITES)));
  checkValue("--python", python, {
    accepts: Boolean,
    remedy: "a Python with transformers and torch, or set TOKENWALK_PYTHON",
  });
  checkValue("--runtime", flags.runtime, oneOf("deno", "bun", "node"));
  checkValue("--rounds", Number(flags.rounds), integerFrom(1));

  const bench: Bench = {
    python: python!,
    runtime: flags.runtime as Runtime,
    rounds: Number(flags.rounds),
    dataset: flags.dataset,
    baseline: flags.baseline,
    wants: (workload) => workload.toLowerCase().includes(flags.only.toLowerCase()),
  };
  console.log(
    `${cpus()[0].model}, ${availableParallelism()} processors, load ${loadavg()[0].toFixed(1)}; ` +
      `${bench.runtime}; medians of ${bench.rounds}.`,
  );
  for (const name of suites.length ? suites : Object.keys(SUITES)) {
    await (await SUITES[name]()).run(bench);
  }
  return 0;
}

await exitWith("bench", () => runCommand("deno task bench", { SYNTAX, main }, process.argv.slice(2)));
