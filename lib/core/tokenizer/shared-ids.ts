/** How many IDs two lists have in common at their start. */
export function sharedIds(first: readonly number[], second: readonly number[]): number {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;
  return length;
}
