/** How the notebook kernel that runs this code, if any, displays a value. */

export type Bundle = Record<string, unknown>;

export function kernelDisplay(): ((bundle: Bundle) => unknown) | undefined {
  return Reflect.get(globalThis, Symbol.for("tokenwalk.display"));
}
