/** Remembers the tokens of recent words. Most words of a text have been seen before. */
import { emit, type Output, output, type Segmenter } from "./stage.ts";
import { mix } from "./vocabulary.ts";

const LONGEST_WORD = 96;
const SLOTS = 1 << 17;
const CAPACITY = 1 << 20;
const LONGEST_SHORT_WORD = 12;
const SHORT_SLOTS = 1 << 15;

/**
 * Words are kept as numbers in one array of fixed size, which is emptied when full. So memory is constant, a hit
 * allocates nothing, and no key keeps alive the long text that it was cut from.
 *
 * An entry is: the word's length, its characters, the token count, then ID, start and end of each token.
 */
export function caching(model: Segmenter): Segmenter {
  const slots = new Int32Array(SLOTS);
  const entries = new Int32Array(CAPACITY);
  let used = 1;
  let words = 0;

  function remember(text: string, from: number, to: number, slot: number): void {
    const found = output(true);
    model(text, from, to, false, found);
    slots[slot] = used;
    entries[used++] = to - from;
    for (let i = from; i < to; i++) entries[used++] = text.charCodeAt(i);
    entries[used++] = found.ids.length;
    for (let i = 0; i < found.ids.length; i++) {
      entries[used++] = found.ids[i];
      entries[used++] = found.starts[i] - from;
      entries[used++] = found.ends[i] - from;
    }
    words++;
  }

  /** Emits a word's tokens. Returns its ID if it is one token from end to end, and otherwise -1. */
  function lookUp(text: string, from: number, to: number, out: Output): number {
    // Room for the longest entry, even if each byte of each character became several tokens.
    if (words >= SLOTS / 2 || used > CAPACITY - 64 * LONGEST_WORD) {
      slots.fill(0);
      used = 1;
      words = 0;
    }
    let hash = 0;
    for (let i = from; i < to; i++) hash = mix(hash, text.charCodeAt(i));
    for (let slot = hash & (SLOTS - 1);; slot = (slot + 1) & (SLOTS - 1)) {
      if (slots[slot] === 0) remember(text, from, to, slot);
      let at = slots[slot];
      if (entries[at++] !== to - from) continue;
      let i = from;
      while (i < to && entries[at++] === text.charCodeAt(i)) i++;
      if (i < to) continue;
      const isWhole = entries[at] === 1 && entries[at + 2] === 0 && entries[at + 3] === to - from;
      const id = isWhole ? entries[at + 1] : -1;
      for (let left = entries[at++]; left > 0; left--, at += 3) {
        emit(out, entries[at], from + entries[at + 1], from + entries[at + 2]);
      }
      return id;
    }
  }

  // Most words are short, Latin and one token. Such a word's characters fit in three numbers, which lie beside its ID,
  // so finding it reads memory once. A new word replaces any other word in its slot.
  const short = new Int32Array(4 * SHORT_SLOTS);

  return (text, from, to, first, out) => {
    if (to - from > LONGEST_WORD) return model(text, from, to, first, out);
    let isShort = to - from <= LONGEST_SHORT_WORD;
    let low = 0;
    let middle = 0;
    let high = 0;
    for (let i = from; isShort && i < to; i++) {
      const code = text.charCodeAt(i);
      isShort = code > 0 && code < 256;
      high = (high << 8) | (middle >>> 24);
      middle = (middle << 8) | (low >>> 24);
      low = (low << 8) | code;
    }
    const at = 4 * (mix(0, low ^ Math.imul(middle ^ high, 31)) & (SHORT_SLOTS - 1));
    if (isShort && short[at] === low && short[at + 1] === middle && short[at + 2] === high) {
      return emit(out, short[at + 3], from, to);
    }
    const id = lookUp(text, from, to, out);
    if (!isShort || id < 0) return;
    short[at] = low;
    short[at + 1] = middle;
    short[at + 2] = high;
    short[at + 3] = id;
  };
}
