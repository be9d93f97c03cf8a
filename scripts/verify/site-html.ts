/** The parts that the site's pages share: markdown, the page around a body, and how a run came out. */
import hljs from "highlight.js/lib/core";
import typescript from "highlight.js/lib/languages/typescript";
import MarkdownIt from "markdown-it";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../paths.ts";
import { LESSON_PAGE } from "../web/build/unrecorded.ts";
import { type Notebook, sourceOf } from "./notebook.ts";
import type { Replay } from "./replay.ts";
import type { Results, Status } from "./results.ts";

/** Each notebook's page, by its path. */
export type Pages = Map<string, string>;

hljs.registerLanguage("ts", typescript);
export const highlight = (code: string) => hljs.highlight(code, { language: "ts" }).value;

export const markdown: InstanceType<typeof MarkdownIt> = new MarkdownIt({
  html: true,
  highlight: (code, language) => language === "ts" ? highlight(code) : "",
});
export const escape: (text: string) => string = markdown.utils.escapeHtml;

// Prose may fold a hint away. Any other tag, such as <think>, is text.
markdown.renderer.rules.html_block = markdown.renderer.rules.html_inline = (tokens, i) =>
  escape(tokens[i].content).replace(/&lt;(\/?(?:details|summary|kbd|br|b|i|code|sub|sup))&gt;/g, "<$1>");

const MARKS: Record<Status, string> = { "pass": "✓ pass", "fail": "✗ fail", "not-run": "– not run" };
export const mark = (status: Status) => `<span class="${status}">${MARKS[status]}</span>`;
export const note = (text: string) => `<p class="note">${escape(text)}</p>`;
export const errorBox = (message: string) => `<pre class="output error">${escape(message)}</pre>`;

export const titleOf = ({ cells, name }: Notebook) =>
  cells.filter((cell) => cell.cell_type === "markdown").map(sourceOf).join("\n").match(/^# +(.+)/m)?.[1] ??
    name;

const GENERATOR = '<meta name="generator" content="tokenwalk verify">';

/** Whether `page` wrote this HTML. Pages from before the generator tag are known by their first link or heading. */
export function isLessonPage(html: string): boolean {
  return html.includes(GENERATOR) || LESSON_PAGE.test(html);
}

/** A cell's HTML is shown as it is, so the policy lets no page run a script or make a request. */
export function page(title: string, body: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
${GENERATOR}
<title>${escape(title)}</title>
<style>${readFileSync(join(ROOT, "scripts/verify/site.css"), "utf8")}</style>
<main>
${body}
</main>
</html>
`;
}

export function describeRun({ model, environment, started }: Results): string {
  const revision = model?.revision ? ` at ${model.revision.slice(0, 7)}` : "";
  const runtime = `${environment.runtime} ${environment.runtime_version}`;
  return `Replayed on ${started.slice(0, 10)} with ${model?.id ?? "no model"}${revision}, on ${runtime}.`;
}

export const hrefOf = ({ path }: Notebook, pages: Pages) => encodeURIComponent(pages.get(path)!);

export function linkTo(notebook: Notebook | undefined, pages: Pages, before = "", after = ""): string {
  if (!notebook) return "<span></span>";
  return `<a href="${hrefOf(notebook, pages)}">${before}${
    markdown.renderInline(titleOf(notebook))
  }${after}</a>`;
}

/** Why a lesson failed or was only partly run. An error may have no cell, as when the kernel never started. */
export function explainOutcome({ notebook, outcome, claims }: Replay, pages: Pages): string {
  function reason(cell: number | null, text: string): string {
    const link = cell ? `<a href="${hrefOf(notebook, pages)}#cell-${cell}">Cell ${cell}</a>: ` : "";
    return `<pre class="output error">${link}${escape(text)}</pre>`;
  }
  const reasons = outcome.errors.map(({ cell, message }) => reason(cell, message));
  for (const { cell, id, expected, actual } of claims.filter(({ status }) => status === "fail")) {
    const values = `Expected ${abridge(expected)}\nActual   ${abridge(actual)}`;
    reasons.push(reason(cell, `the claim ${id} failed.\n${values}`));
  }
  if (!outcome.partly_run) return reasons.join("");
  const skipped = outcome.cells.filter(({ status }) => status === "not-run").length;
  return `<div class="note">Partly run: ${skipped} of ${outcome.cells.length} cells were left out.</div>`;
}

function abridge(value: unknown): string {
  const json = JSON.stringify(value);
  return json.length > 200 ? `${json.slice(0, 200)}… (in full among the index's claims)` : json;
}
