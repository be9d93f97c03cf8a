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
  const style =
    "display:inline-block;vertical-align:top;margin:0 3px 4px 0;padding:2px 4px;border-radius:4px;" +
    `text-align:center;white-space:pre;background-color:${tint};border:1px ${
      special ? "solid" : "dotted"
    } ${TINT.line}` +
    (marked ? ";border-bottom:4px solid #009e73" : "");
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
  const line = (part: Chip[]) =>
    part.map((chip, i) =>
      (breaks && chip.special && part[i - 1]?.text.endsWith("\n") ? "<br>" : "") + chipHtml(chip)
    )
      .join("");
  const html = chips.length <= MOST_CHIPS ? line(chips) : line(chips.slice(0, MOST_CHIPS / 2)) +
    `<p>… ${chips.length - MOST_CHIPS} more …</p>${line(chips.slice(-MOST_CHIPS / 2))}`;
  return `<div style="font-family:monospace;font-size:14px;line-height:1.35">${html}</div>`;
}

export const caption = (text: string): string =>
  `<div style="font-size:13px;margin:2px 0 6px">${escapeHtml(text)}</div>`;

/** Splits `items` into runs of neighbours that belong together. */
export function runsOf<T>(items: readonly T[], together: (previous: T, next: T) => boolean): T[][] {
  const runs: T[][] = [];
  items.forEach((item, i) =>
    i && together(items[i - 1], item) ? runs[runs.length - 1].push(item) : runs.push([item])
  );
  return runs;
}
