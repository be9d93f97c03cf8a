// Runs a command on Qwen3, and keeps its two output streams apart.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import process from "node:process";
import { jsonLines } from "../../tools/support.ts";
import { QWEN3 } from "../../support/inputs.ts";
import { commandLine } from "../../support/command.ts";

const { NO_COLOR: _, FORCE_COLOR: __, ...inherited } = process.env;

export const ENV = { ...inherited, TOKENWALK_MODEL: QWEN3, INIT_CWD: "" };

export function run(args, { input = "", env, runtime, ...options } = {}) {
  const [program, ...rest] = commandLine(args, runtime);
  const { status, stdout, stderr } = spawnSync(program, rest, {
    input: typeof input === "string" ? input : JSON.stringify(input, null, 2),
    env: { ...ENV, ...env },
    encoding: "utf8",
    maxBuffer: 2 ** 26,
    ...options,
  });
  assert.doesNotMatch(stderr, /^\s+at /m);
  return { status, stdout, stderr, json: () => JSON.parse(stdout) };
}

export const numbered = (count) =>
  jsonLines(Array.from({ length: count }, (_, i) => ({ instruction: `${i}`, output: "No." })));
