/** e^x for softmax, which needs it for every token of the vocabulary at every step. `Math.exp` is much slower. */

const STEPS_PER_UNIT = 64;
/** Below this, e^x is 0 in float32. */
const LOWEST = -104;

const POWERS = Float64Array.from(
  { length: -LOWEST * STEPS_PER_UNIT + 1 },
  (_, step) => Math.exp(-step / STEPS_PER_UNIT),
);

/** For x ≤ 0, to eleven digits: the next larger power from a table, times the Taylor series of the rest. */
export function expOfNegative(x: number): number {
  if (x < LOWEST) return 0;
  const step = -x * STEPS_PER_UNIT | 0;
  const rest = x + step / STEPS_PER_UNIT;
  return POWERS[step] * (1 + rest * (1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24)))));
}
