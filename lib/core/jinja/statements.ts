/** Compiles statements to closures that write to the frame's output. */
import { fail } from "./errors.ts";
import { call, compileCall, compileExpression, type Site } from "./expressions.ts";
import { LIMITS, run, spend } from "./limits.ts";
import { str } from "./python/print.ts";
import { asText, unpack } from "./python/signatures.ts";
import * as py from "./python/values.ts";
import { Callable, Dict, List, Loop, type Value } from "./python/values.ts";
import { type Frame, Scope, undeclared } from "./scopes.ts";
import type { Expression, Statement } from "./syntax/lower.ts";
import { BODY } from "./syntax/headers.ts";
import { concat, stamp, Text } from "./text.ts";

type Jump = "break" | "continue" | void;
export type Execute = (frame: Frame) => Jump;
type Assign = (frame: Frame, value: Value) => void;

function write(frame: Frame, value: Value, at: number): void {
  run.at = at;
  frame.context.out.push(stamp("write", str(value), at));
}

/** Runs a body, and returns the text that it writes, or the `break` or `continue` that ended it. */
function capture(frame: Frame, body: Execute): Text | Jump {
  const { context } = frame;
  const outer = context.out;
  const parts: Text[] = [];
  context.out = parts;
  const jump = body(frame);
  context.out = outer;
  return jump ?? concat(parts);
}

/** Runs a macro or a recursive loop in a frame of its own. */
function descendInto(outer: Frame, body: Execute): Text {
  run.calls++;
  if (run.calls > LIMITS.calls) fail(`calls are nested past the depth limit of ${LIMITS.calls}`);
  spend(20);
  const text = capture({ slots: [], outer, context: outer.context }, body) as Text;
  run.calls--;
  return text;
}

/** One step for each node of some expressions. */
function costOf(expressions: Expression[]): number {
  return expressions.reduce((cost, { operands }) => cost + 1 + costOf(operands), 0);
}

function compileBody(body: Statement[], site: Site): Execute {
  const statements = body.map((statement) => STATEMENTS[statement.tag](statement, site));
  const cost = 1 + body.length + costOf(body.flatMap(({ parts }) => parts));
  return (frame) => {
    spend(cost);
    for (let i = 0; i < statements.length; i++) {
      const jump = statements[i](frame);
      if (jump) return jump;
    }
  };
}

/** A body in a scope whose parameters, if it has any, are already declared. */
export function compileScope(body: Statement[], scope: Scope, inLoop = false): Execute {
  const execute = compileBody(body, { scope: scope.analyse(body), conditional: false, inLoop });
  return (frame) => {
    scope.enter(frame);
    return execute(frame);
  };
}

function compileTarget({ type, name, operands, at }: Expression, scope: Scope, inSet = false): Assign {
  if (type === "name") {
    if (name === "loop" && scope.inFor) fail("Can't assign to special loop variable in for-loop target", at);
    const slot = scope.declare(name);
    return (frame, value) => {
      frame.slots[slot] = value;
    };
  }
  if (type === "tuple") {
    const targets = operands.map((target) => compileTarget(target, scope, inSet));
    return (frame, value) => {
      run.at = at;
      unpack(value, targets.length).forEach((item, i) => targets[i](frame, item));
    };
  }
  if (type !== "attribute" || operands[0].type !== "name" || !inSet) {
    fail("only a name can be assigned to", at);
  }
  const read = scope.reader(operands[0].name);
  const key = new Text(name);
  return (frame, value) => {
    const namespace = read(frame);
    if (!(namespace instanceof py.Namespace)) fail("cannot assign attribute on non-namespace object", at);
    namespace.set(key, value);
  };
}

