/** What a cell shows. Every view has HTML for notebooks, plain text for terminals, and its data as a table. */
import type { ColumnTable } from "arquero";
import { type Bundle, kernelDisplay } from "../core/host/display.ts";

export const DISPLAY = Symbol.for("Jupyter.display");
export const INSPECT = Symbol.for("nodejs.util.inspect.custom");

export interface View {
  /** The data behind the picture, to filter and group. */
  readonly table: ColumnTable;
  toString(): string;
  /** A fragment with inline styles only, because Jupyter removes `<style>` from an untrusted notebook. */
  toHTML(): Promise<string>;
}

/** Wraps a view's HTML. The classes stop Jupyter from reading `$…$` in a user's text as mathematics. */
export const block = (html: string): string =>
  `<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto;max-width:100%">${html}</div>`;

/** Translucent, so that the theme's own text and background show through. */
export const TINT = {
  grey: "rgba(128,128,128,0.14)",
  blue: "rgba(30,140,220,0.3)",
  orange: "rgba(230,159,0,0.3)",
  green: "rgba(0,175,110,0.3)",
  red: "rgba(213,60,0,0.28)",
  line: "rgba(128,128,128,0.55)",
};

interface ViewForms {
  table(): ColumnTable;
  text(): string;
  html(): string | Promise<string>;
  /** Data by MIME type, for a program that reads the notebook. */
  data?: Bundle;
}

/** Builds a view. Its table, text and HTML are each computed only when they are asked for. */
export function makeView({ table, text, html, data }: ViewForms): View {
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

/**
 * Displays values in the middle of a cell; the last value of a cell displays by itself.
 * Outside a notebook, it prints them.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { show, table } from "tokenwalk";
 *
 * const lengths = table([{ text: "Hello", tokens: 1 }]);
 * await assert.doesNotReject(show("Lengths:", lengths));
 * ```
 */
export async function show(...values: unknown[]): Promise<void> {
  const display = kernelDisplay();
  for (const value of values) {
    const makeBundle: (() => Promise<Bundle>) | undefined = Object(value)[DISPLAY];
    if (display && makeBundle) await display(await makeBundle.call(value));
    else console.log(value);
  }
}
