/** Making text visible, and keeping it text. */
import { loadStringWidth } from "../host/packages.ts";
import { printable } from "../options.ts";

const SIGNS: Record<string, string> = { " ": "·", "\n": "↵", "\t": "⇥", "\r": "␍" };

/** A token's characters with nothing hidden: `·` is a space, `↵` a newline. */
export function visible(text: string): string {
  return text.replace(
    /[\p{Z}\p{Cc}\p{Cf}\p{Cs}\ufffe\uffff]/gu,
    (char) => SIGNS[char] ?? `\\u${char.codePointAt(0)!.toString(16).padStart(4, "0")}`,
  );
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

/** Rows of cells as aligned columns. */
export function columns(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, i) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[i])), 0)
  );
  const line = (row: string[]) => row.map((cell, i) => cell + spacesAfter(cell, widths[i])).join("  ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}
