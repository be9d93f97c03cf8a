/** `tokenwalk verify`: replays notebooks in the kernel, and writes what came of it. */
import { existsSync, realpathSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import process from "node:process";
import { writeAtomic } from "../../lib/host/disk.ts";
import { interrupt, interruptSignal } from "../../lib/interrupt.ts";
import { chooseModel } from "../../lib/lesson/choose.ts";
import { checkPin } from "../../lib/lesson/recognise.ts";
import { checkValue } from "../../lib/options.ts";
import { progress } from "../../lib/progress.ts";
import { KERNEL_FLAGS, readSettings } from "../kernel/settings.ts";
import { compare, describeComparison, readResults } from "../replay/compare.ts";
import { chooseNotebooks, hasTag, storeNotebook } from "../replay/notebook.ts";
import { withoutPaths } from "../replay/outputs.ts";
import { type Replay, replay, unreached } from "../replay/replay.ts";
import { ignoreClosedPipes, reportNotebook, reportSummary, say } from "../replay/report.ts";
import { describeEnvironment, mergeClaims, type Results } from "../replay/results.ts";
import type { Flags, Syntax } from "./common/command.ts";

export const SYNTAX = {
  operands: ["[NOTEBOOK…]"],
  about:
    `Replays notebooks in the kernel, and checks their claims and exercises. A NOTEBOOK is a file, a folder,
    or a lesson's number or name. The default is every lesson.`,
  flags: {
    ...KERNEL_FLAGS,
    "skip-generation": { help: "Leave out the cells that need weights" },
    output: { value: "FILE", default: "results.json", help: "Where the results go" },
    timeout: { value: "SECONDS", default: "900", help: "The time limit of each cell" },
    update: { help: "Store the fresh outputs in the notebooks" },
    html: { value: "DIR", help: "Write the replayed lessons as a static site" },
    compare: { value: "FILE", help: "Name the first layer that differs from earlier results" },
  },
  exit: "0 if nothing failed, 1 if something did",
} as const satisfies Syntax;

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

function checkFlags({ timeout, output, html }: { timeout: string; output: string; html?: string }): void {
  const kind = (path: string) => existsSync(resolve(path)) ? statSync(resolve(path)) : undefined;
  checkValue("--timeout", timeout, {
    accepts: () => +timeout > 0 && +timeout <= 86400,
    remedy: "seconds, up to 86400",
  });
  checkValue("--output", output, {
    accepts: () => !/\.ipynb$/i.test(output) && (kind(output)?.isFile() ?? true),
    remedy: "a file such as results.json",
  });
  if (html !== undefined) {
    checkValue("--html", html, { accepts: () => html !== "" && !kind(html)?.isFile(), remedy: "a folder" });
  }
}

/** Tries a write beside `file`, so that a long run does not end with nowhere to put its results. */
function checkWritable(flag: string, given: string, file: string): void {
  const trial = `${existsSync(file) ? realpathSync(file) : file}.${process.pid}.tmp`;
  try {
    writeAtomic(trial, "");
    rmSync(trial);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Error(
      `${flag} ${given} cannot be written (${code ?? message}). Choose a folder that you may write to.`,
    );
  }
}

export async function main(flags: Flags<typeof SYNTAX>, positionals: string[]): Promise<number> {
  checkFlags(flags);
  const { runtime, version, spec } = readSettings(flags);
  const notebooks = chooseNotebooks(positionals);
  const earlier = flags.compare === undefined ? undefined : readResults(flags.compare);
  checkWritable("--output", flags.output, flags.output);
  if (flags.html) checkWritable("--html", flags.html, join(flags.html, "index.html"));
  ignoreClosedPipes();
  const skipGeneration = flags["skip-generation"];
  Object.assign(process.env, spec.env); // A kit serves this process too.

  const results: Results = {
    format: 1,
    status: "fail",
    error: null,
    started: new Date().toISOString(),
    environment: describeEnvironment(runtime, version, process.env.TOKENWALK_DEVICE || "wasm"),
    model: null,
    skip_generation: skipGeneration,
    notebooks: [],
    claims: [],
    claims_checked: 0,
  };
  const replays: Replay[] = notebooks.map((notebook) => unreached(notebook, skipGeneration));
  const signal = interruptSignal();
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    const weights = !skipGeneration && notebooks.some(({ cells }) => cells.some((c) => hasTag(c, "weights")));
    const { source, ...model } = await chooseModel({ weights });
    results.model = model;
    if (model.fallback) say(`${model.fallback.wanted} cannot be had: ${model.fallback.reason}`);
    checkPin(model);
    say(`Replaying with ${model.id} on ${runtime} ${version}.\n`);
    Object.assign(spec.env, {
      TOKENWALK_MODEL: source,
      TOKENWALK_SKIP_GENERATION: skipGeneration ? "1" : "",
    });

    for (const [i, notebook] of notebooks.entries()) {
      const report = progress(`      ${notebook.name}`);
      const onCell = (number: number, of: number) => report(`cell ${number} of ${of}`);
      replays[i] = await replay(notebook, { spec, skipGeneration, seconds: +flags.timeout, signal, onCell });
      const { outputs, outcome } = replays[i];
      reportNotebook(replays[i]);
      outputs.forEach((shown, cell) => outputs.set(cell, withoutPaths(shown, { source, id: model.id })));
      if (flags.update && outcome.status === "pass") storeNotebook(notebook, outputs);
      else if (flags.update) say(`      ${notebook.name} is left as it was.`);
      signal.throwIfAborted();
    }
  } catch (error) {
    results.error = (error as Error).message;
  } finally {
    for (const name of SIGNALS) process.off(name, interrupt);
  }

  results.notebooks = replays.map(({ outcome }) => outcome);
  results.claims = mergeClaims(replays.flatMap(({ claims }) => claims));
  results.claims_checked = results.claims.filter(({ status }) => status !== "not-run").length;
  if (!results.error && results.notebooks.every(({ status }) => status === "pass")) results.status = "pass";
  if (earlier) results.comparison = compare(earlier, results);
  writeAtomic(flags.output, `${JSON.stringify(results, null, 2)}\n`);

  reportSummary(results);
  if (results.comparison) {
    say(`\nCompared with ${flags.compare}:\n${describeComparison(results.comparison)}\n`);
  }
  say(`Results: ${resolve(flags.output)}`);
  if (flags.html) {
    (await import("../replay/site.ts")).writeSite(flags.html, replays, results);
    say(`Site: ${resolve(flags.html, "index.html")}`);
  }
  return results.status === "pass" ? 0 : 1;
}
