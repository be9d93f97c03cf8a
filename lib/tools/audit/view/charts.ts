/** An audit's two histograms. Their bars are horizontal, so that any number of them is readable on a phone. */
import type { AuditReport } from "../report.ts";
import { count } from "../../../core/jinja/limits.ts";
import { chart, COLOUR } from "../../../view/chart.ts";
import type { View } from "../../../view/view.ts";
import { counted, percent } from "./words.ts";

function histogram(
  bars: { bin: string; rows: number; cut: boolean }[],
  text: string,
  subtitle: string,
): View {
  return chart(bars, {
    title: { text, subtitle },
    width: 140,
    height: { step: 19 },
    encoding: {
      y: { field: "bin", type: "ordinal", sort: null, title: null },
      x: { field: "rows", type: "quantitative", axis: { tickCount: 2, tickMinStep: 1, format: ",d" } },
    },
    layer: [
      {
        mark: "bar",
        encoding: { color: { condition: { test: "datum.cut", value: COLOUR.orange }, value: COLOUR.blue } },
      },
      {
        mark: { type: "text", align: "left", dx: 4 },
        encoding: { text: { field: "rows", type: "quantitative", format: ",d" } },
      },
    ],
  });
}

export async function chartsHtml(report: AuditReport): Promise<string> {
  const { histograms, settings: { max_length }, truncated_rows, usable_rows } = report;
  if (!usable_rows) return "";
  const lengths = histograms.length.map(({ from, to, rows }) => {
    const cut = from >= (max_length ?? Infinity);
    return { bin: `${cut ? "× " : ""}${count(from + 1)}–${count(to)}`, rows, cut };
  });
  const shares = histograms.trained_share.map(({ to, rows }) => ({
    bin: `up to ${percent(to, 1)}`,
    rows,
    cut: false,
  }));
  const over = truncated_rows
    ? `× is cut: ${counted(truncated_rows, "row")} over ${count(max_length!)}`
    : "in tokens";
  const images = await Promise.all([
    histogram(lengths, "Length of the rows", over).toHTML(),
    histogram(shares, "Trained share of each row", "of its tokens, before any cut").toHTML(),
  ]);
  return images.map((image) =>
    `<div style="display:inline-block;vertical-align:top;max-width:100%;margin:8px 8px 0 0">${image}</div>`
  ).join("");
}
