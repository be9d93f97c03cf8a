/** A value in the caller's variables, with its place there. Each render makes one object for each value. */
export class Input {
  readonly parent: Input | null;
  readonly key: string | number;
  /** The variable that holds it. */
  readonly root: string;
  /** `n` if this is `messages[n]` or lies under it, otherwise -1. */
  readonly index: number;
  /** The caller's value or, for a key, its text. */
  readonly value: unknown;
  /** Whether this is an object's key, and not the value under that key. */
  readonly isKey: boolean;
  #path: string | undefined;
  #keys: (string | number)[] | undefined;

  constructor(parent: Input | null, key: string | number, value: unknown, isKey = false) {
    this.parent = parent;
    this.key = key;
    this.root = parent ? parent.root : String(key);
    const isMessage = typeof key === "number" && this.root === "messages" && !parent?.parent;
    this.index = isMessage ? key : parent?.index ?? -1;
    this.value = value;
    this.isKey = isKey;
  }

  /** Such as `messages[2].content`, `enable_thinking` or `tools[0]["odd key"]`. */
  get path(): string {
    return this.#path ??= pathOf(this.parent, this.key);
  }

  /** The same path, as a list of keys. */
  get keys(): readonly (string | number)[] {
    return this.#keys ??= this.parent ? [...this.parent.keys, this.key] : [this.key];
  }
}

export function pathOf(parent: Input | null, key: string | number): string {
  if (!parent) return String(key);
  const isName = typeof key === "string" && /^[A-Za-z_]\w*$/.test(key);
  return isName ? `${parent.path}.${key}` : `${parent.path}[${JSON.stringify(key)}]`;
}
