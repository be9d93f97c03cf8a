/** A trace in a terminal. Colour is a help, never the only signal. */
import { isTrained } from "../chat/mask.ts";
import type { Trace, TracedToken } from "../chat/trace.ts";
import { runsOf } from "./chips.ts";
import { sourceName, tracedChips } from "./strip.ts";
import { oneLine, shorten, visible, widthOf } from "./text.ts";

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

const GUTTER = 24;

/** The input that a token holds some of or, if none, "template". */
function originOf({ sources }: TracedToken): string {
  const input = sources.find(({ path }) => path !== null);
  return input
    ? sourceName(input).replace(
      /^((?:messages|tools|documents)\[\d+\](?:\.tool_calls)?).*/s,
      (whole, head) => /^messages\[\d+\]\.\w+$/.test(whole) ? whole : head,
    )
    : "";
}

/** One block for each stretch with one source and one mask: its tokens, with their IDs beneath. */
export function stripText({ tokens }: Trace, paint: Paint = plain, width = 110): string {
  // The template's punctuation inside a tool or a call stays with it, as a role does with its header.
  const origins = tokens.map((token) => originOf(token).replace(/^messages\[\d+\]\.role$/, ""));
  const labelled = tokens.map((token, i) => ({ token, origin: origins[i] }));
  const blocks = runsOf(labelled, (a, b) => a.origin === b.origin && a.token.trained === b.token.trained);
  return blocks.flatMap((block) => {
    const { origin, token: { reason } } = block[0];
    const lines = block.flatMap(({ token }) => token.sources.map(({ line }) => line));
    const [low, high] = [
      lines.reduce((a, b) => Math.min(a, b), Infinity),
      lines.reduce((a, b) => Math.max(a, b), 0),
    ];
    const label = origin || (high ? `template:${low === high ? low : `${low}-${high}`}` : "");
    const cells = tracedChips(block.map(({ token }) => token)).map(({ text, tokens, special }) => {
      const [top, bottom] = [visible(text), tokens.map(([id]) => id).join("+")];
      return { top, bottom, special, size: Math.max(widthOf(top), bottom.length) };
    });
    const mark = isTrained(reason) ? paint("green", "✓") : " ";
    return fill(cells, width - GUTTER - 3, ({ size }) => size).flatMap((line, i) => {
      const pad = (text: string, size: number) => " ".repeat(Math.max(0, size - widthOf(text)));
      const name = i ? "" : shorten(oneLine(label), GUTTER);
      const tops = line.map(({ top, special, size }) =>
        (special ? paint("yellow", top) : origin ? paint(isTrained(reason) ? "green" : "cyan", top) : top) +
        pad(top, size)
      );
      const bottoms = line.map(({ bottom, size }) => bottom.padEnd(size)).join(" ").trimEnd();
      return [
        `${name}${pad(name, GUTTER)} ${mark} ${tops.join(" ").trimEnd()}`,
        `${" ".repeat(GUTTER + 3)}${paint("dim", bottoms)}`,
      ];
    });
  }).join("\n");
}
