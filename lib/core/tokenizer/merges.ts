/** Byte-pair encoding's one rule: join the neighbours whose merge was learned earliest, until none is left. */
import { quote } from "../host/options.ts";
import type { Strings } from "./tables.ts";
import { toText } from "./utf8.ts";
import { tableSize, type Vocabulary } from "./vocabulary.ts";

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
/** In a word of up to so many symbols, looking at every pair for the next merge is faster than a queue. */
const LONGEST_SCANNED = 96;

export class Merges {
  /** A hash table of left ID, right ID and rank + 1. They lie together, so a look-up reads memory once. */
  readonly #table: Int32Array;
  /** The ID that each merge gives, by rank. */
  readonly #results: Int32Array;
  /** By ID, the lowest rank of a merge that has it as a half. */
  readonly #firstUses: Int32Array;
  readonly #mask: number;
  readonly #shift: number;
  /** One bit for each hash that a merge has. Most pairs have no merge, and this is small enough to stay in the cache. */
  readonly #filter = new Int32Array(1 << 16);

  /** `prefix` is the length in bytes of the mark (such as `##`) that a right half loses when it is joined. */
  constructor({ bytes, bounds }: Strings, vocabulary: Vocabulary, prefix: number) {
    const count = (bounds.length - 1) >> 1;
    const table = new Int32Array(3 * tableSize(count));
    this.#table = table;
    this.#results = new Int32Array(count);
    const firstUses = this.#firstUses = new Int32Array(vocabulary.idCount).fill(PLACES);
    this.#mask = tableSize(count) - 1;
    this.#shift = Math.clz32(this.#mask);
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
      firstUses[left] = Math.min(firstUses[left], rank);
      firstUses[right] = Math.min(firstUses[right], rank);
      const hash = hashOf(left, right);
      this.#filter[hash >>> 16] |= 1 << (hash >>> 11);
      const at = this.#place(hash, left, right);
      table[at] = left;
      table[at + 1] = right;
      table[at + 2] = rank + 1;
    }
  }

  /** The rank of the merge of two IDs, or -1. */
  rank(left: number, right: number): number {
    const hash = hashOf(left, right);
    if ((this.#filter[hash >>> 16] & (1 << (hash >>> 11))) === 0) return -1;
    return this.#table[this.#place(hash, left, right) + 2] - 1;
  }

  /** The ID that the merge of this rank gives. */
  result(rank: number): number {
    return this.#results[rank];
  }

  /** The lowest rank of a merge that has this ID as a half. Without one, it is higher than any rank. */
  firstUse(id: number): number {
    return this.#firstUses[id];
  }

  /** Merges in place. */
  apply(word: Word): void {
    const { count, ids, ranks } = word;
    for (let at = 0; at < count - 1; at++) ranks[at] = this.rank(ids[at], ids[at + 1]);
    if (count > 0) ranks[count - 1] = -1;
    if (count > LONGEST_SCANNED) return this.#applyWithQueue(word);
    while (true) {
      let best = -1;
      for (let at = 0, lowest = PLACES; at < count; at++) {
        const rank = ranks[at] & (2 * PLACES - 1); // This makes -1 the largest.
        if (rank >= lowest) continue;
        lowest = rank;
        best = at;
      }
      if (best < 0) return;
      this.#join(word, best);
    }
  }

  /** The queue keeps a word of a million characters near linear. */
  #applyWithQueue(word: Word): void {
    const { count, previous, ranks } = word;
    const queue: number[] = [];
    function enqueue(at: number): void {
      if (ranks[at] >= 0) push(queue, ranks[at] * PLACES + at);
    }
    for (let at = 0; at < count; at++) enqueue(at);
    while (queue.length > 0) {
      const least = pop(queue);
      const rank = Math.floor(least / PLACES);
      const at = (least - rank * PLACES) | 0;
      if (ranks[at] !== rank) continue; // One of the two symbols has merged since this was queued.
      this.#join(word, at);
      enqueue(at);
      if (at > 0) enqueue(previous[at]);
    }
  }

  /** Joins a symbol with the next, and ranks the two new pairs. */
  #join({ count, ids, sizes, next, previous, ranks }: Word, at: number): void {
    const right = next[at];
    const following = next[right];
    const id = this.#results[ranks[at]];
    ids[at] = id;
    sizes[at] += sizes[right];
    next[at] = following;
    ranks[right] = -1;
    ranks[at] = following < count ? this.rank(id, ids[following]) : -1;
    if (following < count) previous[following] = at;
    if (at > 0) ranks[previous[at]] = this.rank(ids[previous[at]], id);
  }

  #place(hash: number, left: number, right: number): number {
    const table = this.#table;
    for (let slot = hash >>> this.#shift;; slot++) {
      const at = 3 * (slot & this.#mask);
      if (table[at + 2] === 0 || (table[at] === left && table[at + 1] === right)) return at;
    }
  }
}

/** The high bits are the well mixed ones. */
function hashOf(left: number, right: number): number {
  return Math.imul(Math.imul(left, 0x85ebca6b) ^ right, 0x9e3779b1);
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
