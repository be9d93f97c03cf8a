/** Shares batches among worker threads. The calling thread takes those that they have no room for. */
import process from "node:process";
import { Worker } from "node:worker_threads";
import { type Batch, examine, type Examined } from "./examine.ts";
import { packBatch, packJob } from "./worker-messages.ts";
import type { Job } from "./sample.ts";

/** Enough that a worker never waits while the calling thread is busy with a batch of its own. */
const QUEUED_BATCHES = 3;

/** A worker inherits Node's flags, and would fail on this one. */
const execArgv = process.execArgv.some((flag) => flag.startsWith("--input-type")) ? [] : undefined;

interface Helper {
  worker: Worker;
  waiting: { resolve(rows: Examined[]): void; reject(error: unknown): void }[];
}

export class Threads {
  #job: Job;
  #helpers: Helper[] = [];
  #failure: unknown;

  constructor(job: Job) {
    this.#job = job;
  }

  /** Starts workers until there are `count` threads, the calling one included. */
  grow(count: number): void {
    while (this.#helpers.length < count - 1) {
      const worker = new Worker(new URL("./worker.ts", import.meta.url), { execArgv });
      worker.postMessage(packJob(this.#job));
      const waiting: Helper["waiting"] = [];
      worker.on("message", (json) => waiting.shift()?.resolve(JSON.parse(json)));
      worker.on("error", (error) => {
        this.#failure = error;
        for (const { reject } of waiting) reject(error);
      });
      this.#helpers.push({ worker, waiting });
    }
  }

  examine(batch: Batch): Promise<Examined[]> {
    if (this.#failure) throw this.#failure;
    const helper = this.#helpers.find(({ waiting }) => waiting.length < QUEUED_BATCHES);
    if (!helper) return Promise.resolve(examine(this.#job, batch));
    helper.worker.postMessage(packBatch(batch));
    return new Promise((resolve, reject) => helper.waiting.push({ resolve, reject }));
  }

  async close(): Promise<void> {
    await Promise.all(this.#helpers.map(({ worker }) => worker.terminate()));
  }
}
