/**
 * `x.name`, `x[key]` and `x[a:b]` under the rules of Jinja's immutable sandbox. Every name is looked up in a
 * table of ours, so a template cannot reach a JavaScript property.
 */
import { fail, refuse } from "../errors.ts";
import { count, LIMITS, spend } from "../limits.ts";
import { concat, cut, Text } from "../text.ts";
import { braces } from "./format.ts";
import { equals, same, signed } from "./operators.ts";
import { repr } from "./print.ts";
import { asInteger, builtins, given, method } from "./signatures.ts";
import { STRING_METHODS } from "./string-methods.ts";
import * as py from "./values.ts";
import { Callable, Dict, List, Loop, type Scalar, Undefined, type Value } from "./values.ts";

const lookUp = (of: Value, key: Value, isAttribute: boolean) =>
  isAttribute ? getAttribute(of, (key as Text).string) : getItem(of, key);

const TEXT_METHODS = new Map([
  ...STRING_METHODS,
  ...builtins<Text>({
    "format(*)": (self, args, keywords) => braces(self, py.iterate(args), keywords, lookUp),
    "format_map(mapping, /)": (self, mapping) => braces(self, [], mapping, lookUp),
    "encode(*)": () => refuse("the method encode"),
  }),
]);

export function pairs(dict: Dict): List {
  return new List(dict.entries().map((entry) => new List(entry, "tuple")), "dict_items");
}

const DICT_METHODS = builtins<Dict>({
  "get(key, default?, /)": (self, key, otherwise = py.NONE) => self.get(py.hash(key)) ?? otherwise,
  "items()": pairs,
  "keys()": (self) => new List(py.iterate(self), "dict_keys"),
  "values()": (self) => new List(self.entries().map(([, value]) => value), "dict_values"),
  "copy()": (self) => Object.assign(Dict.of(self.entries()), { turn: self.turn }),
  "fromkeys(iterable, value?, /)": (_, keys, value = py.NONE) =>
    Dict.of(py.iterate(keys).map((key) => [key, value])),
});

const SEQUENCE_METHODS = builtins<List>({
  "count(value, /)": (self, value) => self.items.filter((item) => same(item, value)).length,
  "index(value, start?, stop?, /)": (self, value, start, stop) => {
    const [first, last] = bounds(self.items.length, start, stop, 1);
    for (let i = first; i < last; i++) if (same(self.items[i], value)) return i;
    fail(`${repr(value).string} is not in ${self.kind}`);
  },
});
const LIST_METHODS = new Map([...SEQUENCE_METHODS, ...builtins<List>({ "copy()": (self) => self.items })]);

const INT_METHODS = builtins<Scalar>({
  "bit_length()": ({ number }) => number ? number.toString(2).replace("-", "").length : 0,
  "bit_count|conjugate|to_bytes|from_bytes|as_integer_ratio(*)": () => refuse("this method of int"),
});
const FLOAT_METHODS = builtins<Scalar>({
  "is_integer()": ({ number }) => Number.isInteger(number),
  "hex|fromhex|conjugate|as_integer_ratio(*)": () => refuse("this method of float"),
});

const LOOP_METHODS = builtins<Loop>({
  "cycle(*)": (self, args) =>
    py.iterate(args)[self.index % py.length(args)] ?? fail("no items for cycling given"),
  "changed(*)": (self, args) => {
    const changed = !self.lastChanged || !equals(self.lastChanged, args);
    self.lastChanged = args as List;
    return changed;
  },
});

const LOOP_FIELDS = new Map(Object.entries<(loop: Loop) => Value>({
  index: (loop) => py.int(loop.index + 1),
  index0: (loop) => py.int(loop.index),
  revindex: (loop) => py.int(loop.size - loop.index),
  revindex0: (loop) => py.int(loop.size - loop.index - 1),
  first: (loop) => py.bool(loop.index === 0),
  last: (loop) => py.bool(!loop.has(loop.index + 1)),
  length: (loop) => py.int(loop.size),
  depth: (loop) => py.int(loop.depth + 1),
  depth0: (loop) => py.int(loop.depth),
  previtem: (loop) => loop.items[loop.index - 1] ?? new Undefined(() => "there is no previous item"),
  nextitem: (loop) =>
    loop.has(loop.index + 1) ? loop.items[loop.index + 1] : new Undefined(() => "there is no next item"),
}));

const DICT_MUTATORS = new Set(["clear", "pop", "popitem", "setdefault", "update"]);
const LIST_MUTATORS = new Set(["append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort"]);

function unsafe(of: Value, name: string): Value {
  return new Undefined(() => `access to attribute '${name}' of '${py.typeName(of)}' object is unsafe.`);
}

