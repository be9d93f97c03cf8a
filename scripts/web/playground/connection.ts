/** A worker whose jobs are called as functions. It starts when it is first needed, and can be ended at any time. */
import { notify } from "./dom.ts";
import type { Failure, Jobs, Reply } from "./worker.ts";

export type { Failure };

export class Connection {
  onProgress?: (text: string, fraction?: number) => void;
  #worker?: Worker;
  #calls = new Map<number, { resolve(result: never): void; reject(error: Failure): void }>();
  #count = 0;

  get isStarted(): boolean {
    return Boolean(this.#worker);
  }

  call<Name extends keyof Jobs>(
    job: Name,
    ...args: Parameters<Jobs[Name]>
  ): Promise<Awaited<ReturnType<Jobs[Name]>>> {
    const id = this.#count++;
    this.#worker ??= this.#start();
    this.#worker.postMessage({ id, job, args });
    return new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject }));
  }

  /** The calls under way fail with this message, and all that the worker had loaded is gone. */
  end(message = "Stopped."): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const { reject } of this.#calls.values()) reject({ name: "AbortError", message });
    this.#calls.clear();
  }

  #start(): Worker {
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.onerror = () => this.end("The page's worker has failed. Reload the page: what you typed is kept.");
    worker.onmessage = ({ data }: MessageEvent<Reply>) => {
      if ("progress" in data) return this.onProgress?.(data.progress, data.fraction);
      if ("warning" in data) return notify(data.warning);
      const call = this.#calls.get(data.id);
      this.#calls.delete(data.id);
      if (data.failure) call?.reject(data.failure);
      else call?.resolve(data.result as never);
    };
    return worker;
  }
}

/** Answers keystrokes. Generation and the audit each have another, so neither holds this one up. */
export const live = new Connection();
