/** What each worker thread of an audit runs. Its first message is the job, and the others are batches. */
import { parentPort } from "node:worker_threads";
import { examine } from "./examine.ts";
import { type Mail, unpackBatch, unpackJob } from "./worker-messages.ts";
import type { Job } from "./sample.ts";

let job: Job | undefined;
parentPort!.on("message", (mail: Mail) => {
  if (job) parentPort!.postMessage(JSON.stringify(examine(job, unpackBatch(mail))));
  else job = unpackJob(mail);
});
