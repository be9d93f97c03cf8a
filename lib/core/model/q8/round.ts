/** Quantising: numbers become whole multiples of a scale that they share. */

export const INT8_LIMIT = 127;

/**
 * Fills `into` from `start` to `end` with whole numbers from −127 to 127, and gives the scale that takes
 * them back to `values`. So [0.5, −1.27, 0.004] becomes [50, −127, 0] and 0.01.
 */
export function round(
  values: Float32Array,
  into: Int8Array,
  start = 0,
  end = values.length,
): number {
  let peak = 0;
  for (let i = start; i < end; i++) {
    const size = Math.abs(values[i]);
    if (size <= peak) continue;
    // An integer cannot be NaN, so a NaN in the input is passed on through the scale.
    if (!Number.isFinite(size)) return NaN;
    peak = size;
  }
  const steps = peak && INT8_LIMIT / peak;
  const lift = INT8_LIMIT + 0.5;
  // Cutting off the fraction of a positive number is several times faster than Math.round.
  for (let i = start; i < end; i++) into[i] = (values[i] * steps + lift | 0) - INT8_LIMIT;
  return peak / INT8_LIMIT;
}
