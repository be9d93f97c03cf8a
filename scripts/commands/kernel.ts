/** `tokenwalk kernel`: registers the kernel for a user's own Jupyter or VS Code. */
import { existsSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parseArgs } from "node:util";
import { userDataFolder } from "../kernel/jupyter.ts";
import { KERNEL_FLAGS, KERNEL_USAGE, readSettings } from "../kernel/settings.ts";
import { KERNEL, kernelSpecPath, writeKernelSpec } from "../kernel/spec.ts";

const USAGE = `Usage: tokenwalk kernel [options]

Registers the kernel "${KERNEL.display_name}" for your own Jupyter or VS Code.

${KERNEL_USAGE}
  --prefix DIR       Register it under DIR/share/jupyter, for every user of a virtual environment
  --remove           Unregister it`;

export function main(args: string[]): number {
  const options = { ...KERNEL_FLAGS, prefix: { type: "string" }, remove: { type: "boolean" } } as const;
  const { values: flags } = parseArgs({ args, options });
  if (flags.help) return console.log(USAGE), 0;
  const data = flags.prefix ? resolve(flags.prefix, "share", "jupyter") : userDataFolder();
  const folder = dirname(kernelSpecPath(data));
  if (flags.remove) {
    console.log(existsSync(folder) ? `Removed ${folder}.` : `No kernel is registered in ${folder}.`);
    rmSync(folder, { recursive: true, force: true });
  } else {
    writeKernelSpec(data, readSettings(flags).spec);
    console.log(`Registered the kernel in ${folder}. Choose "${KERNEL.display_name}" in Jupyter or VS Code.`);
  }
  return 0;
}
