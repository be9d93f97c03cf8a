/** Pictures of length handling: what truncation cut, and what `fit` kept. */
import { diffArrays } from "diff";
import type { Fit } from "../explain/fit.ts";
import type { Messages } from "../core/messages/messages.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { caption, type Chip, chipsHtml, heading, runsOf } from "./chips.ts";
import { piecesOf, textOf, wholeCharacters } from "./pieces.ts";
import { cellText, MOST_ROWS, remainder, table, tableText } from "./table.ts";
import { columns, escapeHtml, shorten } from "./text.ts";
import { makeView, TINT, type View } from "./view.ts";

const MOST_TRUNCATIONS = 12;
/** Of a longer span only the start and the end are shown, so that the place of each cut is always visible. */
const MOST_IN_SPAN = 48;
const MOST_SPANS = 7;

/** Which of `whole`'s tokens are in `part`. Truncation keeps one span, and perhaps special tokens around it. */
function keptFlags(whole: readonly number[], part: readonly number[]): boolean[] {
  const starts = [0, whole.length - part.length, ...whole.keys()];
  const start = starts.find((start) => part.every((id, i) => whole[start + i] === id));
  if (start !== undefined) return whole.map((_, i) => i >= start && i < start + part.length);
  return diffArrays([...whole], [...part]).flatMap(({ added, removed, value }) =>
    added ? [] : value.map(() => !removed)
  );
}

/**
 * What each of several truncations of `ids` kept and lost.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { encode, loadTokenizer, truncationMap } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const ids = encode(tokenizer, "one two three").input_ids;
 * const view = truncationMap(tokenizer, ids, { left: ids.slice(-2) });
 * assert.deepEqual(view.table.array("kept"), [false, true, true]);
 * ```
 */
export function truncationMap(
  tokenizer: Tokenizer,
  ids: readonly number[],
  truncations: Record<string, readonly number[]>,
): View {
  const pieces = piecesOf(tokenizer, ids);
  const rows = Object.entries(truncations).map(([truncation, part]) =>
    keptFlags(ids, part).map((kept, position) => ({
      truncation,
      position,
      id: ids[position],
      text: pieces[position].text,
      kept,
    }))
  );
  const title = "What truncation kept and lost";
  const shown = rows.slice(0, MOST_TRUNCATIONS);
  const names = Object.keys(truncations).map(cellText);
  const rest = rows.length > shown.length
    ? `… and ${rows.length - shown.length} more truncations, which this view's .table has.`
    : "";

  function truncationHtml(row: { kept: boolean }[], i: number): string {
    const chips = wholeCharacters(tokenizer, pieces).map((run): Chip => ({
      text: textOf(run),
      tokens: run.map(({ id, position }) => [row[position].kept ? String(id) : `× ${id}`]),
      special: run[0].special,
      tint: run.every(({ position }) => row[position].kept) ? TINT.blue : "transparent",
    }));
    const spans = runsOf(chips, (a, b) => a.tint === b.tint);
    const isWhole = spans.length > MOST_SPANS ||
      spans.every(({ length }) => length <= MOST_IN_SPAN);
    const strips = isWhole
      ? [chipsHtml(chips, false, MOST_IN_SPAN * 3)]
      : spans.map((span) => chipsHtml(span, false, MOST_IN_SPAN));
    return heading(`${names[i]}: ${row.filter(({ kept }) => kept).length} of ${ids.length} kept`) +
      strips.join("");
  }
  function spanLines(row: { kept: boolean; text: string }[], i: number): string[][] {
    return runsOf(row, (a, b) => a.kept === b.kept).map((run) => {
      return [names[i], run[0].kept ? "kept" : "lost", cellText(run.map(({ text }) => text).join(""))];
    });
  }
  return makeView({
    table: () => table(rows.flat()),
    text: () => `${title}\n${columns(shown.flatMap(spanLines))}\n${rest}`.trimEnd(),
    html: () =>
      caption(`${title}: each token over its ID. Blue is kept, and × is lost.`) +
      shown.map(truncationHtml).join("") + caption(rest),
  });
}

/**
 * Each message of the original conversation, and whether `fit` kept it.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { fit, fitView, loadTokenizer } from "tokenwalk";
 *
 * const messages = [
 *   { role: "user", content: "Tell me more. ".repeat(50) },
 *   { role: "assistant", content: "No." },
 *   { role: "user", content: "Why?" },
 * ];
 * const view = fitView(messages, fit(await loadTokenizer("smollm2"), messages, { max_length: 60 }));
 * assert.deepEqual(view.table.array("outcome"), ["× dropped", "× dropped", "✓ kept"]);
 * ```
 */
export function fitView(messages: Messages, { kept, summary }: Fit): View {
  const keptIndices = new Set(kept);
  const rows = messages.map(({ role, content, tool_calls }, message) => ({
    message,
    outcome: keptIndices.has(message) ? "✓ kept" : "× dropped",
    role,
    content: shorten(cellText(content || tool_calls), 80),
  }));
  function messageHtml({ message, outcome, role, content }: typeof rows[number]): string {
    const style = `border:1px dotted ${TINT.line};background-color:${
      keptIndices.has(message) ? TINT.blue : "transparent"
    }`;
    return `<div style="margin-bottom:3px;padding:3px 6px;font-size:13px;overflow-wrap:break-word;${style}">` +
      `<b>${outcome}</b> ${message}, ${escapeHtml(cellText(role))}: ${escapeHtml(content)}</div>`;
  }
  return makeView({
    table: () => table(rows),
    text: () => `${summary}\n${tableText(rows)}`,
    html: () =>
      caption(summary) + rows.slice(0, MOST_ROWS).map(messageHtml).join("") + caption(remainder(rows.length)),
  });
}
