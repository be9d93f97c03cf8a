/** One run over some notebooks: chooses the model, replays each, and gathers the results. */
import { availableParallelism } from "node:os";
import { dirname } from "node:path";
import process from "node:process";
import { checkValue, interrupt, interruptSignal, oneOf, progress } from "../../lib/core/host/mod.ts";
import { chooseModel } from "../../lib/lesson/choose.ts";
import { checkPin } from "../../lib/lesson/recognise.ts";
import { readSettings } from "../kernel/settings.ts";
import type { KernelSpec } from "../kernel/spec.ts";
import { isInside } from "../files.ts";
import { LESSONS } from "../paths.ts";
import type { BrowserOptions } from "./browser.ts";
import { findChromium } from "./chromium.ts";
import type { Kernels } from "./client.ts";
import { openLocalKernels } from "./kernels.ts";
import { hasTag, type Notebook, storeNotebook } from "./notebook.ts";
import { withoutPaths } from "./outputs.ts";
import { type Replay, replay, unreached } from "./replay.ts";
import { reportNotebook, say } from "./report.ts";
import { describeEnvironment, mergeClaims, type Results } from "./results.ts";

export interface RunSettings {
  runtime: string;
  version: string;
  spec: KernelSpec;
  /** Its path, if the cells run in a browser. */
  chromium?: string;
}

export interface RunOptions {
  skipGeneration: boolean;
  /** The time limit of each cell. */
  seconds: number;
  /** Stores the fresh outputs in the notebooks. */
  update?: boolean;
}

export const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export function readRunSettings(flags: Parameters<typeof readSettings>[0]): RunSettings {
  if (flags.runtime) checkValue("--runtime", flags.runtime, oneOf("deno", "bun", "node", "browser"));
  if (flags.runtime !== "browser") return readSettings(flags);
  if (flags.device === "cpu") {
    throw new Error("A browser has no --device cpu. Use wasm, or another --runtime.");
  }
  const { path, version } = findChromium();
  const { spec } = readSettings({ ...flags, runtime: undefined });
  return { runtime: "browser", version, spec, chromium: path };
}

async function openKernels(
  { spec, chromium }: RunSettings,
  options: BrowserOptions,
): Promise<Kernels> {
  if (chromium) return await (await import("./browser.ts")).openBrowser(chromium, options);
  return openLocalKernels(spec, options.signal);
}

/**
 * How many notebooks run at once. Weights take too much memory for two. Other people's notebooks run in their
 * order, since one may read a file that another writes.
 */
function countLanes(notebooks: Notebook[], weights: boolean, { chromium }: RunSettings): number {
  const areLessons = notebooks.every(({ path }) => isInside(LESSONS, path));
  return areLessons && !weights && !chromium ? Math.min(2, availableParallelism()) : 1;
}

export interface ReplayedRun {
  results: Results;
  /** The results and the replays without this machine's paths, for pages that others will read. */
  publicResults: Results;
  replays: Replay[];
}

/** Never rejects: what stops the run is in `results.error`. */
export async function replayAll(
  notebooks: Notebook[],
  settings: RunSettings,
  { skipGeneration, seconds, update }: RunOptions,
): Promise<ReplayedRun> {
  const { runtime, version, spec } = settings;
  Object.assign(process.env, spec.env); // This process must load from the kit too.
  const device = settings.chromium ? "wasm" : process.env.TOKENWALK_DEVICE || "wasm";
  const results: Results = {
    format: 2,
    status: "fail",
    error: null,
    started: new Date().toISOString(),
    environment: describeEnvironment(runtime, version, device),
    model: null,
    skip_generation: skipGeneration,
    notebooks: [],
    claims: [],
    claims_checked: 0,
  };
  const replays: Replay[] = notebooks.map((notebook) => unreached(notebook, skipGeneration));
  const signal = interruptSignal();
  let kernels: Kernels | undefined;
  let chosen: { source: string; id: string } | undefined;
  const folders = [...new Set(notebooks.map(({ path }) => dirname(path)))];
  const scrub = <T>(data: T): T => withoutPaths(data, chosen, folders);
  function conclude(replayed: Replay): void {
    const { notebook, outputs, outcome } = replayed;
    reportNotebook(replayed);
    outputs.forEach((shown, cell) => outputs.set(cell, scrub(shown)));
    if (update && outcome.status === "pass") storeNotebook(notebook, outputs);
    else if (update) say(`      ${notebook.name} is left as it was.`);
  }
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    const weights = !skipGeneration && notebooks.some(({ cells }) => cells.some((c) => hasTag(c, "weights")));
    const { source, ...model } = await chooseModel({ weights });
    results.model = model;
    chosen = { source, id: model.id };
    if (model.fallback) say(`${model.fallback.wanted} cannot be loaded: ${model.fallback.reason}`);
    checkPin(model);
    say(`Replaying with ${model.id} on ${runtime} ${version}.\n`);
    Object.assign(spec.env, {
      TOKENWALK_MODEL: source,
      TOKENWALK_SKIP_GENERATION: skipGeneration ? "1" : "",
    });
    kernels = await openKernels(settings, { source, weights, skipGeneration, signal });
    signal.throwIfAborted(); // A browser takes seconds to start, and ignores signals until then.

    const waiting = notebooks.entries();
    let reported = 0;
    const runLane = async () => {
      for (const [i, notebook] of waiting) {
        if (signal.aborted) return;
        const report = progress(`      ${notebook.name}`);
        const onCell = (number: number, of: number) => report(`cell ${number} of ${of}`);
        const start = () => kernels!.start(dirname(notebook.path));
        replays[i] = await replay(notebook, { start, skipGeneration, seconds, onCell });
        while (reported < replays.length && replays[reported].outcome.status !== "not-run") {
          conclude(replays[reported++]);
        }
      }
    };
    const lanes = Array.from({ length: countLanes(notebooks, weights, settings) }, runLane);
    await Promise.allSettled(lanes);
    await Promise.all(lanes);
    signal.throwIfAborted();
  } catch (error) {
    results.error = (error as Error).message;
  } finally {
    await kernels?.close();
    for (const name of SIGNALS) process.off(name, interrupt);
  }

  results.notebooks = replays.map(({ outcome }) => outcome);
  results.claims = mergeClaims(replays.flatMap(({ claims }) => claims));
  results.claims_checked = results.claims.filter(({ status }) => status !== "not-run").length;
  if (!results.error && results.notebooks.every(({ status }) => status === "pass")) results.status = "pass";
  return {
    results,
    publicResults: scrub(results),
    replays: replays.map((one) => ({ ...one, outcome: scrub(one.outcome), claims: scrub(one.claims) })),
  };
}
