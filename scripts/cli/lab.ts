/** `tokenwalk lab`: JupyterLab on the lessons, with a kernel that is registered only for this run. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import process from "node:process";
import { checkValue, writeAtomic } from "../../lib/core/host/mod.ts";
import { findJupyterLab, installJupyterLab } from "../kernel/jupyter.ts";
import { KERNEL_FLAGS, readSettings } from "../kernel/settings.ts";
import { KERNEL, writeKernelSpec } from "../kernel/spec.ts";
import { INSTALLED, LESSONS } from "../paths.ts";
import { followCourse, readCopyRecord } from "../verify/copy.ts";
import {
  chooseNotebooks,
  courseOf,
  givenCourse,
  type Language,
  LANGUAGE_FLAG,
  lessonsFolder,
  nameIn,
  readLanguage,
} from "../verify/course.ts";
import { isFolder } from "../verify/notebook.ts";
import { say } from "../verify/report.ts";
import type { Flags, Syntax } from "./common/command.ts";

export const SYNTAX = {
  operands: ["[DIR]", "[-- JUPYTER_OPTION…]"],
  about: `Opens JupyterLab on the lessons, or on DIR.`,
  flags: {
    ...KERNEL_FLAGS,
    language: LANGUAGE_FLAG,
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

const OWN_COPY = "tokenwalk-lessons";

function chooseFolder(named: string | undefined, kit?: string): string {
  if (named !== undefined) {
    checkValue("The folder", named, {
      accepts: () => isFolder(named),
      remedy: "one that exists, or make it with `tokenwalk init`",
    });
    return resolve(named);
  }
  const folder = lessonsFolder(kit);
  // The next install would wipe what a learner saved under node_modules, and a kit must keep its hashes.
  const needsCopy = folder === LESSONS ? INSTALLED : folder === givenCourse(kit);
  if (!needsCopy) return folder;
  say(`Your copy of the lessons is in ${resolve(OWN_COPY)}.`);
  return resolve(OWN_COPY);
}

/** Brings the course's corrections into a learner's copy. Any other folder is left alone. */
function updateCopy(folder: string, language: Language | undefined, kit?: string): void {
  const record = readCopyRecord(folder);
  if (!record && basename(folder) !== OWN_COPY) return;
  const from = givenCourse(kit) === LESSONS ? undefined : givenCourse(kit);
  try {
    // A copy of one edition gets the other when that is asked for.
    followCourse(folder, { from, language: record?.language && language, restore: false }).forEach(say);
  } catch (error) {
    if (!existsSync(folder)) throw error;
    say(`The lessons were not updated. ${(error as Error).message}`);
  }
}

/** Jupyter's root stays the course, so that the checkers are in reach. Its file browser opens on the edition. */
function openOnEdition(course: string, language: Language | undefined): string[] {
  if (!language && !isFolder(join(course, "zh"))) return [];
  const isChinese = nameIn(course, chooseNotebooks([], language, course)[0].path).startsWith("zh/");
  return isChinese ? ["--LabApp.default_url=/lab/tree/zh"] : [];
}

export async function main(flags: Flags<typeof SYNTAX>, operands: string[]): Promise<number> {
  const { spec } = readSettings(flags);
  const namesFolder = operands.length > 0 && !operands[0].startsWith("-");
  const language = readLanguage(flags.language);
  const folder = chooseFolder(namesFolder ? operands[0] : undefined, flags.kit);
  updateCopy(courseOf(folder), language, flags.kit);
  const edition = folder === courseOf(folder) ? openOnEdition(folder, language) : [];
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
      ...edition,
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
