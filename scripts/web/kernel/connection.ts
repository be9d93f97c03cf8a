/// <reference lib="dom" />
/** A page's end of the kernel: it starts the worker, and sends it requests. */
import type { Choice, Offer } from "../page/offer.ts";
import type { Content, FromWorker, ToWorker } from "./messages.ts";

export interface Listeners {
  publish(type: string, content: Content): void;
  ask(offer: Offer): Promise<Choice | undefined>;
  progress?(text: string, fraction?: number): void;
  file?(path: string, blob?: Blob): void;
}

export class Connection {
  readonly #worker: Worker;
  readonly #waiting = new Map<number, { resolve(reply: Content): void; reject(error: Error): void }>();
  #requests = 0;
  #end?: Error;

  constructor(site: URL, start: Omit<ToWorker & { kind: "start" }, "kind">, listeners: Listeners) {
    this.#worker = new Worker(new URL("app/kernel.js", site), { type: "module" });
    this.#worker.onerror = ({ message }) =>
      this.close(`The kernel cannot start (${message ?? "a script did not arrive"}). Reload the page.`);
    this.#worker.onmessage = async ({ data }: MessageEvent<FromWorker>) => {
      if (data.kind === "publish") listeners.publish(data.type, data.content);
      if (data.kind === "progress") listeners.progress?.(data.text, data.fraction);
      if (data.kind === "file") listeners.file?.(data.path, data.blob);
      if (data.kind === "offer") this.send({ kind: "answer", choice: await listeners.ask(data.offer) });
      if (data.kind === "reply") {
        this.#waiting.get(data.id)?.resolve(data.content);
        this.#waiting.delete(data.id);
      }
    };
    this.send({ kind: "start", ...start });
  }

  get isClosed(): boolean {
    return this.#end !== undefined;
  }

  send(message: ToWorker): void {
    this.#worker.postMessage(message);
  }

  request(type: string, content: object = {}): Promise<Content> {
    if (this.#end) return Promise.reject(this.#end);
    const id = ++this.#requests;
    this.send({ kind: "request", id, type, content });
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  /** Ends the worker, and fails the requests under way with `reason`. */
  close(reason: string): void {
    const end = this.#end ??= new Error(reason);
    this.#worker.terminate();
    this.#waiting.forEach(({ reject }) => reject(end));
  }
}
