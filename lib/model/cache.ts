/** The KV cache: the keys and values that each layer made of the tokens so far. */
import type { Architecture } from "./config.ts";
import type { Session, Tensor } from "./session.ts";

/**
 * The graph reads the cache where it lies, as one run of places for each row and head. Runs are kept up to
 * this much longer than the text, so that they need moving apart only now and then.
 */
const STRIDE = 16;

const roundUp = (length: number) => Math.ceil(length / STRIDE) * STRIDE;

/** Gives back the memory of a generation that was dropped half way. */
const dropped = new FinalizationRegistry((free: () => void) => free());

export class Cache {
  /** How many tokens of each row it holds. */
  length = 0;
  /** How many places the graph sees. Those past `length` hold zeros. */
  places = 0;
  readonly free: () => void;
  readonly #architecture: Architecture;
  readonly #rows: number;
  readonly #tensors: Float32Array[] = [];

  /** Sets room aside for `rows` rows of `capacity` tokens. */
  constructor(session: Session, architecture: Architecture, rows: number, capacity: number) {
    this.#architecture = architecture;
    this.#rows = rows;
    this.free = freeing(session, this.#tensors);
    const { layers, keyValueHeads, headSize } = architecture;
    try {
      while (this.#tensors.length < 2 * layers) {
        this.#tensors.push(session.allocate(rows * keyValueHeads * roundUp(capacity) * headSize));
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
    const { keyValueHeads, headSize } = this.#architecture;
    const dims = [this.#rows, keyValueHeads, this.places, headSize];
    const length = this.#rows * keyValueHeads * this.places * headSize;
    return Object.fromEntries(
      this.#tensors.map((data, index) => [`cache.${index}`, { dims, data: data.subarray(0, length) }]),
    );
  }

  /** Files the graph's `fresh` output for `count` more tokens a row. */
  append(fresh: Float32Array, count: number): void {
    const { keyValueHeads, headSize } = this.#architecture;
    if (this.length + count > this.places) this.#spread(roundUp(this.length + count));
    let from = 0;
    for (let row = 0; row < this.#rows; row++) {
      for (let place = this.length; place < this.length + count; place++) {
        for (const tensor of this.#tensors) {
          for (let run = row * keyValueHeads; run < (row + 1) * keyValueHeads; run++) {
            tensor.set(fresh.subarray(from, from += headSize), (run * this.places + place) * headSize);
          }
        }
      }
    }
    this.length += count;
  }

  #spread(places: number): void {
    const { keyValueHeads, headSize } = this.#architecture;
    const [before, after] = [this.places * headSize, places * headSize];
    for (const tensor of this.#tensors) {
      for (let run = this.#rows * keyValueHeads - 1; run >= 0; run--) {
        tensor.copyWithin(run * after, run * before, (run + 1) * before);
        tensor.fill(0, run * after + before, (run + 1) * after);
      }
    }
    this.places = places;
  }
}

/** Stands outside the class so that the function it returns does not keep the cache alive. */
function freeing(session: Session, tensors: Float32Array[]): () => void {
  return () => tensors.splice(0).forEach((tensor) => session.free(tensor));
}
