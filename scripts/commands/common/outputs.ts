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

/** The same for all names of one file, hard links included. 0 is standard input. */
function identity(file: string | 0): string {
  const found = file === 0 ? fs.fstatSync(0) : fs.existsSync(file) ? fs.statSync(file) : undefined;
  return found?.ino ? `${found.dev}:${found.ino}` : file ? realPath(file) : "";
}

/** `outputs` has a path, or nothing, for each flag. */
export function checkOutputs(outputs: Record<string, string | undefined>, inputs: (string | 0)[]): void {
  const taken = new Map(inputs.map((input) => [identity(input), "an input"]));
  for (const [flag, path] of Object.entries(outputs)) {
    if (path === undefined) continue;
    const isFile = () =>
      /[^/\\]$/.test(path) && path !== "-" && (!fs.existsSync(path) || fs.statSync(path).isFile());
    checkValue(flag, path, { accepts: isFile, remedy: "the path of a file" });
    const other = taken.get(identity(path));
    if (other) throw new Error(`${flag} ${path} would overwrite ${other}. Choose another path.`);
    taken.set(identity(path), `the output of ${flag}`);
  }
}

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
  const remove = () => paths.forEach((path) => fs.rmSync(path, { force: true }));
  const handlers = Object.entries(SIGNALS).map(([signal, code]) =>
    [signal, () => (remove(), process.exit(code))] as const
  );
  for (const [signal, handler] of handlers) process.on(signal, handler);
  try {
    return await use(open);
  } finally {
    for (const [signal, handler] of handlers) process.off(signal, handler);
    remove();
  }
}
