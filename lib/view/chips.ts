/**
 * Draws tokens as a row of chips. A chip is a small box with the text of one token. If a character is split across
 * several tokens, one chip shows the whole character, with all of its tokens beneath it.
 */
import { escapeHtml, visible } from "./text.ts";
import { TINT } from "./view.ts";

export interface Chip {
  text: string;
  /** For each token, the small lines under the text. */
  tokens: string[][];
  special?: boolean;
  tint?: string;
  /** Draws a thick bar under the chip, which marks it as trained. */
  marked?: boolean;
  /** The details that appear when the chip is tapped, opened by keyboard, or hovered over. */
  note?(): string;
}

/** A strip with more chips than this shows only its start and its end. Its table still has every token. */
export const MOST_CHIPS = 400;

const BOX = "display:inline-block;vertical-align:top;max-width:100%;margin:0 3px 4px 0";
const NOTE =
  "max-width:280px;padding:4px;font-size:12px;white-space:pre-wrap;word-break:normal;overflow-wrap:break-word";

/**
 * Each token is one element of the class `token`, so a page finds it by its index. A chip with a note is a
 * `<details>`, which opens with no script and which Jupyter keeps in an untrusted notebook.
 */
export function chipHtml({ text, tokens, special, tint = TINT.grey, marked, note }: Chip): string {
  const style = `padding:2px 4px;border-radius:4px;box-sizing:border-box;background-color:${tint};` +
    `border:1px ${special ? "solid" : "dotted"} ${TINT.line}` +
    (marked ? ";border-bottom:4px solid #009e73" : "");
  const side = tokens.length > 1 ? "display:inline-block;padding:0 3px;" : "";
  const beneath = tokens.map((lines) =>
    `<span class="token" style="${side}font-size:12px">${lines.map(escapeHtml).join("<br>")}</span>`
  );
  const top = special ? `<b>◆${escapeHtml(visible(text))}</b>` : escapeHtml(visible(text));
  const summary = `${top}<br>${beneath.join("")}`;
  if (!note) return `<span class="chip" style="${BOX};${style};text-align:center">${summary}</span>`;
  const noteHtml = escapeHtml(note());
  return `<details class="chip" style="${BOX};${style}">` +
    `<summary title="${noteHtml}" style="display:block;text-align:center;cursor:pointer">${summary}</summary>` +
    `<div style="${NOTE}">${noteHtml}</div></details>`;
}

/** The container of chips, which sets their font. */
export const stripBlock = (html: string): string =>
  `<div style="font-family:monospace;font-size:14px;line-height:1.35;word-break:break-all">${html}</div>`;

/** With `breaks`, a special token after a newline starts a new line. That usually gives each message its own line. */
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
