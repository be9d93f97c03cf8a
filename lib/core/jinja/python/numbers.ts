/** Python's arithmetic: integers of any size, floor division, and its ways of reading and rounding numbers. */
import { fail, refuse } from "../errors.ts";
import { LIMITS, spend } from "../limits.ts";
import { divideToNearest, scaled } from "./decimal.ts";
import { float, int, Scalar } from "./values.ts";

const TOO_BIG = 10n ** BigInt(LIMITS.digits);
const tooBig = () => fail(`the integer would pass the limit of ${LIMITS.digits} digits`);

export function bigInt(number: bigint): Scalar {
  if (Number.isSafeInteger(Number(number))) return int(Number(number));
  if (number >= TOO_BIG || -number >= TOO_BIG) tooBig();
  spendOn(number);
  return new Scalar("int", number);
}

/** Counts extra steps for long integers, which take more than linear time to multiply, divide and print. */
export function spendOn(number: number | bigint): void {
  if (typeof number === "bigint") spend(Number.isFinite(Number(number)) ? 100 : 10_000);
}

export function toFloat({ number }: Scalar): number {
  if (typeof number === "bigint" && !Number.isFinite(Number(number))) {
    fail("int too large to convert to float");
  }
  return Number(number);
}

/** Python's `int(x)`. */
export function truncate(x: number): Scalar {
  if (!Number.isFinite(x)) fail(`cannot convert float ${Number.isNaN(x) ? "NaN" : "infinity"} to integer`);
  return bigInt(BigInt(Math.trunc(x)));
}

/** The remainder takes the divisor's sign. */
function modulo(a: number, b: number): number {
  const rest = a % b;
  if (rest === 0) return b < 0 ? -0 : 0;
  return rest < 0 !== b < 0 ? rest + b : rest;
}

function floorDivide(a: number, b: number): number {
  const rest = a % b;
  const quotient = Math.round((a - rest) / b) - Number(rest !== 0 && rest < 0 !== b < 0);
  return quotient === 0 ? 0 * (a / b) : quotient;
}

function power(a: number, b: number): number {
  if (a === 1 || (a === -1 && Math.abs(b) === Infinity)) return 1;
  if (!Number.isFinite(a) || !Number.isFinite(b)) return a ** b;
  if (a === 0 && b < 0) fail("0.0 cannot be raised to a negative power");
  if (a < 0 && !Number.isInteger(b)) refuse("a complex number");
  // JavaScript's own power can be off in the last digit, as in 10 ** -5.
  const result = a === 10 && Number.isSafeInteger(b) ? Number(`1e${b}`) : a ** b;
  return Number.isFinite(result) ? result : fail("Numerical result out of range");
}

const bigModulo = (a: bigint, b: bigint) => (a % b + b) % b;

function bigPower(a: bigint, b: bigint): bigint {
  if (a >= -1n && a <= 1n) return b ? a ** (2n - b % 2n) : 1n;
  const bits = (a.toString(2).length - 2) * Number(b);
  if (bits > LIMITS.digits * 4 || b > LIMITS.digits * 4) tooBig();
  return a ** b;
}

export type Arithmetic = "+" | "-" | "*" | "/" | "//" | "%" | "**";

/** An operator on floats and, where its result is an integer, on big integers. */
type Operation = [onFloats: (a: number, b: number) => number, onIntegers?: (a: bigint, b: bigint) => bigint];

const ARITHMETIC: Record<Arithmetic, Operation> = {
  "+": [(a, b) => a + b, (a, b) => a + b],
  "-": [(a, b) => a - b, (a, b) => a - b],
  "*": [(a, b) => a * b, (a, b) => a * b],
  "/": [(a, b) => a / b],
  "//": [floorDivide, (a, b) => (a - bigModulo(a, b)) / b],
  "%": [modulo, bigModulo],
  "**": [power, bigPower],
};

export function calculate(operator: Arithmetic, a: Scalar, b: Scalar): Scalar {
  const [onFloats, onIntegers] = ARITHMETIC[operator];
  if (b.number === 0 && (operator[0] === "/" || operator === "%")) fail("division by zero");
  if (!onIntegers || a.kind === "float" || b.kind === "float" || (operator === "**" && b.number < 0)) {
    return float(onFloats(toFloat(a), toFloat(b)));
  }
  if (typeof a.number === "number" && typeof b.number === "number" && operator !== "**") {
    const result = onFloats(a.number, b.number);
    if (Number.isSafeInteger(result)) return int(result);
  }
  spend(10);
  spendOn(a.number);
  spendOn(b.number);
  return bigInt(onIntegers(BigInt(a.number), BigInt(b.number)));
}

export function negate({ kind, number }: Scalar): Scalar {
  if (typeof number === "bigint") return bigInt(-number);
  return kind === "float" ? float(-number) : int(-number);
}

/** -0.0 counts as negative too. */
export const isNegative = ({ number }: Scalar): boolean => number < 0 || Object.is(number, -0);

/** Python's `round(x, places)`: ties go to the even digit, and an integer stays one. */
export function round(x: Scalar, places: number): Scalar {
  spend(200);
  if (x.kind === "float") {
    if (!Number.isFinite(x.number) || places > 330) return x;
    places = Math.max(places, -330);
    return float(Number(`${isNegative(x) ? "-" : ""}${scaled(Number(x.number), places)}e${-places}`));
  }
  const unit = BigInt(calculate("**", int(10), int(Math.max(-places, 0))).number);
  const sign = isNegative(x) ? -1n : 1n;
  return bigInt(divideToNearest(BigInt(x.number) * sign, unit) * unit * sign);
}

/** A number as `int()` and `float()` see it: any script's digits, no `_` between them, in lower case. */
function tidy(text: string): string {
  spend(text.length);
  const ascii = text.replace(/(?![0-9])\p{Nd}/gu, (digit) => {
    let value = 0;
    while (/\p{Nd}/u.test(String.fromCodePoint(digit.codePointAt(0)! - value - 1))) value++;
    return String(value % 10);
  });
  return ascii.trim().toLowerCase();
}

export function readFloat(text: string): number | undefined {
  const bare = tidy(text).replace(/(?<=\d)_(?=\d)/g, "");
  if (/^[-+]?nan$/.test(bare)) return NaN;
  if (/^[-+]?inf(inity)?$/.test(bare)) return bare[0] === "-" ? -Infinity : Infinity;
  return /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/.test(bare) ? Number(bare) : undefined;
}

const BASES: Record<string, number> = { "0b": 2, "0o": 8, "0x": 16 };

/** With base 0, the prefix decides. */
export function readInteger(text: string, base: number): Scalar | undefined {
  let [, sign, digits] = /^([-+]?)(.*)$/s.exec(tidy(text))!;
  const prefixed = BASES[digits.slice(0, 2)];
  if (prefixed && (base === 0 || base === prefixed)) {
    base = prefixed;
    digits = digits.replace(/^.._?/, "");
  }
  base ||= 10;
  if (base < 2 || base > 36) return;
  if (digits.length > LIMITS.digits || !/^[\da-z]+(_[\da-z]+)*$/.test(digits)) return;
  spend(digits.length * 20);
  let number = 0n;
  for (const digit of digits.replaceAll("_", "")) {
    if (parseInt(digit, 36) >= base) return;
    number = number * BigInt(base) + BigInt(parseInt(digit, 36));
  }
  return bigInt(sign === "-" ? -number : number);
}
