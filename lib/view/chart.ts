/** Charts of a user's own rows. */
import type { ColumnTable } from "arquero";
import { checkValue, OBJECT, TEXT } from "../core/host/options.ts";
import { caption } from "./chips.ts";
import { imageHtml, labelWidth } from "./image.ts";
import { checkSpec, type Spec } from "./spec.ts";
import {
  cellText,
  checkColumn,
  columnNames,
  MOST_ROWS,
  objectsOf,
  remainder,
  table,
  tableText,
} from "./table.ts";
import { markEdges, numberText, oneLine, wrapLabel } from "./text.ts";
import { makeView, type View } from "./view.ts";

export { COLOUR } from "./image.ts";

/** A spec that sets a background, shades cells or draws in black was made for one theme, so it gets no dark theme. */
const OWN_COLOURS = /"(background|config|rect|black|#000|#000000)"/;

/**
 * Any Vega-Lite chart of `rows`, a list of objects or an arquero table. An unknown field, key or mark is an error.
 * Its plain-text form is the table, unless `text` gives a better one.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { chart } from "tokenwalk";
 *
 * const view = chart([{ turn: 1, tokens: 31 }, { turn: 2, tokens: 58 }], {
 *   title: "The prompt grows",
 *   mark: "line",
 *   encoding: { x: { field: "turn" }, y: { field: "tokens", type: "quantitative" } },
 * });
 * assert.match(await view.toHTML(), /<img alt="The prompt grows"/);
 * ```
 */
export function chart(rows: readonly object[] | ColumnTable, spec: Spec, text?: () => string): View {
  const objects = objectsOf("chart", rows);
  checkValue("chart: spec", spec, OBJECT);
  checkSpec(spec, columnNames(objects));
  const given = typeof spec.title === "object" && "text" in spec.title ? spec.title.text : spec.title;
  const title = oneLine([given ?? "Chart"].flat().join(" "));
  const settings = JSON.stringify(spec, (key, value) => key === "data" ? undefined : value);
  return makeView({
    table: () => table(objects),
    text: () => `${title}\n${text ? text() : tableText(objects)}`,
    html: () => imageHtml(objects, { ...spec }, title, !OWN_COLOURS.test(settings)),
  });
}

/** The view of a built-in chart. Its spec needs no checking, and its plain text is its table. */
export function ownChart(title: string, rows: readonly object[], html: () => Promise<string>): View {
  return makeView({ table: () => table(rows), text: () => `${title}\n${tableText(rows)}`, html });
}

interface Bars {
  title: string;
  /** The columns that give each bar its name, its length and its colour. */
  label: string;
  value: string;
  color?: string;
}

/** Each label stands above its bar and wraps, so the chart fits a phone whatever the labels are. */
const WIDTH = 310;
const LABEL_COLUMNS = 42;
const LINE = 16;
const BAR = 16;
const GAP = 8;

/**
 * One bar for each row, in the rows' order, with its value written beside it.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { barChart } from "tokenwalk";
 *
 * const rows = [{ prompt: "plain", tokens: 31 }, { prompt: "with tools", tokens: 170 }];
 * const view = barChart(rows, { title: "What tools cost", label: "prompt", value: "tokens" });
 * assert.match(String(view), /with tools +170/);
 * ```
 */
export function barChart(rows: readonly object[] | ColumnTable, bars: Bars): View {
  const objects = objectsOf("barChart", rows);
  checkValue("barChart: options", bars, OBJECT);
  const { title = "Chart", label, value, color } = bars;
  for (const [option, name] of Object.entries({ label, value, color: color ?? label })) {
    checkValue(`barChart: ${option}`, name, { ...TEXT, remedy: "a column's name" });
    if (objects.length) checkColumn("barChart", name, columnNames(objects));
  }
  objects.forEach((row, i) =>
    checkValue(`barChart: rows[${i}].${oneLine(value)}`, row[value], {
      accepts: (length) => Number.isNaN(length) || !Number.isNaN(Number(length ?? 0)),
      remedy: "a number",
    })
  );
  return ownChart(oneLine(title), objects, async () => {
    const image = await barsHtml(objects.slice(0, MOST_ROWS), { ...bars, title });
    return image + caption(remainder(objects.length));
  });
}

function barsHtml(rows: Record<string, unknown>[], { title, label, value, color }: Bars): Promise<string> {
  let height = 0;
  const bars = rows.map((row) => {
    const group = color === undefined ? "" : cellText(row[color]);
    const lines = wrapLabel(markEdges(cellText(row[label])), LABEL_COLUMNS);
    const length = Number(row[value] ?? NaN);
    const top = height;
    height += lines.length * LINE + BAR + GAP;
    const written = row[value] == null ? "no value" : numberText(length);
    const place = { top, from: height - GAP - BAR, to: height - GAP };
    return { lines, group, length: Number.isFinite(length) ? length : 0, written, ...place };
  });
  const room = Math.max(0, ...bars.map(({ written }) => labelWidth({ fontSize: 13 }, written)));
  const areCounts = bars.every(({ length }) => Number.isInteger(length));
  const axis = {
    tickCount: 4,
    grid: false,
    labelOverlap: true,
    ...areCounts && { tickMinStep: 1, format: ",d" },
  };
  const x = { type: "quantitative", title: value, stack: null, axis };
  const y = (field: string) => ({ field, type: "quantitative", scale: null, axis: null });
  const text = { type: "text", align: "left", baseline: "top", fontSize: 13 };
  const legend = { title: color, columns: 2, labelLimit: 130 };
  return imageHtml(bars, {
    title,
    width: WIDTH - room,
    height,
    transform: [{ calculate: "max(datum.length, 0)", as: "end" }],
    layer: [
      {
        mark: { type: "rect" },
        encoding: {
          x: { field: "length", ...x },
          x2: { datum: 0 },
          y: y("from"),
          y2: { field: "to" },
          ...color !== undefined && { color: { field: "group", type: "nominal", sort: null, legend } },
        },
      },
      {
        mark: { ...text, x: 0, lineHeight: LINE },
        encoding: { y: y("top"), text: { value: { expr: "datum.lines" } } },
      },
      {
        mark: { ...text, dx: 4, dy: 2, fontWeight: "bold" },
        encoding: { x: { field: "end", ...x }, y: y("from"), text: { field: "written" } },
      },
    ],
  }, oneLine(title));
}
