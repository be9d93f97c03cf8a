/** `tokenwalk init`: a learner's own copy of the lessons. */
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { checkValue } from "../../lib/core/host/options.ts";
import { THIS_RUNTIME } from "../kernel/spec.ts";
import { INSTALLED, LESSONS, listFiles, ROOT } from "../paths.ts";
import type { Flags, Syntax } from "./common/command.ts";

export const SYNTAX = {
  operands: ["DIR"],
  about: `Copies the lessons and their solutions into DIR. A file that is already there is kept as it is.`,
  flags: {},
} as const satisfies Syntax;

/** What runs a task, and what a task runs, for each runtime. */
const RUNNERS = {
  deno: { runTask: "deno task", program: "deno run -A", script: "tokenwalk.ts" },
  bun: { runTask: "bun run", program: "bun", script: "tokenwalk.ts" },
  node: { runTask: "npm run", program: "node", script: "bin.js" },
};

/** A clone puts no command on the PATH, so the copy gets tasks that lead back to it. */
function tasks(): string {
  const { program, script } = RUNNERS[THIS_RUNTIME];
  const command = `${program} "${join(ROOT, "scripts", script).replaceAll("\\", "/")}"`;
  const scripts = { lab: `${command} lab`, verify: `${command} verify`, tokenwalk: command };
  return `${JSON.stringify({ private: true, type: "module", scripts }, null, 2)}\n`;
}

/** Whether the file was made. One that exists, even as a link to nowhere, is never written to. */
function create(path: string, data: string | Uint8Array): boolean {
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(path, data, { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as { code?: string }).code === "EEXIST") return false;
    throw error;
  }
}

/** Returns the names of the files that were there already. */
export function copyLessons(folder: string): string[] {
  const kept = [];
  for (const name of listFiles(LESSONS)) {
    const isHidden = name.split("/").some((part) => part.startsWith("."));
    if (isHidden) continue;
    const isNew = create(join(folder, name), readFileSync(join(LESSONS, name)));
    if (!isNew) kept.push(name);
  }
  return kept;
}

export function main(_: Flags<typeof SYNTAX>, [given]: string[]): number {
  const folder = resolve(given);
  checkValue("DIR", given, {
    accepts: () => given !== "" && !statSync(folder, { throwIfNoEntry: false })?.isFile(),
    remedy: "the path of a folder, new or not",
  });
  for (const name of copyLessons(folder)) console.log(`Kept your ${name}.`);
  const hasTasks = !INSTALLED && create(join(folder, "package.json"), tasks());
  const runner = hasTasks ? RUNNERS[THIS_RUNTIME].runTask : "tokenwalk";
  console.log(
    `The lessons are in ${folder}. There, \`${runner} lab\` opens them and \`${runner} verify\` checks them.`,
  );
  return 0;
}
