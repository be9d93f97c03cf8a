/** Jinja's tests: `x is defined`. */
import { COMPARISONS, contains, equals, operate } from "../python/operators.ts";
import { str } from "../python/print.ts";
import type { BuiltinBody } from "../python/signatures.ts";
import { STRING_METHODS } from "../python/string-methods.ts";
import * as py from "../python/values.ts";
import type { Value } from "../python/values.ts";
import { Text } from "../text.ts";

const isKind = (...kinds: Value["kind"][]) => (value: Value) => kinds.includes(value.kind);
const leaves = (value: Value, divisor: Value, rest: number) =>
  equals(operate("%", value, divisor), py.int(rest));

/** Python keeps one object for each small integer, for None and for each boolean. */
function identical(a: Value, b: Value): boolean {
  return a === b || (a.kind === b.kind && (a instanceof py.Scalar || a instanceof Text) && equals(a, b));
}

export const VALUE_TESTS: Record<string, BuiltinBody<Value>> = {
  "defined()": (value) => value.kind !== "Undefined",
  "undefined()": isKind("Undefined"),
  "none()": py.isNone,
  "boolean()": isKind("bool"),
  "true()": (value) => value.kind === "bool" && py.truthy(value),
  "false()": (value) => value.kind === "bool" && !py.truthy(value),
  "integer()": isKind("int"),
  "float()": isKind("float"),
  "number()": py.isNumber,
  "string()": (value) => value instanceof Text,
  "mapping()": isKind("dict"),
  "sequence()": isKind("str", "list", "tuple", "range", "dict", "Undefined"),
  "iterable()": (value) =>
    !(value instanceof py.Scalar || value instanceof py.Namespace || value instanceof py.Callable),
  "callable()": isKind("function", "Macro", "Joiner", "LoopContext", "Undefined"),
  "escaped()": (value) => value instanceof Text && value.markup,
  "lower()": (value) => STRING_METHODS.get("islower")!(str(value), [], null),
  "upper()": (value) => STRING_METHODS.get("isupper")!(str(value), [], null),
  "odd()": (value) => leaves(value, py.int(2), 1),
  "even()": (value) => leaves(value, py.int(2), 0),
  "divisibleby(num)": (value, divisor) => leaves(value, divisor, 0),
  "sameas(other)": identical,
  "in(seq)": (value, container) => contains(container, value),
  "==|eq|equalto(b, /)": equals,
  "!=|ne(b, /)": COMPARISONS["!="],
  "<|lt|lessthan(b, /)": COMPARISONS["<"],
  "<=|le(b, /)": COMPARISONS["<="],
  ">|gt|greaterthan(b, /)": COMPARISONS[">"],
  ">=|ge(b, /)": COMPARISONS[">="],
};
