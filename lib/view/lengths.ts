/** Pictures of length handling: a padded batch, what truncation cut, and what `fit` kept. */
import { diffArrays } from "diff";
import type { Fit } from "../explain/fit.ts";
import type { Messages } from "../chat/messages.ts";
import { untensor } from "../tokens/lookup.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import { chart, COLOUR } from "./chart.ts";
import { caption, runsOf } from "./chips.ts";
import { piecesOf } from "./strip.ts";
import { cellText, table, tableHtml, tableText } from "./table.ts";
import { columns, shorten, visible } from "./text.ts";
import { makeView, type View } from "./view.ts";

/** Grids wider than this have no room for a label in each cell. */
const MOST_LABELLED = 48;
const OFF = "#e3e3e3";

/** One row, several rows or a tensor, as rows. */
function rowsOf(values: unknown): number[][] {
  const list = untensor(values) as unknown[];
  return (Array.isArray(list[0]) ? list as unknown[][] : [list]).map((row) => Array.from(row, Number));
}

/**
 * The IDs and attention mask of a batch, as a heat map.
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
export function batchMap(batch: { input_ids: unknown; attention_mask?: unknown }): View {
  const ids = rowsOf(batch.input_ids);
  const masks = batch.attention_mask ? rowsOf(batch.attention_mask) : undefined;
  const cells = ids.flatMap((line, row) =>
    line.map((id, position) => ({ row, position, id, mask: masks?.[row][position] ?? 1 }))
  );
  const width = ids.reduce((most, row) => Math.max(most, row.length), 0);
  const labelled = width <= MOST_LABELLED;
  const ink = { condition: { test: "datum.mask", value: "#ffffff" }, value: "#222222" };
  const labels = [
    { mark: { type: "text", angle: 270, dx: 9 }, encoding: { text: { field: "id" }, color: ink } },
    { mark: { type: "text", dy: 28, fontWeight: "bold" }, encoding: { text: { field: "mask" }, color: ink } },
  ];
  const shade = { domain: [1, 0], range: [COLOUR.blue, OFF] };
  const lines = ids.flatMap((
    row,
    i,
  ) => [[`row ${i}`, row.join(" ")], ["mask", masks?.[i].join(" ") ?? "none"]]);
  return chart(cells, {
    title: {
      text: "A batch: each token's ID, over its attention mask",
      subtitle: "1 is read by the model; 0 is padding",
    },
    width: labelled ? { step: width > 32 ? 17 : 24 } : 800,
    height: { step: labelled ? 78 : 20 },
    encoding: {
      x: { field: "position", type: "ordinal", axis: { labelAngle: 0, labelOverlap: true, ticks: false } },
      y: { field: "row", type: "ordinal" },
    },
    layer: [
      {
        mark: { type: "rect", stroke: labelled ? "#ffffff" : null },
        encoding: { color: { field: "mask", type: "nominal", scale: shade, legend: labelled ? null : {} } },
      },
      ...labelled ? labels : [],
    ],
  }, () => columns(lines));
}

/** Which of `whole`'s tokens are in `part`. Truncation keeps one stretch, and perhaps special tokens around it. */
function keptOf(whole: readonly number[], part: readonly number[]): boolean[] {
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
    keptOf(ids, part).map((kept, position) => ({
      truncation,
      position,
      id: ids[position],
      text: pieces[position].text,
      kept,
    }))
  );
  const labelled = ids.length <= MOST_LABELLED;
  const names = pieces.map(({ text }) => shorten(visible(text), 14) || "…");
  const axis = labelled
    ? { labelExpr: "names[datum.value]", labelAngle: -60, title: null }
    : { labelOverlap: true };
  function stretches(): string[][] {
    return rows.flatMap((row) => runsOf(row, (a, b) => a.kept === b.kept)).map((run) => {
      const [{ truncation, kept }] = run;
      return [truncation, kept ? "kept" : "lost", run.map(({ text }) => text).join("")].map(cellText);
    });
  }
  return chart(rows.flat(), {
    title: { text: "What truncation kept and lost", subtitle: "blue is kept; grey with × is lost" },
    params: [{ name: "names", value: names }],
    width: labelled ? { step: ids.length > 32 ? 17 : 24 } : 760,
    height: { step: 30 },
    encoding: {
      x: { field: "position", type: "ordinal", axis: { ticks: false, ...axis } },
      y: { field: "truncation", type: "nominal", sort: null, title: null },
    },
    layer: [
      {
        mark: { type: "rect", stroke: labelled ? "#ffffff" : null },
        encoding: { color: { condition: { test: "datum.kept", value: COLOUR.blue }, value: OFF } },
      },
      ...labelled ? [{ transform: [{ filter: "!datum.kept" }], mark: { type: "text", text: "×" } }] : [],
    ],
  }, () => columns(stretches()));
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
  const stays = new Set(kept);
  const rows = messages.map(({ role, content, tool_calls }, message) => ({
    message,
    outcome: stays.has(message) ? "✓ kept" : "× dropped",
    role,
    content: shorten(cellText(content || tool_calls), 80),
  }));
  return makeView({
    table: () => table(rows),
    text: () => `${summary}\n${tableText(rows)}`,
    html: () => caption(summary) + tableHtml(rows),
  });
}
