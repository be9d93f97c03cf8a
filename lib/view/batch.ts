/** A padded batch: the shape of each row, and then its tokens, position by position. */
import { checkValue, isRecord } from "../core/host/options.ts";
import type { Trace } from "../explain/trace.ts";
import { IGNORED } from "../steps/mask.ts";
import { untensor } from "../core/tokenizer/lookup.ts";
import { checkTokenizer, type Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { caption, runsOf, stripBlock } from "./chips.ts";
import { COLOUR } from "./image.ts";
import { namesOf, piecesOf } from "./pieces.ts";
import { table } from "./table.ts";
import { columns, escapeHtml, shorten, visible } from "./text.ts";
import { sourceNames } from "./traced.ts";
import { makeView, TINT, type View } from "./view.ts";

/** Each column may be a list or a tensor. */
interface BatchColumns {
  input_ids: unknown;
  attention_mask?: unknown;
  labels?: unknown;
}

interface Cell {
  row: number;
  position: number;
  id: number;
  mask: number;
  label?: number;
}

/** The limits keep the picture of any batch under half a megabyte. */
const MOST_BARS = 32;
const BAR_STEPS = 100;
const MOST_ROWS = 8;
const MOST_POSITIONS = 96;

const TITLE = "A batch: each token's ID, over its attention mask";
const SOLID = { padding: "transparent", read: COLOUR.blue, trained: COLOUR.green };
const TINTS = { padding: "transparent", read: TINT.blue, trained: TINT.green };

function kindOf({ mask, label = IGNORED }: Cell): keyof typeof TINTS {
  if (label !== IGNORED) return "trained";
  return mask ? "read" : "padding";
}

const isTraces = (value: unknown): value is readonly Trace[] =>
  Array.isArray(value) && value.length > 0 && value.every((one) => isRecord(one) && "tokens" in one);

const columnsOf = (traces: readonly Trace[]): BatchColumns => ({
  input_ids: traces.map((one) => one.input_ids),
  attention_mask: traces.map((one) => one.attention_mask),
  labels: traces.map((one) => one.labels),
});

/** Converts one row, several rows or a tensor into a list of rows. */
function rowsOf(values: unknown): number[][] {
  const list = untensor(values) as unknown[];
  return (Array.isArray(list[0]) ? list as unknown[][] : [list]).map((row) => Array.from(row, Number));
}

/**
 * Each token of a batch with its text, its ID, its attention mask, and whether its label trains it. If the batch is
 * what `trace` gives for several conversations, the view's table also has each token's source.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { batchMap, encode, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const view = batchMap(tokenizer, encode(tokenizer, ["Hi", "Hi there"], { padding: true }));
 * assert.match(await view.toHTML(), /·there/);
 * ```
 */
export function batchMap(tokenizer: Tokenizer, batch: BatchColumns | readonly Trace[]): View;
/**
 * The IDs and attention mask of a batch, with no text.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { batchMap } from "tokenwalk";
 *
 * const view = batchMap({ input_ids: [[0, 7], [7, 8]], attention_mask: [[0, 1], [1, 1]] });
 * assert.deepEqual(view.table.object(0), { row: 0, position: 0, id: 0, mask: 0 });
 * ```
 */
export function batchMap(batch: BatchColumns): View;
export function batchMap(first: Tokenizer | BatchColumns, second?: BatchColumns | readonly Trace[]): View {
  const traces = isTraces(second) ? second : undefined;
  const tokenizer = traces || isRecord(second) ? first as Tokenizer : undefined;
  const batch = traces ? columnsOf(traces) : (tokenizer ? second : first) as BatchColumns;
  if (tokenizer) checkTokenizer("batchMap", tokenizer);
  checkValue("batchMap: the batch", batch, {
    accepts: (value) => isRecord(value) && "input_ids" in value,
    remedy: "what pad, encode or applyChatTemplate gives",
  });
  const ids = rowsOf(batch.input_ids);
  const masks = batch.attention_mask ? rowsOf(batch.attention_mask) : undefined;
  const labels = tokenizer && batch.labels ? rowsOf(batch.labels) : undefined;
  const rows = ids.map((line, row) =>
    line.map((id, position): Cell => {
      const mask = masks?.[row][position] ?? 1;
      return { row, position, id, mask, ...labels && { label: labels[row][position] } };
    })
  );

  const width = ids.reduce((most, row) => Math.max(most, row.length), 0);
  const shown = rows.slice(0, MOST_ROWS);
  const parts = shownPositions(width);
  const rest = shown.length < rows.length || parts.length > 1
    ? `This shows ${shown.length} of ${rows.length} rows, and ${parts.flat().length} of ${width} positions. ` +
      "Its .table has them all: .table.filter((cell) => cell.row === 0)."
    : "";
  const namesIn = (row: number) =>
    tokenizer && namesOf(tokenizer, piecesOf(tokenizer, ids[row]), (text) => shorten(visible(text), 16));

  function rowLines(cells: Cell[], row: number): string[][] {
    const line = (values: unknown[]) => parts.map((part) => part.map((i) => values[i]).join(" ")).join(" … ");
    const names = namesIn(row);
    return [
      [`row ${row}`, line(ids[row])],
      ...names ? [["text", line(names)]] : [],
      ["mask", masks ? line(masks[row]) : "none"],
      ...labels ? [["labels", line(cells.map(({ label }) => label))]] : [],
    ];
  }
  function html(): string {
    const names = shown.map((_, row) => namesIn(row));
    const columnOf = (i: number) =>
      columnHtml(i, shown.map((cells, row) => cellHtml(cells[i], names[row]?.[i])));
    const legend =
      `Each column is one position, with row 0 on top. A cell has the token's ${
        tokenizer ? "text, its ID" : "ID"
      } and its attention mask: 1 is read by the model, 0 is padding.` +
      (labels ? " ✓ is trained: any other label is -100." : "") +
      (tokenizer ? "" : " For the text too, call batchMap(tokenizer, batch).");
    return rows.slice(0, MOST_BARS).map((cells, row) => barHtml(cells, row, width)).join("") +
      caption(legend) +
      parts.map((part) => stripBlock(part.map(columnOf).join(""))).join(caption("…")) + caption(rest);
  }
  function tableRows(cells: Cell[], row: number): object[] {
    if (!tokenizer) return cells;
    const pieces = piecesOf(tokenizer, ids[row]);
    return cells.map((cell, i) => {
      const { text, spelling } = pieces[i];
      return { ...cell, text, spelling, ...traces && { source: sourceNames(traces[row].tokens[i]) } };
    });
  }
  return makeView({
    table: () => table(rows.flatMap(tableRows)),
    text: () => `${TITLE}\n${columns(shown.flatMap(rowLines))}\n${rest}`.trimEnd(),
    html,
  });
}

/** The positions that are shown: all, or the two ends. */
function shownPositions(width: number): number[][] {
  const from = (start: number, length: number) => Array.from({ length }, (_, i) => start + i);
  const half = MOST_POSITIONS / 2;
  return width <= MOST_POSITIONS ? [from(0, width)] : [from(0, half), from(width - half, half)];
}

/** A bar that shows which parts of a row are padding, input or trained. A long row is sampled to fit. */
function barHtml(cells: Cell[], row: number, width: number): string {
  const steps = Math.min(width, BAR_STEPS);
  const sampled = Array.from({ length: steps }, (_, i) => cells[Math.floor((i + 0.5) * width / steps)]);
  const spans = runsOf(sampled.filter(Boolean).map(kindOf), (a, b) => a === b).map((run) => {
    const share = Math.floor(1e4 * run.length / steps) / 100;
    return `<div style="float:left;height:14px;width:${share}%;background-color:${SOLID[run[0]]}"></div>`;
  });
  const kinds = cells.map(kindOf);
  const counts = [...new Set(kinds)].map((kind) => `${kinds.filter((one) => one === kind).length} ${kind}`);
  return `<div style="font-size:13px">row ${row}: ${counts.join(", ")}</div>` +
    `<div style="height:14px;margin-bottom:6px;border:1px solid ${TINT.line}">${spans.join("")}</div>`;
}

/** One position of every row. Columns wrap as whole units, so the rows stay aligned on a narrow screen. */
function columnHtml(position: number, cells: string[]): string {
  return '<div style="display:inline-block;vertical-align:top;margin:0 2px 12px 0;text-align:center;' +
    `white-space:pre;font-size:12px;line-height:17px">${position}${cells.join("")}</div>`;
}

/** Every cell has the same height, whichever font its text falls back on. */
function cellHtml(cell: Cell | undefined, name: string | undefined): string {
  const line = (html: string) => `<div style="height:17px">${html}</div>`;
  if (!cell) return '<div style="height:55px;margin-top:2px"></div>';
  const kind = kindOf(cell);
  const lines = [
    escapeHtml(name ?? ""),
    String(cell.id),
    `<b>${cell.mask}</b>${kind === "trained" ? " ✓" : ""}`,
  ];
  return `<div style="padding:1px 4px;margin-top:2px;border:1px dotted ${TINT.line};` +
    `background-color:${TINTS[kind]}">${lines.map(line).join("")}</div>`;
}
