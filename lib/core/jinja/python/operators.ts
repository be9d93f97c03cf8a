/** Python's operators on any two values. */
import { fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { concat, repeat, Text } from "../text.ts";
import { percent } from "./format.ts";
import { type Arithmetic, calculate, negate } from "./numbers.ts";
import { escapeHtml } from "./print.ts";
import { searchable } from "./strings.ts";
import * as py from "./values.ts";
import { Dict, List, Scalar, type Value } from "./values.ts";

/** The keys and items of a dict compare as sets. */
const isSet = (value: Value): boolean => value.kind === "dict_keys" || value.kind === "dict_items";
const canGrow = (value: Value): value is List & { kind: "list" | "tuple" } =>
  value.kind === "list" || value.kind === "tuple";

export function equals(a: Value, b: Value): boolean {
  if (a instanceof Text) {
    return b instanceof Text && a.string.length === b.string.length && a.read() === b.string;
  }
  if (a instanceof Scalar) {
    if (!(b instanceof Scalar) || py.isNone(a) !== py.isNone(b)) return false;
    return a.number >= b.number && a.number <= b.number; // Unlike `===`, this compares a bigint with a float.
  }
  if (a === b) return true;
  if (a.kind !== b.kind || a.kind === "dict_values") return false;
  if (a instanceof List && b instanceof List) {
    if (a.items.length !== b.items.length) return false;
    return py.iterate(a).every((item, i) => isSet(a) ? contains(b, item) : same(item, b.items[i]));
  }
  if (a instanceof Dict && b instanceof Dict) {
    return a.size === b.size && a.entries().every(([key, value]) => same(value, b.get(py.hash(key))));
  }
  return a instanceof py.Undefined;
}

/** Inside a container, an item always equals itself, even if it is NaN. */
export function same(a: Value, b: Value | undefined): boolean {
  spend(1);
  return a === b || (b !== undefined && equals(a, b));
}

/** Negative, zero or positive; NaN if a NaN leaves the two unordered. */
export function compare(a: Value, b: Value, operator = "<"): number {
  if (py.isNumber(a) && py.isNumber(b)) {
    if (a.number < b.number) return -1;
    if (a.number > b.number) return 1;
    return equals(a, b) ? 0 : NaN;
  }
  if (a instanceof Text && b instanceof Text) {
    // By code point: JavaScript's `<` would put an emoji before U+FFFD.
    const [x, y] = [a.read(), b.read()];
    let i = 0;
    while (i < x.length && x.charCodeAt(i) === y.charCodeAt(i)) i++;
    spend(i >> 2);
    return (x.codePointAt(i) ?? -1) - (y.codePointAt(i) ?? -1);
  }
  if (canGrow(a) && canGrow(b) && a.kind === b.kind) {
    const i = a.items.findIndex((item, i) => !same(item, b.items[i]));
    return i >= 0 && b.items[i] ? compare(a.items[i], b.items[i], operator) : a.items.length - b.items.length;
  }
  const [left, right] = [a, b].map(py.defined).map(py.typeName);
  fail(`'${operator}' not supported between instances of '${left}' and '${right}'`);
}

export function contains(container: Value, item: Value): boolean {
  if (container instanceof Dict) return container.get(py.hash(item)) !== undefined;
  if (container instanceof Text) {
    if (item instanceof Text) return searchable(container, item).includes(item.string);
    fail(`'in <string>' requires string as left operand, not ${item.kind}`);
  }
  if (container instanceof Scalar) fail(`argument of type '${container.kind}' is not iterable`);
  if (container.kind === "dict_keys") py.hash(item);
  const nextMatch = py.filtered(container, (member) => same(member, item));
  return nextMatch() !== undefined;
}

export const COMPARISONS: Record<string, (a: Value, b: Value) => boolean> = {
  "==": equals,
  "!=": (a, b) => !equals(a, b),
  "<": (a, b) => compare(a, b, "<") < 0,
  "<=": (a, b) => compare(a, b, "<=") <= 0,
  ">": (a, b) => compare(a, b, ">") > 0,
  ">=": (a, b) => compare(a, b, ">=") >= 0,
  "in": (a, b) => contains(b, a),
  "not in": (a, b) => !contains(b, a),
};

export function addText(a: Text, b: Text): Text {
  return a.markup || b.markup ? concat([escapeHtml(a), escapeHtml(b)], true) : concat([a, b]);
}

function multiply(value: Value, times: Value): Value | undefined {
  if (!py.isInteger(times)) return;
  const copies = Math.max(Number(times.number), 0);
  if (value instanceof Text) return repeat(value, copies);
  if (!canGrow(value)) return;
  const { items, kind } = value;
  spend(items.length * copies * 2);
  return new List(Array.from({ length: items.length * copies }, (_, i) => items[i % items.length]), kind);
}

export function operate(operator: Arithmetic, a: Value, b: Value): Value {
  if (operator === "+" && a instanceof Text && b instanceof Text) return addText(a, b);
  if (py.isNumber(a) && py.isNumber(b)) return calculate(operator, a, b);
  if (operator === "%" && a instanceof Text) return percent(a, b);
  const [left, right] = [a, b].map(py.defined).map(py.typeName);
  if (operator === "+" && (canGrow(a) || a instanceof Text)) {
    if (canGrow(a) && canGrow(b) && left === right) return new List(a.items.concat(b.items), a.kind);
    fail(`can only concatenate ${left} (not "${right}") to ${left}`);
  }
  const product = operator === "*" ? multiply(a, b) ?? multiply(b, a) : undefined;
  return product ?? fail(`unsupported operand type(s) for ${operator}: '${left}' and '${right}'`);
}

export function signed(sign: string, value: Value): Scalar {
  if (!py.isNumber(value)) fail(`bad operand type for unary ${sign}: '${py.typeName(py.defined(value))}'`);
  return sign === "-" ? negate(value) : negate(negate(value));
}

/** Stable, also in reverse, as Python's `sorted` is. */
export function sorted<T>(items: readonly T[], key: (item: T) => Value, reverse = false): T[] {
  const keyed = items.map((item) => ({ item, key: key(item) }));
  keyed.sort((a, b) => {
    spend(4);
    return reverse ? compare(b.key, a.key) : compare(a.key, b.key);
  });
  return keyed.map(({ item }) => item);
}
