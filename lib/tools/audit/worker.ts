/** What each worker thread of an audit runs. It is given the job once, and then examines batches. */
import { answerCalls } from "../../core/host/threads.ts";
import { examine } from "./examine.ts";
import type { Job } from "./sample.ts";
import { unpackBatch, unpackJob, type WorkerFunctions } from "./worker-messages.ts";

let job: Job;

const functions: WorkerFunctions = {
  setJob(packed) {
    job = unpackJob(packed);
  },
  examine: (packed) => JSON.stringify(examine(job, unpackBatch(packed))),
};
answerCalls(functions);
