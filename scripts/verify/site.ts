/** The replayed lessons as static pages: one for each lesson and for its solutions, and an index. */
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isFolder, writeAtomic } from "../../lib/core/host/mod.ts";
import { type Cell, codeCells, type Notebook, type Output, readNotebook, sourceOf } from "./notebook.ts";
import { plainText } from "./outputs.ts";
import type { Replay } from "./replay.ts";
import type { Results } from "./results.ts";
import {
  describeRun,
  errorBox,
  escape,
  explainOutcome,
  highlight,
  hrefOf,
  isLessonPage,
  linkTo,
  mark,
  markdown,
  note,
  page,
  type Pages,
  titleOf,
} from "./site-html.ts";
import { renderIndex } from "./site-index.ts";

export interface SiteOptions {
  /** Where a lesson can be run, relative to its page. The page then has a button that leads there. */
  runLink?(lesson: Notebook): string;
}

/** Notebooks may share a name, and one may be called index. */
function namePages(notebooks: Notebook[]): Pages {
  const pages = new Map([["", "index.html"]]);
  for (const { path, name } of notebooks) {
    let stem = name.replace(/\.ipynb$/, basename(dirname(path)) === "solutions" ? "-solutions" : "");
    while ([...pages.values()].includes(`${stem}.html`)) stem += "_";
    pages.set(path, `${stem}.html`);
  }
  return pages;
}

/** Links between notebooks lead to their pages. One to a file that the site lacks becomes plain text. */
function renderProse(cell: Cell, { path }: Notebook, pages: Pages): string {
  return markdown.render(sourceOf(cell)).replace(/<a href="(?![a-z]+:)([^"#]+)[^"]*"/g, (_, target) => {
    const page = pages.get(resolve(dirname(path), markdown.utils.lib.mdurl.decode(target)));
    return page ? `<a href="${encodeURIComponent(page)}"` : "<a";
  });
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

function renderCell(cell: Cell, notebook: Notebook, pages: Pages, replay?: Replay): string {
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

/** A task starts at its name in bold. What its cell says before that belongs to the lesson. */
function taskOnly(cell: Cell): Cell {
  const paragraphs = sourceOf(cell).split("\n\n");
  const start = paragraphs.findLastIndex((paragraph) => paragraph.startsWith("**"));
  const isTitle = /^# /m.test(sourceOf(cell));
  return start < 0 || isTitle ? cell : { ...cell, source: paragraphs.slice(start).join("\n\n") };
}

/** A solution has the cell ID of its exercise. */
function renderSolutions(solutions: Notebook, lesson: Notebook, pages: Pages): string[] {
  const numberOf = (cell?: Cell) => codeCells(lesson).findIndex(({ id }) => id === cell?.id) + 1;
  return solutions.cells.map((cell, i) => {
    const isTask = cell.cell_type === "markdown" && numberOf(solutions.cells[i + 1]) > 0;
    const html = renderCell(isTask ? taskOnly(cell) : cell, solutions, pages);
    if (cell.cell_type !== "code" || numberOf(cell) === 0) return html;
    return `${html}<p><a href="${hrefOf(lesson, pages)}#cell-${
      numberOf(cell)
    }">← Back to this exercise</a></p>`;
  });
}

/** Each lesson's solutions, if it has any, and the page of each notebook. */
function planPages(lessons: Notebook[]): { solutions: (Notebook | undefined)[]; pages: Pages } {
  const solutions = lessons.map(({ path, name }) => {
    const beside = join(dirname(path), "solutions", name);
    return existsSync(beside) ? readNotebook(beside) : undefined;
  });
  return { solutions, pages: namePages([...lessons, ...solutions.flatMap((notebook) => notebook ?? [])]) };
}

/** Throws if a page of these lessons would replace a file that `writeSite` did not write. */
export function checkPagesFolder(folder: string, lessons: Notebook[]): void {
  for (const name of planPages(lessons).pages.values()) {
    const path = join(folder, name);
    if (!lstatSync(path, { throwIfNoEntry: false })) continue;
    if (existsSync(path) && !isFolder(path) && isLessonPage(readFileSync(path, "utf8"))) continue;
    throw new Error(
      `${path} was not written by verify, and is left as it is. Move it, or give --html another folder.`,
    );
  }
}

export function writeSite(
  folder: string,
  replays: Replay[],
  results: Results,
  { runLink }: SiteOptions = {},
): void {
  const lessons = replays.map(({ notebook }) => notebook);
  const { solutions, pages } = planPages(lessons);

  function write(notebook: Notebook, parts: string[], back?: Notebook, next?: Notebook): void {
    const links = [
      linkTo(back, pages, "← "),
      '<a href="index.html">All lessons</a>',
      linkTo(next, pages, "", " →"),
    ];
    const nav = `<nav>${links.join("")}</nav>`;
    writeAtomic(
      join(folder, pages.get(notebook.path)!),
      page(titleOf(notebook), [nav, ...parts, nav].join("\n")),
    );
  }

  for (const [i, replay] of replays.entries()) {
    const lesson = replay.notebook;
    const button = runLink
      ? `<p><a class="button" href="${escape(runLink(lesson))}">▶ Run this lesson</a></p>`
      : "";
    const cells = lesson.cells.map((cell) => renderCell(cell, lesson, pages, replay));
    const parts = [button, explainOutcome(replay, pages), ...cells, note(describeRun(results))];
    write(lesson, parts, lessons[i - 1], lessons[i + 1]);
    const solved = solutions[i];
    if (solved) write(solved, renderSolutions(solved, lesson, pages), lesson, lessons[i + 1]);
  }
  writeAtomic(join(folder, "index.html"), page("tokenwalk", renderIndex(replays, results, pages)));
}
