/** `tokenwalk init`: a learner's own copy of the lessons. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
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
  deno: ["deno task", "deno run -A", "tokenwalk.ts"],
  bun: ["bun run", "bun", "tokenwalk.ts"],
  node: ["npm run", "node", "bin.js"],
};

/** A clone puts no command on the PATH, so the copy gets tasks that lead back to it. */
function tasks(): string {
  const [, program, script] = RUNNERS[THIS_RUNTIME];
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
  return listFiles(LESSONS).filter((name) => !/(^|\/)\./.test(name))
    .filter((name) => !create(join(folder, name), readFileSync(join(LESSONS, name))));
}

export function main(_: Flags<typeof SYNTAX>, [given]: string[]): number {
  const folder = resolve(given);
  for (const name of copyLessons(folder)) console.log(`Kept your ${name}.`);
  const runner = !INSTALLED && create(join(folder, "package.json"), tasks())
    ? RUNNERS[THIS_RUNTIME][0]
    : "tokenwalk";
  console.log(
    `The lessons are in ${folder}. There, \`${runner} lab\` opens them and \`${runner} verify\` checks them.`,
  );
  return 0;
}
