/** An audit's report: for a notebook, for a terminal, and as a page of its own. */
import type { AuditReport, Bin, EvidenceToken, Finding } from "../dataset/report.ts";
import { count } from "../template/limits.ts";
import { chart, COLOUR } from "./chart.ts";
import { caption, chipsHtml, runsOf } from "./chips.ts";
import { table } from "./table.ts";
import { type Paint, plain, wrap } from "./terminal.ts";
import { escapeHtml, oneLine, shorten, visible } from "./text.ts";
import { makeView, TINT, type View } from "./view.ts";

const LOOKS = {
  error: { sign: "×", tint: TINT.red, colour: "red" },
  warning: { sign: "!", tint: TINT.orange, colour: "yellow" },
  note: { sign: "i", tint: TINT.blue, colour: "cyan" },
} as const;

const fileName = ({ file }: AuditReport) => file.replace(/^.*[\\/]/s, "");
const counted = (number: number, noun: string) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part: number, whole: number) => `${Math.round(100 * part / (whole || 1))}%`;
/** The file is named if the report is of several. */
function placeOf(
  { file, row, line }: Pick<Finding, "file" | "row" | "line">,
  { files }: AuditReport,
): string {
  const place = line === null ? `row ${row}` : `row ${row}, line ${line}`;
  return files?.length > 1 ? `${file}, ${place}` : place;
}

const firstOf = ({ findings }: AuditReport, rule: string, most: number) =>
  findings.filter((finding) => finding.rule === rule).slice(0, most);

function overview(report: AuditReport): string[] {
  const { rows, usable_rows, tokens, trained_tokens, lengths, settings: { max_length } } = report;
  const shapes = Object.keys(report.shapes).join(", ");
  const usable = usable_rows < rows ? `, ${count(usable_rows)} usable` : "";
  const [median, p95, longest] = [lengths.median, lengths.p95, lengths.longest].map(count);
  const lines = [
    `${counted(rows, "row")}${shapes && ` (${shapes})`}${usable}. ` +
    `${counted(tokens, "token")}, ${count(trained_tokens)} trained (${percent(trained_tokens, tokens)}).`,
    `Tokens in a row: median ${median}, 95% up to ${p95}, longest ${longest}.`,
  ];
  if (max_length === null) return lines;
  const cut = counted(report.truncated_rows, "row");
  const left = counted(report.kept_trained_tokens, "trained token");
  return [...lines, `A maximum of ${count(max_length)} cuts ${cut}, and leaves ${left}.`];
}

function verdict({ summary }: AuditReport): string {
  const counts = Object.keys(LOOKS).flatMap((severity) => {
    const rules = summary.filter((rule) => rule.severity === severity);
    const total = rules.reduce((sum, { rows }) => sum + (severity === "note" ? 1 : rows), 0);
    return total ? [counted(total, severity)] : [];
  });
  return counts.length ? `${counts.join(", ")}.` : "No findings.";
}

/** Tokens between bars, with those that the finding is about in ⟦ ⟧. */
function evidenceText(evidence: EvidenceToken[], paint: Paint): string {
  return runsOf(evidence.filter(({ text }) => text), (a, b) => a.marked === b.marked).map((run) => {
    const tokens = run.map(({ text }) => shorten(visible(text), 32)).join("│");
    return run[0].marked ? paint("bold", `⟦${tokens}⟧`) : paint("dim", tokens);
  }).join("");
}

export function auditText(report: AuditReport, paint: Paint = plain, width = 110): string {
  const indented = (text: string, indent: string) =>
    wrap(oneLine(text), width - indent.length).map((line) => indent + line);
  const rules = report.summary.map(({ rule, severity, rows, remedy }) => {
    const shown = firstOf(report, rule, 3);
    const { sign, colour } = LOOKS[severity];
    return [
      `${paint(colour, `${sign} ${severity}`)} ${paint("bold", rule)}: ${counted(rows, "row")}`,
      ...shown.flatMap((finding) => [
        ...indented(`${placeOf(finding, report)}: ${finding.message}`, "  "),
        ...finding.evidence.length ? [`    ${evidenceText(finding.evidence, paint)}`] : [],
      ]),
      ...rows > shown.length ? [`  … and ${counted(rows - shown.length, "more row")}`] : [],
      ...indented(`→ ${remedy}`, "  "),
    ].join("\n");
  });
  const head = [paint("bold", oneLine(fileName(report))), ...overview(report)].join("\n");
  return [head, ...rules, paint("bold", verdict(report))].join("\n\n");
}

function histogram(
  bins: Bin[],
  title: string,
  axis: string,
  name: (bin: Bin) => string,
  limit = Infinity,
): View {
  const rows = bins.map((bin) => ({ bin: name(bin), rows: bin.rows, cut: bin.to > limit }));
  return chart(rows, {
    title: rows.some(({ cut }) => cut)
      ? { text: title, subtitle: `orange holds rows over ${count(limit)}` }
      : title,
    width: 490,
    height: 290,
    autosize: { type: "fit", contains: "padding" },
    encoding: {
      x: {
        field: "bin",
        type: "ordinal",
        sort: null,
        title: axis,
        axis: { labelAngle: rows.length > 10 ? -45 : 0 },
      },
      y: { field: "rows", type: "quantitative", axis: { tickCount: 5, tickMinStep: 1 } },
    },
    layer: [
      {
        mark: "bar",
        encoding: { color: { condition: { test: "datum.cut", value: COLOUR.orange }, value: COLOUR.blue } },
      },
      {
        transform: [{ filter: "datum.rows" }],
        mark: { type: "text", dy: -7, fontSize: 10 },
        encoding: { text: { field: "rows", format: ".3~s" } },
      },
    ],
  });
}

