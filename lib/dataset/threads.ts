/** Shares batches among worker threads. The calling thread takes those that they have no room for. */
import { Buffer } from "node:buffer";
import process from "node:process";
import { Worker } from "node:worker_threads";
import { parseJson, stringifyJson } from "../template/json.ts";
import { readDefinition } from "../tokens/definition.ts";
import { buildPipeline } from "../tokens/pipeline.ts";
import { type Batch, examine, type Examined } from "./examine.ts";
import type { Job } from "./sample.ts";

/** A job as plain data. The tokenizer travels with any changes that the caller made, and no file is read again. */
function pack({ tokenizer: { pipeline, ...fields }, options: { now, ...options }, ...rest }: Job) {
  const added = [...pipeline.added.values()];
  return {
    rest,
    fields: Object.entries(fields),
    file: pipeline.file,
    added,
    now,
    options: stringifyJson(options),
  };
}

export function unpack({ rest, fields, file, added, now, options }: ReturnType<typeof pack>): Job {
  const bytes = Buffer.from(file.buffer, file.byteOffset, file.length);
  const pipeline = buildPipeline(bytes, readDefinition(bytes), added);
  const tokenizer = { ...Object.fromEntries(fields), pipeline } as Job["tokenizer"];
  return { ...rest, tokenizer, options: { ...parseJson<object>(options), now } };
}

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
      const worker = new Worker(new URL("./worker.ts", import.meta.url), {
        workerData: pack(this.#job),
        execArgv,
      });
      const waiting: Helper["waiting"] = [];
      worker.on("message", (rows) => waiting.shift()?.resolve(rows));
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
    helper.worker.postMessage(batch);
    return new Promise((resolve, reject) => helper.waiting.push({ resolve, reject }));
  }

  async close(): Promise<void> {
    await Promise.all(this.#helpers.map(({ worker }) => worker.terminate()));
  }
}
