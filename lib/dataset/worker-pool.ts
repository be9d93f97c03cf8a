/** Shares batches among worker threads. The calling thread takes those that they have no room for. */
import { HAS_WORKERS, startWorker, type WorkerThread } from "../host/threads.ts";
import { type Batch, examine, type Examined } from "./examine.ts";
import type { Job } from "./sample.ts";
import { packBatch, packJob, type WorkerMessage } from "./worker-messages.ts";

/** Enough that a worker never waits while the calling thread is busy with a batch of its own. */
const QUEUED_BATCHES = 3;

export class WorkerPool {
  readonly #job: Job;
  readonly #workers: WorkerThread<WorkerMessage, string>[] = [];

  constructor(job: Job) {
    this.#job = job;
  }

  /** Starts workers until there are `count` threads, the calling one included. */
  grow(count: number): void {
    while (HAS_WORKERS && this.#workers.length < count - 1) {
      this.#workers.push(startWorker(new URL("./worker.ts", import.meta.url), packJob(this.#job)));
    }
  }

  async examine(batch: Batch): Promise<Examined[]> {
    const worker = this.#workers.find(({ unanswered }) => unanswered < QUEUED_BATCHES);
    return worker ? JSON.parse(await worker.ask(packBatch(batch))) : examine(this.#job, batch);
  }

  async close(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.stop()));
  }
}
