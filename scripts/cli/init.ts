/** `tokenwalk init`: a learner's own copy of the lessons. */
import { Buffer } from "node:buffer";
import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { checkValue, isFolder, writeAtomic } from "../../lib/core/host/mod.ts";
import { isInside } from "../files.ts";
import { isKit } from "../kernel/kit-manifest.ts";
import { THIS_RUNTIME } from "../kernel/spec.ts";
import { INSTALLED, LESSONS, ROOT } from "../paths.ts";
import { followCourse, isVacant } from "../verify/copy.ts";
import { describeLeftOut, givenCourse, LANGUAGE_FLAG, readCourse, readLanguage } from "../verify/course.ts";
import { say } from "../verify/report.ts";
import type { Flags, Syntax } from "./common/command.ts";

export const SYNTAX = {
  operands: ["DIR"],
  about:
    `Copies the lessons, their solutions and their checkers into DIR. Run again, it updates each file that you
    have not edited. A file that you edited is kept, and the course's new version is put beside it.`,
  flags: {
    from: {
      value: "COURSE",
      help: "Copy a folder of lessons, or a kit's (default: the one that DIR came from)",
    },
    language: { ...LANGUAGE_FLAG, help: "Copy only one edition: en or zh (default: as before, else both)" },
  },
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

function findCourse(from: string | undefined): string | undefined {
  if (from === undefined) return undefined;
  checkValue("--from", from, { accepts: () => isFolder(from), remedy: "a folder of lessons, or a kit" });
  return isKit(from) ? givenCourse(from) : resolve(from);
}

export function main(flags: Flags<typeof SYNTAX>, [given]: string[]): number {
  const folder = resolve(given);
  const from = findCourse(flags.from);
  const language = readLanguage(flags.language);
  const isCourse = isInside(folder, from ?? LESSONS) && isInside(from ?? LESSONS, folder);
  checkValue("DIR", given, {
    accepts: () => given !== "" && !isCourse && !statSync(folder, { throwIfNoEntry: false })?.isFile(),
    remedy: "the path of a folder, new or not, other than the course's own",
  });
  followCourse(folder, { from, language, restore: true }).forEach(say);
  if (from) describeLeftOut(readCourse(from, language)).forEach(say);
  const [tasksPath, tasksFile] = [join(folder, "package.json"), Buffer.from(tasks())];
  const hasTasks = !INSTALLED && isVacant(tasksPath, tasksFile);
  if (hasTasks) writeAtomic(tasksPath, tasksFile);
  const runner = hasTasks ? RUNNERS[THIS_RUNTIME].runTask : "tokenwalk";
  say(
    `The lessons are in ${folder}. There, \`${runner} lab\` opens them and \`${runner} verify\` checks them.`,
  );
  return 0;
}
