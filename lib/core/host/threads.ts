/** Processors, worker threads, and turns of the event loop. */
import { availableParallelism } from "node:os";
import process from "node:process";
import { setImmediate, setTimeout } from "node:timers/promises";
import { parentPort, Worker } from "node:worker_threads";

/** A script on another thread, which answers each message in turn. */
export interface WorkerThread<Message, Answer> {
  /** How many messages it has not answered yet. */
  readonly unanswered: number;
  ask(message: Message): Promise<Answer>;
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

/** Runs a script that calls `answerMessages`. */
export function startWorker<Message, Answer>(script: URL, setup: Message): WorkerThread<Message, Answer> {
  // A worker inherits Node's flags, and would fail on this one.
  const execArgv = process.execArgv.some((flag) => flag.startsWith("--input-type")) ? [] : undefined;
  const worker = new Worker(script, { execArgv });
  const waiting: { resolve(answer: Answer): void; reject(error: unknown): void }[] = [];
  let failure: unknown;
  worker.on("message", (answer) => waiting.shift()?.resolve(answer));
  worker.on("error", (error) => {
    failure = error;
    for (const { reject } of waiting.splice(0)) reject(error);
  });
  worker.postMessage(setup);
  return {
    get unanswered() {
      return waiting.length;
    },
    ask(message) {
      if (failure) return Promise.reject(failure);
      worker.postMessage(message);
      return new Promise((resolve, reject) => waiting.push({ resolve, reject }));
    },
    stop: () => worker.terminate(),
  };
}

/** In a worker: `prepare` is given the setup, and returns the function that answers each message. */
export function answerMessages<Message>(prepare: (setup: Message) => (message: Message) => unknown): void {
  let answer: ((message: Message) => unknown) | undefined;
  parentPort!.on("message", (message) => {
    if (answer) parentPort!.postMessage(answer(message));
    else answer = prepare(message);
  });
}

const HELPER = `import("node:worker_threads").then(({ workerData: { module, memory } }) =>
  new WebAssembly.Instance(module, { env: { memory } }).exports.help())`;

/** Runs a WebAssembly module's `help` on another thread. The work must get done without it too, should it not start. */
export function startHelper(module: WebAssembly.Module, memory: WebAssembly.Memory): void {
  const worker = new Worker(HELPER, { eval: true, execArgv: [], workerData: { module, memory } });
  worker.unref();
}
