/** Files that a command writes as it goes. Each appears whole or not at all, and never in an input's place. */
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import process from "node:process";
import { checkValue } from "../../../lib/options.ts";

/** Where a path leads, through any links, even if its last parts do not exist yet. */
function realPath(path: string): string {
  return fs.existsSync(path) ? fs.realpathSync(path) : join(realPath(dirname(resolve(path))), basename(path));
}

const STANDARD_INPUT = 0;
type Input = string | typeof STANDARD_INPUT;

/** The same for all names of one file, hard links included. */
function identity(file: Input): string {
  if (file !== STANDARD_INPUT && !fs.existsSync(file)) return realPath(file);
  const { dev, ino } = file === STANDARD_INPUT ? fs.fstatSync(file) : fs.statSync(file);
  if (ino) return `${dev}:${ino}`;
  // Some file systems number no files.
  return file === STANDARD_INPUT ? "" : realPath(file);
}

function canBeFile(path: string): boolean {
  if (path === "" || path === "-" || /[/\\]$/.test(path)) return false;
  return !fs.existsSync(path) || fs.statSync(path).isFile();
}

/** `outputs` has a path, or nothing, for each flag. */
export function checkOutputs(outputs: Record<string, string | undefined>, inputs: Input[]): void {
  const taken = new Map(inputs.map((input) => [identity(input), "an input"]));
  for (const [flag, path] of Object.entries(outputs)) {
    if (path === undefined) continue;
    checkValue(flag, path, { accepts: () => canBeFile(path), remedy: "the path of a file" });
    const other = taken.get(identity(path));
    if (other) throw new Error(`${flag} ${path} would overwrite ${other}. Choose another path.`);
    taken.set(identity(path), `the output of ${flag}`);
  }
}

/** The exit code with which a shell reports each signal. */
const SIGNALS = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

export interface Draft {
  /** Where the text is until it is finished. */
  path: string;
  add(text: string): void;
  finish(): void;
}

/** Runs `use`, which may open drafts. Those that it does not finish are removed, also on Ctrl-C. */
export async function withDrafts<T>(use: (open: (path: string) => Draft) => Promise<T>): Promise<T> {
  const paths: string[] = [];
  function open(given: string): Draft {
    const target = realPath(given);
    const path = `${target}.${randomUUID().slice(0, 8)}.tmp`;
    try {
      fs.mkdirSync(dirname(target), { recursive: true });
      fs.writeFileSync(path, "", { flag: "wx" });
    } catch (cause) {
      throw new Error(
        `${given} cannot be written (${(cause as NodeJS.ErrnoException).code}). Choose another path.`,
      );
    }
    paths.push(path);
    return { path, add: (text) => fs.appendFileSync(path, text), finish: () => fs.renameSync(path, target) };
  }
  function removeDrafts(): void {
    for (const path of paths) fs.rmSync(path, { force: true });
  }
  const handlers = Object.entries(SIGNALS).map(([signal, code]) => ({
    signal,
    stop() {
      removeDrafts();
      process.exit(code);
    },
  }));
  for (const { signal, stop } of handlers) process.on(signal, stop);
  try {
    return await use(open);
  } finally {
    for (const { signal, stop } of handlers) process.off(signal, stop);
    removeDrafts();
  }
}
