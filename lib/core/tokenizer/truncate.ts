/** Truncation only counts tokens. It may cut in the middle of a message, a sentence or a character. */
import type { Truncation } from "./settings.ts";

/** A range of one text's tokens. */
export type Window = readonly [from: number, to: number];

/**
 * Which tokens of a text, or of a pair, go in each row. The first row is what truncation keeps.
 * `sizes` are the texts' token counts, and `framing` is how many special tokens each row also holds.
 */
export function keptWindows(sizes: number[], framing: number, truncation: Truncation): Window[][] {
  if (truncation.length < framing) {
    throw new RangeError(
      `max_length is ${truncation.length}, but the special tokens alone take ${framing}. ` +
        "Raise it, or use add_special_tokens: false.",
    );
  }
  const kept = share(sizes, truncation.length - framing, truncation);
  const [firsts, seconds] = sizes.map((size, i) => windows(size, kept[i], truncation));
  if (!seconds) return firsts.map((window) => [window]);
  // Every window of one text with every window of the other, in the Rust tokenizer's order.
  const [first, ...laterFirsts] = firsts;
  return [
    [first, seconds[0]],
    ...laterFirsts.flatMap((a) => seconds.map((b) => [a, b])),
    ...seconds.slice(1).map((b) => [first, b]),
  ];
}

/** How many tokens each text may keep. */
function share(sizes: number[], room: number, { strategy, length }: Truncation): number[] {
  const [first, second = 0] = sizes;
  const excess = first + second - room;
  if (excess <= 0) return sizes;
  if (room === 0) return [0, 0];
  if (strategy === "longest_first") {
    const shorter = Math.min(first, second, room >> 1);
    if (sizes.length === 1) return [room];
    return first > second ? [room - shorter, shorter] : [shorter, room - shorter];
  }
  const which = strategy === "only_first" ? 0 : 1;
  if (which >= sizes.length) {
    throw new RangeError('truncation is "only_second", but there is no text_pair. Use truncation: true.');
  }
  if (sizes[which] <= excess) {
    throw new RangeError(
      `truncation is "${strategy}", but that text has ${
        sizes[which]
      } tokens and ${excess} must go to reach ` +
        `max_length ${length}. Raise max_length, or use "longest_first".`,
    );
  }
  return sizes.map((size, i) => i === which ? size - excess : size);
}

/** Windows of `width` tokens from the end that is kept, each repeating `stride` tokens of the one before. */
function windows(size: number, width: number, { side, stride, overflow }: Truncation): Window[] {
  if (size <= width) return [[0, size]];
  if (width === 0) return overflow ? [[0, 0], [0, size]] : [[0, 0]];
  if (overflow && stride >= width) {
    throw new RangeError(
      `stride is ${stride}, but a row has room for ${width} tokens of the text, so the window would never ` +
        "move. Use a smaller stride or a larger max_length.",
    );
  }
  const found: Window[] = [];
  for (let from = 0;; from += width - stride) {
    const to = Math.min(from + width, size);
    found.push(side === "right" ? [from, to] : [size - to, size - from]);
    if (to === size || !overflow) return found;
  }
}
