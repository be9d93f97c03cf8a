/** Checks on what a caller passed. Each error names the value, the place and the remedy. */
import type { Diagnostic } from "./diagnostic.ts";

/** A value as an error message quotes it: short, on one line, with control characters escaped. */
export function quote(value: unknown): string {
  const text = describe(value);
  return printable(text.length > 80 ? `${text.slice(0, 79)}…` : text);
}

function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return "a function";
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (value instanceof Number) return value.toFixed(1); // How parseJson keeps a float with no fraction.
  return isRecord(value) ? "an object" : String(value);
}

/** Escapes what a terminal would obey or hide (escape sequences, direction overrides). Keeps `\n` and `\t`. */
export function printable(text: string): string {
  return text.replace(
    /[^\P{Cc}\n\t]|[\p{Bidi_Control}\p{Cs}\u2028\u2029]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** The known name that `name` most likely misspells, if any. Letter case and separators do not count. */
export function nearMiss(name: string, known: Iterable<string>): string | undefined {
  const normalize = (word: string) => word.toLowerCase().replace(/[-_ ]/g, "");
  const typed = normalize(name);
  let best: string | undefined;
  // A longer name may have more typing errors: none in 3 letters, one in up to 6, and two in more.
  let limit = Math.min(Math.max(Math.ceil(typed.length / 3), 1), 3);
  for (const candidate of known) {
    if (Math.abs(normalize(candidate).length - typed.length) >= limit) continue;
    const distance = editDistance(typed, normalize(candidate));
    if (distance >= limit) continue;
    best = candidate;
    limit = distance;
  }
  return best;
}

/** How many insertions, deletions, replacements and swaps turn `a` into `b`. */
function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    rows.push([i]);
    for (let j = 1; j <= b.length; j++) {
      const replaced = rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]);
      const isSwap = i > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const swapped = isSwap ? rows[i - 2][j - 2] + 1 : Infinity;
      rows[i][j] = Math.min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, replaced, swapped);
    }
  }
  return rows[a.length][b.length];
}

/** What an option may hold: a test, and the words that follow "Use" when the test fails. */
export interface Rule {
  readonly accepts: (value: unknown) => boolean;
  readonly remedy: string;
}

export const BOOLEAN: Rule = { accepts: (value) => typeof value === "boolean", remedy: "true or false" };
export const TEXT: Rule = { accepts: (value) => typeof value === "string", remedy: "a string" };
export const FUNCTION: Rule = { accepts: (value) => typeof value === "function", remedy: "a function" };
export const OBJECT: Rule = { accepts: isRecord, remedy: "an object" };
/** For an option that is checked where it is used. */
export const ANYTHING: Rule = { accepts: () => true, remedy: "" };

export function integerFrom(least: number): Rule {
  return {
    accepts: (value) => Number.isSafeInteger(value) && Number(value) >= least,
    remedy: `a whole number from ${least} up`,
  };
}

export const POSITIVE: Rule = {
  accepts: (value) => Number.isFinite(value) && Number(value) > 0,
  remedy: "a number above 0",
};

export const THREAD_COUNT: Rule = {
  accepts: (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= 64,
  remedy: "a whole number from 1 to 64",
};

export function oneOf(...choices: unknown[]): Rule {
  return { accepts: (value) => choices.includes(value), remedy: choices.map(quote).join(" or ") };
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Number);
}

export function checkValue(place: string, value: unknown, { accepts, remedy }: Rule): void {
  if (!accepts(value)) throw new TypeError(`${place} is ${quote(value)}. Use ${remedy}.`);
}

/** Refuses unknown names and wrong values. `undefined` and `null` (Python's `None`) mean "not given". */
export function checkOptions(caller: string, options: object, rules: Readonly<Record<string, Rule>>): void {
  checkValue(`${caller}: options`, options, OBJECT);
  for (const name of Object.keys(options)) {
    const value = (options as Record<string, unknown>)[name];
    if (!Object.hasOwn(rules, name)) {
      const meant = nearMiss(name, Object.keys(rules));
      const remedy = meant ? `Did you mean ${meant}?` : `Its options are ${Object.keys(rules).join(", ")}.`;
      throw new TypeError(`${caller} has no option ${quote(name)}. ${remedy}`);
    }
    if (value != null && !rules[name].accepts(value)) checkValue(`${caller}: ${name}`, value, rules[name]);
  }
}

/** A diagnostic as one text: what is wrong, and then what to do. */
export function fullMessage({ message, remedy }: Pick<Diagnostic, "message" | "remedy">): string {
  return remedy ? `${message} ${remedy}` : message;
}

let receiveWarning = (message: string): void => console.warn(`tokenwalk: ${message}`);

/** Sends warnings to `receive` until the function that it returns is called. A lesson shows them in its results. */
export function redirectWarnings(receive: (message: string) => void): () => void {
  const before = receiveWarning;
  receiveWarning = receive;
  return () => void (receiveWarning = before);
}

/** Tells the user that something had no effect, or a surprising one. */
export function warn(message: string): void {
  receiveWarning(printable(message));
}
