/**
 * JSON as Python reads it. `JSON.parse` loses `1.0`, big integers and the order of keys such as "10" and
 * "2", and all three reach the prompt through `tojson`.
 */
import { quote } from "../host/options.ts";
import { lineStarts, placeOf } from "./errors.ts";
import { LIMITS } from "./limits.ts";
import { floatRepr } from "./python/decimal.ts";

/** A float with no fraction, such as `1.0`. `Number(x)` gives its value. */
export class WholeFloat extends Number {}

/** Holds an object's keys where JavaScript would reorder them. It is enumerable so that spreading keeps it. */
const ORDER = Symbol.for("tokenwalk.keyOrder");

/** Lists the members of an object or array that were `WholeFloat`s. It is not enumerable, so comparisons ignore it. */
const FLOATS = Symbol.for("tokenwalk.wholeFloats");
type WithFloats = Record<string | number, unknown> & { [FLOATS]?: Map<string, number> };

/**
 * Replaces each `WholeFloat` inside the value by a plain number, in place. The object or array that holds it remembers
 * that it was a float, so a template and `stringifyJson` still write `2.0`.
 */
export function unboxFloats(value: unknown): void {
  if (!Array.isArray(value) && !isPlainObject(value)) return;
  const floats = new Map<string, number>();
  for (const [key, member] of Object.entries(value)) {
    if (member instanceof WholeFloat) floats.set(key, Number(member));
    else unboxFloats(member);
  }
  for (const [key, number] of floats) (value as WithFloats)[key] = number;
  if (floats.size) Object.defineProperty(value, FLOATS, { value: floats, configurable: true });
}

