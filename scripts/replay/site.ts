/** The replayed lessons as static pages: one for each notebook, and an index with the claims table. */
import hljs from "highlight.js/lib/core";
import typescript from "highlight.js/lib/languages/typescript";
import MarkdownIt from "markdown-it";
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { writeAtomic } from "../../lib/host/disk.ts";
import { ROOT } from "../paths.ts";
import { type Cell, codeCells, type Notebook, type Output, readNotebook, sourceOf } from "./notebook.ts";
import { plainText } from "./outputs.ts";
import type { Replay } from "./replay.ts";
import {
  type Claim,
  type NotebookOutcome,
  nothingChecked,
  type Results,
  type Status,
  tally,
} from "./results.ts";

hljs.registerLanguage("ts", typescript);
const highlight = (code: string) => hljs.highlight(code, { language: "ts" }).value;

const markdown = new MarkdownIt({
  html: true,
  highlight: (code, language) => language === "ts" ? highlight(code) : "",
});
const escape = markdown.utils.escapeHtml;

// Prose may fold a hint away. Any other tag, such as <think>, is text.
markdown.renderer.rules.html_block = markdown.renderer.rules.html_inline = (tokens, i) =>
  escape(tokens[i].content).replace(/&lt;(\/?(?:details|summary|kbd|br|b|i|code|sub|sup))&gt;/g, "<$1>");

const MARKS: Record<Status, string> = { "pass": "✓ pass", "fail": "✗ fail", "not-run": "– not run" };
const mark = (status: Status) => `<span class="${status}">${MARKS[status]}</span>`;
const lessonMark = ({ status, partly_run }: NotebookOutcome) =>
  partly_run ? '<span class="not-run">◐ partly run</span>' : mark(status);
const note = (text: string) => `<p class="note">${escape(text)}</p>`;
const errorBox = (message: string) => `<pre class="output error">${escape(message)}</pre>`;

const titleOf = ({ cells, name }: Notebook) =>
  cells.filter((cell) => cell.cell_type === "markdown").map(sourceOf).join("\n").match(/^# +(.+)/m)?.[1] ??
    name;

/** Each notebook's page, by its path. Notebooks may share a name, and one may be called index. */
function namePages(notebooks: Notebook[]): Map<string, string> {
  const pages = new Map([["", "index.html"]]);
  for (const { path, name } of notebooks) {
    let stem = name.replace(/\.ipynb$/, basename(dirname(path)) === "solutions" ? "-solutions" : "");
    while ([...pages.values()].includes(`${stem}.html`)) stem += "_";
    pages.set(path, `${stem}.html`);
  }
  return pages;
}

/** Links between notebooks lead to their pages. One to a file that the site lacks becomes plain text. */
function renderProse(cell: Cell, { path }: Notebook, pages: Map<string, string>): string {
  return markdown.render(sourceOf(cell)).replace(/<a href="(?![a-z]+:)([^"#]+)[^"]*"/g, (_, target) => {
    const page = pages.get(resolve(dirname(path), markdown.utils.lib.mdurl.decode(target)));
    return page ? `<a href="${encodeURIComponent(page)}"` : "<a";
  });
}

