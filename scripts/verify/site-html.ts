/** The parts that the site's pages share: markdown, the page around a body, and how a run came out. */
import hljs from "highlight.js/lib/core";
import python from "highlight.js/lib/languages/python";
import typescript from "highlight.js/lib/languages/typescript";
import MarkdownIt from "markdown-it";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../paths.ts";
import { LESSON_PAGE } from "../web/build/unrecorded.ts";
import { createHash } from "node:crypto";
import type { Language } from "./course.ts";
import { type Notebook, sourceOf } from "./notebook.ts";
import type { Replay } from "./replay.ts";
import type { Results, Status } from "./results.ts";
import type { Words } from "./site-words.ts";

/** What a page needs to know of the edition that it is in. */
export interface Place {
  words: Words;
  /** Each notebook's page, by the notebook's path, as a path from this edition's folder. */
  pages: Map<string, string>;
}

hljs.registerLanguage("typescript", typescript);
hljs.registerLanguage("python", python);
export const highlight = (code: string, language = "ts") => hljs.highlight(code, { language }).value;

export const markdown: InstanceType<typeof MarkdownIt> = new MarkdownIt({
  html: true,
  highlight: (code, language) => hljs.getLanguage(language) ? highlight(code, language) : "",
});
export const escape: (text: string) => string = markdown.utils.escapeHtml;

// Prose may fold a hint away. Any other tag, such as <think>, is text.
markdown.renderer.rules.html_block = markdown.renderer.rules.html_inline = (tokens, i) =>
  escape(tokens[i].content).replace(
    /&lt;(\/?(?:details(?: open)?|summary|kbd|br|b|i|code|sub|sup))&gt;/g,
    "<$1>",
  );

// Chinese has no spaces between words, so the end of a line in the source must not become one.
markdown.renderer.rules.softbreak = (tokens, i) => {
  const isChinese = (character = "") => /[\p{Script=Han}\u3000-\u303f\uff00-\uffef]/u.test(character);
  return isChinese(tokens[i - 1]?.content.at(-1)) && isChinese(tokens[i + 1]?.content[0]) ? "" : "\n";
};

export const mark = (status: Status, { statuses }: Words) =>
  `<span class="${status}">${statuses[status]}</span>`;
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

/** A cell's HTML is shown as it is, so the policy lets no page make a request, or run any script but `script`. */
export function page(title: string, body: string, language: Language = "en", script?: string): string {
  const allowed = script
    ? `; script-src 'sha256-${createHash("sha256").update(script).digest("base64")}'`
    : "";
  return `<!doctype html>
<html lang="${language === "zh" ? "zh-Hans" : language}">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'${allowed}">
<meta name="viewport" content="width=device-width, initial-scale=1">
${GENERATOR}${script ? `\n<script>${script}</script>` : ""}
<title>${escape(title)}</title>
<style>${readFileSync(join(ROOT, "scripts/verify/site.css"), "utf8")}</style>
<main>
${body}
</main>
</html>
`;
}

export function describeRun({ model, environment, started }: Results, words: Words): string {
  const revision = model?.revision ? ` (${model.revision.slice(0, 7)})` : "";
  const runtime = `${environment.runtime} ${environment.runtime_version}`;
  return words.replayed(started.slice(0, 10), model ? model.id + revision : words.noModel, runtime);
}

export const toHref = (path: string) => path.split("/").map(encodeURIComponent).join("/");
export const hrefOf = ({ path }: Notebook, { pages }: Place) => toHref(pages.get(path)!);

/** A cell's anchor is spelt as in JupyterLab, so that one link to a cell works in both. */
export const anchorOf = (cellId: string) => `cell-id=${cellId}`;

export function linkTo(notebook: Notebook | undefined, place: Place, before = "", after = ""): string {
  if (!notebook) return "<span></span>";
  const title = markdown.renderInline(titleOf(notebook));
  return `<a href="${hrefOf(notebook, place)}">${before}${title}${after}</a>`;
}

/** Why a lesson failed or was only partly run. An error may have no cell, as when the kernel never started. */
export function explainOutcome({ notebook, outcome, claims }: Replay, place: Place): string {
  const { words } = place;
  function reason(cell: number | null, text: string): string {
    const link = cell ? `<a href="${hrefOf(notebook, place)}#cell-${cell}">${words.cell(cell)}</a>: ` : "";
    return `<pre class="output error">${link}${escape(text)}</pre>`;
  }
  const reasons = outcome.errors.map(({ cell, message }) => reason(cell, message));
  for (const { cell, id, expected, actual } of claims.filter(({ status }) => status === "fail")) {
    const values = `${words.expected} ${abridge(expected)}\n${words.actual} ${abridge(actual)}`;
    reasons.push(reason(cell, `${words.claimFailed(id)}\n${values}`));
  }
  if (!outcome.partly_run) return reasons.join("");
  const skipped = outcome.cells.filter(({ status }) => status === "not-run").length;
  return `<div class="note">${words.leftOut(skipped, outcome.cells.length)}</div>`;
}

function abridge(value: unknown): string {
  const json = JSON.stringify(value);
  return json.length > 200 ? `${json.slice(0, 200)}…` : json;
}
