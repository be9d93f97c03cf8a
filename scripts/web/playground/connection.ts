/** A worker whose jobs are called as functions. It starts when it is first needed, and can be ended at any time. */
import { connect, type Remote, webChannel } from "../../../lib/core/host/mod.ts";
import { notify } from "./dom.ts";
import type { Failure, Jobs, PageFunctions } from "./worker.ts";

export type { Failure };

export class Connection {
  onProgress?: (text: string, fraction?: number) => void;
  #running?: { worker: Worker; jobs: Remote<Jobs> };

  get isStarted(): boolean {
    return Boolean(this.#running);
  }

  readonly call: Remote<Jobs>["call"] = (name, ...args) => {
    this.#running ??= this.#start();
    return this.#running.jobs.call(name, ...args);
  };

  /** The calls under way fail with this message, and all that the worker had loaded is gone. */
  end(message = "Stopped."): void {
    this.#running?.worker.terminate();
    this.#running?.jobs.close({ name: "AbortError", message });
    this.#running = undefined;
  }

  #start(): { worker: Worker; jobs: Remote<Jobs> } {
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.onerror = () => this.end("The page's worker has failed. Reload the page: what you typed is kept.");
    const functions: PageFunctions = {
      progress: (text, fraction) => this.onProgress?.(text, fraction),
      warn: notify,
    };
    return { worker, jobs: connect<Jobs>(webChannel(worker), functions) };
  }
}

/** Answers keystrokes. Generation and the audit have workers of their own, so that they never delay this one. */
export const live = new Connection();
