/** Compiles statements to closures that write to the frame's output. */
import { fail } from "./errors.ts";
import { call, compileCall, compileExpression, type Site } from "./expressions.ts";
import { LIMITS, run, spend } from "./limits.ts";
import { str } from "./python/print.ts";
import { asText, unpack } from "./python/signatures.ts";
import * as py from "./python/values.ts";
import { Callable, Dict, List, Loop, type Value } from "./python/values.ts";
import { type Frame, Scope, undeclared } from "./scopes.ts";
import { descend, type Expression, type Statement } from "./syntax/lower.ts";
import { BODY } from "./syntax/headers.ts";
import { concat, stamp, Text } from "./text.ts";

type Jump = "break" | "continue" | void;
export type Execute = (frame: Frame) => Jump;
type Assign = (frame: Frame, value: Value) => void;

function write(frame: Frame, value: Value, at: number): void {
  run.at = at;
  frame.context.out.push(stamp("write", str(value), at));
}

/** What a body writes, or the jump that left it. */
function capture(frame: Frame, body: Execute): Text | Jump {
  const { context } = frame;
  const outer = context.out;
  const parts = context.out = [];
  const jump = body(frame);
  context.out = outer;
  return jump ?? concat(parts);
}

/** Runs a macro or a recursive loop in a frame of its own. */
function descendInto(outer: Frame, body: Execute): Text {
  if (++run.calls > LIMITS.calls) fail(`calls are nested past the depth limit of ${LIMITS.calls}`);
  spend(20);
  const text = capture({ slots: [], outer, context: outer.context }, body) as Text;
  run.calls--;
  return text;
}

function compileBody(body: Statement[], site: Site): Execute {
  const steps = body.map((statement) => STATEMENTS[statement.tag](statement, site));
  let cost = 1;
  for (const { parts } of body) for (const part of parts) descend(part, () => cost++);
  cost += body.length;
  return (frame) => {
    spend(cost);
    for (let i = 0; i < steps.length; i++) {
      const jump = steps[i](frame);
      if (jump) return jump;
    }
  };
}

/** A body in a scope whose parameters, if it has any, are already declared. */
export function compileScope(body: Statement[], scope: Scope, inLoop = false): Execute {
  const execute = compileBody(body, { scope: scope.analyse(body), conditional: false, inLoop });
  return (frame) => {
    spend(scope.size);
    scope.enter(frame);
    return execute(frame);
  };
}

