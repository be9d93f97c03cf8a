/** `tokenwalk init`: a learner's own copy of the lessons. */
import { Buffer } from "node:buffer";
import { existsSync, lstatSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { checkValue, writeAtomic } from "../../lib/core/host/mod.ts";
import { THIS_RUNTIME } from "../kernel/spec.ts";
import { INSTALLED, LESSONS, listFiles, ROOT } from "../paths.ts";
import { readNotebook } from "../verify/notebook.ts";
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

/** A clone puts no command on the PATH, so the copy gets tasks that run the clone's command. */
function tasks(): string {
  const { program, script } = RUNNERS[THIS_RUNTIME];
  const command = `${program} "${join(ROOT, "scripts", script).replaceAll("\\", "/")}"`;
  const scripts = { lab: `${command} lab`, verify: `${command} verify`, tokenwalk: command };
  return `${JSON.stringify({ private: true, type: "module", scripts }, null, 2)}\n`;
}

/**
 * Returns whether the file was written. An existing file or link is kept, unless it holds only the first part of
 * `data`: an interrupted copy leaves that, and completing it loses nothing.
 */
function create(path: string, data: Buffer): boolean {
  const found = lstatSync(path, { throwIfNoEntry: false });
  const isTruncated = found?.isFile() && found.size < data.length &&
    readFileSync(path).equals(data.subarray(0, found.size));
  if (found && !isTruncated) return false;
  writeAtomic(path, data);
  return true;
}

function describeKept(folder: string, name: string): string {
  const path = join(folder, name);
  try {
    if (name.endsWith(".ipynb") && existsSync(path)) readNotebook(path);
    return `Kept your ${name}.`;
  } catch {
    return `Kept your ${name}, but it is not a whole notebook. Move it away and run init again for a new one.`;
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
  for (const name of copyLessons(folder)) console.log(describeKept(folder, name));
  const hasTasks = !INSTALLED && create(join(folder, "package.json"), Buffer.from(tasks()));
  const runner = hasTasks ? RUNNERS[THIS_RUNTIME].runTask : "tokenwalk";
  console.log(
    `The lessons are in ${folder}. There, \`${runner} lab\` opens them and \`${runner} verify\` checks them.`,
  );
  return 0;
}
