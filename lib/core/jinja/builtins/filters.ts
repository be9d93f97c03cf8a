/** Jinja's filters: those on any value and on numbers, and the tables of all filters and tests. */
import { fail, refuse } from "../errors.ts";
import { spend } from "../limits.ts";
import { fixed } from "../python/decimal.ts";
import { attribute, missing } from "../python/members.ts";
import {
  calculate,
  isNegative,
  readFloat,
  readInteger,
  round,
  toFloat,
  truncate,
} from "../python/numbers.ts";
import { operate, signed, sorted } from "../python/operators.ts";
import { dumpJson, repr, str } from "../python/print.ts";
import { asInteger, asText, type Builtin, builtins, flag, given, unpack } from "../python/signatures.ts";
import * as py from "../python/values.ts";
import type { Value } from "../python/values.ts";
import { Text } from "../text.ts";
import { listFilters } from "./list-filters.ts";
import { VALUE_TESTS } from "./tests.ts";
import { indentation, TEXT_FILTERS } from "./text-filters.ts";

function asFloat(value: Value): number | undefined {
  py.defined(value);
  if (value instanceof Text) return readFloat(value.string);
  return py.isNumber(value) ? toFloat(value) : undefined;
}

function asNumber(value: Value): py.Scalar {
  return py.isNumber(value) ? value : fail(`expected a number, not ${value.kind}`);
}

function toInteger(value: Value, otherwise: Value = py.int(0), base: Value = py.int(10)): Value {
  if (py.isInteger(value)) return value.kind === "int" ? value : signed("+", value);
  const exact = value instanceof Text && py.isInteger(base) && readInteger(value.string, asInteger(base));
  if (exact) return exact;
  const x = asFloat(value) ?? NaN;
  return Number.isNaN(x) || (value instanceof Text && !Number.isFinite(x)) ? otherwise : truncate(x);
}

function roundBy(value: Value, places: Value = py.int(0), method: Value = new Text("common")): Value {
  const name = str(method).string;
  if (name === "common" && given(places)) return round(asNumber(value), asInteger(places));
  if (name === "common") return toInteger(round(asNumber(value), 0));
  if (name !== "ceil" && name !== "floor") fail("method must be common, ceil or floor");
  const scale = calculate("**", py.int(10), asNumber(places));
  const scaled = calculate("*", asNumber(value), scale);
  const whole = scaled.kind === "float" ? truncate(Math[name](Number(scaled.number))) : scaled;
  return operate("/", whole, scale);
}

function fileSize(value: Value, binary?: Value): string {
  const bytes = asFloat(value) ?? fail(`could not convert ${repr(value).string} to float`);
  const base = flag(binary) ? 1024 : 1000;
  if (bytes < base) return bytes === 1 ? "1 Byte" : `${truncate(bytes).number} Bytes`;
  if (!Number.isFinite(bytes)) fail("the size is not a finite number");
  let power = 1;
  while (power < 8 && bytes >= base ** (power + 1)) power++;
  const unit = flag(binary) ? `${"KMGTPEZY"[power - 1]}iB` : `${"kMGTPEZY"[power - 1]}B`;
  return `${fixed(base * bytes / base ** (power + 1), 1)} ${unit}`;
}

const byKey = (entries: readonly py.Entry[]) => sorted(entries, ([key]) => key);

/** transformers' own `tojson`: unlike Jinja's it keeps the order of keys, and escapes no HTML. */
function toJson(value: Value, ascii?: Value, width?: Value, separators?: Value, sortKeys?: Value): Text {
  const indent = given(width) && !(value instanceof Text) ? indentation(width).string : null;
  const [comma, colon] = given(separators)
    ? unpack(separators, 2).map((separator) => asText(separator).string)
    : [indent === null ? ", " : ",", ": "];
  return dumpJson(value, {
    ascii: flag(ascii),
    indent,
    comma,
    colon,
    order: flag(sortKeys) ? byKey : undefined,
  });
}

function withSortedKeys(value: Value): Value {
  spend(20);
  if (value.kind === "list" || value.kind === "tuple") {
    return new py.List(value.items.map(withSortedKeys), value.kind);
  }
  if (!(value instanceof py.Dict)) return value;
  return py.Dict.of(byKey(value.entries()).map(([key, item]) => [key, withSortedKeys(item)]));
}

const FILTERS: Map<string, Builtin<Value>> = builtins<Value>({
  ...TEXT_FILTERS,
  ...listFilters(lookUpFilter, lookUpTest),
  "default|d(default_value?, boolean?)": (value, otherwise, boolean) =>
    value instanceof py.Undefined || (flag(boolean) && !py.truthy(value)) ? otherwise ?? "" : value,
  "attr(name)": (value, name) => attribute(value, asText(name).read()) ?? missing(value, name),
  "tojson(ensure_ascii?, indent?, separators?, sort_keys?)": toJson,
  "pprint()": (value) => {
    const text = repr(withSortedKeys(value));
    return text.size <= 80 ? text : refuse("the filter 'pprint' on a value longer than one line");
  },
  "abs()": (value) => signed(isNegative(asNumber(value)) ? "-" : "+", value),
  "int(default?, base?)": toInteger,
  "float(default?)": (value, otherwise = py.float(0)) => {
    const x = asFloat(value);
    if (x === undefined) return otherwise;
    return value.kind === "float" ? value : py.float(x);
  },
  "round(precision?, method?)": roundBy,
  "filesizeformat(binary?)": fileSize,
  "random(*)": () => refuse("the filter 'random', which would change the prompt from call to call,"),
  "urlize(*)": () => refuse("the filter 'urlize'"),
});

const TESTS: Map<string, Builtin<Value>> = builtins<Value>({
  ...VALUE_TESTS,
  "filter()": (value) => FILTERS.has(py.hash(value) as string),
  "test()": (value) => TESTS.has(py.hash(value) as string),
});

export function lookUpTest(name: string): Builtin<Value> {
  return TESTS.get(name) ?? fail(`No test named '${name}' found.`);
}

export function lookUpFilter(name: string): Builtin<Value> {
  return FILTERS.get(name) ?? fail(`No filter named '${name}' found.`);
}