function compileTarget({ type, name, operands, at }: Expression, scope: Scope, inSet = false): Assign {
  if (type === "name") {
    if (name === "loop" && scope.inFor) fail("Can't assign to special loop variable in for-loop target", at);
    const slot = scope.declare(name);
    return (frame, value) => frame.slots[slot] = value;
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

function compileLoop(
  { tag, parts: [target, source, test], body, otherwise, at }: Statement,
  site: Site,
): Execute {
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
    const next = py.pull(items);
    const nextThatPasses = () => {
      for (let item; (item = next());) if (passes(frame, item)) return item;
    };
    const again: py.Call = (args) => recurse(frame.outer!, args[0] ?? fail("loop() needs a list"), depth + 1);
    const loop = new Loop(
      test ? nextThatPasses : items instanceof List ? items : next,
      depth,
      recursive ? again : null,
    );
    const { turn } = run;
    // In Jinja `else` runs unless some iteration reached the end of the body.
    let finished = false;
    for (let item; (item = loop.item(loop.index)); loop.index++) {
      run.turn = item instanceof Dict && item.turn >= 0 ? item.turn : turn;
      assign(frame, item);
      frame.slots[loopSlot] = loop;
      const jump = execute(frame);
      if (jump === "break") break;
      finished ||= !jump;
    }
    run.turn = turn;
    if (!finished) return ifEmpty(frame);
  }

  const recurse = (outer: Frame, items: Value, depth: number) =>
    descendInto(outer, (frame) => iterate(frame, items, depth));
  if (recursive) return (frame) => write(frame, recurse(frame, iterable(frame), 0), at);
  return (frame) => (spend(8), iterate(frame, iterable(frame), 0));
}

/** The `if` of a loop. It sees the item, but not the variables of the loop's body. */
function compileCondition(
  target: Expression,
  test: Expression,
  scope: Scope,
): (frame: Frame, item: Value) => boolean {
  const assign = compileTarget(target, scope);
  scope.load(test);
  const holds = compileExpression(test, { scope, conditional: false, inLoop: false });
  let cost = 0;
  descend(test, () => cost++);
  return (frame, item) => (spend(cost), assign(frame, item), py.truthy(holds(frame)));
}

/** A macro takes `caller`, `kwargs` and `varargs` only if its body mentions them. */
function compileMacro(signature: Expression, body: Statement[], site: Site): (outer: Frame) => Callable {
  const [callee, ...parameters] = signature.operands;
  if (signature.type !== "call" || callee.type !== "name") {
    fail("expected a name and its parameters", signature.at);
  }
  const names = parameters.map(({ type, name, at }, i) => {
    const isNew = parameters.findIndex((other) => other.name === name) === i;
    return (type === "name" || type === "keyword") && isNew
      ? name
      : fail("expected the name of a new parameter", at);
  });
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
  let cost = 0;
  descend(signature, () => cost++);
  const defaults = parameters.map(({ name, operands: [given] }) => {
    const absent = new py.Undefined(() => `parameter '${name}' was not provided`);
    if (given) scope.load(given);
    return { absent, given };
  });
  const inside = { scope: scope.analyse(body), conditional: false, inLoop: false };
  const execute = compileBody(body, inside);
  const fallbacks = defaults.map(({ given }) => given && compileExpression(given, inside));
  const macro = `macro '${callee.name}'`;

  function bind(frame: Frame, args: Value[], keywords: Dict | null): void {
    spend(cost + scope.size);
    // First, since a default may read an outer variable that the body goes on to set.
    scope.enter(frame);
    const values = names.map((name, i) => args[i] ?? keywords?.get(name));
    const isTaken = ({ s }: Text) => names.indexOf(s) >= args.length || (s === "caller" && special.has(s));
    const extra = keywords?.entries().filter(([key]) => !isTaken(key as Text)) ?? [];
    if (extra.length && !special.has("kwargs")) {
      fail(`${macro} takes no keyword argument '${str(extra[0][0]).s}'`);
    }
    if (args.length > names.length && !special.has("varargs")) {
      fail(`${macro} takes not more than ${names.length} argument(s)`);
    }
    for (const [name, slot] of special) {
      frame.slots[slot] = name === "kwargs"
        ? Dict.of(extra)
        : name === "varargs"
        ? new List(args.slice(names.length), "tuple")
        : keywords?.get("caller") ?? new py.Undefined(() => "No caller defined");
    }
    slots.forEach((slot, i) => frame.slots[slot] = values[i] ?? defaults[i].absent);
    fallbacks.forEach((fallback, i) => {
      if (fallback && !values[i]) frame.slots[slots[i]] = fallback(frame);
    });
  }

  const fields = new Map<string, Value>([
    ["name", new Text(callee.name)],
    ["arguments", new List(names.map((name) => new Text(name)), "tuple")],
    ["catch_kwargs", special.has("kwargs") ? py.TRUE : py.FALSE],
    ["catch_varargs", special.has("varargs") ? py.TRUE : py.FALSE],
    ["caller", read.has("caller") ? py.TRUE : py.FALSE],
  ]);
  return (outer) => {
    const invoke: py.Call = (args, keywords) =>
      descendInto(outer, (frame) => (bind(frame, args, keywords), execute(frame)));
    return new Callable(invoke, "Macro", (name) => fields.get(name));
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
    const [then, alternative] = [compileBody(body, inside), compileBody(otherwise, inside)];
    return (frame) => py.truthy(holds(frame)) ? then(frame) : alternative(frame);
  },
  for: compileLoop,
  recursive: compileLoop,
  break: compileJump,
  continue: compileJump,
  set({ parts: [target, source] }, site) {
    const [assign, value] = [compileTarget(target, site.scope, true), compileExpression(source, site)];
    return (frame) => void assign(frame, value(frame));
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
    const inner = new Scope(scope, true);
    const execute = compileScope(body, inner);
    return (frame) => {
      while (frame.outer && !scope.parent) frame = frame.outer;
      execute({ slots: [], outer: frame, context: frame.context });
    };
  },
  macro({ parts: [signature], body }, site) {
    const define = compileMacro(signature, body, site);
    const assign = compileTarget(signature.operands[0], site.scope);
    return (frame) => void assign(frame, define(frame));
  },
  call({ parts: [signature, invocation], body, at }, site) {
    if (invocation.type !== "call") fail("expected a call", at);
    const define = compileMacro(signature, body, site);
    const invoke = compileCall(
      invocation,
      site,
      (callee, args, keywords, frame) =>
        call(callee, args, Dict.of([...keywords?.entries() ?? [], [new Text("caller"), define(frame)]])),
    );
    return (frame) => write(frame, invoke(frame), at);
  },
  generation({ body, at }, site) {
    const execute = compileScope(body, new Scope(site.scope));
    return (frame) => void frame.context.out.push(stamp("generation", capture(frame, execute) as Text, at));
  },
};
