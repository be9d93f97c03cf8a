/** Draws a Vega-Lite chart as an SVG inside an `<img>`, because that is the only form that every notebook viewer shows. */
import { isRecord } from "../core/host/options.ts";
import { escapeHtml, lettersIn, readable, wrapLabel } from "./text.ts";

/** These colours stay distinct for readers with colour blindness. */
export const COLOUR = {
  blue: "#0072b2",
  orange: "#e69f00",
  green: "#009e73",
  red: "#d55e00",
  purple: "#cc79a7",
};

/**
 * The dark theme replaces these colours by value. They are unusual values, such as #fffffe in place of white, so that
 * a colour that the user chose is not replaced too.
 */
const LIGHT = { background: "#fffffe", text: "#222223", faintText: "#555556", grid: "#e8e8e9" };
const DARK = { background: "#1c1c1c", text: "#e8e8e8", faintText: "#b4b4b4", grid: "#3c3c3c" };

/** The image follows the page's `color-scheme`. It has its own background, so it is readable if the page sets none. */
const DARK_STYLE = `<style>@media (prefers-color-scheme:dark){${
  (["background", "text", "faintText", "grid"] as const).flatMap((name) =>
    ["fill", "stroke"].map((paint) => `[${paint}="${LIGHT[name]}"]{${paint}:${DARK[name]}}`)
  ).join("")
}}</style>`;

const LEAST_FONT_SIZE = 11;
/** A title of this many columns fits a phone. */
const TITLE_COLUMNS = 38;

const GUIDE = { labelFontSize: 12, titleFontSize: 12, labelColor: LIGHT.text, titleColor: LIGHT.text };
const DEFAULT_CONFIG = {
  background: LIGHT.background,
  padding: 8,
  font: "system-ui, sans-serif",
  view: { stroke: null },
  title: {
    anchor: "start",
    fontSize: 15,
    color: LIGHT.text,
    subtitleFontSize: 12,
    subtitleColor: LIGHT.faintText,
    offset: 10,
  },
  axis: { ...GUIDE, titleFontWeight: "normal", labelLimit: 200, gridColor: LIGHT.grid },
  legend: { ...GUIDE, orient: "bottom", title: null, labelLimit: 300 },
  header: { ...GUIDE, labelFontSize: 13, labelFontWeight: "bold", labelLimit: 400, title: null },
  mark: { color: COLOUR.blue },
  text: { fontSize: 12, color: LIGHT.text },
  range: { category: Object.values(COLOUR) },
  aria: false,
};

/** A replacer for `JSON.stringify`. It escapes control characters, which would make the SVG invalid. */
function makeDrawable(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  return typeof value === "string" ? readable(value) : value;
}

/** Estimates a label's width in pixels. Without a canvas, Vega's own estimate is too small for Chinese text. */
export function labelWidth({ fontSize = 12 }, text: unknown): number {
  return Math.ceil(lettersIn(String(text)) * fontSize * 0.6);
}

function wrapTitle(title: unknown): unknown {
  const wrapped = (text: unknown, columns: number) =>
    typeof text === "string" ? wrapLabel(readable(text), columns) : text;
  if (!isRecord(title)) return wrapped(title, TITLE_COLUMNS);
  return { ...title, text: wrapped(title.text, TITLE_COLUMNS), subtitle: wrapped(title.subtitle, 46) };
}

/** Vega's function for measuring text is global. We replace it while any of our charts is drawn, and then restore it. */
let chartsInProgress = 0;
let originalMeasure: unknown;

async function drawSvg(rows: readonly object[], spec: Record<string, unknown>): Promise<string> {
  const [vega, lite] = await Promise.all([import("vega"), import("vega-lite")]);
  const config = vega.mergeConfig(DEFAULT_CONFIG as object, spec.config ?? {});
  const given = { data: { values: rows }, ...spec, title: wrapTitle(spec.title), config };
  const whole = JSON.parse(JSON.stringify(given, makeDrawable));
  const view = new vega.View(vega.parse(lite.compile(whole).spec), { renderer: "none" });
  const metrics = Reflect.get(vega, "textMetrics");
  if (chartsInProgress === 0) originalMeasure = metrics.width;
  chartsInProgress++;
  metrics.width = labelWidth;
  try {
    return await view.toSVG();
  } finally {
    chartsInProgress--;
    if (chartsInProgress === 0) metrics.width = originalMeasure;
    view.finalize();
  }
}

/** The image keeps its own size, whatever the page's CSS says of images, and scrolls where it is too wide. */
export async function imageHtml(
  rows: readonly object[],
  spec: Record<string, unknown>,
  alt: string,
  followsTheme = true,
): Promise<string> {
  const svg = (await drawSvg(rows, spec))
    .replace(/(?<=<text [^>]*font-size=")[\d.]+/g, (size) => String(Math.max(Number(size), LEAST_FONT_SIZE)))
    .replace(/\p{Cs}/gu, "") // Vega may cut a long label in the middle of an emoji.
    .replace(">", followsTheme ? `>${DARK_STYLE}` : ">");
  const width = Math.ceil(Number(/ width="([\d.]+)"/.exec(svg)![1]));
  const base64 = btoa(
    Array.from(new TextEncoder().encode(svg), (byte) => String.fromCharCode(byte)).join(""),
  );
  const style = `max-width:none;min-width:${width}px;box-sizing:content-box;vertical-align:top`;
  return `<img alt="${escapeHtml(alt)}" style="${style}" src="data:image/svg+xml;base64,${base64}">`;
}
