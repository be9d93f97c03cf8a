/** Vega-Lite → SVG → `<img>`: the one form of chart that every notebook viewer keeps. */
import { isRecord } from "../core/host/options.ts";
import { escapeHtml, lettersIn, readable, wrapLabel } from "./text.ts";

/** Told apart with any kind of colour vision. */
export const COLOUR = {
  blue: "#0072b2",
  orange: "#e69f00",
  green: "#009e73",
  red: "#d55e00",
  purple: "#cc79a7",
};

/** Each is one step off a round value, so that the dark theme changes no colour that a user chose. */
const LIGHT = { ground: "#fffffe", ink: "#222223", quiet: "#555556", grid: "#e8e8e9" };
const DARK = { ground: "#1c1c1c", ink: "#e8e8e8", quiet: "#b4b4b4", grid: "#3c3c3c" };

/** An image takes its page's `color-scheme`. It brings its own ground, so it can be read if the page sets none. */
const DARK_STYLE = `<style>@media (prefers-color-scheme:dark){${
  (["ground", "ink", "quiet", "grid"] as const).flatMap((name) =>
    ["fill", "stroke"].map((paint) => `[${paint}="${LIGHT[name]}"]{${paint}:${DARK[name]}}`)
  ).join("")
}}</style>`;

const LEAST_FONT_SIZE = 11;
/** A title of this many columns fits a phone. */
const TITLE_COLUMNS = 38;

const GUIDE = { labelFontSize: 12, titleFontSize: 12, labelColor: LIGHT.ink, titleColor: LIGHT.ink };
const LOOK = {
  background: LIGHT.ground,
  padding: 8,
  font: "system-ui, sans-serif",
  view: { stroke: null },
  title: {
    anchor: "start",
    fontSize: 15,
    color: LIGHT.ink,
    subtitleFontSize: 12,
    subtitleColor: LIGHT.quiet,
    offset: 10,
  },
  axis: { ...GUIDE, titleFontWeight: "normal", labelLimit: 200, gridColor: LIGHT.grid },
  legend: { ...GUIDE, orient: "bottom", title: null, labelLimit: 300 },
  header: { ...GUIDE, labelFontSize: 13, labelFontWeight: "bold", labelLimit: 400, title: null },
  mark: { color: COLOUR.blue },
  text: { fontSize: 12, color: LIGHT.ink },
  range: { category: Object.values(COLOUR) },
  aria: false,
};

/** A control character in any label or title would make the SVG unreadable. */
function drawable(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  return typeof value === "string" ? readable(value) : value;
}

/** With no canvas to measure on, Vega's own guess clips Chinese labels. */
export function labelWidth({ fontSize = 12 }, text: unknown): number {
  return Math.ceil(lettersIn(String(text)) * fontSize * 0.6);
}

function wrapTitle(title: unknown): unknown {
  const wrapped = (text: unknown, columns: number) =>
    typeof text === "string" ? wrapLabel(readable(text), columns) : text;
  if (!isRecord(title)) return wrapped(title, TITLE_COLUMNS);
  return { ...title, text: wrapped(title.text, TITLE_COLUMNS), subtitle: wrapped(title.subtitle, 46) };
}

/** Vega has one way to measure text for all its charts. Ours stands in for it only while we draw. */
let drawing = 0;
let vegasWidth: unknown;

async function drawSvg(rows: readonly object[], spec: Record<string, unknown>): Promise<string> {
  const [vega, lite] = await Promise.all([import("vega"), import("vega-lite")]);
  const config = vega.mergeConfig(LOOK as object, spec.config ?? {});
  const given = { data: { values: rows }, ...spec, title: wrapTitle(spec.title), config };
  const whole = JSON.parse(JSON.stringify(given, drawable));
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
