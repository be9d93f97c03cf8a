/** Tokens drawn as a row of chips. A character that spans several tokens is shown whole, with its tokens beneath. */
import { escapeHtml, visible } from "./text.ts";
import { TINT } from "./view.ts";

export interface Chip {
  text: string;
  /** For each token, the small lines under the text. */
  tokens: string[][];
  special?: boolean;
  tint?: string;
  /** A heavy bar beneath. */
  marked?: boolean;
  hover?: string;
}

/** Beyond this, a strip shows its two ends. Its table has every token. */
const MOST_CHIPS = 400;

function chipHtml({ text, tokens, special, tint = TINT.grey, marked, hover = "" }: Chip): string {
  const border = `border:1px ${special ? "solid" : "dotted"} ${TINT.line}` +
    (marked ? ";border-bottom:4px solid #009e73" : "");
  const style = "display:inline-block;vertical-align:top;margin:0 3px 4px 0;padding:2px 4px;" +
    `border-radius:4px;text-align:center;white-space:pre;background-color:${tint};${border}`;
  const beneath = tokens.map((lines) =>
    `<span style="display:inline-block;padding:0 2px;font-size:11px">${
      lines.map(escapeHtml).join("<br>")
    }</span>`
  );
  const top = special ? `<b>◆${escapeHtml(visible(text))}</b>` : escapeHtml(visible(text));
  return `<span title="${escapeHtml(hover)}" style="${style}">${top}<br>${beneath.join("")}</span>`;
}

/** With `breaks`, a new line starts at each special token that follows a newline, which is mostly one line for each message. */
export function chipsHtml(chips: Chip[], breaks = true): string {
  function afterBreak(chip: Chip, i: number, part: Chip[]): string {
    const startsLine = breaks && chip.special && part[i - 1]?.text.endsWith("\n");
    return (startsLine ? "<br>" : "") + chipHtml(chip);
  }
  const hidden = chips.length - MOST_CHIPS;
  const parts = hidden > 0 ? [chips.slice(0, MOST_CHIPS / 2), chips.slice(-MOST_CHIPS / 2)] : [chips];
  const html = parts.map((part) => part.map(afterBreak).join("")).join(`<p>… ${hidden} more …</p>`);
  return `<div style="font-family:monospace;font-size:14px;line-height:1.35">${html}</div>`;
}

export const caption = (text: string): string =>
  `<div style="font-size:13px;margin:2px 0 6px">${escapeHtml(text)}</div>`;

/** Splits `items` into runs of neighbours that belong together. */
export function runsOf<T>(items: readonly T[], together: (previous: T, next: T) => boolean): T[][] {
  const runs: T[][] = [];
  for (const [i, item] of items.entries()) {
    if (i > 0 && together(items[i - 1], item)) runs.at(-1)!.push(item);
    else runs.push([item]);
  }
  return runs;
}
