/** Compiles expressions to closures. Each records its position before it does anything that can fail. */
import { lookUpFilter, lookUpTest } from "./builtins/filters.ts";
import { lookUpGlobal } from "./builtins/globals.ts";
import { fail } from "./errors.ts";
import { run } from "./limits.ts";
import { getAttribute, getItem, getSlice } from "./python/members.ts";
import type { Arithmetic } from "./python/numbers.ts";
import { COMPARISONS, operate, signed } from "./python/operators.ts";
import { str } from "./python/print.ts";
import { asText, type Builtin } from "./python/signatures.ts";
import * as py from "./python/values.ts";
import { Dict, FALSE, List, TRUE, truthy, type Value } from "./python/values.ts";
import { type Context, type Frame, type Scope, unknown } from "./scopes.ts";
import type { Expression } from "./syntax/lower.ts";
import { concat, stamp, Text } from "./text.ts";

export type Evaluate = (frame: Frame) => Value;

/** The context in which an expression or a statement is compiled. */
export interface Site {
  scope: Scope;
  /** Under an `if`, an unknown filter or test is an error only when it is reached. */
  conditional: boolean;
  inLoop: boolean;
}

export function call(callee: Value, args: Value[], keywords: Dict | null): Value {
  const target = callee instanceof py.Callable || callee instanceof py.Loop ? callee.call : null;
  if (target) return target(args, keywords);
  if (callee instanceof py.Loop) fail("The loop must have the 'recursive' marker to be called recursively.");
  fail(`'${py.typeName(py.defined(callee))}' object is not callable`);
}

/** A subject and its arguments, handed to `apply`. */
export function compileCall(
  { operands: [first, ...rest], at }: Expression,
  site: Site,
  apply: (subject: Value, args: Value[], keywords: Dict | null, frame: Frame) => Value,
): Evaluate {
  const subject = compileExpression(first, site);
  const isSpecial = ({ type }: Expression) => type === "keyword" || type === "*" || type === "**";
  const values = rest.map((node) => compileExpression(isSpecial(node) ? node.operands[0] : node, site));
  const names = rest.map(({ name }) => new Text(name));
  return (frame) => {
    const self = subject(frame);
    let args: Value[] = [];
    let keywords: Dict | null = null;
    for (let i = 0; i < values.length; i++) {
      const value = values[i](frame);
      const { type } = rest[i];
      if (type === "keyword") keywords = withKeyword(keywords, names[i], value);
      else if (type === "*") args = args.concat(py.iterate(value));
      else if (type === "**") {
        if (!(value instanceof Dict)) fail(`argument after ** must be a mapping, not ${value.kind}`, at);
        for (const [key, item] of value.entries()) keywords = withKeyword(keywords, asText(key), item);
      } else args.push(value);
    }
    run.at = at;
    return apply(self, args, keywords, frame);
  };
}

function withKeyword(keywords: Dict | null, name: Text, value: Value): Dict {
  keywords ??= new Dict();
  if (keywords.get(name.string)) fail(`got multiple values for keyword argument '${name.string}'`);
  keywords.set(name, value);
  return keywords;
}

function compileBuiltin(node: Expression, site: Site, lookUp: (name: string) => Builtin<Value>): Evaluate {
  run.at = node.at;
  let builtin = site.conditional ? undefined : lookUp(node.name);
  return compileCall(node, site, (self, args, keywords) => {
    builtin ??= lookUp(node.name);
    return builtin(self, args, keywords);
  });
}

const NO_ELSE = new py.Undefined(() => "the inline if-expression evaluated to false and has no else");

/** These get their operands already compiled. */
const OPERATIONS: Record<string, (operands: Evaluate[], node: Expression, scope: Scope) => Evaluate> = {
  constant: (_, { value }) => () => value!,
  name(_, { name, at }, scope) {
    const read = scope.reader(name);
    const absent = unknown(name);
    function readOutside({ variables, now }: Context): Value {
      run.at = at;
      return variables.get(name) ?? lookUpGlobal(name, now) ?? absent;
    }
    return (frame) => read(frame) ?? readOutside(frame.context);
  },
  list: (items) => (frame) =>
    new List(items.map((item) => run.turn < 0 ? item(frame) : py.kept(item(frame)))),
  tuple: (items) => (frame) => new List(items.map((item) => item(frame)), "tuple"),
  dict: (items) => (frame) => {
    const dict = Dict.of([]);
    for (let i = 0; i < items.length; i += 2) dict.set(items[i](frame), items[i + 1](frame));
    // A message that the template rebuilds still counts as that turn.
    if (dict.get("role")) dict.turn = run.turn;
    return dict;
  },
  attribute: ([of], { name, at }) => (frame) => {
    const value = of(frame);
    run.at = at;
    return getAttribute(value, name);
  },
  item: ([of, key], { at }) => (frame) => {
    const value = of(frame);
    const index = key(frame);
    run.at = at;
    return getItem(value, index);
  },
  slice: (operands, { at }) => (frame) => {
    const [of, start, stop, step] = operands.map((operand) => operand(frame));
    run.at = at;
    return getSlice(of, start, stop, step);
  },
  printed: ([of], { at }) => (frame) => {
    const value = of(frame);
    return value instanceof Text ? stamp("write", value, at) : value;
  },
  not: ([operand]) => (frame) => py.bool(!truthy(operand(frame))),
  sign: ([operand], { name, at }) => (frame) => {
    const value = operand(frame);
    run.at = at;
    return signed(name, value);
  },
  and: ([left, right]) => (frame) => {
    const value = left(frame);
    return truthy(value) ? right(frame) : value;
  },
  or: ([left, right]) => (frame) => {
    const value = left(frame);
    return truthy(value) ? value : right(frame);
  },
  arithmetic: ([left, right], { name, at }) => (frame) => {
    const a = left(frame);
    const b = right(frame);
    run.at = at;
    return operate(name as Arithmetic, a, b);
  },
  concat: (parts) => (frame) => concat(parts.map((part) => str(part(frame)))),
  compare([first, ...rest], { name, at }) {
    const holds = name.split(",").map((operator) => COMPARISONS[operator]);
    return (frame) => {
      for (let i = 0, left = first(frame); i < rest.length; i++) {
        const right = rest[i](frame);
        run.at = at;
        if (!holds[i](left, right)) return FALSE;
        left = right;
      }
      return TRUE;
    };
  },
  choice: ([test, then, otherwise = () => NO_ELSE]) => (frame) =>
    truthy(test(frame)) ? then(frame) : otherwise(frame),
};

export function compileExpression(node: Expression, site: Site): Evaluate {
  if (node.type === "call") return compileCall(node, site, call);
  if (node.type === "filter") return compileBuiltin(node, site, lookUpFilter);
  if (node.type === "test") return compileBuiltin(node, site, lookUpTest);
  const inner = node.type === "choice" ? { ...site, conditional: true } : site;
  const operands = node.operands.map((operand) => compileExpression(operand, inner));
  return OPERATIONS[node.type](operands, node, site.scope);
}
