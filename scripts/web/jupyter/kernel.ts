/** The kernel as JupyterLite sees it. The work is done in a worker. */
import { Connection } from "../kernel/connection.ts";
import type { Content } from "../kernel/messages.ts";
import { askInDialog, progressNotice } from "./dialogs.ts";
import { Drive } from "./drive.ts";
import type { Contents, KernelOptions, Packages } from "./jupyterlab.ts";

/** How long a cell may take to notice the stop button, before its worker is ended. */
const SECONDS_TO_STOP = 15;

const ENDED = `The cell did not stop within ${SECONDS_TO_STOP} s, so the kernel was restarted. ` +
  "Its variables are gone: run the cells above again.";

export function defineKernel(packages: Packages, site: URL, contents: Contents) {
  return class Kernel extends packages["@jupyterlite/services"].BaseKernel {
    readonly #folder: string;
    readonly #showProgress = progressNotice();
    #connection!: Connection;
    #drive!: Drive;
    #saving = Promise.resolve();
    /** Aborts when the stop button is pressed while a cell runs. */
    #cell?: AbortController;

    constructor(options: KernelOptions) {
      super(options);
      this.#folder = options.location;
      this.#start();
    }

    #start(): void {
      this.#drive?.close();
      this.#drive = new Drive(contents);
      this.#connection = new Connection(site, { folder: this.#folder }, {
        publish: (type, content) => this.#publish(type, content),
        ask: (offer) => {
          this.#showProgress();
          return askInDialog(packages, offer, (this.#cell ?? new AbortController()).signal);
        },
        // A download may outlast its cell, and nothing would then close the notice.
        progress: (text, fraction) => this.#showProgress(this.#cell && text, fraction),
        setFile: (path, blob) => {
          this.#saving = this.#saving.then(() => this.#drive.receive(path, blob)).catch(({ message }) => {
            const text =
              `${path} could not be kept in the browser's storage (${message}). Free some space.\n`;
            this.stream({ name: "stderr", text });
          });
        },
      });
    }

    #publish(type: string, content: Content): void {
      this.#showProgress();
      if (type === "stream") this.stream(content);
      if (type === "display_data") this.displayData(content);
      if (type === "update_display_data") this.updateDisplayData(content);
      if (type === "error") this.publishExecuteError(content);
      if (type === "execute_result") {
        this.publishExecuteResult({ ...content, execution_count: this.executionCount });
      }
    }

    /** Never rejects, because JupyterLite would then stay busy forever. */
    async #request(type: string, content: object): Promise<Content> {
      try {
        return await this.#connection.kernel.call("request", type, content);
      } catch (error) {
        const { message } = error as Error;
        const failure = { ename: "KernelError", evalue: message, traceback: [message] };
        if (type === "execute_request") this.publishExecuteError(failure);
        return { status: "error", ...failure };
      }
    }

    async executeRequest(request: object): Promise<Content> {
      if (this.#connection.isClosed) this.#start();
      const connection = this.#connection;
      const cell = this.#cell = new AbortController();
      let timer: ReturnType<typeof setTimeout> | undefined;
      await this.#drive.sendChanges((path, blob) => connection.kernel.notify("setFile", path, blob))
        .catch(({ message }) =>
          this.stream({ name: "stderr", text: `Your files cannot be read: ${message}\n` })
        );
      const stop_url = URL.createObjectURL(new Blob());
      const replied = this.#request("execute_request", { ...request, stop_url });
      function stop(): void {
        connection.kernel.notify("interrupt");
        URL.revokeObjectURL(stop_url);
        timer = setTimeout(() => connection.close(ENDED), SECONDS_TO_STOP * 1000);
      }
      if (cell.signal.aborted) stop();
      else cell.signal.addEventListener("abort", stop);
      const reply = await replied;
      clearTimeout(timer);
      URL.revokeObjectURL(stop_url);
      this.#cell = undefined;
      this.#showProgress();
      await this.#saving;
      return { ...reply, execution_count: this.executionCount };
    }

    interrupt(): void {
      this.#cell?.abort();
    }

    override dispose(): void {
      this.#connection.close("The kernel was shut down.");
      this.#cell?.abort();
      this.#drive.close();
      super.dispose();
    }

    /** Answered here, so that the notebook is ready while the compiler is still downloading. */
    kernelInfoRequest(): Content {
      return {
        status: "ok",
        protocol_version: "5.3",
        implementation: "tokenwalk",
        implementation_version: "1",
        banner: "tokenwalk, in your browser",
        help_links: [],
        language_info: {
          name: "typescript",
          version: "",
          mimetype: "text/typescript",
          file_extension: ".ts",
        },
      };
    }

    completeRequest = (request: object) => this.#request("complete_request", request);
    inspectRequest = (request: object) => this.#request("inspect_request", request);
    isCompleteRequest = (request: object) => this.#request("is_complete_request", request);
  };
}
