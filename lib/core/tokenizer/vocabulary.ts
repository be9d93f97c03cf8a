/** The model's tokens and their IDs. It is a hash table over UTF-8 bytes, so loading it makes no strings. */
import type { Strings } from "./tables.ts";
import { toBytes, toText } from "./utf8.ts";

export class Vocabulary {
  readonly size: number;
  readonly #bytes: Uint8Array;
  readonly #bounds: Int32Array;
  readonly #ids: Int32Array;
  /** Entry numbers, counted from 1, by the hash of the spelling. */
  readonly #slots: Int32Array;
  /** Entry numbers, counted from 1, by ID. */
  readonly #entries: Int32Array;
  /** A cache of the spellings as strings, by ID. */
  readonly #texts = new Map<number, string>();

  constructor({ bytes, bounds, numbers }: Strings) {
    this.size = numbers.length;
    this.#bytes = bytes.slice(0, bounds[this.size]);
    this.#bounds = new Int32Array(bounds);
    this.#ids = new Int32Array(numbers);
    this.#slots = new Int32Array(tableSize(this.size));
    this.#entries = new Int32Array(numbers.reduce((a, b) => Math.max(a, b), 0) + 1);
    for (let k = 0; k < this.size; k++) {
      this.#slots[this.#slot(this.#bytes, bounds[k], bounds[k + 1])] = k + 1;
      this.#entries[numbers[k]] = k + 1;
    }
  }

  /** The highest ID plus one. It is more than `size` if the IDs have gaps. */
  get idCount(): number {
    return this.#entries.length;
  }

  /** The ID that these bytes spell, or -1. */
  find(bytes: Uint8Array, from: number, to: number): number {
    const entry = this.#slots[this.#slot(bytes, from, to)];
    return entry === 0 ? -1 : this.#ids[entry - 1];
  }

  id(token: string): number | undefined {
    const bytes = toBytes(token);
    const id = this.find(bytes, 0, bytes.length);
    return id < 0 ? undefined : id;
  }

  token(id: number): string | undefined {
    const entry = this.#entries[id];
    if (entry && !this.#texts.has(id)) {
      this.#texts.set(id, toText(this.#bytes, this.#bounds[entry - 1], this.#bounds[entry]));
    }
    return this.#texts.get(id);
  }

  entries(): [token: string, id: number][] {
    return Array.from(this.#ids, (id) => [this.token(id)!, id]);
  }

  /** The slot that holds this spelling, or the empty one where it would go. */
  #slot(bytes: Uint8Array, from: number, to: number): number {
    const slots = this.#slots;
    const bounds = this.#bounds;
    const own = this.#bytes;
    let hash = 0;
    for (let i = from; i < to; i++) hash = mix(hash, bytes[i]);
    for (let slot = hash & (slots.length - 1);; slot = (slot + 1) & (slots.length - 1)) {
      const entry = slots[slot];
      if (entry === 0) return slot;
      let at = bounds[entry - 1];
      if (bounds[entry] - at !== to - from) continue;
      let i = from;
      while (i < to && own[at++] === bytes[i]) i++;
      if (i === to) return slot;
    }
  }
}

/** Adds one number to a hash. */
export function mix(hash: number, value: number): number {
  hash = Math.imul(hash + value + 1, 0x9e3779b1);
  return hash ^ (hash >>> 15);
}

/** A power of two that leaves a hash table at least a third empty. */
export function tableSize(entries: number): number {
  return 1 << Math.ceil(Math.log2(1.5 * entries + 2));
}

let unprintable = 0;
/** Byte-level vocabularies spell each byte as one printable character: a space is `Ġ`, a newline `Ċ`. */
export const BYTE_SPELLINGS: readonly number[] = Array.from(
  { length: 256 },
  (_, byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173) ? byte : 256 + unprintable++,
);

/** How a vocabulary with byte fallback spells a byte: `<0x0A>`. */
export function fallbackSpelling(byte: number): string {
  return `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`;
}
