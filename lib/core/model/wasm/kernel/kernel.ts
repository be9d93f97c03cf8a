/** The kernel as JavaScript sees it: one memory for a model's weights and caches, and the threads that work on it. */
import { sleepWhile, startHelper } from "../../../host/threads.ts";
import { outOfMemory } from "../../memory.ts";
import { attentionSource } from "./attention.ts";
import { JOB, jobSource, TASKS } from "./jobs.ts";
import { productSource } from "./product.ts";
import { expand } from "./text.ts";

const WASM_PAGE = 2 ** 16;
const CACHE_LINE = 64;

export const roundUp = (count: number, unit: number): number => Math.ceil(count / unit) * unit;

interface Exports {
  work(): void;
  roundToken(from: number, end: number, limit: number): number;
}

let compiled: Promise<WebAssembly.Module> | undefined;
/** A memory cannot shrink, and is collected late. So the next model takes over the kernel of a released one. */
const idle: Kernel[] = [];

async function compile(): Promise<WebAssembly.Module> {
  const { default: assemble } = await import("watr/compile");
  const memory = `(import "env" "memory" (memory 1 ${WASM_PAGE} shared))`;
  return WebAssembly.compile(
    assemble(expand(`(module ${memory} ${productSource()} ${attentionSource()} ${jobSource()})`)),
  );
}

export async function openKernel(threads: number): Promise<Kernel> {
  const index = idle.findLastIndex((kernel) => kernel.threads === threads);
  if (index >= 0) return idle.splice(index, 1)[0];
  const module = await (compiled ??= compile());
  const memory = new WebAssembly.Memory({ initial: 1, maximum: WASM_PAGE, shared: true });
  const { exports } = await WebAssembly.instantiate(module, { env: { memory } });
  const kernel = new Kernel(memory, exports as unknown as Exports, threads);
  for (let helper = 1; helper < threads; helper++) startHelper(module, memory);
  return kernel;
}

export class Kernel {
  /** The words of `JOB`. */
  readonly job: Int32Array;
  readonly #memory: WebAssembly.Memory;
  #buffer: ArrayBufferLike;
  #end = WASM_PAGE;
  readonly #areas = new Map<string, { address: number; bytes: number }>();

  constructor(memory: WebAssembly.Memory, readonly exports: Exports, readonly threads: number) {
    this.#memory = memory;
    this.#buffer = memory.buffer;
    this.job = this.words(0, WASM_PAGE / 4);
    this.job[JOB.threads] = threads;
  }

  /** The address of bytes that last until `release`. They are not initialised. */
  allocate(bytes: number): number {
    const address = this.#end;
    const end = address + roundUp(bytes, CACHE_LINE);
    if (end >= this.#buffer.byteLength) {
      try {
        this.#memory.grow(Math.floor((end - this.#buffer.byteLength) / WASM_PAGE) + 1);
      } catch (cause) {
        throw outOfMemory(cause);
      }
      this.#buffer = this.#memory.buffer;
    }
    this.#end = end;
    return address;
  }

  /** The address of working memory that every job reuses. It moves when it has to grow. */
  area(name: "inputs" | "results" | "scores" | "tables", bytes: number): number {
    let area = this.#areas.get(name);
    if (!area || area.bytes < bytes) {
      bytes = Math.max(bytes, 2 * (area?.bytes ?? 0));
      this.#areas.set(name, area = { address: this.allocate(bytes), bytes });
    }
    return area.address;
  }

  floats(address: number, length: number): Float32Array {
    return new Float32Array(this.#buffer, address, length);
  }

  words(address: number, length: number): Int32Array {
    return new Int32Array(this.#buffer, address, length);
  }

  /** Copies rows of `width` numbers to the job's inputs, and fills each up to `padded` with zeros. */
  writeInputs(data: Float32Array, width: number, padded: number): number {
    const rows = data.length / width;
    const address = this.area("inputs", 4 * rows * padded);
    const inputs = this.floats(address, rows * padded);
    inputs.set(data);
    for (let row = rows - 1; row >= 0 && width < padded; row--) {
      inputs.copyWithin(row * padded, row * width, (row + 1) * width);
      inputs.fill(0, row * padded + width, (row + 1) * padded);
    }
    this.job[JOB.inputs] = address;
    this.job[JOB.inputBytes] = 4 * padded;
    return address;
  }

  /** Closes the gaps between rows of results. They are valid until the next job has read its inputs. */
  readResults(address: number, rows: number, width: number, padded: number): Float32Array {
    const results = this.floats(address, rows * padded);
    for (let row = 1; row < rows && width < padded; row++) {
      results.copyWithin(row * width, row * padded, row * padded + width);
    }
    return width < padded ? results.subarray(0, rows * width) : results;
  }

  /** Does the job that `job` describes, on all threads. */
  run(task: typeof TASKS[number], items: number): void {
    const { job } = this;
    job[JOB.task] = TASKS.indexOf(task);
    job[JOB.items] = job[JOB.itemsUnfinished] = items;
    Atomics.store(job, JOB.itemsWaiting, items);
    Atomics.notify(job, JOB.itemsWaiting);
    this.exports.work();
    // A helper that is this late has lost its processor. Sleeping lets it have ours.
    for (let left; (left = Atomics.load(job, JOB.itemsUnfinished));) {
      sleepWhile(job, JOB.itemsUnfinished, left);
    }
  }

  /** Leaves the memory and the sleeping threads to the next model. */
  release(): void {
    this.#end = WASM_PAGE;
    this.#areas.clear();
    idle.push(this);
  }
}
