/** `tokenwalk doctor`: checks this machine without the network, and names a remedy for each finding. */
import { existsSync, mkdirSync, mkdtempSync, rmdirSync, statfsSync } from "node:fs";
import { freemem, totalmem } from "node:os";
import { isAbsolute, join } from "node:path";
import process from "node:process";
import {
  cacheFolder,
  openFiles,
  PINNED,
  type PinnedModel,
  readText,
  sha256File,
} from "../../lib/core/hub/mod.ts";
import { printable } from "../../lib/core/host/mod.ts";
import { findJupyterLab, findPython, GET_PYTHON, userDataFolder } from "../kernel/jupyter.ts";
import { KERNEL_FLAGS, readSettings } from "../kernel/settings.ts";
import { kernelSpecPath } from "../kernel/spec.ts";
import type { Flags, Syntax } from "./common/command.ts";
import { checkProxy, checkTrust, type Finding } from "./common/network.ts";
import { checkKit } from "../kernel/kit-manifest.ts";
import { startKernel } from "../verify/client.ts";

export const SYNTAX = {
  operands: [],
  about:
    `Checks the runtime, the kernel, Jupyter, the network settings, the cache and the memory. Makes no request.`,
  flags: {
    runtime: KERNEL_FLAGS.runtime,
    kit: { value: "DIR", help: "Check this offline kit in place of the cache" },
  },
  exit: "0, 1 if something keeps the lessons from running",
} as const satisfies Syntax;

type Settings = ReturnType<typeof readSettings> & { kit?: string };

const OLDEST = { deno: "2.9", bun: "1.5", node: "20.19" };
/** In GB: the download, and the memory that a lesson's kernel takes while it generates. */
const NEEDS = { qwen3: { disk: 1.6, memory: 2.4 }, smollm2: { disk: 0.3, memory: 1.1 } };

const gb = (bytes: number) => `${(bytes / 1e9).toFixed(1)} GB`;

function checkRuntime({ runtime, version }: Settings): Finding {
  return version.localeCompare(OLDEST[runtime], "en", { numeric: true }) >= 0
    ? ["ok", `${runtime} ${version} on ${process.platform}-${process.arch}`]
    : [
      "note",
      `${runtime} ${version} has not been tried. If a lesson fails, install ${OLDEST[runtime]} or later.`,
    ];
}

async function checkKernel({ spec }: Settings): Promise<Finding> {
  const remedy = "Install the dependencies again (docs/start.md), and let the runtime listen on 127.0.0.1.";
  const kernel = await startKernel(spec, process.cwd()).catch((error) => {
    throw new Error(`${error.message} ${remedy}`);
  });
  try {
    const code = 'import { encode } from "tokenwalk"; import { from } from "arquero"; [encode, from];';
    const { status, evalue } = await kernel.request("execute_request", { code });
    return status === "ok" ? ["ok", "starts, and imports tokenwalk"] : ["FAIL", `${evalue} ${remedy}`];
  } finally {
    await kernel.stop();
  }
}

function checkJupyter(): Finding {
  const command = findJupyterLab();
  if (command) return ["ok", `\`tokenwalk lab\` will run ${command.join(" ")}`];
  return findPython()
    ? ["note", "JupyterLab is not installed. Run `tokenwalk lab` once while online, and it will be."]
    : ["note", `verify needs no Python, but JupyterLab does. ${GET_PYTHON}`];
}

function checkKernelSpec(): Finding {
  const path = kernelSpecPath(userDataFolder());
  if (!existsSync(path)) {
    return ["ok", "none; only your own Jupyter or VS Code needs one (`tokenwalk kernel`)"];
  }
  const { argv }: { argv: string[] } = JSON.parse(readText(path));
  const gone = argv.find((word) => isAbsolute(word) && !existsSync(word));
  return gone
    ? ["FAIL", `${path} starts ${gone}, which is gone. Run \`tokenwalk kernel\` again.`]
    : ["ok", path];
}

function checkCache(): Finding {
  const folder = cacheFolder();
  const remedy = "Set HF_HOME to a folder with room, which you may write to.";
  try {
    mkdirSync(folder, { recursive: true });
    rmdirSync(mkdtempSync(join(folder, ".doctor-")));
  } catch (error) {
    return ["FAIL", `${folder} cannot be written to (${(error as { code: string }).code}). ${remedy}`];
  }
  const { bavail, bsize } = statfsSync(folder);
  const free = `${folder}, ${gb(bavail * bsize)} free`;
  return bavail * bsize > NEEDS.qwen3.disk * 1e9
    ? ["ok", free]
    : ["note", `${free}; Qwen3 takes ${NEEDS.qwen3.disk} GB. ${remedy}`];
}

async function checkModel(name: keyof typeof PINNED): Promise<Finding> {
  const { hashes, weights }: PinnedModel = PINNED[name];
  const files = await openFiles(name, { local_files_only: true });
  let whole = true;
  for (const [file, hash] of Object.entries({ ...hashes, "model.safetensors": weights })) {
    const found = await files.get(file).catch(() => undefined); // Not in the cache.
    whole &&= found !== undefined;
    if (found && await sha256File(found) !== hash) {
      return ["FAIL", `${found.name} differs from its pinned hash. Delete it, and it is downloaded again.`];
    }
  }
  return whole ? ["ok", "in the cache, and matching its hashes"] : [
    "note",
    `not downloaded (${NEEDS[name].disk} GB). \`tokenwalk verify --model ${name}\` fetches it; or use --kit.`,
  ];
}

async function checkOfflineKit({ kit }: Settings): Promise<Finding> {
  const faults = await checkKit(kit!);
  return faults.length
    ? ["FAIL", `${faults.join(" ")} Copy the kit again.`]
    : ["ok", "every file matches its hash"];
}

function checkMemory(): Finding {
  const total = Math.min(totalmem(), process.constrainedMemory?.() || Infinity);
  const has = `${gb(total)}, of which ${gb(Math.min(total, freemem()))} is free`;
  const { qwen3, smollm2 } = NEEDS;
  if (total < smollm2.memory * 1e9) {
    return ["note", `${has}. Generating takes ${smollm2.memory} GB at least: use --skip-generation.`];
  }
  // Leave 2 GB for the browser and the system.
  return total < (qwen3.memory + 2) * 1e9
    ? [
      "note",
      `${has}. Qwen3 takes ${qwen3.memory} GB: use --model smollm2, which takes ${smollm2.memory} GB.`,
    ]
    : ["ok", has];
}

export async function main(flags: Flags<typeof SYNTAX>): Promise<number> {
  const settings = { ...readSettings(flags), kit: flags.kit };
  const checks: Record<string, (settings: Settings) => Finding | Promise<Finding>> = {
    runtime: checkRuntime,
    kernel: checkKernel,
    jupyter: checkJupyter,
    kernelspec: checkKernelSpec,
    ...flags.kit ? { kit: checkOfflineKit } : {
      proxy: ({ runtime, version }) => checkProxy(runtime, version),
      trust: ({ runtime }) => checkTrust(runtime),
      cache: checkCache,
      qwen3: () => checkModel("qwen3"),
      smollm2: () => checkModel("smollm2"),
    },
    memory: checkMemory,
  };
  let failed = false;
  for (const [name, check] of Object.entries(checks)) {
    let [level, text]: Finding = ["FAIL", ""];
    try {
      [level, text] = await check(settings);
    } catch (error) {
      text = (error as Error).message;
    }
    console.log(printable(`${level.padEnd(6)}${name.padEnd(12)}${text}`));
    failed ||= level === "FAIL";
  }
  return failed ? 1 : 0;
}
