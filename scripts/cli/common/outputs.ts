/** Files that a command writes as it goes. Each appears whole or not at all, and never in an input's place. */
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import process from "node:process";
import { pipeline } from "node:stream/promises";
import { checkValue } from "../../../lib/core/host/options.ts";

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

/** Text that has no name on disk until it is finished, so it goes with the process, however that ends. */
export interface Draft {
  add(text: string): void;
  /** All that was added. */
  read(): AsyncIterable<Uint8Array>;
  finish(): Promise<void>;
}

const nameBeside = (target: string) => `${target}.${randomUUID().slice(0, 8)}.tmp`;

async function* chunksOf(descriptor: number): AsyncGenerator<Uint8Array> {
  for (let at = 0;;) {
    const chunk = new Uint8Array(2 ** 20);
    const size = fs.readSync(descriptor, chunk, 0, chunk.length, at);
    if (!size) return;
    at += size;
    yield chunk.subarray(0, size);
  }
}

/** A file that has lost its name cannot get one again, so it is copied. Only for that long is a signal handled. */
async function publish(chunks: AsyncIterable<Uint8Array>, target: string): Promise<void> {
  const path = nameBeside(target);
  const remove = () => fs.rmSync(path, { force: true });
  const handlers = Object.entries(SIGNALS).map(([signal, code]) => ({
    signal,
    stop() {
      remove();
      process.exit(code);
    },
  }));
  for (const { signal, stop } of handlers) process.on(signal, stop);
  try {
    await pipeline(chunks, fs.createWriteStream(path, { flags: "wx" }));
    fs.renameSync(path, target);
  } finally {
    remove();
    for (const { signal, stop } of handlers) process.off(signal, stop);
  }
}

/**
 * Runs `use`, which may open drafts. Ctrl-C has no handler meanwhile: one would have to wait for a runaway template,
 * while the system ends the process at once.
 */
export async function withDrafts<T>(use: (open: (path: string) => Draft) => Promise<T>): Promise<T> {
  const descriptors: number[] = [];
  function open(given: string): Draft {
    const target = realPath(given);
    const path = nameBeside(target);
    let descriptor: number;
    try {
      fs.mkdirSync(dirname(target), { recursive: true });
      descriptor = fs.openSync(path, "wx+");
      descriptors.push(descriptor);
      fs.unlinkSync(path);
    } catch (cause) {
      throw new Error(
        `${given} cannot be written (${(cause as NodeJS.ErrnoException).code}). Choose another path.`,
      );
    }
    return {
      add: (text) => fs.writeFileSync(descriptor, text),
      read: () => chunksOf(descriptor),
      finish: () => publish(chunksOf(descriptor), target),
    };
  }
  // A script's background job starts with SIGINT ignored. Taking a handler off again restores the default.
  const nothing = () => {};
  process.on("SIGINT", nothing).off("SIGINT", nothing);
  try {
    return await use(open);
  } finally {
    for (const descriptor of descriptors) fs.closeSync(descriptor);
  }
}
