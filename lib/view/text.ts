/** Making text visible, and keeping it text. */
import { loadStringWidth } from "../core/host/packages.ts";
import { printable } from "../core/host/options.ts";

const SIGNS: Record<string, string> = { " ": "·", "\n": "↵", "\t": "⇥", "\r": "␍" };

/** What takes no ink: controls, unusual spaces, joiners, variation selectors, fillers, and the blank of braille. */
const INVISIBLE = /[\p{Z}\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}\u2800\ufffe\uffff]/gu;
/** In an emoji, the joiners and selectors show in the picture that they make. */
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

/** A token's characters with nothing hidden: `·` is a space, `↵` a newline, and `◌` carries an accent that is alone. */
export function visible(text: string): string {
  return text.replace(INVISIBLE, signOf).replace(/^\p{M}/u, "◌$&");
}

/** A cell or a label with nothing hidden. Its spaces and its emoji stay as they are. */
export function readable(text: string): string {
  return text.replace(EMOJI_OR_INVISIBLE, (char, kept) => kept ?? signOf(char));
}

/** Spaces at the start or the end of a cell would pass unseen. */
export function markEdges(text: string): string {
  return text.replace(/^ +|(?<! ) +$/g, (spaces) => "·".repeat(spaces.length));
}

/** In full if that takes at most eight digits. Otherwise `≈` says that it is rounded. */
export function numberText(value: number): string {
  if (Number.isInteger(value) || !Number.isFinite(value) || Number(value.toPrecision(8)) === value) {
    return String(value);
  }
  return `≈${Number(Math.abs(value) >= 100 ? value.toFixed(2) : value.toPrecision(4))}`;
}

/** A sentence on one line. Only its spaces stay as they are. */
export function oneLine(text: string): string {
  return printable(text.replace(/[\n\t\r]/g, (char) => SIGNS[char])).replace(/[\ufffe\uffff]/g, "\ufffd");
}

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

let stringWidth: ((text: string) => number) | undefined;

/** In terminal columns. Chinese characters and emoji take two. */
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

/** An image cannot wrap its text. This breaks at spaces, and inside a word that is longer than a line. */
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
