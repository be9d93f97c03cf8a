/** Puts matrices into the kernel's memory, in the layout of kernel/product.ts, and multiplies by them. */
import { lengthOf } from "../onnx.ts";
import { INT8_LIMIT, round } from "../q8/round.ts";
import type { StoredTensor } from "../safetensors.ts";
import type { Tensor } from "../session.ts";
import { JOB } from "./kernel/jobs.ts";
import { type Kernel, roundUp } from "./kernel/kernel.ts";
import { BLOCK_ROWS, type Format, FORMATS, HEADER, STEPS_AT_ONCE } from "./kernel/product.ts";

/** Matrices that take the same input. They lie one after another, so that one job multiplies by them all. */
export class Matrices {
  readonly #kernel: Kernel;
  readonly #format: Format;
  readonly #heights: number[];
  readonly #width: number;
  /** The width, filled up with zeros to what the kernel takes at once. */
  readonly #padded: number;
  readonly #steps: number;
  readonly #blockBytes: number;
  readonly #blocks: number;
  readonly #address: number;

  constructor(kernel: Kernel, tensors: StoredTensor[], format: Format) {
    this.#kernel = kernel;
    this.#format = format;
    this.#heights = tensors.map(({ dims }) => dims[0]);
    this.#width = tensors[0].dims[1];
    this.#padded = roundUp(this.#width, 2 * STEPS_AT_ONCE);
    this.#steps = format === "q8" ? this.#padded / 2 : this.#padded;
    this.#blockBytes = HEADER.bytes + this.#steps * FORMATS[format].bytes * BLOCK_ROWS / 8;
    this.#blocks = this.#heights.reduce((sum, height) => sum + Math.ceil(height / BLOCK_ROWS), 0);
    this.#address = kernel.allocate(this.#blocks * this.#blockBytes);
    let start = 0;
    for (const tensor of tensors) start += this.#store(tensor, start);
  }

  /** Stores a matrix after `start` rows of others, and gives how many rows it takes. */
  #store(tensor: StoredTensor, start: number): number {
    const height = roundUp(tensor.dims[0], BLOCK_ROWS);
    const integers = new Int8Array(this.#padded);
    const pairs = new Uint16Array(integers.buffer);
    let block!: Float32Array;
    let weights!: Float32Array | Uint16Array;
    let row = 0;
    for (const values of tensor.eachRow()) {
      const lane = row % BLOCK_ROWS;
      if (lane === 0) {
        const address = this.#address + (start + row) / BLOCK_ROWS * this.#blockBytes;
        block = this.#kernel.floats(address, this.#blockBytes / 4).fill(0);
        this.#kernel.words(address + HEADER.matrixStart, 3).set([start, row, height]);
        const Weights = this.#format === "f32" ? Float32Array : Uint16Array;
        weights = new Weights(block.buffer as ArrayBuffer, address + HEADER.bytes, this.#steps * BLOCK_ROWS);
      }
      if (this.#format === "q8") {
        block[HEADER.scales / 4 + lane] = round(values, integers);
        storeRow(pairs, 1, weights, lane);
      } else if (this.#format === "bf16") {
        const upperHalves = new Uint16Array(values.buffer, values.byteOffset + 2, 2 * values.length - 1);
        storeRow(upperHalves, 2, weights, lane - lane % 8 + 2 * (lane % 4) + (lane % 8 >> 2));
      } else storeRow(values, 1, weights, lane);
      row++;
    }
    return height;
  }

  /** Multiplies each matrix by the same tokens. The results are valid until the kernel's next job. */
  multiply(x: Tensor): Tensor[] {
    const kernel = this.#kernel;
    const { job } = kernel;
    const tokens = lengthOf(x) / this.#width;
    const inputs = kernel.writeInputs(x.data as Float32Array, this.#width, this.#padded);
    if (this.#format === "q8") this.#roundTokens(inputs, tokens);
    let results = kernel.area("results", 4 * tokens * this.#blocks * BLOCK_ROWS);
    job[JOB.tokens] = tokens;
    job[JOB.results] = results;
    job[JOB.blocks] = this.#address;
    job[JOB.blockBytes] = this.#blockBytes;
    job[JOB.steps] = this.#steps;
    kernel.run(this.#format, this.#blocks);
    return this.#heights.map((height) => {
      const padded = roundUp(height, BLOCK_ROWS);
      const data = kernel.readResults(results, tokens, height, padded);
      results += 4 * tokens * padded;
      return { dims: [...x.dims.slice(0, -1), height], data };
    });
  }

  /** Quantises each token with its own scale, as finely as possible without a row's sum overflowing 32 bits. */
  #roundTokens(inputs: number, tokens: number): void {
    const kernel = this.#kernel;
    const limit = Math.min(2 ** 15 - 1, Math.floor((2 ** 31 - 1) / (INT8_LIMIT * this.#width)));
    const scales = kernel.floats(kernel.area("tables", 4 * tokens), tokens);
    const bytes = 4 * this.#padded;
    for (let token = 0; token < tokens; token++) {
      scales[token] = kernel.exports.roundToken(inputs + token * bytes, inputs + (token + 1) * bytes, limit);
    }
    kernel.job[JOB.tokenScales] = scales.byteOffset;
  }
}

/** Writes every `stride`th number of `row` into one lane of a block. */
function storeRow(
  row: ArrayLike<number>,
  stride: number,
  block: Float32Array | Uint16Array,
  lane: number,
): void {
  for (let from = 0, to = lane; from < row.length; from += stride, to += BLOCK_ROWS) block[to] = row[from];
}
