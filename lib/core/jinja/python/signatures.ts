/** Tables of builtins, each entry keyed by its Python signature, and the binding of arguments to them. */
import { fail } from "../errors.ts";
import { Text } from "../text.ts";
import * as py from "./values.ts";
import type { Dict, Value } from "./values.ts";

/** A builtin may return JavaScript's own values. A number is an int; a string has no origin. */
type BuiltinResult = Value | boolean | number | string | readonly Value[];

/** An argument that was left out arrives as `undefined`, so a default in the function applies. */
export type BuiltinBody<Self> = (self: Self, ...args: Value[]) => BuiltinResult;
export type Builtin<Self> = (self: Self, args: Value[], keywords: Dict | null) => Value;

/**
 * In a key such as `"default|d(value?, boolean?)"`, `|` separates names, `?` marks what may be left out, and a
 * final `/` forbids keywords. With `(*)` the function gets a tuple of arguments and a dict of keywords.
 */
export function builtins<Self>(table: Record<string, BuiltinBody<Self>>): Map<string, Builtin<Self>> {
  return new Map(
    Object.entries(table).flatMap(([signature, definition]) => {
      const [names, ...parameters] = signature.match(/[^(), ]+/g)!;
      return names.split("|").map((name) => [name, bind(name, parameters, definition)] as const);
    }),
  );
}

function bind<Self>(name: string, written: string[], definition: BuiltinBody<Self>): Builtin<Self> {
  if (written[0] === "*") {
    return (self, args, keywords) =>
      toValue(definition(self, new py.List(args, "tuple"), keywords ?? new py.Dict()));
  }
  const parameters = written.filter((word) => word !== "/").map((word) => word.replace("?", ""));
  const required = written.filter((word) => /\w$/.test(word)).length;
  return (self, args, keywords) => {
    if (args.length > parameters.length) fail(`${name}() takes at most ${parameters.length} argument(s)`);
    if (keywords) {
      args = [...args];
      for (const [key, value] of keywords.entries()) {
        const keyword = asText(key).string;
        const i = written.includes("/") ? -1 : parameters.indexOf(keyword);
        if (i < 0) fail(`${name}() got an unexpected keyword argument '${keyword}'`);
        if (args[i]) fail(`${name}() got multiple values for argument '${keyword}'`);
        args[i] = value;
      }
    }
    for (let i = 0; i < required; i++) if (!args[i]) fail(`${name}() needs the argument '${parameters[i]}'`);
    return toValue(definition(self, ...args));
  };
}

/** A table's builtin of this name, bound to `self`. */
export function method<Self>(table: Map<string, Builtin<Self>>, self: Self, name: string): Value | undefined {
  const builtin = table.get(name);
  return builtin && new py.Callable((args, keywords) => builtin(self, args, keywords));
}

function toValue(result: BuiltinResult): Value {
  if (typeof result === "boolean") return py.bool(result);
  if (typeof result === "number") return py.int(result);
  if (typeof result === "string") return new Text(result);
  return Array.isArray(result) ? new py.List(result) : result as Value;
}

/** False for an argument that was left out or is None. */
export function given(value: Value | undefined): value is Value {
  return value !== undefined && !py.isNone(value);
}

export function flag(value: Value | undefined): boolean {
  return value !== undefined && py.truthy(value);
}

export function asInteger(value: Value): number {
  if (!py.isInteger(value)) fail(`'${value.kind}' object cannot be interpreted as an integer`);
  return Number(value.number);
}

/** Python takes only an integer or a boolean for `reverse` and `keepends`. */
export function integerFlag(value: Value = py.FALSE): boolean {
  const integer = asInteger(value);
  if (integer < -(2 ** 31) || integer >= 2 ** 31) fail("Python int too large to convert to C int");
  return integer !== 0;
}

export function asText(value: Value): Text {
  return value instanceof Text ? value : fail(`must be str, not ${value.kind}`);
}

export function optionalText(value: Value | undefined): Text | undefined {
  return given(value) ? asText(value) : undefined;
}

export function unpack(value: Value, count: number): readonly Value[] {
  if (value instanceof py.Scalar) fail(`cannot unpack non-iterable ${value.kind} object`);
  const items = py.iterate(value);
  if (items.length > count) fail(`too many values to unpack (expected ${count})`);
  if (items.length < count) fail(`not enough values to unpack (expected ${count}, got ${items.length})`);
  return items;
}
