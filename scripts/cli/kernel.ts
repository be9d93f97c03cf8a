/** `tokenwalk kernel`: registers the kernel for a user's own Jupyter or VS Code. */
import { existsSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { userDataFolder } from "../kernel/jupyter.ts";
import { KERNEL_FLAGS, readSettings } from "../kernel/settings.ts";
import { KERNEL, kernelSpecPath, writeKernelSpec } from "../kernel/spec.ts";
import type { Flags, Syntax } from "./common/command.ts";

export const SYNTAX = {
  operands: [],
  about: `Registers the kernel "${KERNEL.display_name}" for your own Jupyter or VS Code.`,
  flags: {
    ...KERNEL_FLAGS,
    prefix: {
      value: "DIR",
      help: "Register it under DIR/share/jupyter, for every user of a virtual environment",
    },
    remove: { help: "Unregister it" },
  },
} as const satisfies Syntax;

export function main(flags: Flags<typeof SYNTAX>): number {
  const dataFolder = flags.prefix ? resolve(flags.prefix, "share", "jupyter") : userDataFolder();
  const folder = dirname(kernelSpecPath(dataFolder));
  if (flags.remove) {
    console.log(existsSync(folder) ? `Removed ${folder}.` : `No kernel is registered in ${folder}.`);
    rmSync(folder, { recursive: true, force: true });
  } else {
    writeKernelSpec(dataFolder, readSettings(flags).spec);
    console.log(`Registered the kernel in ${folder}. Choose "${KERNEL.display_name}" in Jupyter or VS Code.`);
  }
  return 0;
}
