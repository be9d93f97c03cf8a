/** The flags that `verify`, `lab` and `kernel` share, and the variables that carry them into a kernel. */
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { DTYPES } from "../../lib/core/model/mod.ts";
import { checkValue, oneOf } from "../../lib/core/host/mod.ts";
import { kitVariables } from "./kit-manifest.ts";
import { type KernelSpec, kernelSpec, type Runtime, runtimeCommand, THIS_RUNTIME } from "./spec.ts";

export const KERNEL_FLAGS = {
  model: { value: "MODEL", help: "qwen3, smollm2, a hub ID or a folder (default: Qwen3, else SmolLM2)" },
  device: { value: "DEVICE", help: "wasm (default) or cpu" },
  dtype: { value: "DTYPE", help: "fp32 (default), or q8 for 8-bit weights" },
  runtime: {
    value: "NAME",
    help: "deno, bun or node, for the kernel (default: the one that runs this command)",
  },
  kit: { value: "DIR", help: "Take models from an offline kit, and make no request" },
} as const;

/** A runtime's version, or undefined if it is not installed. */
export function runtimeVersion(runtime: Runtime): string | undefined {
  const { stdout } = spawnSync(runtimeCommand(runtime)[0], ["--version"], { encoding: "utf8" });
  return stdout?.match(/\d+\.\d+\.\d+/)?.[0];
}

export function readSettings(
  flags: { model?: string; device?: string; dtype?: string; runtime?: string; kit?: string },
): { runtime: Runtime; version: string; spec: KernelSpec } {
  const { model, device, dtype, kit } = flags;
  const runtime = (flags.runtime ?? THIS_RUNTIME) as Runtime;
  checkValue("--runtime", runtime, oneOf("deno", "bun", "node"));
  if (device !== undefined) checkValue("--device", device, oneOf("wasm", "cpu"));
  if (dtype !== undefined) checkValue("--dtype", dtype, oneOf(...DTYPES));
  if (model !== undefined) {
    checkValue("--model", model, { accepts: Boolean, remedy: "qwen3, smollm2, a hub ID or a folder" });
  }
  const version = runtimeVersion(runtime);
  if (!version) throw new Error(`${runtime} is not on the PATH. Install it, or choose another --runtime.`);
  const spec = kernelSpec(runtime, {
    ...kit !== undefined && kitVariables(kit),
    // A kernel works in its notebook's folder, where a relative path would mean something else.
    ...model && { TOKENWALK_MODEL: existsSync(model) ? resolve(model) : model },
    ...device && { TOKENWALK_DEVICE: device },
    ...dtype && { TOKENWALK_DTYPE: dtype },
  });
  return { runtime, version, spec };
}