function compileLoop({ tag, parts, body, otherwise, at }: Statement, site: Site): Execute {
  const [target, source, test] = parts;
  const recursive = tag === "recursive";
  const around = recursive ? new Scope(site.scope, true) : site.scope;
  const scope = new Scope(around);
  const loopSlot = scope.declare("loop");
  scope.inFor = true;
  const assign = compileTarget(target, scope);
  const execute = compileScope(body, scope, true);
  const ifEmpty = compileScope(otherwise, new Scope(around), site.inLoop && !recursive);
  const passes = test && compileCondition(target, test, new Scope(around));
  const iterable = compileExpression(source, site);

  function iterate(frame: Frame, items: Value, depth: number): Jump {
    run.at = at;
    let members = items instanceof List ? items : py.pull(items);
    if (test) members = py.filtered(items, (item) => passes(frame, item));
    const again: py.Call = (args) => recurse(frame.outer!, args[0] ?? fail("loop() needs a list"), depth + 1);
    const loop = new Loop(members, depth, recursive ? again : null);
    const { turn } = run;
    // In Jinja `else` runs unless some iteration reached the end of the body.
    let finished = false;
    for (; loop.has(loop.index); loop.index++) {
      const item = loop.items[loop.index];
      run.turn = item instanceof Dict && item.turn >= 0 ? item.turn : turn;
      assign(frame, item);
      frame.slots[loopSlot] = loop;
      const jump = execute(frame);
      if (jump === "break") break;
      if (!jump) finished = true;
    }
    run.turn = turn;
    if (!finished) return ifEmpty(frame);
  }

  const recurse = (outer: Frame, items: Value, depth: number) =>
    descendInto(outer, (frame) => iterate(frame, items, depth));
  if (recursive) return (frame) => write(frame, recurse(frame, iterable(frame), 0), at);
  return (frame) => {
    spend(8);
    return iterate(frame, iterable(frame), 0);
  };
}

/** The `if` of a loop. It sees the item, but not the variables of the loop's body. */
function compileCondition(target: Expression, test: Expression, scope: Scope) {
  const assign = compileTarget(target, scope);
  scope.load(test);
  const holds = compileExpression(test, { scope, conditional: false, inLoop: false });
  const cost = costOf([test]);
  return (frame: Frame, item: Value): boolean => {
    spend(cost);
    assign(frame, item);
    return py.truthy(holds(frame));
  };
}

/** A macro takes `caller`, `kwargs` and `varargs` only if its body reads them. */
function compileMacro(signature: Expression, body: Statement[], site: Site): (outer: Frame) => Callable {
  const [callee, ...parameters] = signature.operands;
  if (signature.type !== "call" || callee.type !== "name") {
    fail("expected a name and its parameters", signature.at);
  }
  const names = parameters.map(({ name }) => name);
  for (const [i, { type, name, at }] of parameters.entries()) {
    const isName = type === "name" || type === "keyword";
    if (!isName || names.indexOf(name) < i) fail("expected the name of a new parameter", at);
  }
  const scope = new Scope(site.scope, true);
  const slots = names.map((name) => scope.declare(name));
  const read = undeclared(body);
  const specialNames = ["caller", "kwargs", "varargs"].filter((name) =>
    read.has(name) && !names.includes(name)
  );
  const special = new Map(specialNames.map((name) => [name, scope.declare(name)]));
  if (read.has("caller") && parameters.some(({ type, name }) => name === "caller" && type !== "keyword")) {
    fail('the special "caller" argument must be omitted or be given a default', signature.at);
  }
  const cost = costOf([signature]);
  const absent = names.map((name) => new py.Undefined(() => `parameter '${name}' was not provided`));
  for (const { operands: [given] } of parameters) if (given) scope.load(given);
  const inside = { scope: scope.analyse(body), conditional: false, inLoop: false };
  const execute = compileBody(body, inside);
  const defaults = parameters.map(({ operands: [given] }) => given && compileExpression(given, inside));
  const macro = `macro '${callee.name}'`;

  function runWith(frame: Frame, args: Value[], keywords: Dict | null): void {
    spend(cost);
    // Enter the scope first, since a default may read an outer variable that the body goes on to set.
    scope.enter(frame);
    const values = names.map((name, i) => args[i] ?? keywords?.get(name));
    const taken = [...names.slice(args.length), ...special.has("caller") ? ["caller"] : []];
    const extra = keywords?.entries().filter(([key]) => !taken.includes(asText(key).string)) ?? [];
    if (extra.length && !special.has("kwargs")) {
      fail(`${macro} takes no keyword argument '${str(extra[0][0]).string}'`);
    }
    if (args.length > names.length && !special.has("varargs")) {
      fail(`${macro} takes not more than ${names.length} argument(s)`);
    }
    for (const [name, slot] of special) {
      if (name === "kwargs") frame.slots[slot] = Dict.of(extra);
      else if (name === "varargs") frame.slots[slot] = new List(args.slice(names.length), "tuple");
      else frame.slots[slot] = keywords?.get("caller") ?? new py.Undefined(() => "No caller defined");
    }
    // A default sees every argument that was given, and the defaults before it.
    for (let i = 0; i < slots.length; i++) frame.slots[slots[i]] = values[i] ?? absent[i];
    for (let i = 0; i < slots.length; i++) {
      if (defaults[i] && !values[i]) frame.slots[slots[i]] = defaults[i](frame);
    }
    execute(frame);
  }

  const fields = new Map<string, Value>([
    ["name", new Text(callee.name)],
    ["arguments", new List(names.map((name) => new Text(name)), "tuple")],
    ["catch_kwargs", py.bool(special.has("kwargs"))],
    ["catch_varargs", py.bool(special.has("varargs"))],
    ["caller", py.bool(read.has("caller"))],
  ]);
  return (outer) => {
    const invoke: py.Call = (args, keywords) => descendInto(outer, (frame) => runWith(frame, args, keywords));
    return new Callable(invoke, "Macro", fields);
  };
}

