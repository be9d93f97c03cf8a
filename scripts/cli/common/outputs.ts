/** Files that a command writes as it goes. Each appears whole or not at all, and never replaces an input. */
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { checkValue, writeAtomic, writing } from "../../../lib/core/host/mod.ts";
import { chunksOf, realPath } from "../../files.ts";

const STANDARD_INPUT = 0;
type Input = string | typeof STANDARD_INPUT;

/** The same for all names of one file, hard links included. */
function identity(file: Input): string {
  if (file !== STANDARD_INPUT && !fs.existsSync(file)) return realPath(file);
  const { dev, ino } = file === STANDARD_INPUT ? fs.fstatSync(file) : fs.statSync(file);
  if (ino) return `${dev}:${ino}`;
  // Some file systems have no inode numbers.
  return file === STANDARD_INPUT ? "" : realPath(file);
}

function canBeFile(path: string): boolean {
  if (path === "" || path === "-" || /[/\\]$/.test(path)) return false;
  return !fs.existsSync(path) || fs.statSync(path).isFile();
}

/** The file of dropped rows is named for the output, so the user never chose to replace what is there. */
function checkHoldsDroppedRows(path: string): void {
  if (!fs.existsSync(path)) return;
  const descriptor = fs.openSync(path, "r");
  const [start] = chunksOf(descriptor);
  fs.closeSync(descriptor);
  if (!start || /^{.*"rule": ?".*"reason": ?"/.test(new TextDecoder().decode(start.subarray(0, 8192)))) {
    return;
  }
  throw new Error(
    `${path} was not written by tokenwalk, and is left as it is. Move it, or choose another output.`,
  );
}

/** `outputs` has a path, or nothing, for each flag. The one key that is no flag is the file of dropped rows. */
export function checkOutputs(outputs: Record<string, string | undefined>, inputs: Input[]): void {
  const taken = new Map(inputs.map((input) => [identity(input), "an input"]));
  for (const [flag, path] of Object.entries(outputs)) {
    if (path === undefined) continue;
    checkValue(flag, path, { accepts: () => canBeFile(path), remedy: "the path of a file" });
    const other = taken.get(identity(path));
    if (other) throw new Error(`${flag} ${path} would overwrite ${other}. Choose another path.`);
    if (!flag.startsWith("--")) checkHoldsDroppedRows(path);
    taken.set(identity(path), `the output of ${flag}`);
  }
}

/** The exit code with which a shell reports each signal. */
const SIGNALS = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

/** An output in the making. It is an unlinked file, so nothing is left behind however the process ends. */
export interface Draft {
  add(text: string): void;
  /** All that was added. */
  read(): Iterable<Uint8Array>;
  /** Copies the draft to its path. */
  finish(): Promise<void>;
}

/** Runs `write` to its end even if a signal arrives, so that no temporary file is left, and exits afterwards. */
async function withSignalsDeferred(write: () => void): Promise<void> {
  const handlers = Object.entries(SIGNALS).map(([signal, code]) => ({
    signal,
    exit: () => process.exit(code),
  }));
  for (const { signal, exit } of handlers) process.on(signal, exit);
  try {
    write();
    await sleep(1); // A handler runs only when the event loop does.
  } finally {
    for (const { signal, exit } of handlers) process.off(signal, exit);
  }
}

/**
 * Runs `use`, which may open drafts. Ctrl-C has no handler meanwhile: a handler could not run while a template
 * loops, whereas the default action ends the process at once.
 */
export async function withDrafts<T>(use: (open: (path: string) => Draft) => Promise<T>): Promise<T> {
  const descriptors: number[] = [];
  // The outputs of one command hold the same data. If one is private, a new one beside it must be private too.
  let newFileMode = 0o666;
  function open(path: string): Draft {
    const descriptor = writing(path, () => {
      const folder = dirname(realPath(path));
      const temporary = join(folder, `.tokenwalk-${randomUUID().slice(0, 8)}.tmp`);
      fs.mkdirSync(folder, { recursive: true });
      const descriptor = fs.openSync(temporary, "wx+", 0o600);
      descriptors.push(descriptor);
      fs.unlinkSync(temporary);
      return descriptor;
    });
    if (fs.existsSync(path)) newFileMode &= fs.statSync(path).mode | 0o600;
    return {
      add: (text) => writing(path, () => fs.writeFileSync(descriptor, text)),
      read: () => chunksOf(descriptor),
      finish: () => withSignalsDeferred(() => writeAtomic(path, chunksOf(descriptor), newFileMode)),
    };
  }
  // A script's background job starts with SIGINT ignored. Adding and removing a handler restores the default.
  const nothing = () => {};
  process.on("SIGINT", nothing).off("SIGINT", nothing);
  try {
    return await use(open);
  } finally {
    for (const descriptor of descriptors) fs.closeSync(descriptor);
  }
}
