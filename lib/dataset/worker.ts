/** What each worker thread of an audit runs. */
import { parentPort, workerData } from "node:worker_threads";
import { type Batch, examine } from "./examine.ts";
import { unpack } from "./threads.ts";

const job = unpack(workerData);
parentPort!.on("message", (batch: Batch) => parentPort!.postMessage(examine(job, batch)));
