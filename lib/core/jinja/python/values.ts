/** Python's values, as far as a template can tell them apart. `kind` is the name of the Python type. */
import { fail } from "../errors.ts";
import type { Input } from "../input.ts";
import { spend } from "../limits.ts";
import { cut, marked, stamp, Text } from "../text.ts";

export type Value = Text | Scalar | List | Dict | Undefined | Stream | Loop | Namespace | Callable;

/** A number, a boolean (0 or 1, as in Python) or None. An int is a bigint only beyond the safe range. */
export class Scalar {
  readonly kind: "int" | "float" | "bool" | "NoneType";
  readonly number: number | bigint;
  readonly input: Input | null;

  constructor(kind: Scalar["kind"], number: number | bigint, input: Input | null = null) {
    this.kind = kind;
    this.number = number;
    this.input = input;
  }
}

export const NONE = new Scalar("NoneType", 0);
export const TRUE = new Scalar("bool", 1);
export const FALSE = new Scalar("bool", 0);
export const bool = (holds: boolean): Scalar => holds ? TRUE : FALSE;
export const float = (number: number): Scalar => new Scalar("float", number);
/** Adding 0 turns JavaScript's -0 into 0. */
export const int = (number: number): Scalar => new Scalar("int", number + 0);

export class List {
  readonly kind: "list" | "tuple" | "range" | "dict_keys" | "dict_values" | "dict_items";
  readonly items: readonly Value[];
  readonly input: Input | null;
  /** The `start`, `stop` and `step` of a range; the `grouper` and `list` of a group. */
  fields: Map<string, Value> | null = null;

  constructor(items: readonly Value[], kind: List["kind"] = "list", input: Input | null = null) {
    spend(items.length + 6);
    this.kind = kind;
    this.items = items;
    this.input = input;
  }
}

export const tuple = (...items: Value[]): List => new List(items, "tuple");

export type Entry = readonly [key: Value, value: Value];

export class Dict {
  readonly kind = "dict";
  input: Input | null = null;
  /** The index of the message that this is, or was rebuilt from; otherwise -1. */
  turn = -1;
  protected table = new Map<unknown, Entry>();

  static of(entries: Iterable<Entry>): Dict {
    const dict = new Dict();
    spend(12);
    for (const [key, value] of entries) dict.set(key, value);
    return dict;
  }

  /** `key` is a string, or comes from `hash`. */
  get(key: unknown): Value | undefined {
    return this.table.get(key)?.[1];
  }

  /** Only namespaces, and dicts that are still being built, change. */
  set(key: Value, value: Value): void {
    spend(6);
    const hashed = hash(key);
    this.table.set(hashed, [this.table.get(hashed)?.[0] ?? key, value]);
  }

  entries(): readonly Entry[] {
    spend(this.table.size);
    return [...this.table.values()];
  }

  get size(): number {
    return this.table.size;
  }
}

/** Prints as nothing, is false and empty, and fails on any other use. */
export class Undefined {
  readonly kind = "Undefined";
  readonly why: () => string;

  constructor(why: () => string) {
    this.why = why;
  }
}

/** Gives the next item, or undefined at the end. */
export type Pull = () => Value | undefined;

/** What `map` and `select` return: it has no length, is true even when empty, and is used up as it is read. */
export class Stream {
  readonly kind = "generator";
  readonly next: Pull;

  /** `start` runs when the first item is asked for, so its errors come only then, as in Python. */
  constructor(start: () => Pull) {
    let next: Pull | undefined;
    spend(12);
    this.next = () => {
      spend(2);
      next ??= start();
      return next();
    };
  }
}

export type Call = (args: Value[], keywords: Dict | null) => Value;

/** The `loop` variable. It reads no further ahead than it must, since a loop's condition may change. */
export class Loop {
  readonly kind = "LoopContext";
  readonly items: Value[];
  readonly depth: number;
  readonly call: Call | null;
  index = 0;
  lastChanged: List | null = null;
  private readonly more: Pull | null;

  constructor(source: List | Pull, depth: number, call: Call | null) {
    this.items = source instanceof List ? source.items as Value[] : [];
    this.more = source instanceof List ? null : source;
    this.depth = depth;
    this.call = call;
  }

  /** Reads ahead as far as `index`, and says whether there is an item there. */
  has(index: number): boolean {
    while (index >= this.items.length) {
      const next = this.more?.();
      if (!next) return false;
      this.items.push(next);
    }
    return true;
  }