/** A member of an object or array. It is a `WholeFloat` again if it was unboxed, and has not been changed since. */
export function memberOf(holder: object, key: string | number): unknown {
  const member = (holder as WithFloats)[key];
  const wasFloat = typeof member === "number" && (holder as WithFloats)[FLOATS]?.get(String(key)) === member;
  return wasFloat ? new WholeFloat(member) : member;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  // Not `=== Object.prototype`: a notebook's cells may have one of their own.
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** An object's keys in the order in which they were written, without those that hold `undefined`. */
export function orderedKeys(object: Record<string, unknown>): string[] {
  const order = (object as { [ORDER]?: string[] })[ORDER];
  const keys = Object.keys(object);
  const all = order ? [...new Set([...order.filter((key) => Object.hasOwn(object, key)), ...keys])] : keys;
  return all.filter((key) => object[key] !== undefined);
}

/**
 * Reads JSON as Python does. The result is plain data, except that `1.0` is a `Number` object and an integer
 * beyond 2^53 is a `bigint`. `NaN` and `Infinity` are accepted. The result's type is taken from where it is
 * used, or can be given: `parseJson<Message[]>(text)`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { parseJson } from "tokenwalk";
 *
 * const { serial } = parseJson('{"serial": 12345678901234567891}');
 * assert.equal(serial, 12345678901234567891n);
 * ```
 */
export function parseJson<T = Json>(text: string): T {
  if (typeof text !== "string") throw new TypeError(`parseJson: text is ${quote(text)}. Use a string.`);
  if (text.startsWith("\ufeff")) text = text.slice(1);
  try {
    const value = JSON.parse(text);
    const risk = riskOfLoss(value, 0);
    if (risk === SAFE || (risk === NUMBERS && !/\d[eE][-+\d]|\d\.0+(?!\d)|[\d.]{16}|-0/.test(text))) {
      return value;
    }
  } catch {
    // The careful reader accepts more, and says where the rest goes wrong.
  }
  return readCarefully(text) as T;
}

/** Parsed JSON of unknown shape. It can be indexed to any depth, and passed on as a list or an object. */
export type Json = JsonFields & JsonFields[];
interface JsonFields {
  [key: string]: Json;
}

/** What `JSON.parse` may have lost: nothing, the spelling of a whole number, or the order of keys. */
const [SAFE, NUMBERS, UNSAFE] = [0, 1, 2];

function riskOfLoss(value: unknown, depth: number): number {
  if (typeof value === "number") return value % 1 ? SAFE : NUMBERS;
  if (typeof value !== "object" || value === null) return SAFE;
  if (depth >= LIMITS.data) return UNSAFE;
  let risk = SAFE;
  if (Array.isArray(value)) {
    for (const item of value) risk = Math.max(risk, riskOfLoss(item, depth + 1));
    return risk;
  }
  for (const key in value) {
    if (key[0] >= "0" && key[0] <= "9") return UNSAFE;
    risk = Math.max(risk, riskOfLoss((value as Record<string, unknown>)[key], depth + 1));
  }
  return risk;
}

const WORDS: Record<string, unknown> = { true: true, false: false, null: null };
const ATOM = /true|false|null|NaN|-?Infinity|-?(?:0|[1-9]\d*)((?:\.\d+)?(?:[eE][-+]?\d+)?)/y;

/** Common mistakes in JSON, each with its remedy. */
const MISTAKES: [RegExp, string][] = [
  [/^$/, "The text ends early: check that it is whole"],
  [/^['‘’“”]/, "Use straight double quotes"],
  [/^(True|False|None)/, "Use true, false and null, not Python's spelling"],
  [/^(\/[/*]|#)/, "Remove the comment"],
  [/^```/, "Remove the Markdown fence"],
];

function readCarefully(text: string): unknown {
  let at = 0;

  function stop(problem: string): never {
    const { line, column } = placeOf(lineStarts(text.slice(0, at)), at);
    throw new SyntaxError(`Invalid JSON at line ${line}, column ${column}: ${problem}.`);
  }

  function expected(what: string, remedy: string): never {
    const rest = text.slice(at, at + 12);
    remedy = MISTAKES.find(([mistake]) => mistake.test(rest))?.[1] ?? remedy;
    stop(`expected ${what}, found ${rest ? quote(rest) : "the end"}. ${remedy}`);
  }

  function peek(): string {
    while (text[at] === " " || text[at] === "\n" || text[at] === "\r" || text[at] === "\t") at++;
    return text[at];
  }

  function string(): string {
    const start = at;
    const special = /[^ !#-[\]-\uffff]/g;
    special.lastIndex = at + 1;
    while (true) {
      at = special.exec(text)?.index ?? text.length;
      if (text[at] === '"') break;
      if (text[at] !== "\\") {
        expected("the closing quote", "In a string, write a line break as \\n and a tab as \\t");
      }
      if (!/^(["\\/bfnrt]|u[\da-fA-F]{4})/.test(text.slice(at + 1, at + 6))) {
        expected("an escape", "Write a backslash as \\\\");
      }
      special.lastIndex = at + 2;
    }
    at++;
    return JSON.parse(text.slice(start, at));
  }

  function members(close: string, member: () => void): void {
    at++;
    while (peek() !== close) {
      member();
      if (peek() === close) break;
      if (text[at] !== ",") {
        expected(`"," or "${close}"`, 'Add the comma, or write a quote inside a string as \\"');
      }
      at++;
      if (peek() === close) expected("another item", "Remove the last comma");
    }
    at++;
  }

  function object(depth: number): object {
    const entries = new Map<string, unknown>();
    members("}", () => {
      const key = text[at] === '"' ? string() : expected("a key", "Put it in double quotes");
      if (peek() !== ":") expected('":"', "Put one after the key");
      at++;
      entries.set(key, value(depth));
    });
    const result = Object.fromEntries(entries);
    const order = [...entries.keys()];
    return Object.keys(result).every((key, i) => key === order[i]) ? result : { ...result, [ORDER]: order };
  }

  function value(depth: number): unknown {
    const first = peek();
    if (first === '"') return string();
    if (first === "{" || first === "[") {
      if (depth >= LIMITS.data) stop(`it is nested past the limit of ${LIMITS.data} levels. Flatten it`);
      if (first === "{") return object(depth + 1);
      const items: unknown[] = [];
      members("]", () => items.push(value(depth + 1)));
      return items;
    }
    ATOM.lastIndex = at;
    const [atom, fraction] = ATOM.exec(text) ?? expected("a value", "Put text in double quotes");
    if (fraction === "" && atom.length > LIMITS.digits) {
      stop(`the integer passes the limit of ${LIMITS.digits} digits. Write it as a string`);
    }
    at += atom.length;
    if (atom in WORDS) return WORDS[atom];
    const number = Number(atom);
    if (fraction === "") return Number.isSafeInteger(number) ? number + 0 : BigInt(atom);
    return Number.isInteger(number) ? new WholeFloat(number) : number;
  }

  const result = value(0);
  if (peek() !== undefined) expected("the end", "Put several values in a list, or read them line by line");
  return result;
}

/** The inverse of `parseJson`, laid out as `JSON.stringify` does. */
export function stringifyJson(value: unknown, indent = 0): string {
  function write(value: unknown, depth: number): string {
    if (value instanceof WholeFloat) return floatRepr(Number(value));
    if (typeof value === "bigint" || typeof value === "number") return String(value);
    if (!Array.isArray(value) && !isPlainObject(value)) return JSON.stringify(value) ?? "null";
    if (depth >= LIMITS.data) {
      throw new TypeError(`The data contains itself, or is nested past ${LIMITS.data} levels. Flatten it.`);
    }
    const [open, close] = Array.isArray(value) ? "[]" : "{}";
    const colon = indent ? ": " : ":";
    const items = Array.isArray(value)
      ? Array.from(value, (_, i) => write(memberOf(value, i), depth + 1))
      : orderedKeys(value).map((key) => JSON.stringify(key) + colon + write(memberOf(value, key), depth + 1));
    const line = (depth: number) => indent && items.length ? `\n${" ".repeat(indent * depth)}` : "";
    return open + line(depth + 1) + items.join(`,${line(depth + 1)}`) + line(depth) + close;
  }
  return write(value, 0);
}
