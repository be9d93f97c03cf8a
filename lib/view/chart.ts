/** Vega-Lite → SVG → `<img>`: the one form of chart that every notebook viewer keeps. */
import { quote } from "../options.ts";
import { table, tableText } from "./table.ts";
import { escapeHtml, oneLine, widthOf } from "./text.ts";
import { makeView, type View } from "./view.ts";

/** Told apart with any kind of colour vision. */
export const COLOUR = {
  blue: "#0072b2",
  orange: "#e69f00",
  green: "#009e73",
  red: "#d55e00",
  purple: "#cc79a7",
};

/** An image cannot follow the theme, so it brings a white card of its own. */
const LOOK = {
  background: "#ffffff",
  padding: 14,
  font: "system-ui, sans-serif",
  view: { stroke: null },
  title: { anchor: "start", fontSize: 15, subtitleFontSize: 12, subtitleColor: "#555555", offset: 10 },
  axis: {
    labelFontSize: 12,
    titleFontSize: 12,
    titleFontWeight: "normal",
    labelLimit: 340,
    gridColor: "#e8e8e8",
  },
  legend: { labelFontSize: 12, orient: "bottom", title: null, labelLimit: 300 },
  header: { labelFontSize: 13, labelFontWeight: "bold", labelLimit: 400, title: null },
  mark: { color: COLOUR.blue },
  text: { fontSize: 12, color: "#222222" },
  range: { category: Object.values(COLOUR) },
  aria: false,
};

export type Spec = { title: string | { text: string; subtitle?: string } } & Record<string, unknown>;

/** A control character in any label or title would make the SVG unreadable. */
function drawable(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  return typeof value === "string" ? oneLine(value) : value;
}

/** With no canvas to measure on, Vega's own guess clips Chinese labels. */
function labelWidth({ fontSize = 12 }, text: unknown): number {
  return Math.ceil(widthOf(String(text)) * fontSize * 0.58);
}

/** Vega has one way to measure text for all its charts. Ours stands in for it only while we draw. */
let drawing = 0;
let vegasWidth: unknown;

async function drawSvg(rows: readonly object[], spec: Spec): Promise<string> {
  const [vega, lite] = await Promise.all([import("vega"), import("vega-lite")]);
  const whole = JSON.parse(JSON.stringify({ data: { values: rows }, config: LOOK, ...spec }, drawable));
  const view = new vega.View(vega.parse(lite.compile(whole).spec), { renderer: "none" });
  const metrics = Reflect.get(vega, "textMetrics");
  if (drawing === 0) vegasWidth = metrics.width;
  drawing++;
  metrics.width = labelWidth;
  try {
    return await view.toSVG();
  } finally {
    drawing--;
    if (drawing === 0) metrics.width = vegasWidth;
    view.finalize();
  }
}

/**
 * Any Vega-Lite chart of `rows`. Its plain-text form is the table, unless `text` gives a better one.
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
export function chart(rows: readonly object[], spec: Spec, text: () => string = () => tableText(rows)): View {
  const title = oneLine(typeof spec.title === "string" ? spec.title : spec.title?.text ?? "Chart");
  return makeView({
    table: () => table(rows),
    text: () => `${title}\n${text()}`,
    async html() {
      const bytes = new TextEncoder().encode(await drawSvg(rows, spec));
      const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
      const source = `data:image/svg+xml;base64,${base64}`;
      return `<img alt="${escapeHtml(title)}" style="max-width:100%" src="${source}">`;
    },
  });
}

interface Bars {
  title: string;
  /** The columns that give each bar its name, its length and its colour. */
  label: string;
  value: string;
  color?: string;
}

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
export function barChart(rows: readonly object[], { title, label, value, color }: Bars): View {
  for (const name of [label, value, color ?? label]) {
    if (rows.length && !(name in rows[0])) {
      throw new TypeError(
        `barChart: the rows have no column ${quote(name)}. Use ${Object.keys(rows[0]).join(" or ")}.`,
      );
    }
  }
  const field = (name: string) => name.replace(/[.[\]\\'"]/g, "\\$&");
  const areCounts = rows.every((row) => Number.isInteger((row as Record<string, unknown>)[value]));
  const axis = { tickCount: 6, ...areCounts && { tickMinStep: 1, format: ",d" } };
  return chart(rows, {
    title,
    width: 420,
    height: { step: 24 },
    encoding: {
      y: { field: field(label), type: "nominal", sort: null, title: null },
      x: { field: field(value), type: "quantitative", title: value, stack: null, axis },
    },
    layer: [
      {
        mark: "bar",
        encoding: color
          ? { color: { field: field(color), type: "nominal", sort: null, legend: { title: color } } }
          : {},
      },
      {
        mark: { type: "text", align: "left", dx: 4 },
        encoding: { text: { field: field(value), type: "quantitative", format: ",.2~f" } },
      },
    ],
  });
}
