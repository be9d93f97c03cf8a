/** The caller's variables become Python values one level at a time, as the template reaches them. */
import { fail } from "./errors.ts";
import { Input, pathOf } from "./input.ts";
import { isPlainObject, memberOf, orderedKeys, WholeFloat } from "./json.ts";
import { earn, LIMITS, spend } from "./limits.ts";
import { bigInt } from "./python/numbers.ts";
import { Dict, type Entry, List, Scalar, type Value } from "./python/values.ts";
import { sourced } from "./text.ts";

/** An object of the caller's or, without an `input`, the variables themselves. */
export class InputDict extends Dict {
  private readonly object: Record<string, unknown>;
  /** Gathers the path of every lookup, if the caller is watching. */
  private readonly read: Set<string> | null;
  private readonly values = new Map<string, Value>();
  private readonly noted: Set<string> | null;
  private keys: string[] | null = null;
  private all: Entry[] | null = null;

  constructor(object: Record<string, unknown>, input: Input | null, read: Set<string> | null) {
    super();
    this.object = object;
    this.input = input;
    this.read = read;
    this.noted = read && new Set();
    if (input && input.index >= 0 && !input.parent?.parent) this.turn = input.index;
  }

  override get(key: unknown): Value | undefined {
    if (typeof key !== "string") return undefined;
    if (this.noted && !this.noted.has(key)) {
      spend(20);
      this.noted.add(key);
      this.read!.add(pathOf(this.input, key));
    }
    return this.value(key);
  }

  override entries(): readonly Entry[] {
    spend(this.size);
    this.all ??= this.keys!.map((
      key,
    ) => [wrap(new Input(this.input, key, key, true), null), this.value(key)!]);
    return this.all;
  }

  override get size(): number {
    this.keys ??= orderedKeys(this.object);
    return this.keys.length;
  }

  private value(key: string): Value | undefined {
    let value = this.values.get(key);
    if (!value && Object.hasOwn(this.object, key) && this.object[key] !== undefined) {
      value = wrap(new Input(this.input, key, memberOf(this.object, key)), this.read);
      this.values.set(key, value);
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
    return new Scalar("int", bigInt(BigInt(value as number)).number, input);
  }
  if (typeof value === "number" || value instanceof WholeFloat) {
    return new Scalar("float", Number(value), input);
  }

  for (let above = input.parent, depth = 2; above; above = above.parent, depth++) {
    if (above.value === value) {
      fail(`${input.path} is ${above.path} again. Pass data that does not contain itself`);
    }
    if (depth > LIMITS.data) fail(`${input.root} is nested past the limit of ${LIMITS.data} levels`);
  }
  if (isPlainObject(value)) return new InputDict(value, input, read);
  if (Array.isArray(value)) {
    return new List(
      [...value].map((_, i) => wrap(new Input(input, i, memberOf(value, i)), read)),
      "list",
      input,
    );
  }
  const what = typeof value === "object" ? `an instance of ${value.constructor?.name}` : `a ${typeof value}`;
  fail(`${input.path} is ${what}. Use plain data: strings, numbers, booleans, null, arrays and objects`);
}
