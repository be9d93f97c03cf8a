/** `tokenwalk lab`: JupyterLab on the lessons, with a kernel that is registered only for this run. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import process from "node:process";
import { checkValue, writeAtomic } from "../../lib/core/host/mod.ts";
import { copyLessons } from "./init.ts";
import { findJupyterLab, installJupyterLab } from "../kernel/jupyter.ts";
import { KERNEL_FLAGS, readSettings } from "../kernel/settings.ts";
import { KERNEL, writeKernelSpec } from "../kernel/spec.ts";
import { INSTALLED, LESSONS } from "../paths.ts";
import { isFolder, lessonsFolder } from "../verify/notebook.ts";
import type { Flags, Syntax } from "./common/command.ts";

export const SYNTAX = {
  operands: ["[DIR]", "[-- JUPYTER_OPTION…]"],
  about: `Opens JupyterLab on the lessons, or on DIR.`,
  flags: {
    ...KERNEL_FLAGS,
    port: { value: "N", help: "The port that Jupyter listens on" },
    "no-browser": { help: "Open no browser" },
    "allow-root": { help: "Let Jupyter run as root" },
  },
  exit: "Jupyter's",
} as const satisfies Syntax;

/** Defaults, which a user's own settings override: long lines of code wrap, and Jupyter does not offer its news. */
const SETTINGS = {
  "@jupyterlab/notebook-extension:tracker": { codeCellConfig: { lineWrap: true } },
  "@jupyterlab/apputils-extension:notification": { fetchNews: "false" },
};

function chooseFolder(folder?: string): string {
  if (folder !== undefined) {
    checkValue("The folder", folder, {
      accepts: () => isFolder(folder),
      remedy: "one that exists, or make it with `tokenwalk init`",
    });
    return resolve(folder);
  }
  if (!INSTALLED || lessonsFolder() !== LESSONS) return lessonsFolder();
  // The next install would wipe what a learner saved under node_modules.
  const copy = resolve("tokenwalk-lessons");
  if (!existsSync(copy)) {
    // The folder appears only when it is complete. After an interruption, the next run finishes the copy.
    const unfinished = resolve(".tokenwalk-lessons.tmp");
    copyLessons(unfinished);
    renameSync(unfinished, copy);
  }
  console.log(`Your copy of the lessons is in ${copy}.`);
  return copy;
}

export async function main(flags: Flags<typeof SYNTAX>, operands: string[]): Promise<number> {
  const { spec } = readSettings(flags);
  const namesFolder = operands.length > 0 && !operands[0].startsWith("-");
  const folder = chooseFolder(namesFolder ? operands[0] : undefined);
  const passedOn = namesFolder ? operands.slice(1) : operands;
  if (flags.port !== undefined) passedOn.push(`--port=${flags.port}`);
  if (flags["no-browser"]) passedOn.push("--no-browser");
  if (flags["allow-root"]) passedOn.push("--allow-root");
  const [program, ...jupyterArguments] = findJupyterLab() ?? installJupyterLab();

  const jupyterFolder = mkdtempSync(join(tmpdir(), "tokenwalk-lab-"));
  try {
    writeKernelSpec(jupyterFolder, spec);
    writeAtomic(join(jupyterFolder, "labconfig", "default_setting_overrides.json"), JSON.stringify(SETTINGS));
    const searchFirst = (variable: string) =>
      [jupyterFolder, process.env[variable]].filter(Boolean).join(delimiter);
    const lab = spawn(program, [
      ...jupyterArguments,
      `--MappingKernelManager.default_kernel_name=${KERNEL.name}`,
      // JupyterLab would ask the internet for news, updates and extensions.
      "--LabApp.news_url=None",
      "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
      "--LabApp.extension_manager=readonly",
      ...passedOn,
    ], {
      cwd: folder,
      stdio: "inherit",
      env: {
        ...process.env,
        JUPYTER_PATH: searchFirst("JUPYTER_PATH"),
        JUPYTER_CONFIG_PATH: searchFirst("JUPYTER_CONFIG_PATH"),
        ...(flags.kit ? { UV_OFFLINE: "1" } : {}),
      },
    });
    // Ctrl-C reaches Jupyter from the terminal, and Jupyter asks whether to stop.
    process.on("SIGINT", () => {});
    for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => lab.kill());
    const [code] = await once(lab, "exit");
    return code ?? 1;
  } finally {
    rmSync(jupyterFolder, { recursive: true, force: true });
  }
}
