/** What a cell shows. Every view has HTML for notebooks, plain text for terminals, and its data as a table. */
import type { ColumnTable } from "arquero";

export const DISPLAY = Symbol.for("Jupyter.display");
export const INSPECT = Symbol.for("nodejs.util.inspect.custom");

type Bundle = Record<string, unknown>;

export interface View {
  /** The data behind the picture, to filter and group. */
  readonly table: ColumnTable;
  toString(): string;
  /** A fragment with inline styles only, which is all that Jupyter keeps of an untrusted notebook. */
  toHTML(): Promise<string>;
}

/** Jupyter would read `$…$` in a user's text as mathematics. */
export const block = (html: string): string =>
  `<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">${html}</div>`;

/** Translucent, so that the theme's own text and background show through. */
export const TINT = {
  grey: "rgba(128,128,128,0.14)",
  blue: "rgba(0,114,178,0.25)",
  orange: "rgba(230,159,0,0.3)",
  green: "rgba(0,158,115,0.25)",
  red: "rgba(213,60,0,0.28)",
  line: "rgba(128,128,128,0.55)",
};

interface Forms {
  table(): ColumnTable;
  text(): string;
  html(): string | Promise<string>;
  /** Data by MIME type, for a program that reads the notebook. */
  data?: Bundle;
}

/** Each form is made when it is asked for. */
export function makeView({ table, text, html, data }: Forms): View {
  const toHTML = async () => block(await html());
  const hooks = {
    [INSPECT]: text,
    [DISPLAY]: async () => ({ "text/html": await toHTML(), "text/plain": text(), ...data }),
  };
  return {
    get table() {
      return table();
    },
    toString: text,
    toHTML,
    ...hooks,
  };
}

/** Displays values in the middle of a cell; the last value of a cell displays by itself. Elsewhere it prints them. */
export async function show(...values: unknown[]): Promise<void> {
  // Our kernel defines the first, and `deno jupyter` the second.
  const ours = Reflect.get(globalThis, Symbol.for("tokenwalk.display"));
  const deno = Reflect.get(globalThis, "Deno");
  for (const value of values) {
    const bundle: (() => Promise<Bundle>) | undefined = Reflect.get(Object(value), DISPLAY);
    if (bundle && ours) await ours(await bundle.call(value));
    else if (bundle && inDenoKernel(deno)) {
      await deno.jupyter.display(await bundle.call(value), { raw: true });
    } else console.log(value);
  }
}

/** Outside its kernel, reading `Deno.jupyter` throws. */
function inDenoKernel(deno?: { jupyter: unknown }): boolean {
  try {
    return Boolean(deno?.jupyter);
  } catch {
    return false;
  }
}
