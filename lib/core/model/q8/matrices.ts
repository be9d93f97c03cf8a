/** 8-bit matrices in a WebAssembly memory of their own, laid out for kernel.ts. Each row has one scale. */
import { startHelper } from "../../host/threads.ts";
import { lengthOf } from "../onnx.ts";
import type { StoredTensor } from "../safetensors.ts";
import type { Tensor } from "../session.ts";
import { compileKernel, GROUP_TOKENS, JOB, type Kernel, PAIRS_AT_ONCE, PANEL_ROWS, STOP } from "./kernel.ts";
import { INT8_LIMIT, round } from "./round.ts";

const PAGE = 2 ** 16;
/** With fewer shares, a slow thread delays the others. With more, memory is read in short pieces, which is slower. */
const SHARES_A_THREAD = 4;

export interface Matrix {
  address: number;
  height: number;
  width: number;
}

const pairsIn = (width: number) => Math.ceil(width / 2 / PAIRS_AT_ONCE) * PAIRS_AT_ONCE;
const panelsIn = (height: number) => Math.ceil(height / PANEL_ROWS);
const panelBytes = (width: number) => PANEL_ROWS * (4 + 2 * pairsIn(width));
const groupBytes = (width: number) => GROUP_TOKENS * (4 + 4 * pairsIn(width));

export async function openMatrices(threads: number): Promise<Matrices> {
  const module = await compileKernel();
  const memory = new WebAssembly.Memory({ initial: 1, maximum: PAGE, shared: true });
  const { exports } = await WebAssembly.instantiate(module, { env: { memory } });
  for (let helper = 1; helper < threads; helper++) startHelper(module, memory);
  return new Matrices(memory, exports as unknown as Kernel, threads);
}

export class Matrices {
  readonly #memory: WebAssembly.Memory;
  readonly #job: Int32Array;
  readonly #kernel: Kernel;
  readonly #threads: number;
  /** Where the matrices end. Tokens and results come after. The first page is the job's. */
  #end = PAGE;

  constructor(memory: WebAssembly.Memory, kernel: Kernel, threads: number) {
    this.#memory = memory;
    this.#job = new Int32Array(memory.buffer, 0, Object.keys(JOB).length);
    this.#kernel = kernel;
    this.#threads = threads;
  }

  /** Reads and rounds a matrix. Fresh memory holds zeros, which fill up its last pairs and its last panel. */
  add(tensor: StoredTensor): Matrix {
    const [height, width] = tensor.dims;
    const address = this.#end;
    this.#end += panelsIn(height) * panelBytes(width);
    const buffer = this.#reach(this.#end);
    const pairs = new Int16Array(pairsIn(width));
    const integers = new Int8Array(pairs.buffer);
    let row = 0;
    for (const values of tensor.eachRow()) {
      const panel = address + Math.floor(row / PANEL_ROWS) * panelBytes(width);
      const lane = row++ % PANEL_ROWS;
      new Float32Array(buffer, panel, PANEL_ROWS)[lane] = round(values, integers);
      const weights = new Int16Array(buffer, panel + 4 * PANEL_ROWS, PANEL_ROWS * pairs.length);
      for (let pair = 0; pair < pairs.length; pair++) weights[pair * PANEL_ROWS + lane] = pairs[pair];
    }
    return { address, height, width };
  }

  /** Multiplies each matrix by the same tokens. The results are valid until the next call. */
  multiply(x: Tensor, matrices: Matrix[]): Tensor[] {
    const { width } = matrices[0];
    const count = lengthOf(x) / width;
    const job = this.#job;
    job[JOB.groups] = this.#end;
    job[JOB.groupBytes] = groupBytes(width);
    job[JOB.tokenCount] = count;
    let result = this.#end + Math.ceil(count / GROUP_TOKENS) * groupBytes(width);
    this.#writeTokens(x.data as Float32Array, count, width, result);
    return matrices.map(({ address, height }) => {
      const panels = panelsIn(height);
      const shares = Math.min(panels, this.#threads * SHARES_A_THREAD);
      const paddedHeight = panels * PANEL_ROWS;
      const padded = new Float32Array(
        this.#reach(result + 4 * count * paddedHeight),
        result,
        count * paddedHeight,
      );
      job[JOB.panels] = address;
      job[JOB.panelBytes] = panelBytes(width);
      job[JOB.panelCount] = panels;
      job[JOB.result] = result;
      job[JOB.resultRowBytes] = 4 * paddedHeight;
      job[JOB.shares] = shares;
      job[JOB.sharesDone] = 0;
      this.#announce(shares);
      this.#kernel.work();
      while (Atomics.load(job, JOB.sharesDone) < shares) { /* A helper is finishing its last share. */ }

      result += padded.byteLength;
      for (let token = 1; token < count && height < paddedHeight; token++) {
        padded.copyWithin(token * height, token * paddedHeight, token * paddedHeight + height);
      }
      return { dims: [...x.dims.slice(0, -1), height], data: padded.subarray(0, count * height) };
    });
  }

  /** Stops the helper threads. The garbage collector frees the memory. */
  release(): void {
    this.#announce(STOP);
  }

  /** Quantises each token with its own scale, as finely as possible without a row's sum overflowing 32 bits. */
  #writeTokens(values: Float32Array, count: number, width: number, scratch: number): void {
    const limit = Math.min(2 ** 15 - 1, Math.floor((2 ** 31 - 1) / (INT8_LIMIT * width)));
    const length = 2 * pairsIn(width);
    const floats = new Float32Array(this.#reach(scratch + 4 * length), scratch, length).fill(0, width);
    for (let token = 0; token < count; token++) {
      floats.set(values.subarray(token * width, (token + 1) * width));
      this.#kernel.roundToken(
        scratch,
        scratch + floats.byteLength,
        token,
        limit,
      );
    }
  }

  #announce(shares: number): void {
    Atomics.store(this.#job, JOB.sharesWaiting, shares);
    Atomics.notify(this.#job, JOB.sharesWaiting);
  }

  /** The memory, grown if need be to this many bytes. */
  #reach(bytes: number): ArrayBufferLike {
    const missing = bytes - this.#memory.buffer.byteLength;
    if (missing > 0) this.#memory.grow(Math.ceil(missing / PAGE));
    return this.#memory.buffer;
  }
}
