/** Seeded randomness for property tests. */
export function seeded(seed) {
  const next = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const below = (n) => Math.floor(next() * n);
  const pick = (items) => items[below(items.length)];
  const text = (parts, most) => Array.from({ length: below(most + 1) }, () => pick(parts)).join("");
  return { next, below, pick, text };
}
