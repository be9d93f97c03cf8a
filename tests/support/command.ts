// Runs the command as a user does, on notebooks that the tests write.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { runtimeCommand, THIS_RUNTIME } from "../../scripts/kernel/spec.ts";
import { QWEN3, ROOT } from "./inputs.ts";

/** Options for a test that runs a program: `test(name, needs("bun"), fn)`. */
export const needs = (...programs) => {
  const missing = programs.find((program) => spawnSync(program, ["--version"]).status !== 0);
  return { skip: missing !== undefined && `needs ${missing}` };
};

/** `done` resolves to the exit code, and to both streams as one text. */
export function start([program, ...args], { cwd = ROOT, env = {} } = {}) {
  const clean = {
    NO_COLOR: "1",
    TOKENWALK_MODEL: "",
    TOKENWALK_DEVICE: "",
    TOKENWALK_DTYPE: "",
    INIT_CWD: cwd,
  };
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...clean, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => output += text);
  }
  return { child, output: () => output, done: once(child, "close").then(([code]) => ({ code, output })) };
}

export const run = (command, options) => start(command, options).done;

export const commandLine = (args, runtime = THIS_RUNTIME) => [
  ...runtimeCommand(runtime),
  join(ROOT, "scripts/tokenwalk.ts"),
  ...args,
];
export const tokenwalk = (args, options) => run(commandLine(args, options?.runtime), options);

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

/** Runs verify in `cwd`, on Qwen3's tokenizer unless `model` says otherwise (null: none is named). */
export async function verify(cwd, args, { model = QWEN3, ...options } = {}) {
  const outcome = await tokenwalk(["verify", ...model ? ["--model", model] : [], ...args], {
    cwd,
    ...options,
  });
  return {
    ...outcome,
    get results() {
      return readJson(cwd, "results.json");
    },
  };
}

/** Each cell is its code, or `{ code, tags, id, outputs }`, or `{ markdown }`. */
export function writeNotebook(path, cells, metadata = {}) {
  const whole = cells.map((cell, i) => {
    const { code, markdown, tags, id = `c${i + 1}`, outputs = [] } = typeof cell === "string"
      ? { code: cell }
      : cell;
    return markdown ? { cell_type: "markdown", id, metadata: {}, source: markdown } : {
      cell_type: "code",
      id,
      metadata: tags ? { tags } : {},
      source: code,
      outputs,
      execution_count: null,
    };
  });
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify({ cells: whole, metadata, nbformat: 4, nbformat_minor: 5 }));
  return path;
}

/** Code that reports to verify as a lesson does. `value` is code too. */
export const reporting = (kind, value) =>
  `globalThis[Symbol.for("tokenwalk.display")]({ "application/vnd.tokenwalk.${kind}+json": ${value} });`;

export async function until(condition, what) {
  for (const deadline = Date.now() + 120_000; !await condition(); await sleep(50)) {
    if (Date.now() > deadline) throw new Error(`Waited in vain for ${what}.`);
  }
}

/** A process that has ended counts as gone, also while nobody has collected its exit code. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch (error) {
    if (["ESRCH", "ENOENT"].includes(error.code)) return false;
    throw error;
  }
}
