/** The KV cache: the keys and values that each layer has computed for the tokens so far. */
import type { Architecture } from "./config.ts";
import type { Session, Tensor } from "./session.ts";

/**
 * The graph reads the cache in place, as one block of slots for each row. A block has up to
 * this many spare slots, so that the blocks rarely have to be moved to grow.
 */
const STRIDE = 16;

const roundUp = (length: number) => Math.ceil(length / STRIDE) * STRIDE;

/** Frees the memory of a generation that the caller abandoned. */
const dropped = new FinalizationRegistry((free: () => void) => free());

export class KvCache {
  /** How many tokens of each row it holds. */
  length = 0;
  /** How many slots the graph sees in each row. Those past `length` hold zeros. */
  places = 0;
  readonly free: () => void;
  /** How many floats one token takes in one tensor. */
  readonly #width: number;
  readonly #rows: number;
  readonly #tensors: Float32Array[] = [];

  /** Sets room aside for `rows` rows of `capacity` tokens. */
  constructor(session: Session, architecture: Architecture, rows: number, capacity: number) {
    this.#width = architecture.keyValueHeads * architecture.headSize;
    this.#rows = rows;
    this.free = freeing(session, this.#tensors);
    try {
      while (this.#tensors.length < 2 * architecture.layers) {
        this.#tensors.push(session.allocate(rows * roundUp(capacity) * this.#width));
      }
    } catch (error) {
      this.free();
      throw error;
    }
    dropped.register(this, this.free);
  }

  clear(): void {
    this.length = this.places = 0;
  }

  inputs(): Record<string, Tensor> {
    const dims = [this.#rows, this.places, this.#width];
    const length = this.#rows * this.places * this.#width;
    return Object.fromEntries(
      this.#tensors.map((data, index) => [`cache.${index}`, { dims, data: data.subarray(0, length) }]),
    );
  }

  /** Stores the graph's `fresh` output, which has `count` new tokens for each row. */
  append(fresh: Float32Array, count: number): void {
    if (this.length + count > this.places) this.#spread(roundUp(this.length + count));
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

  /** Moves the rows' blocks apart, starting with the last, so that each has this many slots. */
  #spread(places: number): void {
    const before = this.places * this.#width;
    const after = places * this.#width;
    for (const tensor of this.#tensors) {
      for (let row = this.#rows - 1; row >= 0; row--) {
        tensor.copyWithin(row * after, row * before, (row + 1) * before);
        tensor.fill(0, row * after + before, (row + 1) * after);
      }
    }
    this.places = places;
  }
}

/** This is outside the class, so that the function it returns holds no reference to the cache. */
function freeing(session: Session, tensors: Float32Array[]): () => void {
  return () => tensors.splice(0).forEach((tensor) => session.free(tensor));
}
