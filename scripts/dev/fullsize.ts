/**
 * `deno task fullsize`: takes random weights of Qwen3-0.6B's shape through the path of a first `verify`, from
 * an unreliable hub on loopback to results.json, and compares the generated IDs with PyTorch's.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";
import { PINNED, readData, sha256File } from "../../lib/core/hub/mod.ts";
import { checkValue, fileAt, oneOf } from "../../lib/core/host/mod.ts";
import { measure } from "./bench/measure.ts";
import { QWEN3_SHAPE, writeCheckpoint } from "./fullsize/checkpoint.ts";
import { watchMemory } from "./fullsize/memory.ts";
import { type Runtime, runtimeCommand } from "../kernel/spec.ts";
import { ROOT } from "../paths.ts";
import type { Results } from "../verify/results.ts";

const USAGE = `Usage: deno task fullsize [LESSON…] [options]

Replays lesson 04, and any others that are named. Needs Linux, 6 GiB of memory and 3 GB of disk.

  --python PATH   A Python with transformers and torch (default: $TOKENWALK_PYTHON)
  --runtime NAME  deno, bun or node; may be repeated (default: deno and bun)`;

// The tests' helpers have no types, so they are imported where the type checker does not follow.
const support = (name: string) => import(new URL(`../../tests/support/${name}.ts`, import.meta.url).href);
const [{ startHub }, { needsRealQwen3, QWEN3 }] = await Promise.all(["hub", "inputs"].map(support));

const GIB = 2 ** 30;
/** The most memory that the kernel may take, in GiB. The weights are 1.1 of it. */
const KERNEL_LIMIT = 1.9;
const WEIGHTS = "model.safetensors";
const MESSAGES = [{ role: "system", content: "用中文简洁回答。" }, { role: "user", content: "你好。" }];

function check(holds: boolean, statement: string): void {
  console.log(`${holds ? "ok  " : "FAIL"}  ${statement}`);
  if (!holds) process.exitCode = 1;
}

/**
 * The project refuses any weights but Qwen3's at the pinned commit. So this makes a copy of it that pins the
 * random ones instead, and expects PyTorch's IDs of them.
 */
async function copyProject(copy: string, model: string, newIds: number[]): Promise<void> {
  for (const name of ["data", "lib", "notebooks", "scripts", "deno.json", "package.json"]) {
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  }
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const pinned = structuredClone(PINNED);
  pinned.qwen3.weights = await sha256File(fileAt(join(model, WEIGHTS)));
  pinned.qwen3.hashes[WEIGHTS] = pinned.qwen3.weights;
  writeFileSync(join(copy, "data/models.json"), JSON.stringify(pinned));

  const expected = readData<Record<string, unknown>>("expected/qwen3.json");
  for (const id of Object.keys(expected)) {
    if (id.startsWith("generate.")) expected[id] = { not_run: "The weights are random." };
  }
  expected["generate.greedy-answer"] = [newIds];
  writeFileSync(join(copy, "data/expected/qwen3.json"), JSON.stringify(expected));
}

/** Runs the copy's `verify` with no model named and an empty cache. */
async function verify(runtime: Runtime, lessons: string[], scratch: string, expected: number[]) {
  const [model, home, project] = ["model", "home", "project"].map((name) => join(scratch, name));
  const hub = await startHub({ [PINNED.qwen3.id]: model });
  hub.faults[WEIGHTS] = [429, "drop"];
  const inherited = Object.entries(process.env).filter(([name]) => !/^(HF|TOKENWALK)_/.test(name));
  const env = { ...Object.fromEntries(inherited), HF_ENDPOINT: hub.url, HF_HOME: home };
  const output = join(home, "results.json");
  const [program, ...args] = [...runtimeCommand(runtime), join(project, "scripts/tokenwalk.ts"), "verify"];
  const child = spawn(program, [...args, ...lessons, "--output", output], { env, stdio: "inherit" });
  const stopWatching = watchMemory(child.pid!);
  let peaks = { largest: 0, together: 0 };
  const [code] = await once(child, "exit").finally(() => (peaks = stopWatching(), hub.close()));

  const results: Results = JSON.parse(readFileSync(output, "utf8"));
  const answer = results.claims.find(({ id }) => id === "generate.greedy-answer");
  const [ids] = Object.values(answer?.actual ?? {});
  const requests: { url: string; storage: boolean; range?: string }[] = hub.requests;
  const downloads = requests.filter(({ storage, url }) => storage && url.endsWith(WEIGHTS));
  const [kernel, all] = [peaks.largest, peaks.together].map((bytes) => (bytes / GIB).toFixed(2));
  check(code === 0, `verify exits with 0 on ${runtime} (${code})`);
  check(results.model?.id === PINNED.qwen3.id, `it uses the default model (${results.model?.id})`);
  check(
    downloads.length === 3 && !!downloads[2].range,
    "the download resumes after a 429 and a lost connection",
  );
  check(String(ids) === String(expected), `the new IDs are PyTorch's (${ids})`);
  check(
    peaks.largest <= KERNEL_LIMIT * GIB,
    `the kernel stays within ${KERNEL_LIMIT} GiB (${kernel}; all processes together ${all})`,
  );
}

async function main(): Promise<void> {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      python: { type: "string", default: process.env.TOKENWALK_PYTHON },
      runtime: { type: "string", multiple: true, default: ["deno", "bun"] },
      help: { type: "boolean", short: "h" },
    },
  });
  if (flags.help) return console.log(USAGE);
  checkValue("The system", process.platform, {
    accepts: (name) => name === "linux",
    remedy: "Linux, whose /proc shows memory",
  });
  checkValue("--python", flags.python, {
    accepts: Boolean,
    remedy: "a Python with transformers and torch, or set TOKENWALK_PYTHON",
  });
  for (const runtime of flags.runtime!) checkValue("--runtime", runtime, oneOf("deno", "bun", "node"));

  if (needsRealQwen3.skip) {
    throw new Error(`This ${needsRealQwen3.skip}, for the pinned commit's small files.`);
  }

  const scratch = mkdtempSync(join(tmpdir(), "tokenwalk-fullsize-"));
  try {
    const folder = join(scratch, "model");
    writeCheckpoint(folder, QWEN3_SHAPE);
    cpSync(QWEN3, folder, { recursive: true });
    const reference = [flags.python!, join(ROOT, "scripts/dev/fullsize/greedy.py")];
    const expected = await measure<number[]>(reference, { folder, messages: MESSAGES });
    check(new Set(expected).size > expected.length / 2, `PyTorch's IDs vary enough to tell (${expected})`);
    await copyProject(join(scratch, "project"), folder, expected);
    for (const runtime of flags.runtime as Runtime[]) {
      await verify(runtime, [...new Set(["04", ...positionals])], scratch, expected);
      rmSync(join(scratch, "home"), { recursive: true });
    }
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

await main().catch((error) => {
  console.error(`fullsize: ${error.message}`);
  process.exitCode = 2;
});
