/** `tokenwalk lab`: JupyterLab on the lessons, with the kernel ready and nothing registered. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";
import { writeAtomic } from "../../lib/files/disk.ts";
import { checkValue } from "../../lib/options.ts";
import { copyLessons } from "./init.ts";
import { findJupyterLab, installJupyterLab } from "../kernel/jupyter.ts";
import { KERNEL_FLAGS, KERNEL_USAGE, readSettings } from "../kernel/settings.ts";
import { KERNEL, writeKernelSpec } from "../kernel/spec.ts";
import { INSTALLED, LESSONS } from "../paths.ts";
import { isFolder, lessonsFolder } from "../replay/notebook.ts";

const USAGE = `Usage: tokenwalk lab [DIR] [options] [-- Jupyter's options]

Opens JupyterLab on the lessons, or on DIR.

${KERNEL_USAGE}
  --port N, --no-browser, --allow-root
                     Passed on to Jupyter`;

const FOR_JUPYTER = {
  "port": { type: "string" },
  "no-browser": { type: "boolean" },
  "allow-root": { type: "boolean" },
} as const;

/** Defaults, which a user's own settings override: long lines of code wrap, and no question about news. */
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
  if (!existsSync(copy)) copyLessons(copy);
  console.log(`Your copy of the lessons is in ${copy}.`);
  return copy;
}

export async function main(args: string[]): Promise<number> {
  const options = { ...KERNEL_FLAGS, ...FOR_JUPYTER };
  const { values: flags, positionals } = parseArgs({ args, options, allowPositionals: true });
  if (flags.help) return console.log(USAGE), 0;
  const { spec } = readSettings(flags);
  const folder = chooseFolder(positionals[0]?.startsWith("-") ? undefined : positionals.shift());
  const passedOn = Object.entries(flags).filter(([name]) => name in FOR_JUPYTER)
    .map(([name, value]) => value === true ? `--${name}` : `--${name}=${value}`);
  const [program, ...first] = findJupyterLab() ?? installJupyterLab();

  const data = mkdtempSync(join(tmpdir(), "tokenwalk-lab-"));
  try {
    writeKernelSpec(data, spec);
    writeAtomic(join(data, "labconfig", "default_setting_overrides.json"), JSON.stringify(SETTINGS));
    const withData = (name: string) => [data, process.env[name]].filter(Boolean).join(delimiter);
    const lab = spawn(program, [
      ...first,
      `--MappingKernelManager.default_kernel_name=${KERNEL.name}`,
      // JupyterLab would ask the internet for news, updates and extensions.
      "--LabApp.news_url=None",
      "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
      "--LabApp.extension_manager=readonly",
      ...passedOn,
      ...positionals,
    ], {
      cwd: folder,
      stdio: "inherit",
      env: {
        ...process.env,
        JUPYTER_PATH: withData("JUPYTER_PATH"),
        JUPYTER_CONFIG_PATH: withData("JUPYTER_CONFIG_PATH"),
        ...flags.kit && { UV_OFFLINE: "1" },
      },
    });
    // Ctrl-C reaches Jupyter from the terminal, and Jupyter asks whether to stop.
    process.on("SIGINT", () => {}).on("SIGTERM", () => lab.kill()).on("SIGHUP", () => lab.kill());
    const [code] = await once(lab, "exit");
    return code ?? 1;
  } finally {
    rmSync(data, { recursive: true, force: true });
  }
}
