/**
 * Each name is resolved to a variable before the template runs, as in Jinja. A loop's body, a macro and
 * each other block except `if` is a scope. An assignment in it is local: it starts from the outer value,
 * and is gone when the block or the iteration ends.
 */
import { spend } from "./limits.ts";
import { type Dict, Undefined, type Value } from "./python/values.ts";
import { descend, type Expression, type Statement } from "./syntax/lower.ts";
import { BODY } from "./syntax/headers.ts";
import type { Text } from "./text.ts";

/** The variables of the template's top level or of one call of a macro, with those of the blocks in it. */
export interface Frame {
  /** An empty slot means the caller's variable of that name. */
  slots: (Value | undefined)[];
  /** Where the macro was defined. */
  outer: Frame | null;
  context: Context;
}

export interface Context {
  variables: Dict;
  now: Date | undefined;
  /** What has been written to the output, or to the block that is capturing it. */
  out: Text[];
}

export class Scope {
  readonly parent: Scope | null;
  /** The names that the template may take from the caller's variables. */
  readonly free: Set<string>;
  /** Anywhere inside a loop, the name `loop` is reserved. */
  inFor: boolean;
  /** How many frames lie outside this one, and how many slots it has so far. */
  private readonly frame: { depth: number; size: number };
  private readonly slots = new Map<string, number>();
  private readonly starts: [slot: number, start: (frame: Frame) => Value | undefined][] = [];

  constructor(parent: Scope | null, ownFrame = false) {
    this.parent = parent;
    this.inFor = parent?.inFor ?? false;
    this.free = parent?.free ?? new Set();
    this.frame = parent && !ownFrame ? parent.frame : { depth: parent ? parent.frame.depth + 1 : 0, size: 0 };
  }

  /** The slot of a name in this scope, and not in an outer one. */
  declare(name: string): number {
    if (!this.slots.has(name)) {
      this.slots.set(name, this.frame.size);
      this.frame.size++;
    }
    return this.slots.get(name)!;
  }

  private owner(name: string): Scope | undefined {
    return this.slots.has(name) ? this : this.parent?.owner(name);
  }

  /** Reads a name's slot, in whichever scope has it. */
  reader(name: string): (frame: Frame) => Value | undefined {
    const owner = this.owner(name);
    if (!owner) return () => undefined;
    const slot = owner.slots.get(name)!;
    const hops = this.frame.depth - owner.frame.depth;
    if (hops === 0) return (frame) => frame.slots[slot];
    return (frame) => {
      for (let i = 0; i < hops; i++) frame = frame.outer!;
      return frame.slots[slot];
    };
  }

  /** Gives the scope's variables their first values. */
  enter(frame: Frame): void {
    spend(this.starts.length);
    for (const [slot, start] of this.starts) frame.slots[slot] = start(frame);
  }

  /** Notes the names that an expression reads. */
  load(expression: Expression): void {
    descend(expression, ({ type, name }) => {
      if (type !== "name" || name === BODY || this.owner(name)) return;
      this.free.add(name);
      this.starts.push([this.declare(name), () => undefined]);
    });
  }

  /** A name that is assigned on every path hides the caller's variable in the whole scope, even in earlier blocks. */
  private store(target: Expression, surely: boolean): void {
    if (target.type === "tuple") return target.operands.forEach((item) => this.store(item, surely));
    const { type, name } = target;
    if (type !== "name") return this.load(target);
    if (this.slots.has(name)) return;
    let start = this.reader(name);
    if (!this.owner(name)) {
      const hidden = unknown(name);
      if (surely) start = () => hidden;
      else this.free.add(name);
    }
    this.starts.push([this.declare(name), start]);
  }

  /** Finds the names that these statements use in this scope. Their inner scopes come later. */
  analyse(body: Statement[], surely = true): this {
    for (const { tag, parts, body: inner, otherwise } of body) {
      for (const part of partsRead(tag, parts)) this.load(part);
      if (tag === "set" || tag === "capture") this.store(parts[0], surely);
      if (tag === "macro") this.store(parts[0].operands[0] ?? parts[0], surely);
      if (tag === "if") this.analyse(inner, false).analyse(otherwise, false);
    }
    return this;
  }
}

/** The parts of a header that are read outside the block. In most headers, targets and their values alternate. */
function partsRead(tag: Statement["tag"], parts: Expression[]): Expression[] {
  if (tag === "output" || tag === "if" || tag === "filter") return parts;
  return tag === "capture" || tag === "block" ? [] : parts.filter((_, i) => i % 2 === 1);
}

/** The names that some statements, with all the blocks in them, read before they assign to them. */
export function undeclared(body: Statement[]): Set<string> {
  const read = new Set<string>();
  const assigned = new Set<string>();

  function assign({ type, name, operands }: Expression): void {
    if (type === "name" || type === "keyword") assigned.add(name);
    if (type === "tuple") operands.forEach(assign);
  }

  function load({ type, name }: Expression): void {
    if (type === "name" && !assigned.has(name)) read.add(name);
  }

  function visit({ tag, parts, body, otherwise }: Statement): void {
    if (tag === "block") return;
    if (tag === "call") descend(parts[1], load);
    if (tag === "with") parts.filter((_, i) => i % 2 === 0).forEach(assign);
    if (["set", "capture", "for", "recursive"].includes(tag)) assign(parts[0]);
    const hasParameters = tag === "macro" || tag === "call";
    const header = hasParameters ? parts[0].operands.slice(1) : parts;
    if (hasParameters) header.forEach(assign);
    for (const part of header) descend(part, load);
    [...body, ...otherwise].forEach(visit);
  }

  body.forEach(visit);
  return read;
}

export function unknown(name: string): Undefined {
  return new Undefined(() => `'${name}' is undefined`);
}
