/** Floats in decimal, digit for digit as Python writes them. */
import { spend } from "../limits.ts";

/** `1.0`, `1e-07`, `1e+16`: the same shortest digits as JavaScript's, in Python's notation. */
export function floatRepr(x: number): string {
  if (Number.isNaN(x)) return "nan";
  if (!Number.isFinite(x)) return x > 0 ? "inf" : "-inf";
  const size = Math.abs(x);
  if (size >= 1e16 || (size < 1e-4 && size > 0)) return x.toExponential().replace(/e(.)(\d)$/, "e$10$2");
  if (Object.is(x, -0)) return "-0.0";
  return Number.isInteger(x) ? `${x}.0` : String(x);
}

/** The quotient of two positive integers; a tie goes to the even one. */
export function divideToNearest(a: bigint, b: bigint): bigint {
  const [quotient, twice] = [a / b, a % b * 2n];
  return twice > b || (twice === b && quotient % 2n) ? quotient + 1n : quotient;
}

/** |x| × 10^places, rounded from the float's exact value. `toFixed` would round 2.5 up, and Python does not. */
export function scaled(x: number, places: number): bigint {
  let halvings = 0n;
  for (x = Math.abs(x); !Number.isInteger(x); x *= 2) halvings++;
  spend(Number(halvings) + Math.abs(places));
  const power = (exponent: number) => 10n ** BigInt(Math.max(exponent, 0));
  return divideToNearest(BigInt(x) * power(places), power(-places) << halvings);
}

/** |x| with so many places after the point. */
export function fixed(x: number, places: number): string {
  const digits = String(scaled(x, places)).padStart(places + 1, "0");
  return places ? `${digits.slice(0, -places)}.${digits.slice(-places)}` : digits;
}

/** |x| as `1.50e+03`. */
export function scientific(x: number, places: number): string {
  let exponent = Number(x.toExponential(30).split("e")[1]);
  let digits = String(scaled(x, places - exponent)).padEnd(places + 1, "0");
  if (digits.length > places + 1) [digits, exponent] = [digits.slice(0, -1), exponent + 1];
  const power = (exponent < 0 ? "-" : "+") + String(Math.abs(exponent)).padStart(2, "0");
  return `${digits[0]}${places ? "." : ""}${digits.slice(1)}e${power}`;
}
