/** The caller's variables become Python values one level at a time, as the template reaches them. */
import { fail } from "./errors.ts";
import { isPlainObject, orderedKeys, WholeFloat } from "./json.ts";
import { earn, LIMITS, spend } from "./limits.ts";
import { bigInt } from "./python/numbers.ts";
import { Dict, type Entry, List, Scalar, type Value } from "./python/values.ts";
import { sourced } from "./text.ts";

/** A value in the variables. There is one object for each value in each render. */
export interface Input {
  /** Such as `messages[2].content`, `enable_thinking` or `tools[0]["odd key"]`. */
  readonly path: string;
  readonly parent: Input | null;
  readonly key: string | number;
  /** The variable that holds it. */
  readonly root: string;
  /** `n` if this is `messages[n]` or lies under it, otherwise -1. */
  readonly index: number;
  /** The caller's value or, for a key, its text. */
  readonly value: unknown;
  /** The text is the key under which the value stands, not the value. */
  readonly isKey: boolean;
}

class Place implements Input {
  readonly parent: Input | null;
  readonly key: string | number;
  readonly root: string;
  readonly index: number;
  readonly value: unknown;
  readonly isKey: boolean;

  constructor(parent: Input | null, key: string | number, value: unknown, isKey = false) {
    this.parent = parent;
    this.key = key;
    this.root = parent ? parent.root : String(key);
    const isMessage = typeof key === "number" && this.root === "messages" && !parent?.parent;
    this.index = isMessage ? key : parent ? parent.index : -1;
    this.value = value;
    this.isKey = isKey;
  }

  get path(): string {
    return pathOf(this.parent, this.key);
  }
}

function pathOf(parent: Input | null, key: string | number): string {
  if (!parent) return String(key);
  const isName = typeof key === "string" && /^[A-Za-z_]\w*$/.test(key);
  return isName ? `${parent.path}.${key}` : `${parent.path}[${JSON.stringify(key)}]`;
}

/** An object of the caller's or, without an `input`, the variables themselves. */
export class InputDict extends Dict {
  private readonly object: Record<string, unknown>;
  /** Gathers the path of every lookup, if the caller is watching. */
  private readonly read: Set<string> | null;
  private readonly values = new Map<string, Value>();
  private noted: Set<string> | null = null;
  private keys: string[] | null = null;
  private all: Entry[] | null = null;

  constructor(object: Record<string, unknown>, input: Input | null, read: Set<string> | null) {
    super();
    this.object = object;
    this.input = input;
    this.read = read;
    if (input && input.index >= 0 && !input.parent?.parent) this.turn = input.index;
  }

  override get(key: unknown): Value | undefined {
    if (typeof key !== "string") return undefined;
    if (this.read && !(this.noted ??= new Set()).has(key)) {
      spend(20);
      this.noted.add(key);
      this.read.add(pathOf(this.input, key));
    }
    return this.value(key);
  }

  override entries(): readonly Entry[] {
    spend(this.size);
    return this.all ??= this.keys!.map((key) => [
      wrap(new Place(this.input, key, key, true), null),
      this.value(key)!,
    ]);
  }

  override get size(): number {
    return (this.keys ??= orderedKeys(this.object)).length;
  }

  private value(key: string): Value | undefined {
    let value = this.values.get(key);
    if (!value && Object.hasOwn(this.object, key) && this.object[key] !== undefined) {
      this.values.set(key, value = wrap(new Place(this.input, key, this.object[key]), this.read));
    }
    return value;
  }
}

/** What a value adds to the step limit, whatever its size. */
const STEPS_PER_VALUE = 100;

function wrap(input: Input, read: Set<string> | null): Value {
  const { value } = input;
  earn(STEPS_PER_VALUE);
  if (typeof value === "string") {
    earn(value.length * LIMITS.stepsPerCharacter);
    return sourced(value, input, 0, value.length);
  }
  if (value === null || value === undefined) return new Scalar("NoneType", 0, input);
  if (typeof value === "boolean") return new Scalar("bool", Number(value), input);
  // From 1e21 on, JavaScript itself writes a number as a float.
  if (typeof value === "bigint" || (Number.isInteger(value) && Math.abs(value as number) < 1e21)) {
    return new Scalar("int", bigInt(BigInt(value as number)).n, input);
  }
  if (typeof value === "number" || value instanceof WholeFloat) {
    return new Scalar("float", Number(value), input);
  }

  for (let above = input.parent, depth = 1; above; above = above.parent) {
    if (above.value === value) {
      fail(`${input.path} is ${above.path} again. Pass data that does not contain itself`);
    }
    if (++depth > LIMITS.data) fail(`${input.root} is nested past the limit of ${LIMITS.data} levels`);
  }
  if (isPlainObject(value)) return new InputDict(value, input, read);
  if (Array.isArray(value)) {
    const items = [];
    for (let i = 0; i < value.length; i++) items.push(wrap(new Place(input, i, value[i]), read));
    return new List(items, "list", input);
  }
  const what = typeof value === "object" ? `an instance of ${value.constructor?.name}` : `a ${typeof value}`;
  fail(`${input.path} is ${what}. Use plain data: strings, numbers, booleans, null, arrays and objects`);
}
