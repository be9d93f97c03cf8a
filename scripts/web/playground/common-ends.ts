/** How many items at the start, and then at the end, two lists or strings have in common. */
export function commonEnds<T>(
  a: ArrayLike<T>,
  b: ArrayLike<T>,
  equal: (a: T, b: T) => boolean,
): [head: number, tail: number] {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && equal(a[head], b[head])) head++;
  while (head + tail < most && equal(a[a.length - 1 - tail], b[b.length - 1 - tail])) tail++;
  return [head, tail];
}
