/**
 * A short cut for byte-level BPE. Most merges in a Chinese word only put each character together again from its three
 * bytes. If no merge with a neighbour can come before those, the word may start from the character's token, and it
 * ends with the same tokens.
 */
import type { Merges } from "./merges.ts";
import type { Strings } from "./tables.ts";
import { BYTE_SPELLINGS, type Vocabulary } from "./vocabulary.ts";

const NEVER = 2 ** 30;
const BYTE_BY_SPELLING = new Uint8Array(512);
BYTE_SPELLINGS.forEach((spelling, byte) => BYTE_BY_SPELLING[spelling] = byte);

/** The byte whose spelling starts at `at`, in the UTF-8 of a token. A spelling takes one byte or two. */
export function byteAt(spelled: Uint8Array, at: number): number {
  return spelled[at] < 128
    ? spelled[at]
    : BYTE_BY_SPELLING[((spelled[at] & 7) << 6) | (spelled[at + 1] & 63)];
}

function byteBefore(spelled: Uint8Array, at: number): number {
  return byteAt(spelled, at - (spelled[at - 1] < 128 ? 1 : 2));
}

/** The length in `spelled` of the character that starts with this byte, if it has two or three bytes. Otherwise 0. */
export function spelledLength(byte: number): number {
  if (byte < 0xc0 || byte >= 0xf0) return 0;
  return byte < 0xe0 ? 4 : 6;
}

export class Characters {
  /** The ID of each byte, or -1. */
  readonly byteIds: Int32Array;
  readonly #merges: Merges;
  /** For two bytes side by side, the lowest rank of a merge there that takes a part of a character. */
  readonly #partRanks = new Int32Array(256 * 256).fill(NEVER);
  /** For each character that was seen: its ID, and 1 + the highest rank among its merges, or NEVER. */
  readonly #known = new Int32Array(2 * 0x10000);

  constructor({ bytes, bounds }: Strings, merges: Merges, vocabulary: Vocabulary) {
    this.#merges = merges;
    this.byteIds = Int32Array.from(BYTE_SPELLINGS, (code) => vocabulary.id(String.fromCharCode(code)) ?? -1);
    for (let rank = (bounds.length >> 1) - 1; rank >= 0; rank--) {
      const middle = bounds[2 * rank + 1];
      const first = byteAt(bytes, middle);
      const isLeftPart = byteAt(bytes, bounds[2 * rank]) >> 6 === 2;
      const isRightPart = bounds[2 * rank + 2] - middle < spelledLength(first);
      if (isLeftPart || isRightPart) this.#partRanks[256 * byteBefore(bytes, middle) + first] = rank;
    }
  }

  /** The ID of the character `code`, at `from` to `to` in a word of `size`, if it is safe to start from. Otherwise -1. */
  wholeId(code: number, spelled: Uint8Array, from: number, to: number, size: number): number {
    if (this.#known[2 * code + 1] === 0) this.#learn(code, spelled, from, to);
    const needed = this.#known[2 * code + 1];
    const isSafe = needed !== NEVER && (from === 0 || this.#partRank(spelled, from) >= needed) &&
      (to === size || this.#partRank(spelled, to) >= needed);
    return isSafe ? this.#known[2 * code] : -1;
  }

  #partRank(spelled: Uint8Array, at: number): number {
    return this.#partRanks[256 * byteBefore(spelled, at) + byteAt(spelled, at)];
  }

  /** Merges the character's bytes by themselves. */
  #learn(code: number, spelled: Uint8Array, from: number, to: number): void {
    const merges = this.#merges;
    const ids: number[] = [];
    for (let at = from; at < to; at += 2) ids.push(this.byteIds[byteAt(spelled, at)]);
    let highest = -1;
    this.#known[2 * code + 1] = NEVER;
    while (ids.length > 1) {
      const left = merges.rank(ids[0], ids[1]);
      const right = ids.length > 2 ? merges.rank(ids[1], ids[2]) : -1;
      const at = right >= 0 && (left < 0 || right < left) ? 1 : 0;
      const rank = at === 1 ? right : left;
      if (rank < 0) return;
      ids.splice(at, 2, merges.result(rank));
      highest = Math.max(highest, rank);
    }
    // Converted vocabularies can have a merge that uses a token, ranked before the merge that makes it.
    if (merges.firstUse(ids[0]) <= highest) return;
    this.#known[2 * code] = ids[0];
    this.#known[2 * code + 1] = highest + 1;
  }
}