/** A cell's HTML is shown as it is, so the policy lets no page run a script or make a request. */
function page(title: string, body: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escape(title)}</title>
<style>${readFileSync(join(ROOT, "scripts/replay/site.css"), "utf8")}</style>
<main>
${body}
</main>
</html>
`;
}

function renderOutput(output: Output): string {
  const data = "data" in output ? output.data : {};
  if (data["text/html"]) return `<div class="output">${data["text/html"]}</div>`;
  if (data["text/markdown"]) {
    return `<div class="output">${markdown.render(String(data["text/markdown"]))}</div>`;
  }
  if (data["image/png"]) {
    return `<img alt="" src="data:image/png;base64,${escape(String(data["image/png"]))}">`;
  }
  return `<pre class="output ${output.output_type}">${escape(plainText([output]).replace(/\n$/, ""))}</pre>`;
}

function renderCell(cell: Cell, notebook: Notebook, pages: Map<string, string>, replay?: Replay): string {
  if (cell.cell_type === "markdown") return renderProse(cell, notebook, pages);
  if (cell.cell_type !== "code") return `<pre>${escape(sourceOf(cell))}</pre>`;
  const code = `<pre class="code"><code>${highlight(sourceOf(cell))}</code></pre>`;
  if (!replay) return code;
  const { outcome, outputs } = replay;
  const { cell: number, status, reason } = outcome.cells[codeCells(notebook).indexOf(cell)];
  const shown = outputs.get(cell) ?? [];
  const faults = shown.some((output) => output.output_type === "error")
    ? []
    : outcome.errors.filter((error) => error.cell === number);
  return [
    `<section id="cell-${number}"><span class="number">[${number}]</span>${code}`,
    ...shown.map(renderOutput),
    ...faults.map(({ message }) => errorBox(message)),
    status === "not-run" ? `<p>${mark(status)}: ${escape(reason ?? "")}</p>` : "",
    "</section>",
  ].join("\n");
}

function claimRow(claim: Claim, link: string): string {
  const value = (label: string, shown: unknown) =>
    `<dt>${label}</dt><dd>${escape(JSON.stringify(shown))}</dd>`;
  const values = claim.status === "not-run"
    ? ""
    : `<details${claim.status === "fail" ? " open" : ""}><summary>Values</summary>` +
      `<dl>${value("Expected", claim.expected)}${value("Actual", claim.actual)}</dl></details>`;
  const reason = claim.reason ? `<div class="note">${escape(String(claim.reason))}</div>` : "";
  return `<tr><td>${mark(claim.status)}<td><a href="${link}#cell-${claim.cell}">${escape(claim.id)}</a>` +
    `<td>${escape(claim.statement ?? "")}${reason}${values}`;
}

function describeRun({ model, environment, started }: Results): string {
  const revision = model?.revision ? ` at ${model.revision.slice(0, 7)}` : "";
  const runtime = `${environment.runtime} ${environment.runtime_version}`;
  return `Replayed on ${started.slice(0, 10)} with ${model?.id ?? "no model"}${revision}, on ${runtime}.`;
}

/** Why a lesson did not simply pass. It needs no cell to point at: the kernel may never have started. */
function explainOutcome({ outcome, claims }: Replay): string {
  const reasons = outcome.errors.map(({ cell, message }) => cell ? `Cell ${cell}: ${message}` : message);
  for (const { status, cell, id } of claims) {
    if (status === "fail") reasons.push(`Cell ${cell}: the claim ${id} failed.`);
  }
  if (!outcome.partly_run) return reasons.map(errorBox).join("");
  const skipped = outcome.cells.filter(({ status }) => status === "not-run").length;
  return `<div class="note">Partly run: ${skipped} of ${outcome.cells.length} cells were left out.</div>`;
}

const hrefOf = ({ path }: Notebook, pages: Map<string, string>) => encodeURIComponent(pages.get(path)!);

function linkTo(notebook: Notebook | undefined, pages: Map<string, string>, before = "", after = ""): string {
  if (!notebook) return "<span></span>";
  return `<a href="${hrefOf(notebook, pages)}">${before}${
    markdown.renderInline(titleOf(notebook))
  }${after}</a>`;
}

function renderIndex(replays: Replay[], results: Results, pages: Map<string, string>): string {
  const parts = [
    "<h1>tokenwalk</h1><p>What a chat model really receives and returns, step by step.</p>",
    note(describeRun(results)),
  ];
  const fallback = results.model?.fallback;
  if (fallback) parts.push(note(`${fallback.wanted} could not be had: ${fallback.reason}`));
  const caveat = nothingChecked(results);
  if (caveat) parts.push(`<p><b>${escape(caveat)}</b></p>`);
  if (results.error) parts.push(errorBox(results.error));

  parts.push('<h2>Lessons</h2><table class="list"><tr><th>Replay<th>Lesson');
  for (const replay of replays) {
    parts.push(
      `<tr><td>${lessonMark(replay.outcome)}<td>${linkTo(replay.notebook, pages)}${explainOutcome(replay)}`,
    );
  }
  parts.push(`</table><h2>Claims</h2><p>${tally(results.claims)}.</p>`);
  parts.push('<table class="list"><tr><th>Result<th>Claim<th>Statement');
  for (const claim of results.claims) {
    const { notebook } = replays.find(({ notebook }) => notebook.name === claim.notebook)!;
    parts.push(claimRow(claim, hrefOf(notebook, pages)));
  }
  parts.push("</table>");
  return parts.join("\n");
}

export function writeSite(folder: string, replays: Replay[], results: Results): void {
  const lessons = replays.map(({ notebook }) => notebook);
  const solutions = lessons.map(({ path, name }) => join(dirname(path), "solutions", name))
    .filter((path) => existsSync(path)).map(readNotebook);
  const pages = namePages([...lessons, ...solutions]);

  for (const [i, notebook] of [...lessons, ...solutions].entries()) {
    const replay = replays.at(i); // A solution has none.
    const previous = linkTo(replay && lessons[i - 1], pages, "← ");
    const next = linkTo(replay && lessons[i + 1], pages, "", " →");
    const nav = `<nav>${previous}<a href="index.html">All lessons</a>${next}</nav>`;
    const cells = notebook.cells.map((cell) => renderCell(cell, notebook, pages, replay));
    const body = [nav, replay ? explainOutcome(replay) : "", ...cells, note(describeRun(results)), nav];
    writeAtomic(join(folder, pages.get(notebook.path)!), page(titleOf(notebook), body.join("\n")));
  }
  writeAtomic(join(folder, "index.html"), page("tokenwalk", renderIndex(replays, results, pages)));
}
