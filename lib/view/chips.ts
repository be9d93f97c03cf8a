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
  /** What a tap, the keyboard or hovering reveals. */
  note?(): string;
}

/** Beyond this, a strip shows its two ends. Its table has every token. */
export const MOST_CHIPS = 400;

const BOX = "display:inline-block;vertical-align:top;max-width:100%;margin:0 3px 4px 0";
const NOTE =
  "max-width:280px;padding:4px;font-size:12px;white-space:pre-wrap;word-break:normal;overflow-wrap:break-word";

/**
 * Each token is one element of the class `token`, so a page finds it by its index. A chip with a note is a
 * `<details>`, which opens with no script and which Jupyter keeps in an untrusted notebook.
 */
export function chipHtml({ text, tokens, special, tint = TINT.grey, marked, note }: Chip): string {
  const look = `padding:2px 4px;border-radius:4px;box-sizing:border-box;background-color:${tint};` +
    `border:1px ${special ? "solid" : "dotted"} ${TINT.line}` +
    (marked ? ";border-bottom:4px solid #009e73" : "");
  const side = tokens.length > 1 ? "display:inline-block;padding:0 3px;" : "";
  const beneath = tokens.map((lines) =>
    `<span class="token" style="${side}font-size:12px">${lines.map(escapeHtml).join("<br>")}</span>`
  );
  const top = special ? `<b>◆${escapeHtml(visible(text))}</b>` : escapeHtml(visible(text));
  const face = `${top}<br>${beneath.join("")}`;
  if (!note) return `<span class="chip" style="${BOX};${look};text-align:center">${face}</span>`;
  const said = escapeHtml(note());
  return `<details class="chip" style="${BOX};${look}">` +
    `<summary title="${said}" style="display:block;text-align:center;cursor:pointer">${face}</summary>` +
    `<div style="${NOTE}">${said}</div></details>`;
}

/** What holds chips, and gives them their type. */
export const stripBlock = (html: string): string =>
  `<div style="font-family:monospace;font-size:14px;line-height:1.35;word-break:break-all">${html}</div>`;

/** With `breaks`, a new line starts at each special token that follows a newline, which is mostly one line for each message. */
export function chipsHtml(chips: Chip[], breaks = true, most = MOST_CHIPS): string {
  function afterBreak(chip: Chip, i: number, part: Chip[]): string {
    const startsLine = breaks && chip.special && part[i - 1]?.text.endsWith("\n");
    return (startsLine ? "<br>" : "") + chipHtml(chip);
  }
  const draw = (part: Chip[]) => stripBlock(part.map(afterBreak).join(""));
  if (chips.length <= most) return draw(chips);
  const half = Math.floor(most / 2);
  const hidden = chips.slice(half, -half).reduce((sum, { tokens }) => sum + tokens.length, 0);
  const gap = caption(
    `… ${hidden} more, which this view's .table.slice(from, to) shows …`,
  );
  return draw(chips.slice(0, half)) + gap + draw(chips.slice(-half));
}

export const caption = (text: string): string =>
  `<div style="font-size:13px;margin:2px 0 6px;overflow-wrap:break-word">${escapeHtml(text)}</div>`;

export const heading = (text: string): string =>
  `<div style="font-size:14px;font-weight:bold;margin:6px 0 2px;overflow-wrap:break-word">${
    escapeHtml(text)
  }</div>`;

/** Splits `items` into runs of neighbours that belong together. */
export function runsOf<T>(items: readonly T[], together: (previous: T, next: T) => boolean): T[][] {
  const runs: T[][] = [];
  for (const [i, item] of items.entries()) {
    if (i > 0 && together(items[i - 1], item)) runs.at(-1)!.push(item);
    else runs.push([item]);
  }
  return runs;
}
