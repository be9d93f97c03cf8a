/** Processors, worker threads, and turns of the event loop. */
import { availableParallelism } from "node:os";
import process from "node:process";
import { setImmediate, setTimeout } from "node:timers/promises";
import { type MessagePort, parentPort, Worker } from "node:worker_threads";
import { type Channel, connect, type Remote } from "./calls.ts";

/** A script on another thread, which offers `Functions`. */
export interface WorkerThread<Functions> {
  call: Remote<Functions>["call"];
  /** Ends the thread. The calls under way are never answered. */
  stop(): Promise<unknown>;
}

/** How many threads can work at once. */
export function processors(): number {
  return availableParallelism();
}

/** Gives timers, workers' answers and an interrupt their turn. */
export function yieldToEventLoop(): Promise<void> {
  // Between immediates, Deno takes up to 30 turns to notice a signal. A timer costs 2 ms, so it is used only
  // where something listens for one.
  return process.versions.deno && process.listenerCount("SIGINT") > 0 ? setTimeout(0) : setImmediate();
}

export const HAS_WORKERS: boolean = true;

/** Runs a script that calls `answerCalls`. */
export function startWorker<Functions>(script: URL): WorkerThread<Functions> {
  // A worker inherits Node's flags, and would fail on this one.
  const execArgv = process.execArgv.some((flag) => flag.startsWith("--input-type")) ? [] : undefined;
  const worker = new Worker(script, { execArgv });
  const { call, close } = connect<Functions>(channelOf(worker));
  worker.on("error", close);
  return { call, stop: () => worker.terminate() };
}

/** In a worker: lets the thread that started it call these functions. */
export function answerCalls(functions: object): void {
  connect(channelOf(parentPort!), functions);
}

function channelOf(port: Worker | MessagePort): Channel {
  return { post: (message) => port.postMessage(message), on: (listener) => port.on("message", listener) };
}

const HELPER = `import("node:worker_threads").then(({ workerData: { module, memory } }) =>
  new WebAssembly.Instance(module, { env: { memory } }).exports.help())`;

/** Runs a WebAssembly module's `help` on another thread. The caller must finish the work alone if it never starts. */
export function startHelper(module: WebAssembly.Module, memory: WebAssembly.Memory): void {
  const worker = new Worker(HELPER, { eval: true, execArgv: [], workerData: { module, memory } });
  worker.unref();
}

/** Blocks this thread while a shared word has this value, until another thread notifies it. */
export function sleepWhile(words: Int32Array, index: number, value: number): void {
  Atomics.wait(words, index, value);
}
