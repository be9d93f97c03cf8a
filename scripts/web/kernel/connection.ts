/// <reference lib="dom" />
/** A page's end of the kernel: it starts the worker, and calls its functions. */
import { connect, type Remote, webChannel } from "../../../lib/core/host/mod.ts";
import type { KernelFunctions, PageFunctions, StartOptions } from "./messages.ts";

export class Connection {
  readonly kernel: Remote<KernelFunctions>;
  readonly #worker: Worker;
  isClosed = false;

  constructor(site: URL, options: StartOptions, functions: PageFunctions) {
    this.#worker = new Worker(new URL("app/kernel.js", site), { type: "module" });
    this.#worker.onerror = ({ message }) =>
      this.close(`The kernel cannot start (${message ?? "a script did not arrive"}). Reload the page.`);
    this.kernel = connect(webChannel(this.#worker), functions);
    this.kernel.notify("start", options);
  }

  /** Ends the worker. The requests under way, and all later ones, fail with `reason`. */
  close(reason: string): void {
    this.isClosed = true;
    this.#worker.terminate();
    this.kernel.close(new Error(reason));
  }
}
