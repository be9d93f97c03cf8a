/** How the notebook kernel that runs this code, if any, displays a value. */

/** One value in several forms, by MIME type. */
export type Bundle = Record<string, unknown>;

export function kernelDisplay(): ((bundle: Bundle) => unknown) | undefined {
  const ours = Reflect.get(globalThis, Symbol.for("tokenwalk.display"));
  if (ours) return ours;
  try {
    const { jupyter } = Reflect.get(globalThis, "Deno");
    return jupyter && ((bundle) => jupyter.display(bundle, { raw: true }));
  } catch {
    return undefined; // Outside `deno jupyter`, reading `Deno.jupyter` throws.
  }
}
