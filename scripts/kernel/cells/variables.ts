/**
 * A notebook's top-level variables. Each is the only property of a holder object, which an engine reads nearly as
 * fast as a local variable. `scope` has an accessor for each, for code that reaches them through `with`.
 */

type Holder = Record<string, unknown>;

const HOLDER_PREFIX = "__holder_";

/** The name under which a cell's script knows a variable's holder. */
export const holderName = (name: string): string => HOLDER_PREFIX + name;

/** A runtime's message may quote our rewritten code. This gives the names as the cell has them. */
export const withoutHolders = (message: string): string =>
  message.replace(new RegExp(`${HOLDER_PREFIX}[^.\\s]+\\.`, "g"), "");

/** The holder has no property of its own until it is assigned. Until then, its prototype refuses a read. */
function createHolder(name: string): Holder {
  return Object.create(Object.defineProperty({}, name, {
    get() {
      throw new ReferenceError(`${name} has no value yet.`);
    },
    set(value) {
      Object.defineProperty(this, name, { value, writable: true, configurable: true });
    },
  }));
}

export function createVariables(initial: Record<string, unknown> = {}) {
  const scope: Record<string, unknown> = Object.create(null);
  const holders: Record<string, Holder> = Object.create(null);
  const hasValue = (name: string) => Object.hasOwn(holders[name], name);

  /** Declares a cell's names. Each is `unfinished`, and has its old value, until the cell assigns to it. */
  function declare(names: string[], vars: string[] = []) {
    const unfinished = new Set(names);
    const before = new Map<string, unknown>();
    for (const name of names) {
      const holder = holders[name] ??= createHolder(name);
      if (hasValue(name)) before.set(name, holder[name]);
      else if (vars.includes(name)) holder[name] = undefined;
      Object.defineProperty(scope, name, {
        configurable: true,
        get: () => holder[name],
        set(value) {
          unfinished.delete(name);
          holder[name] = value;
        },
      });
    }

    /** After the cell has ended. A name may never have been assigned, as with a `var` in a branch not taken. */
    function finish(): void {
      for (const name of unfinished) holders[name][name] = hasValue(name) ? scope[name] : undefined;
      unfinished.clear();
    }

    /** After the cell has failed. `unreached` are the hoisted functions that stand below the failure. */
    function rollBack(unreached: Iterable<string>): void {
      for (const name of vars) {
        if (!Object.is(scope[name], before.get(name))) unfinished.delete(name);
      }
      for (const name of unreached) unfinished.add(name);
      for (const name of unfinished) {
        if (before.has(name)) {
          holders[name][name] = before.get(name);
          continue;
        }
        delete holders[name][name];
        if (name in globalThis) delete scope[name];
      }
    }

    return { unfinished, finish, rollBack };
  }

  declare(Object.keys(initial));
  Object.assign(scope, initial);
  return { scope, holders, declare };
}
