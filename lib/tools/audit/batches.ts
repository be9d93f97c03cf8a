/** Examines a dataset's rows on several threads, and gives them back in their order. */
import { interruptSignal } from "../../core/host/interrupt.ts";
import { processors, yieldToEventLoop } from "../../core/host/threads.ts";
import { batchesOf, type openFiles } from "../read/files.ts";
import type { RawRow } from "../read/raw-rows.ts";
import type { Examined } from "./examine.ts";
import { diagnose, type RuleName } from "./rules.ts";
import type { Job } from "./sample.ts";
import { WorkerPool } from "./worker-pool.ts";

/** A worker has to load the tokenizer and warm up, which takes as long as examining about this many bytes. */
const BYTES_PER_THREAD = 4 * 2 ** 20;
const MOST_THREADS = 8;
/** How many batches may wait for an earlier one to be finished. */
const MOST_WAITING = 64;

const threadsFor = (bytes: number): number =>
  Math.min(processors(), MOST_THREADS, Math.ceil(bytes / BYTES_PER_THREAD));

/** Some rows of one file: each as it was read, and what was found in it. */
export interface ExaminedBatch {
  file: string;
  raws: RawRow[];
  rows: Examined[];
}

interface StartedBatch {
  file: string;
  raws: RawRow[];
  answer: Promise<Examined[]>;
  isDone: boolean;
}

/** Waits for a batch, and adds to each row what the file's reader found in it. */
async function finish({ file, raws, answer }: StartedBatch): Promise<ExaminedBatch> {
  const rows = await answer;
  for (const [i, { diagnostics = [] }] of raws.entries()) {
    for (const { rule, message } of diagnostics) rows[i].diagnostics.push(diagnose(rule, message));
  }
  return { file, raws, rows };
}

/** `countedRules` gives the rules whose further findings will not be listed, so that no evidence is made for them. */
export async function* examineFiles(
  job: Job,
  { files, size }: ReturnType<typeof openFiles>,
  threads: number | undefined,
  countedRules: () => RuleName[],
): AsyncGenerator<ExaminedBatch> {
  const pool = new WorkerPool(job);
  const signal = interruptSignal();
  const started: StartedBatch[] = [];
  let first = 0;
  let bytesRead = 0;
  try {
    for await (const { file, rows } of batchesOf(files, job.columns)) {
      for (const row of rows) bytesRead += row.bytes?.length ?? 0;
      pool.grow(threads ?? threadsFor(Math.max(size, bytesRead)));
      const work = { first, rows, counted: countedRules() };
      // The first batch stays on this thread: the workers are still starting, and a broken template shows at once.
      const fromWorker = first > 0 ? pool.offer(work) : undefined;
      const answer = fromWorker ?? Promise.resolve(await pool.examine(work, signal));
      const batch = { file, raws: rows, answer, isDone: false };
      const markDone = () => batch.isDone = true;
      answer.then(markDone, markDone);
      started.push(batch);
      first += rows.length;

      await yieldToEventLoop(); // Receives the workers' answers, and any interrupt.
      signal.throwIfAborted();
      while (started[0]?.isDone || started.length > MOST_WAITING) yield await finish(started.shift()!);
    }
    while (started.length) yield await finish(started.shift()!);
  } finally {
    await pool.close();
  }
}
