/** Threads in a browser. A bundle has no script of its own for a worker, so an audit stays on one thread. */

export function processors(): number {
  return navigator.hardwareConcurrency;
}

/** Waits for a message, because a timer waits 4 ms, and a whole second in a tab that is not in front. */
export function yieldToEventLoop(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}

export const HAS_WORKERS: boolean = false;

export function startWorker(): never {
  throw new Error("tokenwalk starts no workers in a browser.");
}

export const answerCalls = startWorker;

const HELPER = `onmessage = ({ data: { module, memory } }) => {
  new WebAssembly.Instance(module, { env: { memory } }).exports.help();
  close();
}`;

export function startHelper(module: WebAssembly.Module, memory: WebAssembly.Memory): void {
  // Only a page that is isolated from other origins may share memory with a worker.
  if (!Reflect.get(globalThis, "crossOriginIsolated")) return;
  const script = URL.createObjectURL(new Blob([HELPER], { type: "text/javascript" }));
  new Worker(script).postMessage({ module, memory });
  URL.revokeObjectURL(script);
}

/** A page's own thread may not block, so there the caller spins. */
export function sleepWhile(words: Int32Array, index: number, value: number): void {
  if (!("document" in globalThis)) Atomics.wait(words, index, value);
}
