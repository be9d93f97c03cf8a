/** JupyterLite, in a site's folder jupyter/, with our kernel and the notebooks. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, posix } from "node:path";
import process from "node:process";
import { listFolder, writeAtomic } from "../../../lib/core/host/mod.ts";
import { readText } from "../../../lib/core/hub/mod.ts";
import { copyFile } from "../../files.ts";
import { findPython } from "../../kernel/jupyter.ts";
import { listFiles } from "../../paths.ts";
import { runEsbuild, WEB } from "./bundle.ts";

/** The extension depends on this version's internals. */
const JUPYTERLITE = "jupyterlite-core==0.8.8";
const BUILD = ["build", "--apps=lab", "--no-sourcemaps", "--no-unused-shared-packages", "--output-dir=app"];

const CONFIG = {
  appName: "tokenwalk",
  defaultKernelName: "tokenwalk",
  contentsAllJsonFile: "all.json",
  federated_extensions: [{ name: "tokenwalk", load: "remoteEntry.js", extension: "./extension" }],
  // No service worker: nothing here needs one, and plain HTTP allows none.
  disabledExtensions: ["@jupyterlite/application-extension:service-worker-manager"],
  settingsOverrides: {
    "@jupyterlab/notebook-extension:tracker": { codeCellConfig: { lineWrap: true } },
    // In seconds. People close a tab without saving first.
    "@jupyterlab/docmanager-extension:plugin": { autosaveInterval: 2 },
    // In milliseconds. The default of a second is too short for the first completion on a slow laptop.
    "@jupyterlab/completer-extension:manager": { providerTimeout: 60_000 },
    "@jupyterlab/apputils-extension:themes": { "adaptive-theme": true },
  },
};

function run(folder: string, [program, ...args]: string[]): void {
  const { status, stderr, error } = spawnSync(program, args, { cwd: folder, encoding: "utf8" });
  if (status === 0) return;
  const reason = error?.message ?? stderr.trim().split("\n").at(-1);
  throw new Error(
    `JupyterLite could not be built (${reason}). The first build needs a network; try again on one.`,
  );
}

/** Builds in a new Python environment, because JupyterLite includes every extension that it finds installed. */
function buildIn(folder: string): void {
  if (spawnSync("uvx", ["--version"]).status === 0) {
    return run(folder, ["uvx", "--python", ">=3.10", "--from", JUPYTERLITE, "jupyter-lite", ...BUILD]);
  }
  const python = findPython("3.10");
  if (!python) {
    const older = findPython();
    const found = older && spawnSync(older, ["--version"], { encoding: "utf8" }).stdout.trim();
    throw new Error(
      `Building JupyterLite needs Python 3.10 or later, once${
        found ? `, and this machine has ${found}` : ""
      }. ` +
        "Install a newer Python with its venv module, or uv (https://docs.astral.sh/uv/), which fetches one.",
    );
  }
  const inVenv = join(folder, ".venv", process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
  run(folder, [python, "-m", "venv", ".venv"]);
  run(folder, [inVenv, "-m", "pip", "install", "--quiet", JUPYTERLITE]);
  run(folder, [inVenv, "-m", "jupyterlite_core", ...BUILD]);
}

/** JupyterLite with nothing of ours in it. It is built once, and kept in the user's cache. */
export function plainJupyterLite(): string {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "tokenwalk");
  const built = join(cache, JUPYTERLITE.replace("==", "-"));
  if (existsSync(built)) return built;
  console.error(`Building JupyterLite into ${built}. This happens once.`);
  mkdirSync(cache, { recursive: true });
  const draft = mkdtempSync(join(cache, "draft-"));
  try {
    buildIn(draft);
    if (!existsSync(built)) renameSync(join(draft, "app"), built);
    return built;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Writes the listing that a Jupyter server would return, for a folder and its subfolders. */
function writeListings(jupyter: string, folder: string): void {
  const content = listFolder(join(jupyter, "files", folder)).map((name) => {
    const path = posix.join(folder, name);
    const stats = statSync(join(jupyter, "files", path));
    if (stats.isDirectory()) writeListings(jupyter, path);
    const type = stats.isDirectory() ? "directory" : name.endsWith(".ipynb") ? "notebook" : "file";
    const time = stats.mtime.toISOString();
    return { name, path, type, size: stats.size, created: time, last_modified: time, writable: true };
  });
  writeAtomic(join(jupyter, "api/contents", folder, "all.json"), JSON.stringify({ content }));
}

/** A notebook as if it had never run. Stored outputs may be out of date, and may show the author's files. */
function withoutOutputs(path: string): string {
  const notebook = JSON.parse(readText(path));
  delete notebook.metadata?.widgets;
  for (const cell of notebook.cells) {
    if (cell.cell_type === "code") Object.assign(cell, { outputs: [], execution_count: null });
    delete cell.metadata?.execution;
  }
  return `${JSON.stringify(notebook, null, 1)}\n`;
}

/** `files` has the path of each notebook and checker, by its name in the file browser. */
export async function writeJupyterLite(site: string, files: Map<string, string>): Promise<void> {
  const jupyter = join(site, "jupyter");
  const plain = plainJupyterLite();
  for (const name of listFiles(plain)) copyFile(join(plain, name), join(jupyter, name));

  const configPath = join(jupyter, "jupyter-lite.json");
  const config = JSON.parse(readFileSync(configPath, "utf8"));
  Object.assign(config["jupyter-config-data"], CONFIG);
  writeAtomic(configPath, JSON.stringify(config));
  const outfile = join(jupyter, "extensions/tokenwalk/remoteEntry.js");
  await runEsbuild({ entryPoints: [join(WEB, "jupyter/extension.ts")], outfile, format: "iife" });

  for (const [name, path] of files) {
    writeAtomic(
      join(jupyter, "files", name),
      name.endsWith(".ipynb") ? withoutOutputs(path) : readText(path),
    );
  }
  writeListings(jupyter, "");
}
