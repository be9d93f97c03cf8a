/**
 * `deno task fullsize`: takes random weights of Qwen3-0.6B's shape through the path of a first `verify`, from
 * an unreliable hub on loopback to results.json, and compares the generated IDs with PyTorch's.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";
import { PINNED } from "../lib/files/pinned.ts";
import { checkValue, oneOf } from "../lib/options.ts";
import { measure } from "./bench/measure.ts";
import { QWEN3_SHAPE, writeCheckpoint } from "./fullsize/checkpoint.ts";
import { watchMemory } from "./fullsize/memory.ts";
import { type Runtime, runtimeCommand } from "./kernel/spec.ts";
import { ROOT } from "./paths.ts";
import type { Results } from "./replay/results.ts";

const USAGE = `Usage: deno task fullsize [LESSON…] [options]

Replays lesson 04, and any others that are named. Needs Linux, 6 GiB of memory and 3 GB of disk.

  --python PATH   A Python with transformers and torch (default: $TOKENWALK_PYTHON)
  --runtime NAME  deno, bun or node; may be repeated (default: deno and bun)`;

// The tests' helpers have no types, so they are imported where the type checker does not follow.
const support = (name: string) => import(new URL(`../tests/support/${name}.ts`, import.meta.url).href);
const [{ startHub }, { QWEN3 }] = await Promise.all(["hub", "inputs"].map(support));

const GIB = 2 ** 30;
const WEIGHTS = "model.safetensors";
const MESSAGES = [{ role: "system", content: "用中文简洁回答。" }, { role: "user", content: "你好。" }];

function check(holds: boolean, statement: string): void {
  console.log(`${holds ? "ok  " : "FAIL"}  ${statement}`);
  if (!holds) process.exitCode = 1;
}

/** Runs `verify` with no model named and an empty cache in `home`. */
async function verify(runtime: Runtime, lessons: string[], model: string, home: string, expected: number[]) {
  const hub = await startHub({ [PINNED.qwen3.id]: model });
  hub.faults[WEIGHTS] = [429, "drop"];
  const inherited = Object.entries(process.env).filter(([name]) => !/^(HF|TOKENWALK)_/.test(name));
  const env = { ...Object.fromEntries(inherited), HF_ENDPOINT: hub.url, HF_HOME: home };
  const output = join(home, "results.json");
  const [program, ...args] = [...runtimeCommand(runtime), join(ROOT, "scripts/tokenwalk.ts"), "verify"];
  const child = spawn(program, [...args, ...lessons, "--output", output], { env, stdio: "inherit" });
  const stopWatching = watchMemory(child.pid!);
  let peaks = { largest: 0, together: 0 };
  const [code] = await once(child, "exit").finally(() => (peaks = stopWatching(), hub.close()));

  const results: Results = JSON.parse(readFileSync(output, "utf8"));
  const answer = results.claims.find(({ id }) => id === "generate.greedy-answer");
  const [ids] = (answer?.actual ?? []) as number[][];
  const requests: { url: string; storage: boolean; range?: string }[] = hub.requests;
  const downloads = requests.filter(({ storage, url }) => storage && url.endsWith(WEIGHTS));
  const [kernel, all] = [peaks.largest, peaks.together].map((bytes) => (bytes / GIB).toFixed(2));
  check(code === 0, `verify exits with 0 on ${runtime} (${code})`);
  check(results.model?.id === PINNED.qwen3.id, `it uses the default model (${results.model?.id})`);
  check(
    downloads.length === 3 && !!downloads[2].range,
    "the download resumes after a 429 and a lost connection",
  );
  check(answer?.status === "not-run", `other weights do not pass as the article's (${answer?.status})`);
  check(String(ids) === String(expected), `the new IDs are PyTorch's (${ids})`);
  check(peaks.largest <= 4 * GIB, `the kernel stays within 4 GiB (${kernel}; all processes together ${all})`);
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

  const scratch = mkdtempSync(join(tmpdir(), "tokenwalk-fullsize-"));
  try {
    const [folder, home] = [join(scratch, "model"), join(scratch, "home")];
    writeCheckpoint(folder, QWEN3_SHAPE);
    for (const name of ["tokenizer.json", "tokenizer_config.json"]) {
      copyFileSync(join(QWEN3, name), join(folder, name));
    }
    const reference = [flags.python!, join(ROOT, "scripts/fullsize/greedy.py")];
    const expected = await measure<number[]>(reference, { folder, messages: MESSAGES });
    check(new Set(expected).size > expected.length / 2, `PyTorch's IDs vary enough to tell (${expected})`);
    for (const runtime of flags.runtime as Runtime[]) {
      await verify(runtime, [...new Set(["04", ...positionals])], folder, home, expected);
      rmSync(home, { recursive: true });
    }
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

await main().catch((error) => {
  console.error(`fullsize: ${error.message}`);
  process.exitCode = 2;
});
