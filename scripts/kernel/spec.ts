/** How a kernel is started: Jupyter's kernelspec, for each runtime. */
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath, pathToFileURL } from "node:url";
import { writeAtomic } from "../../lib/core/host/mod.ts";
import { COMPILED, ROOT } from "../paths.ts";

export type Runtime = "deno" | "bun" | "node";

export interface KernelSpec {
  argv: string[];
  env: Record<string, string>;
}

export const KERNEL = { display_name: "tokenwalk (TypeScript)", language: "typescript", name: "tokenwalk" };
/** An argument for a kernel that is given compiled cells, and so should not load the compiler. */
export const NO_WARM_UP = "--no-warm-up";
export const THIS_RUNTIME: Runtime = process.versions.deno ? "deno" : process.versions.bun ? "bun" : "node";

/** The arguments that each runtime needs before the path of one of our scripts. */
const RUNTIME_ARGUMENTS: Record<Runtime, string[]> = {
  // "manual" keeps Deno from rearranging a node_modules that npm or Bun made, and from asking a registry.
  deno: ["run", "--allow-all", "--quiet", "--no-lock", "--node-modules-dir=manual"],
  bun: ["run", "--no-install"],
  node: COMPILED ? [] : ["--import", pathToFileURL(join(ROOT, "scripts/node-hooks.js")).href],
};

export function runtimeCommand(runtime: Runtime): string[] {
  return [runtime === THIS_RUNTIME ? process.execPath : runtime, ...RUNTIME_ARGUMENTS[runtime]];
}

export function kernelSpec(runtime: Runtime, env: Record<string, string> = {}): KernelSpec {
  const main = fileURLToPath(new URL("./main.ts", import.meta.url));
  return {
    argv: [...runtimeCommand(runtime), main, "{connection_file}"],
    // onnxruntime-node reads its telemetry setting from the environment that the process started with.
    env: { ORT_DISABLE_TELEMETRY: "1", DENO_NO_UPDATE_CHECK: "1", ...env },
  };
}

export const kernelSpecPath = (dataFolder: string): string =>
  join(dataFolder, "kernels", KERNEL.name, "kernel.json");

/** `dataFolder` is one of those that Jupyter searches. */
export function writeKernelSpec(dataFolder: string, spec: KernelSpec): void {
  const { display_name, language } = KERNEL;
  // On Bun and Node a signal can also interrupt a busy loop, but Windows has no signals.
  const interrupt_mode = process.platform === "win32" ? "message" : "signal";
  const json = JSON.stringify({ display_name, language, interrupt_mode, ...spec }, null, 2);
  writeAtomic(kernelSpecPath(dataFolder), `${json}\n`);
}
