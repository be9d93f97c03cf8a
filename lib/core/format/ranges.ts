/** Tokens, spans and masks are all sorted ranges of one text. These helpers lay one kind over another. */

export interface Range {
  start: number;
  end: number;
}

/** The index of the first range that ends after `position`. */
export function firstAfter(ranges: readonly Range[], position: number): number {
  let low = 0;
  let high = ranges.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ranges[middle].end > position) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The ranges that share a character with `start`…`end`. */
export function overlapping<R extends Range>(ranges: readonly R[], start: number, end: number): R[] {
  const found = [];
  for (let i = firstAfter(ranges, start); start < end && i < ranges.length && ranges[i].start < end; i++) {
    if (ranges[i].start < ranges[i].end) found.push(ranges[i]);
  }
  return found;
}
