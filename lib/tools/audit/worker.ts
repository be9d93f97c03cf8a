/** What each worker thread of an audit runs. It is set up with the job, and then answers batches. */
import { answerMessages } from "../../core/host/threads.ts";
import { examine } from "./examine.ts";
import { unpackBatch, unpackJob, type WorkerMessage } from "./worker-messages.ts";

answerMessages((setup: WorkerMessage) => {
  const job = unpackJob(setup);
  return (message) => JSON.stringify(examine(job, unpackBatch(message)));
});
