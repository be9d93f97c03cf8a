/** Shares batches among worker threads. The calling thread takes those that they have no room for. */
import { HAS_WORKERS, startWorker, type WorkerThread, yieldToEventLoop } from "../../core/host/threads.ts";
import { type Examined, examineEach, type RowBatch } from "./examine.ts";
import type { Job } from "./sample.ts";
import { packBatch, packJob, type WorkerMessage } from "./worker-messages.ts";

/** Enough that a worker never waits while the calling thread is busy with a batch of its own. */
const QUEUED_BATCHES = 3;
const LONGEST_STRETCH_MS = 100;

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

  /** Hands a batch to a worker, if one has room. */
  offer(batch: RowBatch): Promise<Examined[]> | undefined {
    const worker = this.#workers.find(({ unanswered }) => unanswered < QUEUED_BATCHES);
    return worker?.ask(packBatch(batch)).then((answer) => JSON.parse(answer));
  }

  /** Examines a batch on the calling thread, with a pause for an interrupt whenever that takes long. */
  async examine(batch: RowBatch, signal?: AbortSignal): Promise<Examined[]> {
    const rows: Examined[] = [];
    let paused = Date.now();
    for (const row of examineEach(this.#job, batch)) {
      rows.push(row);
      if (Date.now() - paused < LONGEST_STRETCH_MS) continue;
      await yieldToEventLoop();
      signal?.throwIfAborted();
      paused = Date.now();
    }
    return rows;
  }

  async close(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.stop()));
  }
}
