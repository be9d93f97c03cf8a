/** How much two texts, or two lists of IDs, have in common at their start. */
export function sharedLength<T>(first: ArrayLike<T>, second: ArrayLike<T>): number {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;
  return length;
}
