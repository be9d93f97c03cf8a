/** `tokenwalk kernel`: registers the kernel for a user's own Jupyter or VS Code. */
import { existsSync, readFileSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { removeEmptyFolders } from "../files.ts";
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

/** Another program's kernel may have the same folder name as ours. */
function checkIsOurs(path: string): void {
  if (!existsSync(path)) return;
  const text = readFileSync(path, "utf8");
  if (text.includes(KERNEL.display_name) || /scripts[/\\]+kernel[/\\]+main\.[jt]s"/.test(text)) return;
  throw new Error(
    `${path} was not written by tokenwalk, and is left as it is. Move it away, or give --prefix.`,
  );
}

export function main(flags: Flags<typeof SYNTAX>): number {
  const dataFolder = flags.prefix ? resolve(flags.prefix, "share", "jupyter") : userDataFolder();
  const path = kernelSpecPath(dataFolder);
  const folder = dirname(path);
  checkIsOurs(path);
  if (flags.remove) {
    console.log(
      existsSync(path) ? `Removed the kernel from ${folder}.` : `No kernel is registered in ${folder}.`,
    );
    rmSync(path, { force: true });
    removeEmptyFolders(folder, dirname(folder));
  } else {
    writeKernelSpec(dataFolder, readSettings(flags).spec);
    console.log(`Registered the kernel in ${folder}. Choose "${KERNEL.display_name}" in Jupyter or VS Code.`);
  }
  return 0;
}
