/** `tokenwalk verify`: replays notebooks in the kernel, and writes the results. */
import { existsSync, realpathSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import process from "node:process";
import { checkValue, isFolder, writeAtomic } from "../../lib/core/host/mod.ts";
import { isInside } from "../files.ts";
import { KERNEL_FLAGS, readSettings } from "../kernel/settings.ts";
import { compare, describeComparison } from "../verify/compare.ts";
import { originOfCourse } from "../verify/copy.ts";
import {
  chooseNotebooks,
  givenCourse,
  LANGUAGE_FLAG,
  lessonsFolder,
  readLanguage,
} from "../verify/course.ts";
import { readResults } from "../verify/migrate.ts";
import { ignoreClosedPipes, reportSummary, say } from "../verify/report.ts";
import { formatResults } from "../verify/results.ts";
import { readRunSettings, replayAll } from "../verify/run.ts";
import type { Flags, Syntax } from "./common/command.ts";

export const SYNTAX = {
  operands: ["[NOTEBOOK…]"],
  about:
    `Replays notebooks in the kernel, and checks their claims and exercises. A NOTEBOOK is a file, a folder,
    or a lesson's number or name. The default is every lesson.`,
  flags: {
    ...KERNEL_FLAGS,
    runtime: {
      value: "NAME",
      help: "deno, bun, node, or browser for headless Chromium (default: the one that runs this command)",
    },
    "skip-generation": { help: "Leave out the cells that need weights" },
    language: LANGUAGE_FLAG,
    output: { value: "FILE", help: "Where the results go (default: results.json, or marks.csv with --mark)" },
    timeout: { value: "SECONDS", help: "The time limit of each cell (default: 900, or 60 with --mark)" },
    update: { help: "Store the fresh outputs in the notebooks" },
    html: { value: "DIR", help: "Write the replayed lessons as a static site" },
    compare: { value: "FILE", help: "Name the first layer that differs from earlier results" },
    mark: {
      value: "DIR",
      help:
        "Run the learners' notebooks in DIR, judge their answers with the checkers of the NOTEBOOKs, and write a table",
    },
  },
  exit: "0 if nothing failed, 1 if something did",
} as const satisfies Syntax;

function checkFlags({ timeout, output, html }: { timeout: string; output: string; html?: string }): void {
  const kind = (path: string) => existsSync(resolve(path)) ? statSync(resolve(path)) : undefined;
  checkValue("--timeout", timeout, {
    accepts: () => +timeout > 0 && +timeout <= 86400,
    remedy: "seconds, up to 86400",
  });
  checkValue("--output", output, {
    accepts: () => !/\.ipynb$/i.test(output) && (kind(output)?.isFile() ?? true),
    remedy: "a file such as results.json",
  });
  if (html !== undefined) {
    checkValue("--html", html, { accepts: () => html !== "" && !kind(html)?.isFile(), remedy: "a folder" });
  }
}

/** Refuses to replace a file that holds anything but earlier results. */
function checkHoldsResults(output: string): void {
  if (!existsSync(output) || statSync(output).size === 0) return;
  try {
    readResults(output);
  } catch {
    throw new Error(
      `${
        resolve(output)
      } was not written by verify, and is left as it is. Move it, or give --output another file.`,
    );
  }
}

/** Tries a write beside `file`, so that a long run does not end with nowhere to put its results. */
function checkWritable(flag: string, given: string, file: string): void {
  const trial = `${existsSync(file) ? realpathSync(file) : file}.${process.pid}.tmp`;
  try {
    writeAtomic(trial, "");
    rmSync(trial);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Error(
      `${flag} ${given} cannot be written (${code ?? message}). Choose a folder that you may write to.`,
    );
  }
}

async function mark(folder: string, flags: Flags<typeof SYNTAX>, words: string[]): Promise<number> {
  const { output = "marks.csv", timeout = "60" } = flags;
  checkFlags({ output, timeout });
  checkValue("--mark", folder, {
    accepts: () => isFolder(folder),
    remedy: "the folder of learners' notebooks",
  });
  checkValue("--output", output, {
    accepts: () => /\.csv$/i.test(output),
    remedy: "a file such as marks.csv",
  });
  const unused = (["update", "html", "compare"] as const).find((name) => flags[name]);
  if (unused) throw new Error(`--${unused} does not go with --mark. The page is written beside --output.`);
  checkWritable("--output", output, output);
  // The working folder may be a learner's copy, whose checkers must not be taken for the course's.
  const found = lessonsFolder(flags.kit);
  const course = isInside(folder, found) ? givenCourse(flags.kit) : originOfCourse(found) ?? found;
  const lessons = chooseNotebooks(words, readLanguage(flags.language), course);
  ignoreClosedPipes();
  await (await import("../verify/marks.ts")).markFolder(folder, {
    lessons,
    showsAll: words.length > 0 && !words.some(isFolder),
    spec: readSettings(flags).spec,
    skipGeneration: flags["skip-generation"],
    seconds: +timeout,
    output,
  });
  return 0;
}

export async function main(given: Flags<typeof SYNTAX>, positionals: string[]): Promise<number> {
  if (given.mark !== undefined) return await mark(given.mark, given, positionals);
  const flags = { ...given, output: given.output ?? "results.json", timeout: given.timeout ?? "900" };
  checkFlags(flags);
  const settings = readRunSettings(flags);
  const notebooks = chooseNotebooks(positionals, readLanguage(flags.language), lessonsFolder(flags.kit));
  const earlier = flags.compare === undefined ? undefined : readResults(flags.compare);
  checkWritable("--output", flags.output, flags.output);
  checkHoldsResults(flags.output);
  if (flags.html) {
    checkWritable("--html", flags.html, join(flags.html, "index.html"));
    (await import("../verify/site.ts")).checkPagesFolder(flags.html, notebooks);
  }
  ignoreClosedPipes();
  const options = { skipGeneration: flags["skip-generation"], seconds: +flags.timeout, update: flags.update };
  const { results, publicResults, replays } = await replayAll(notebooks, settings, options);
  if (earlier) results.comparison = compare(earlier, results);
  writeAtomic(flags.output, formatResults(results));

  reportSummary(results);
  if (results.comparison) {
    say(`\nCompared with ${flags.compare}:\n${describeComparison(results.comparison)}\n`);
  }
  say(`Results: ${resolve(flags.output)}`);
  if (flags.html) {
    await (await import("../verify/site.ts")).writeSite(flags.html, [{ replays, results: publicResults }]);
    say(`Site: ${resolve(flags.html, "index.html")}`);
  }
  return results.status === "pass" ? 0 : 1;
}
