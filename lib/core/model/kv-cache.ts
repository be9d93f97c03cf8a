/** The KV cache of the device "cpu": the keys and values that each layer has computed for the tokens so far. */
import type { Architecture } from "./config.ts";
import type { Cache, Sequence } from "./decoder.ts";
import type { Tensor } from "./session.ts";

/** Hides a token from attention. With -Infinity, a token that may look at nothing would give NaN. */
const HIDDEN = -1e30;

/**
 * The graph reads the cache as one block of slots for each row. A block has up to this many spare slots, so that
 * the blocks rarely have to be moved to grow.
 */
const STRIDE = 16;

export class KvCache implements Cache {
  length = 0;
  /** How many slots the graph sees in each row. Those past `length` are hidden from attention. */
  places = 0;
  /** How many floats one token takes in one tensor. */
  readonly #width: number;
  readonly #rows: number;
  #tensors: Float32Array[];

  constructor({ keyValueHeads, headSize, layers }: Architecture, rows: number) {
    this.#width = keyValueHeads * headSize;
    this.#rows = rows;
    this.#tensors = Array(2 * layers).fill(new Float32Array());
  }

  truncate(length: number): void {
    this.length = Math.min(this.length, length);
    this.#resize(this.length);
  }

  free(): void {
    this.truncate(0);
  }

  /** The graph's inputs for the next `count` tokens of each row. */
  inputs(rows: Sequence[], count: number): Record<string, Tensor> {
    const dims = [this.#rows, this.places, this.#width];
    const cached = this.#tensors.map((data, index) => [`cache.${index}`, { dims, data }]);
    return { ...Object.fromEntries(cached), visible: visibility(rows, this, count) };
  }

  /** Stores the graph's `fresh` output, which has `count` new tokens for each row. */
  append(fresh: Float32Array, count: number): void {
    this.#resize(this.length + count);
    let from = 0;
    for (let row = 0; row < this.#rows; row++) {
      for (let place = this.length; place < this.length + count; place++) {
        for (const tensor of this.#tensors) {
          tensor.set(fresh.subarray(from, from + this.#width), (row * this.places + place) * this.#width);
          from += this.#width;
        }
      }
    }
    this.length += count;
  }

  /** Gives each row's block room for this many tokens. A tensor's buffer is replaced only when it is full. */
  #resize(length: number): void {
    const places = Math.ceil(length / STRIDE) * STRIDE;
    if (places === this.places) return;
    const [before, after] = [this.places * this.#width, places * this.#width];
    const size = this.#rows * after;
    this.#tensors = this.#tensors.map((old) => {
      const isReused = after > before && old.buffer.byteLength >= 4 * size;
      const tensor = new Float32Array(isReused ? old.buffer : new ArrayBuffer(5 * size), 0, size);
      // The last row moves first, so that none is overwritten before it has moved.
      for (let row = this.#rows - 1; row >= 0; row--) {
        tensor.set(old.subarray(row * before, row * before + Math.min(before, after)), row * after);
      }
      return tensor;
    });
    this.places = places;
  }
}

/** A token looks at itself and at the tokens before it, except where the mask says that they are padding. */
function visibility(rows: Sequence[], { length, places }: KvCache, count: number): Tensor {
  const data = new Float32Array(rows.length * count * (places + count)).fill(HIDDEN);
  rows.forEach(({ mask }, row) => {
    for (let token = 0; token < count; token++) {
      const line = (row * count + token) * (places + count);
      for (let seen = 0; seen <= length + token; seen++) {
        // The new tokens come after all the cache's places, used or not.
        const column = seen < length ? seen : places + seen - length;
        if (mask[seen]) data[line + column] = 0;
      }
    }
  });
  return { dims: [rows.length, 1, count, places + count], data };
}
