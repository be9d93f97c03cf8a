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
  /** How many slots the graph sees in each row. Those past `length` are hidden from attention. */
  places = 0;
  readonly free: () => void;
  /** How many floats one token takes in one tensor. */
  readonly #width: number;
  readonly #rows: number;
  readonly #tensors: Float32Array[] = [];

  readonly #session: Session;

  constructor(session: Session, architecture: Architecture, rows: number) {
    this.#session = session;
    this.#width = architecture.keyValueHeads * architecture.headSize;
    this.#rows = rows;
    this.free = freeing(session, this.#tensors);
    while (this.#tensors.length < 2 * architecture.layers) this.#tensors.push(session.allocate(1));
    dropped.register(this, this.free);
  }

  truncate(length: number): void {
    this.length = Math.min(this.length, length);
    if (length === 0) this.places = 0;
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
    for (let [index, tensor] of this.#tensors.entries()) {
      if (tensor.length < this.#rows * after) {
        const larger = this.#session.allocate(Math.ceil(1.25 * this.#rows * after));
        larger.set(tensor);
        this.#session.free(tensor);
        this.#tensors[index] = tensor = larger;
      }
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