async function chartsHtml({ histograms, settings, usable_rows }: AuditReport): Promise<string> {
  if (!usable_rows) return "";
  const charts = [
    histogram(
      histograms.length,
      "Length of the rows",
      "tokens, up to",
      ({ to }) => count(to),
      settings.max_length ?? Infinity,
    ),
    histogram(
      histograms.trained_share,
      "Trained share of each row",
      "share of its tokens, up to",
      ({ to }) => percent(to, 1),
    ),
  ];
  const images = await Promise.all(charts.map((one) => one.toHTML()));
  return images.map((image) =>
    `<div style="display:inline-block;vertical-align:top;max-width:100%;margin:8px 8px 0 0">${image}</div>`
  ).join("");
}

function stripHtml(tokens: EvidenceToken[], breaks = false): string {
  return chipsHtml(
    runsOf(tokens, (_, next) => !next.text).map((run) => ({
      text: shorten(run[0].text, 40),
      tokens: run.map(({ id, trained, marked }) => [`${marked ? "▲" : ""}${id}${trained ? " ✓" : ""}`]),
      special: run[0].special,
      marked: run[0].trained,
      tint: run.some(({ marked }) => marked) ? TINT.red : undefined,
    })),
    breaks,
  );
}

const paragraph = (html: string) => `<p style="margin:6px 0;overflow-wrap:anywhere">${html}</p>`;
const safe = (text: string) => escapeHtml(oneLine(text));

function ruleHtml(
  report: AuditReport,
  { rule, severity, rows, remedy }: AuditReport["summary"][number],
  open: boolean,
): string {
  const shown = firstOf(report, rule, 3);
  const { sign, tint } = LOOKS[severity];
  const badge =
    `<span style="padding:1px 8px;border-radius:9px;background-color:${tint}">${sign} ${severity}</span>`;
  const findings = shown.map((finding) =>
    paragraph(`<b>${placeOf(finding, report)}</b>: ${safe(finding.message)}`) + stripHtml(finding.evidence)
  );
  if (rows > shown.length) findings.push(paragraph(`… and ${counted(rows - shown.length, "more row")}`));
  const body = findings.join("") + paragraph(`<i>Remedy:</i> ${safe(remedy)}`);
  return `<details${open ? " open" : ""} style="padding:7px 0;border-top:1px solid ${TINT.line}">` +
    `<summary style="cursor:pointer">${badge} <b>${safe(rule)}</b>: ${counted(rows, "row")}</summary>` +
    `<div style="margin-left:18px">${body}</div></details>`;
}

const LEGEND =
  "Each chip is a token over its ID. ✓ is trained, ◆ special, and ▲ what the finding is about (at a cut, the nearest token lost).";

/**
 * An audit's summary, its two charts, and each rule's first findings with their tokens. Its table lists the
 * findings.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { audit, auditView, loadTokenizer } from "tokenwalk";
 *
 * async function* dataset() {
 *   const messages = [{ role: "user", content: "Nobody answers me." }];
 *   yield new TextEncoder().encode(JSON.stringify({ messages }));
 * }
 * const view = auditView(await audit(await loadTokenizer("smollm2"), dataset()));
 * assert.ok(view.table.array("severity").includes("error"));
 * ```
 */
export function auditView(report: AuditReport): View {
  const spelt = (finding: Finding) => ({ ...finding, evidence: evidenceText(finding.evidence, plain) });
  return makeView({
    table: () => table(report.findings.map(spelt)),
    text: () => auditText(report),
    async html() {
      const heading = paragraph(`<b>${safe(fileName(report))}: ${verdict(report)}</b>`);
      const rules = report.summary.map((rule) => ruleHtml(report, rule, false)).join("");
      const findings = rules ? caption(LEGEND) + rules : "";
      return heading + paragraph(overview(report).join("<br>")) + await chartsHtml(report) + findings;
    },
  });
}

/** One file with no script, which loads nothing. */
export async function auditPage(report: AuditReport): Promise<string> {
  const title = `Audit of ${safe(fileName(report))}`;
  const trained = report.settings.train_on === "all" ? "every reply" : "the last reply";
  const examples = report.examples.map(({ length, tokens, ...place }) => {
    const part = tokens.length < length ? `the last ${tokens.length} of ` : "";
    const heading = `<b>${placeOf(place, report)}</b>: ${part}${counted(length, "token")}`;
    return paragraph(heading) + stripHtml(tokens, true);
  });
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>${title}</title>
<style>
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1020px; margin: 28px auto; padding: 0 16px }
h1 { margin-bottom: 0; overflow-wrap: anywhere }
h2 { margin: 28px 0 4px }
img { border-radius: 6px; box-sizing: border-box; border: 1px solid ${TINT.line} }
</style>
<h1>${title}</h1>
${caption(oneLine(`Model: ${report.model.name}. Trained: ${trained}.`))}
${paragraph(`<b>${verdict(report)}</b>`)}
${paragraph(overview(report).join("<br>"))}
${await chartsHtml(report)}
${report.summary.length ? `<h2>Findings</h2>${caption(LEGEND)}` : ""}
${report.summary.map((rule) => ruleHtml(report, rule, true)).join("\n")}
${examples.length ? `<h2>The first rows, as the model gets them</h2>` : ""}
${examples.join("\n")}
</html>
`;
}