/** A `filter` or `set` block: its text goes through `filters`, and then to `use`. */
function compileCaptured(filters: Expression, body: Statement[], site: Site, use: Assign): Execute {
  const scope = new Scope(site.scope);
  const slot = scope.declare(BODY);
  const execute = compileScope(body, scope, site.inLoop);
  const filtered = compileExpression(filters, { ...site, scope, conditional: false });
  return (frame) => {
    const text = capture(frame, execute);
    if (!(text instanceof Text)) return text;
    frame.slots[slot] = text;
    use(frame, filtered(frame));
  };
}

function compileJump({ tag, at }: Statement, { inLoop }: Site): Execute {
  return inLoop ? () => tag as Jump : fail(`'${tag}' outside loop`, at);
}

const STATEMENTS: Record<Statement["tag"], (statement: Statement, site: Site) => Execute> = {
  output({ parts: [part], at }, site) {
    const value = compileExpression(part, site);
    return (frame) => write(frame, value(frame), at);
  },
  if({ parts: [test], body, otherwise }, site) {
    const inside = { ...site, conditional: true };
    const holds = compileExpression(test, inside);
    const then = compileBody(body, inside);
    const alternative = compileBody(otherwise, inside);
    return (frame) => py.truthy(holds(frame)) ? then(frame) : alternative(frame);
  },
  for: compileLoop,
  recursive: compileLoop,
  break: compileJump,
  continue: compileJump,
  set({ parts: [target, source] }, site) {
    const assign = compileTarget(target, site.scope, true);
    const value = compileExpression(source, site);
    return (frame) => assign(frame, value(frame));
  },
  capture: ({ parts: [target, filters], body }, site) =>
    compileCaptured(filters, body, site, compileTarget(target, site.scope, true)),
  filter: ({ parts: [filters], body, at }, site) =>
    compileCaptured(filters, body, site, (frame, value) => write(frame, asText(value), at)),
  with({ parts, body }, site) {
    const scope = new Scope(site.scope);
    const targets = parts.filter((_, i) => i % 2 === 0).map((target) => compileTarget(target, scope));
    const values = parts.filter((_, i) => i % 2 === 1).map((value) => compileExpression(value, site));
    const execute = compileScope(body, scope, site.inLoop);
    return (frame) => {
      targets.forEach((assign, i) => assign(frame, values[i](frame)));
      return execute(frame);
    };
  },
  block({ parts, body }, { scope }) {
    // Unless it is `scoped`, a block sees only the top level.
    while (scope.parent && parts[1]?.name !== "scoped") scope = scope.parent;
    const execute = compileScope(body, new Scope(scope, true));
    return (frame) => {
      while (frame.outer && !scope.parent) frame = frame.outer;
      execute({ slots: [], outer: frame, context: frame.context });
    };
  },
  macro({ parts: [signature], body }, site) {
    const define = compileMacro(signature, body, site);
    const assign = compileTarget(signature.operands[0], site.scope);
    return (frame) => assign(frame, define(frame));
  },
  call({ parts: [signature, invocation], body, at }, site) {
    if (invocation.type !== "call") fail("expected a call", at);
    const define = compileMacro(signature, body, site);
    const invoke = compileCall(invocation, site, (callee, args, keywords, frame) => {
      const caller: py.Entry = [new Text("caller"), define(frame)];
      return call(callee, args, Dict.of([...keywords?.entries() ?? [], caller]));
    });
    return (frame) => write(frame, invoke(frame), at);
  },
  generation({ body, at }, site) {
    const execute = compileScope(body, new Scope(site.scope));
    return (frame) => {
      frame.context.out.push(stamp("generation", capture(frame, execute) as Text, at));
    };
  },
};
