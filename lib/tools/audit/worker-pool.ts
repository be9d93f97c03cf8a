/** Shares batches among worker threads. The calling thread takes those that they have no room for. */
import { HAS_WORKERS, startWorker, type WorkerThread, yieldToEventLoop } from "../../core/host/threads.ts";
import { type Examined, examineEach, type RowBatch } from "./examine.ts";
import type { Job } from "./sample.ts";
import { packBatch, packJob, type WorkerFunctions } from "./worker-messages.ts";

/** Enough that a worker never waits while the calling thread is busy with a batch of its own. */
const QUEUED_BATCHES = 3;
const PAUSE_EVERY_MS = 100;

interface PooledWorker {
  thread: WorkerThread<WorkerFunctions>;
  /** Settles when the worker has unpacked the job. */
  ready: Promise<void>;
  unanswered: number;
}

export class WorkerPool {
  readonly #job: Job;
  readonly #workers: PooledWorker[] = [];

  constructor(job: Job) {
    this.#job = job;
  }

  /** Starts workers until there are `count` threads, the calling one included. */
  grow(count: number): void {
    while (HAS_WORKERS && this.#workers.length < count - 1) {
      const thread = startWorker<WorkerFunctions>(new URL("./worker.ts", import.meta.url));
      const ready = thread.call("setJob", packJob(this.#job));
      ready.catch(() => {}); // The worker's first batch reports the failure.
      this.#workers.push({ thread, ready, unanswered: 0 });
    }
  }

  /** Hands a batch to a worker, if one has room. */
  offer(batch: RowBatch): Promise<Examined[]> | undefined {
    const worker = this.#workers.find(({ unanswered }) => unanswered < QUEUED_BATCHES);
    if (!worker) return undefined;
    worker.unanswered++;
    // The batch is sent without waiting for `ready`, so that the worker finds it when it has started.
    return Promise.all([worker.ready, worker.thread.call("examine", packBatch(batch))]).then(([, json]) => {
      worker.unanswered--;
      return JSON.parse(json);
    });
  }

  /** Examines a batch on the calling thread, with a pause for an interrupt whenever that takes long. */
  async examine(batch: RowBatch, signal?: AbortSignal): Promise<Examined[]> {
    const rows: Examined[] = [];
    let paused = Date.now();
    for (const row of examineEach(this.#job, batch)) {
      rows.push(row);
      if (Date.now() - paused < PAUSE_EVERY_MS) continue;
      await yieldToEventLoop();
      signal?.throwIfAborted();
      paused = Date.now();
    }
    return rows;
  }

  async close(): Promise<void> {
    await Promise.all(this.#workers.map(({ thread }) => thread.stop()));
  }
}
