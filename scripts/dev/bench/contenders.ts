/** The programs whose generation is timed: PyTorch, and tokenwalk on each device and dtype. */
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Device, Dtype } from "../../../lib/mod.ts";
import { ROOT } from "../../paths.ts";
import { type Bench, commandFor, measure } from "./measure.ts";

/** Every contender gets this many, which is tokenwalk's default. */
export const THREADS = Math.min(4, availableParallelism());

/** One greedy generation. */
export interface Task {
  input_ids: number[][];
  new_tokens: number;
}

export interface Timing {
  /** The new IDs of the last row. */
  ids: number[];
  /** When the task began, and then when each step ended, in milliseconds since 1970. */
  times: number[];
}

/** What generation-run.ts and generation-run.py print. */
export interface Report {
  launched: number;
  timings: Timing[];
  peak_bytes: number;
}

export interface Contender {
  name: string;
  device: Device;
  dtype: Dtype;
  /** Does the tasks in a new process. */
  run(tasks: Task[]): Promise<Report>;
}

export function task(length: number, new_tokens: number, rows = 1): Task {
  const prompt = (row: number) => Array.from({ length }, (_, index) => 100 + (index * 7919 + row) % 40000);
  return { input_ids: Array.from({ length: rows }, (_, row) => prompt(row)), new_tokens };
}

/** Steps a second, after the first. */
export const stepRate = ({ times }: Pick<Timing, "times">) =>
  1000 * (times.length - 2) / (times.at(-1)! - times[1]);

export function pytorch(bench: Bench, folder: string, threads: number): Contender {
  return {
    name: `PyTorch (threads: ${threads})`,
    device: "cpu",
    dtype: "fp32",
    run: (tasks) => measure(commandFor("generation-run.py", bench), { folder, threads, tasks }),
  };
}

/** `root` is the checkout whose library runs. */
export function tokenwalk(
  bench: Bench,
  folder: string,
  device: Device,
  dtype: Dtype,
  root = ROOT,
): Contender {
  const job = { library: pathToFileURL(join(root, "lib/mod.ts")), folder, device, dtype, threads: THREADS };
  return {
    name: `${device} ${dtype}${root === ROOT ? "" : ", baseline"}`,
    device,
    dtype,
    run: (tasks) => measure(commandFor("generation-run.ts", bench), { ...job, tasks }),
  };
}

export function everyPlacement(bench: Bench, folder: string): Contender[] {
  return (["wasm", "cpu"] as const).flatMap((device) =>
    (["fp32", "q8"] as const).map((dtype) => tokenwalk(bench, folder, device, dtype))
  );
}

/** Every float32 contender must have chosen the first one's IDs, in every task. */
export function checkSameIds(contenders: Contender[], reports: Report[]): void {
  const idsOf = ({ timings }: Report) => JSON.stringify(timings.map(({ ids }) => ids));
  contenders.forEach(({ name, dtype }, index) => {
    if (dtype !== "fp32" || idsOf(reports[index]) === idsOf(reports[0])) return;
    throw new Error(`The greedy IDs of ${name} differ from those of ${contenders[0].name}.`);
  });
}
