/** Runs each contender in a process of its own, so that start-up time and peak memory are its own too. */
import { execFile } from "node:child_process";
import { homedir, platform } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { type Runtime, runtimeCommand } from "../../kernel/spec.ts";

export interface Bench {
  python: string;
  runtime: Runtime;
  rounds: number;
  dataset?: string;
  /** Another checkout of tokenwalk, to compare with. */
  baseline?: string;
  /** Whether `--only` lets this workload run. */
  wants(workload: string): boolean;
}

/** The command that runs a script of this folder, in Python or on the chosen runtime. */
export function commandFor(script: string, { python, runtime }: Pick<Bench, "python" | "runtime">): string[] {
  const path = fileURLToPath(new URL(script, import.meta.url));
  return script.endsWith(".py") ? [python, path] : [...runtimeCommand(runtime), path];
}

/** On Linux a process's peak memory starts at its parent's size, so a shell stands between. */
const LAUNCHER = platform() === "linux" ? ["sh", "-c", '"$@"; exit $?', "sh"] : [];

/**
 * The command gets `job` as JSON in its last argument, with `launched` added (milliseconds since 1970), and
 * prints its report as JSON on its last line.
 */
export async function measure<Report>(command: string[], job: object): Promise<Report> {
  const [program, ...args] = [...LAUNCHER, ...command];
  const argument = JSON.stringify({ ...job, launched: Date.now() });
  const { stdout } = await promisify(execFile)(program, [...args, argument], { maxBuffer: 2 ** 28 });
  return JSON.parse(stdout.trimEnd().split("\n").at(-1)!);
}

/** A first run compiles Python's bytecode, which would otherwise count as seconds of every start-up. */
export async function warmUp(contender: () => Promise<unknown>): Promise<void> {
  const bytecode = join(homedir(), ".cache", "tokenwalk", "bytecode");
  Object.assign(process.env, { PYTHONDONTWRITEBYTECODE: "", PYTHONPYCACHEPREFIX: bytecode });
  await contender();
}

/** Each contender's reports. They take turns, so that a busy spell on the machine slows them all. */
export async function inTurns<Report>(
  rounds: number,
  contenders: (() => Promise<Report>)[],
): Promise<Report[][]> {
  const reports: Report[][] = contenders.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, run] of contenders.entries()) reports[index].push(await run());
  }
  return reports;
}

export function median(values: number[]): number {
  const sorted = [...values].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
