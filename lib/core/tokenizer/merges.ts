/** Byte-pair encoding's one rule: join the neighbours whose merge was learned earliest, until none is left. */
import { quote } from "../host/options.ts";
import type { Strings } from "./tables.ts";
import { toText } from "./utf8.ts";
import { mix, tableSize, type Vocabulary } from "./vocabulary.ts";

/** A word as a linked list of symbols. Merging lengthens the left one and unlinks the right one. */
export class Word {
  count = 0;
  readonly ids: Int32Array;
  /** How many bytes of the spelling each symbol covers. */
  readonly sizes: Int32Array;
  readonly next: Int32Array;
  readonly previous: Int32Array;
  /** The rank of the merge of each symbol with the next, or -1. */
  readonly ranks: Int32Array;

  constructor(capacity: number) {
    this.ids = new Int32Array(capacity);
    this.sizes = new Int32Array(capacity);
    this.next = new Int32Array(capacity);
    this.previous = new Int32Array(capacity);
    this.ranks = new Int32Array(capacity);
  }

  add(id: number, size: number): void {
    const at = this.count++;
    this.ids[at] = id;
    this.sizes[at] = size;
    this.next[at] = at + 1;
    this.previous[at] = at - 1;
  }
}

/** A queued merge is one number, `rank * PLACES + place`, so the smallest is the leftmost merge of the lowest rank. */
const PLACES = 2 ** 30;

export class Merges {
  /** A hash table of left ID, right ID and rank + 1. They lie together, so a look-up reads memory once. */
  readonly #table: Int32Array;
  /** The ID that each merge gives, by rank. */
  readonly #results: Int32Array;
  readonly #mask: number;

  /** `prefix` is the length in bytes of the mark (such as `##`) that a right half loses when it is joined. */
  constructor({ bytes, bounds }: Strings, vocabulary: Vocabulary, prefix: number) {
    const count = (bounds.length - 1) >> 1;
    const table = new Int32Array(3 * tableSize(count));
    this.#table = table;
    this.#results = new Int32Array(count);
    this.#mask = tableSize(count) - 1;
    for (let rank = 0; rank < count; rank++) {
      const start = bounds[2 * rank];
      const middle = bounds[2 * rank + 1];
      const end = bounds[2 * rank + 2];
      const left = vocabulary.find(bytes, start, middle);
      const right = vocabulary.find(bytes, middle, end);
      if (prefix > 0) bytes.copyWithin(middle, middle + prefix, end);
      const result = vocabulary.find(bytes, start, end - prefix);
      if (left < 0 || right < 0 || result < 0) {
        const merged = quote(toText(bytes, start, end - prefix));
        throw new Error(`model.merges[${rank}], into ${merged}, uses a token that is not in model.vocab`);
      }
      this.#results[rank] = result;
      const at = this.#place(left, right);
      table[at] = left;
      table[at + 1] = right;
      table[at + 2] = rank + 1;
    }
  }

  /** The rank of the merge of two IDs, or -1. */
  rank(left: number, right: number): number {
    return this.#table[this.#place(left, right) + 2] - 1;
  }

  /** The ID that the merge of this rank gives. */
  result(rank: number): number {
    return this.#results[rank];
  }

  /** Merges in place. The queue keeps a word of a million characters near linear. */
  apply(word: Word): void {
    const { count, ids, sizes, next, previous, ranks } = word;
    const queue: number[] = [];
    for (let at = 0; at < count; at++) this.#consider(word, at, queue);
    while (queue.length > 0) {
      const least = pop(queue);
      const rank = Math.floor(least / PLACES);
      const at = (least - rank * PLACES) | 0;
      if (ranks[at] !== rank) continue; // One of the two symbols has merged since this was queued.
      const right = next[at];
      ids[at] = this.#results[rank];
      sizes[at] += sizes[right];
      ranks[right] = -1;
      next[at] = next[right];
      if (next[at] < count) previous[next[at]] = at;
      this.#consider(word, at, queue);
      if (at > 0) this.#consider(word, previous[at], queue);
    }
  }

  #consider({ count, ids, next, ranks }: Word, at: number, queue: number[]): void {
    ranks[at] = next[at] < count ? this.rank(ids[at], ids[next[at]]) : -1;
    if (ranks[at] >= 0) push(queue, ranks[at] * PLACES + at);
  }

  #place(left: number, right: number): number {
    const table = this.#table;
    for (let slot = mix(mix(0, left), right);; slot++) {
      const at = 3 * (slot & this.#mask);
      if (table[at + 2] === 0 || (table[at] === left && table[at + 1] === right)) return at;
    }
  }
}

function push(heap: number[], value: number): void {
  let at = heap.length;
  while (at > 0) {
    const parent = (at - 1) >> 1;
    if (heap[parent] <= value) break;
    heap[at] = heap[parent];
    at = parent;
  }
  heap[at] = value;
}

function pop(heap: number[]): number {
  const least = heap[0];
  const value = heap.pop()!;
  let at = 0;
  for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
    if (child + 1 < heap.length && heap[child + 1] < heap[child]) child++;
    if (heap[child] >= value) break;
    heap[at] = heap[child];
  }
  if (heap.length > 0) heap[at] = value;
  return least;
}
