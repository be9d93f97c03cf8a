/** Helpers that show invisible characters, escape a user's text, and measure and wrap it. */
import { loadStringWidth } from "../core/host/packages.ts";
import { printable } from "../core/host/options.ts";

const SIGNS: Record<string, string> = { " ": "·", "\n": "↵", "\t": "⇥", "\r": "␍" };

/** Characters that draw nothing: controls, spaces, joiners, variation selectors, fillers and the braille blank. */
const INVISIBLE = /[\p{Z}\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}\u2800\ufffe\uffff]/gu;
/** Matches an emoji or a plain space first, so that the joiners and selectors inside an emoji are left alone. */
const EMOJI_OR_INVISIBLE = new RegExp(
  String
    .raw`(\p{Extended_Pictographic}\p{Emoji_Modifier}?\ufe0f?(?:\u200d(?=\p{Extended_Pictographic}))?| )|` +
    INVISIBLE.source,
  "gu",
);

function signOf(char: string): string {
  const hex = char.codePointAt(0)!.toString(16);
  return SIGNS[char] ?? (hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, "0")}`);
}

/** Shows every character of a token: `·` is a space, `↵` a newline, and `◌` is put under a leading accent. */
export function visible(text: string): string {
  return text.replace(INVISIBLE, signOf).replace(/^\p{M}/u, "◌$&");
}

/** Like `visible`, for a table's cell or a label: plain spaces and emoji are left as they are. */
export function readable(text: string): string {
  return text.replace(EMOJI_OR_INVISIBLE, (char, kept) => kept ?? signOf(char));
}

/** Replaces leading and trailing spaces by `·`, because a reader could not see them in a cell. */
export function markEdges(text: string): string {
  return text.replace(/^ +|(?<! ) +$/g, (spaces) => "·".repeat(spaces.length));
}

/** Writes an integer or a number of up to eight digits in full. Any other is rounded, and marked with `≈`. */
export function numberText(value: number): string {
  if (Number.isInteger(value) || !Number.isFinite(value) || Number(value.toPrecision(8)) === value) {
    return String(value);
  }
  return `≈${Number(Math.abs(value) >= 100 ? value.toFixed(2) : value.toPrecision(4))}`;
}

/** Makes text safe to print on one line, by replacing line breaks, tabs and control characters with signs. */
export function oneLine(text: string): string {
  return printable(text.replace(/[\n\t\r]/g, (char) => SIGNS[char])).replace(/[\ufffe\uffff]/g, "\ufffd");
}

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

let stringWidth: ((text: string) => number) | undefined;

/** The width of a text in terminal columns. Chinese characters and emoji take two. */
export function widthOf(text: string): number {
  stringWidth ??= loadStringWidth();
  return stringWidth(text);
}

/** The spaces that fill up `text` to a width. */
export function spacesAfter(text: string, width: number): string {
  return " ".repeat(Math.max(0, width - widthOf(text)));
}

export function shorten(text: string, most: number): string {
  const chars = [...text.slice(0, most * 2 + 1)];
  return chars.length > most ? `${chars.slice(0, most - 1).join("")}…` : text;
}

/** Roughly how many average letters wide a text is, in a font whose letters differ in width. */
export function lettersIn(text: string): number {
  const count = (pattern: RegExp) => text.match(pattern)?.length ?? 0;
  return widthOf(text) + 0.5 * count(/[MWmw@%↵⇥␍]/g) + 0.2 * count(/[A-Z\p{Extended_Pictographic}]/gu);
}

const MOST_LABEL_LINES = 4;

/** Breaks a chart's label into lines, since SVG cannot wrap text. Only a word longer than a line is split. */
export function wrapLabel(text: string, width: number): string[] {
  const lines = [""];
  for (const word of text.split(/(?<= )/)) {
    const parts = lettersIn(word) > width
      ? Array.from(new Intl.Segmenter().segment(word), (one) => one.segment)
      : [word];
    for (const part of parts) {
      if (lettersIn(lines.at(-1) + part.trimEnd()) <= width) lines[lines.length - 1] += part;
      else if (lines.length < MOST_LABEL_LINES) lines.push(part);
      else return [...lines.slice(0, -1), `${lines.at(-1)}…`];
    }
  }
  return lines;
}

/** Rows of cells as aligned columns. */
export function columns(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, i) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[i])), 0)
  );
  const line = (row: string[]) => row.map((cell, i) => cell + spacesAfter(cell, widths[i])).join("  ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}
