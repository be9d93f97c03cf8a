/** Where Jupyter is on this machine, and how to get it. */
import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { writeAtomic } from "../../lib/core/host/mod.ts";
import { ROOT } from "../paths.ts";

const JUPYTERLAB = "jupyterlab>=4,<5";
const VENV = join(ROOT, ".venv");
const VENV_PYTHON = join(VENV, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");

export const GET_PYTHON = "Install uv (https://docs.astral.sh/uv/), or Python 3 with its venv module.";

const works = ([program, ...args]: string[]) => spawnSync(program, args, { stdio: "ignore" }).status === 0;

/** The command that starts JupyterLab, if it is installed. */
export function findJupyterLab(): string[] | undefined {
  const installed = [[VENV_PYTHON, "-m", "jupyterlab"], ["jupyter-lab"]];
  return installed.find((command) => works([...command, "--version"])) ??
    (works(["uvx", "--version"]) ? ["uvx", "--from", JUPYTERLAB, "jupyter-lab"] : undefined);
}

/** A Python that can make environments. The default one may be too old, with a newer one installed beside it. */
export function findPython(oldest = "3.0"): string | undefined {
  const check = `import sys, venv, ensurepip; sys.exit(sys.version_info < (${oldest.replace(".", ", ")}))`;
  const numbered = [14, 13, 12, 11, 10].map((minor) => `python3.${minor}`);
  return ["python3", "python", "py", ...numbered].find((python) => works([python, "-c", check]));
}

export function installJupyterLab(): string[] {
  const python = findPython();
  if (!python) throw new Error(`JupyterLab needs Python. ${GET_PYTHON}`);
  console.error(`Installing JupyterLab into ${VENV}. This happens once.`);
  // JupyterLab runs CommonJS scripts of its own, to which this project's "type": "module" must not apply.
  writeAtomic(join(VENV, "package.json"), '{ "type": "commonjs" }\n');
  const steps = [[python, "-m", "venv", VENV], [VENV_PYTHON, "-m", "pip", "install", "--quiet", JUPYTERLAB]];
  for (const [program, ...args] of steps) {
    if (spawnSync(program, args, { stdio: "inherit" }).status !== 0) {
      throw new Error(`JupyterLab could not be installed into ${VENV}. Check the network, and try again.`);
    }
  }
  return [VENV_PYTHON, "-m", "jupyterlab"];
}

/** The folder in which Jupyter and VS Code look for a user's own kernels. */
export function userDataFolder(): string {
  const { JUPYTER_DATA_DIR, APPDATA, XDG_DATA_HOME } = process.env;
  if (JUPYTER_DATA_DIR) return JUPYTER_DATA_DIR;
  if (process.platform === "darwin") return join(homedir(), "Library", "Jupyter");
  if (process.platform === "win32" && APPDATA) return join(APPDATA, "jupyter");
  return join(XDG_DATA_HOME || join(homedir(), ".local", "share"), "jupyter");
}