  get size(): number {
    this.has(Infinity);
    return this.items.length;
  }
}

export class Namespace {
  readonly kind = "Namespace";
  readonly fields = new Dict();

  set(name: Value, value: Value): void {
    this.fields.set(name, kept(value));
  }
}

/** A function, a bound method, a macro, or what `cycler` and `joiner` return. */
export class Callable {
  readonly kind: "function" | "Macro" | "Cycler" | "Joiner";
  readonly call: Call | null;
  readonly fields: Map<string, Value> | undefined;

  constructor(call: Call | null, kind: Callable["kind"] = "function", fields?: Map<string, Value>) {
    this.kind = kind;
    this.call = call;
    this.fields = fields;
  }
}

/** Text that is stored in a variable remembers the current turn, since it may be written only after the loop. */
export function kept(value: Value): Value {
  return value instanceof Text ? stamp("keep", value, 0) : value;
}

export function typeName(value: Value): string {
  return value instanceof Text && value.markup ? "Markup" : value.kind;
}

/** Fails with an undefined value's own message, where Python would. */
export function defined<T extends Value>(value: T): Exclude<T, Undefined> {
  return value instanceof Undefined ? fail(value.why()) : value as Exclude<T, Undefined>;
}

export function isNumber(value: Value): value is Scalar & { kind: "int" | "float" | "bool" } {
  return value instanceof Scalar && value.kind !== "NoneType";
}

export function isInteger(value: Value): value is Scalar & { kind: "int" | "bool" } {
  return value.kind === "int" || value.kind === "bool";
}

export function isNone(value: Value): boolean {
  return value.kind === "NoneType";
}

/** A list, tuple or range: what can be indexed, unlike the views of a dict. */
export function isSequence(value: Value): value is List & { kind: "list" | "tuple" | "range" } {
  return value.kind === "list" || value.kind === "tuple" || value.kind === "range";
}

export function truthy(value: Value): boolean {
  if (value instanceof Scalar) return value.number !== 0;
  if (value instanceof Text) return value.string !== "";
  if (value instanceof List) return value.items.length > 0;
  return value instanceof Dict ? value.size > 0 : !(value instanceof Undefined);
}

export function length(value: Value): number {
  if (value instanceof List) return value.items.length;
  if (value instanceof Text || value instanceof Dict || value instanceof Loop) return value.size;
  return value instanceof Undefined ? 0 : fail(`object of type '${value.kind}' has no len()`);
}

export function pull(value: Value): Pull {
  if (value instanceof Stream) return value.next;
  let i = -1;
  if (value instanceof Text) {
    const plain = marked(value, false);
    return () => {
      i++;
      return i < plain.size ? cut(plain, plain.offset(i), plain.offset(i + 1)) : undefined;
    };
  }
  const items = value instanceof List ? value.items : iterate(value);
  return () => {
    spend(1);
    i++;
    return items[i];
  };
}

/** Pulls only the items that `keeps` accepts. */
export function filtered(items: Value, keeps: (item: Value) => boolean): Pull {
  const next = pull(items);
  return () => {
    for (let item = next(); item; item = next()) if (keeps(item)) return item;
  };
}

export function iterate(value: Value): readonly Value[] {
  if (value instanceof List) {
    spend(value.items.length);
    return value.items;
  }
  if (value instanceof Dict) return value.entries().map(([key]) => key);
  if (value instanceof Undefined) return [];
  if (!(value instanceof Text || value instanceof Stream)) fail(`'${value.kind}' object is not iterable`);
  const items = [];
  const next = pull(value);
  for (let item = next(); item; item = next()) items.push(item);
  return items;
}

/** A `Map` key that is the same for values that Python holds equal: 1, 1.0 and True. */
export function hash(value: Value): unknown {
  if (value instanceof Text) return value.read();
  if (value instanceof Scalar) {
    if (isNone(value)) return null;
    return Number.isInteger(value.number) && !Number.isSafeInteger(value.number)
      ? BigInt(value.number)
      : value.number;
  }
  if (value.kind === "tuple" || value.kind === "range") {
    const parts = iterate(value).map(hash).map((key) => `${typeof key} ${String(key).length} ${key}`);
    spend(parts.reduce((sum, part) => sum + 4 + (part.length >> 4), 0));
    return `\udfff${value.kind} ${parts}`;
  }
  if (value instanceof List || value instanceof Dict) fail(`unhashable type: '${value.kind}'`);
  return value instanceof Undefined ? undefined : value;
}