/** Python's `getattr`: the type's attributes and methods, never a dict's keys. */
export function attribute(of: Value, name: string): Value | undefined {
  if (of instanceof Dict) return DICT_MUTATORS.has(name) ? unsafe(of, name) : method(DICT_METHODS, of, name);
  if (name[0] === "_") return unsafe(py.defined(of), name);
  if (of instanceof py.Namespace) return of.fields.get(name);
  if (of instanceof Loop) return LOOP_FIELDS.get(name)?.(of) ?? method(LOOP_METHODS, of, name);
  if (of instanceof Text) return method(TEXT_METHODS, of, name);
  if (of.kind === "list") return LIST_MUTATORS.has(name) ? unsafe(of, name) : method(LIST_METHODS, of, name);
  if (py.isSequence(of)) return of.fields?.get(name) ?? method(SEQUENCE_METHODS, of, name);
  if (py.isNumber(of)) {
    if (name === "real") return signed("+", of);
    if (name === "imag") return of.kind === "float" ? py.float(0) : py.int(0);
    return method(of.kind === "float" ? FLOAT_METHODS : INT_METHODS, of, name);
  }
  const known = py.defined(of);
  return known instanceof Callable ? known.fields?.get(name) : undefined;
}

export function missing(of: Value, key: Value | string): Undefined {
  return new Undefined(() => {
    const owner = py.isNone(of) ? "None" : `${py.typeName(of)} object`;
    const name = repr(typeof key === "string" ? new Text(key) : key).string;
    if (typeof key === "string" || key instanceof Text) return `'${owner}' has no attribute ${name}`;
    return `${owner} has no element ${name}`;
  });
}

/** `x.name` prefers the method: `schema.items` is never the key "items". */
export function getAttribute(of: Value, name: string): Value {
  return attribute(of, name) ?? (of instanceof Dict ? of.get(name) : undefined) ?? missing(of, name);
}

/** `x["name"]` prefers the key. */
export function getItem(of: Value, key: Value): Value {
  let found: Value | undefined;
  if (of instanceof Dict) {
    if (key.kind !== "list" && key.kind !== "dict") found = of.get(py.hash(key));
  } else if (py.isInteger(key) && (of instanceof Text || py.isSequence(of))) {
    const size = py.length(of);
    const i = Number(key.number) + (key.number < 0 ? size : 0);
    if (i >= 0 && i < size) {
      found = of instanceof Text ? cut(of, of.offset(i), of.offset(i + 1)) : of.items[i];
    }
  } else py.defined(of);
  return found ?? (key instanceof Text ? attribute(of, key.read()) : undefined) ?? missing(of, key);
}

/** The first index of a slice, and the one at which it stops. */
function bounds(size: number, start: Value | undefined, stop: Value | undefined, step: number): number[] {
  const [low, high] = step > 0 ? [0, size] : [-1, size - 1];
  const place = (bound: Value | undefined, otherwise: number) => {
    if (!given(bound)) return otherwise;
    const i = asInteger(bound);
    return Math.min(Math.max(i < 0 ? i + size : i, low), high);
  };
  return step > 0 ? [place(start, low), place(stop, high)] : [place(start, high), place(stop, low)];
}

export function getSlice(of: Value, start: Value, stop: Value, stride: Value): Value {
  if (!(of instanceof Text || py.isSequence(of))) fail(`'${py.defined(of).kind}' object cannot be sliced`);
  const step = given(stride) ? asInteger(stride) : 1;
  if (step === 0) fail("slice step cannot be zero");
  const [first, last] = bounds(py.length(of), start, stop, step);
  function pick<T>(item: (i: number) => T): T[] {
    const picked = [];
    for (let i = first; step > 0 ? i < last : i > last; i += step) picked.push(item(i));
    return picked;
  }
  if (of instanceof Text) {
    if (step === 1) return cut(of, of.offset(first), of.offset(Math.max(first, last)));
    return concat(pick((i) => cut(of, of.offset(i), of.offset(i + 1))), of.markup);
  }
  if (of.kind !== "range") return new List(pick((i) => of.items[i]), of.kind);
  const [from, , by] = [...of.fields!.values()].map(asInteger);
  return range(from + first * by, from + last * by, by * step);
}

export function range(start: number, stop: number, step: number): List {
  if (step === 0) fail("range() arg 3 must not be zero");
  const size = Math.max(Math.ceil((stop - start) / step), 0);
  if (size > LIMITS.range) fail(`Range too big: it passes the limit of ${count(LIMITS.range)} items`);
  if (![start, stop, step].every(Number.isSafeInteger)) refuse("a range beyond 2**53");
  spend(size + 20);
  const items = [];
  for (let i = 0; i < size; i++) items.push(py.int(start + i * step));
  const fields = new Map([["start", py.int(start)], ["stop", py.int(stop)], ["step", py.int(step)]]);
  return Object.assign(new List(items, "range"), { fields });
}
