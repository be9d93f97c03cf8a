/** Prints a trace in a terminal. Everything that colour shows can also be read without colour. */
import type { Trace, TracedToken } from "../explain/trace.ts";
import { runsOf } from "./chips.ts";
import { tracedChips } from "./traced.ts";
import { oneLine, shorten, spacesAfter, visible, widthOf } from "./text.ts";

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Paint = (style: keyof typeof CODES, text: string) => string;
export const plain: Paint = (_, text) => text;
export const ansi: Paint = (style, text) => `\x1b[${CODES[style]}m${text}\x1b[0m`;

/** Fills lines with items, each as wide as `measure` says and one column apart. */
function fill<T>(items: T[], width: number, measure: (item: T) => number): T[][] {
  let used = items.length ? measure(items[0]) : 0;
  return runsOf(items, (_, next) => {
    const fits = used + 1 + measure(next) <= width;
    used = fits ? used + 1 + measure(next) : measure(next);
    return fits;
  });
}

export function wrap(text: string, width: number): string[] {
  return fill(text.split(" "), width, widthOf).map((words) => words.join(" "));
}

const GUTTER = 30;

/** The message's field, or the tool, that a token's text comes from. A role counts as part of the template's header. */
function inputOf({ sources }: TracedToken): string | undefined {
  const path = sources.find(({ path }) => path !== null && !/^messages\[\d+\]\.role$/.test(path))?.path;
  return path?.match(/^messages\[\d+\]\.\w+|^\w+(\[\d+\])?/)?.[0];
}

function templateLines(tokens: TracedToken[]): string {
  const lines = [...new Set(tokens.flatMap(({ sources }) => sources.map(({ line }) => line)))];
  if (!lines.length) return "";
  return lines.length === 1 ? `template:${lines[0]}` : `template:${Math.min(...lines)}-${Math.max(...lines)}`;
}

/** The lines for tokens that share a source and a mask. Each line of text has a line of IDs beneath it. */
function blockLines(block: TracedToken[], paint: Paint, width: number): string[] {
  const input = inputOf(block[0]);
  const { trained } = block[0];
  const inputColour = trained ? "green" : "cyan";
  const label = shorten(oneLine(input ?? templateLines(block)), GUTTER);
  const cells = tracedChips(block).map(({ text, tokens, special }) => {
    const shown = visible(text);
    const ids = tokens.map(([id]) => id).join("+");
    const size = Math.max(widthOf(shown), ids.length);
    let top = shown;
    if (special) top = paint("yellow", shown);
    else if (input) top = paint(inputColour, shown);
    return { top: top + spacesAfter(shown, size), bottom: ids.padEnd(size), size };
  });
  return fill(cells, width - GUTTER - 3, ({ size }) => size).flatMap((line, i) => {
    const name = i ? "" : label;
    const tops = line.map(({ top }) => top).join(" ").trimEnd();
    const bottoms = line.map(({ bottom }) => bottom).join(" ").trimEnd();
    return [
      `${name}${spacesAfter(name, GUTTER)} ${trained ? paint("green", "✓") : " "} ${tops}`,
      `${" ".repeat(GUTTER + 3)}${paint("dim", bottoms)}`,
    ];
  });
}

export function stripText({ tokens }: Trace, paint: Paint = plain, width = 110): string {
  return runsOf(tokens, (a, b) => inputOf(a) === inputOf(b) && a.trained === b.trained)
    .flatMap((block) => blockLines(block, paint, width)).join("\n");
}
