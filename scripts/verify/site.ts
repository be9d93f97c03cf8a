/** The replayed lessons as static pages: one for each lesson and for its solutions, and an index. */
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { basename, dirname, join, posix, resolve } from "node:path";
import { isFolder, writeAtomic } from "../../lib/core/host/mod.ts";
import { playgroundLink } from "../web/playground/link.ts";
import { findSolutions, type Language, languageOf } from "./course.ts";
import { type Cell, codeCells, type Notebook, type Output, readNotebook, sourceOf } from "./notebook.ts";
import { plainText } from "./outputs.ts";
import { type Replay, SKIPPED } from "./replay.ts";
import type { Results } from "./results.ts";
import {
  anchorOf,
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
  type Place,
  titleOf,
  toHref,
} from "./site-html.ts";
import { renderIndex } from "./site-index.ts";
import { WORDS } from "./site-words.ts";

/** The lessons in one language. Two editions have the same lessons, in the same order. */
export interface Edition {
  replays: Replay[];
  results: Results;
}

/** Addresses from the folder of the pages. Without them, the pages stand by themselves. */
export interface SiteLinks {
  playground: string;
  run(lesson: Notebook): string;
}

/** The pages of one edition, in their folder: "" for the first edition, and zh/ for the second. */
interface Plan {
  folder: string;
  solutions: (Notebook | undefined)[];
  /** The name of each notebook's page, by the notebook's path. */
  names: Map<string, string>;
}

/** The site's own links to the index end in this, so they keep the reader's language. */
const INDEX = "index.html#top";

/** A visitor who comes from elsewhere starts in whichever of the two languages their browser prefers. */
const FOLLOW_THE_BROWSER =
  `if (!location.hash && navigator.languages.find((tag) => /^(en|zh)\\b/.test(tag))?.startsWith("zh")) location.replace("zh/index.html");`;

/** Notebooks may share a name, and one may be called index. */
function planPages(lessons: Notebook[], folder = ""): Plan {
  const solutions = lessons.map(({ path }) => findSolutions(path)).map((path) =>
    path ? readNotebook(path) : undefined
  );
  const names = new Map([["", "index.html"]]);
  for (const { path, name } of [...lessons, ...solutions.flatMap((notebook) => notebook ?? [])]) {
    let stem = name.replace(/\.ipynb$/, basename(dirname(path)) === "solutions" ? "-solutions" : "");
    while ([...names.values()].includes(`${stem}.html`)) stem += "_";
    names.set(path, `${stem}.html`);
  }
  return { folder, solutions, names };
}

/** Links between notebooks lead to their pages. One to a file that the site lacks becomes plain text. */
function renderProse(cell: Cell, { path }: Notebook, { pages }: Place): string {
  return markdown.render(sourceOf(cell))
    .replace(/<a href="(?![a-z]+:)([^"#]+)([^"]*)"/g, (_, target, fragment) => {
      const page = pages.get(resolve(dirname(path), markdown.utils.lib.mdurl.decode(target)));
      return page ? `<a href="${toHref(page)}${fragment}"` : "<a";
    })
    // Jupyter gives a heading this anchor.
    .replace(/<(h[1-6])>(.*?)<\/\1>/g, (_, tag, html) => {
      return `<${tag} id="${html.replace(/<[^>]*>/g, "").replaceAll(" ", "-")}">${html}</${tag}>`;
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

function renderCell(cell: Cell, notebook: Notebook, place: Place, replay?: Replay): string {
  if (cell.cell_type === "markdown") return renderProse(cell, notebook, place);
  if (cell.cell_type !== "code") return `<pre>${escape(sourceOf(cell))}</pre>`;
  const code = `<pre class="code"><code>${highlight(sourceOf(cell))}</code></pre>`;
  if (!replay) return code;
  const { outcome, outputs } = replay;
  const { words } = place;
  const { cell: number, status, reason = "" } = outcome.cells[codeCells(notebook).indexOf(cell)];
  const shown = outputs.get(cell) ?? [];
  const faults = shown.some((output) => output.output_type === "error")
    ? []
    : outcome.errors.filter((error) => error.cell === number);
  return [
    `<section id="cell-${number}"><span class="number">[${number}]</span>${code}`,
    ...shown.map(renderOutput),
    ...faults.map(({ message }) => errorBox(message)),
    status === "not-run"
      ? `<p>${mark(status, words)}: ${escape(reason === SKIPPED ? words.needsWeights : reason)}</p>`
      : "",
    "</section>",
  ].join("\n");
}

/** A link for each prompt that a cell recorded with its messages. */
async function linkPrompts(
  cell: Cell,
  { outcome }: Replay,
  { words }: Place,
  playground: string,
): Promise<string> {
  const runs = outcome.runs.filter(({ cell_id, messages }) => cell_id === cell.id && Array.isArray(messages));
  const links = await Promise.all(runs.map(async ({ name, messages, options }) => {
    const fragment = await playgroundLink(messages!, options);
    const which = runs.length > 1 && name ? `: ${escape(name)}` : "";
    return `<p class="note"><a href="${playground}${fragment}">${words.openPrompt}${which} →</a></p>`;
  }));
  return links.join("");
}

/** A task starts at its name in bold. What its cell says before that belongs to the lesson. */
function taskOnly(cell: Cell): Cell {
  const paragraphs = sourceOf(cell).split("\n\n");
  const start = paragraphs.findLastIndex((paragraph) => paragraph.startsWith("**"));
  const isTitle = /^# /m.test(sourceOf(cell));
  return start < 0 || isTitle ? cell : { ...cell, source: paragraphs.slice(start).join("\n\n") };
}

/** A solution has the cell ID of its exercise. */
function renderSolutions(solutions: Notebook, lesson: Notebook, place: Place): string[] {
  const numberOf = (cell?: Cell) => codeCells(lesson).findIndex(({ id }) => id === cell?.id) + 1;
  return solutions.cells.map((cell, i) => {
    const isTask = cell.cell_type === "markdown" && numberOf(solutions.cells[i + 1]) > 0;
    const html = renderCell(isTask ? taskOnly(cell) : cell, solutions, place);
    if (cell.cell_type !== "code" || numberOf(cell) === 0) return html;
    const href = `${hrefOf(lesson, place)}#cell-${numberOf(cell)}`;
    return `${html}<p><a href="${href}">← ${place.words.backToExercise}</a></p>`;
  });
}

/** Throws if a page of these lessons would replace a file that `writeSite` did not write. */
export function checkPagesFolder(folder: string, lessons: Notebook[]): void {
  for (const name of planPages(lessons).names.values()) {
    const path = join(folder, name);
    if (!lstatSync(path, { throwIfNoEntry: false })) continue;
    if (existsSync(path) && !isFolder(path) && isLessonPage(readFileSync(path, "utf8"))) continue;
    throw new Error(
      `${path} was not written by verify, and is left as it is. Move it, or give --html another folder.`,
    );
  }
}

const notebooksOf = ({ replays }: Edition) => replays.map(({ notebook }) => notebook);

async function renderLesson(
  replay: Replay,
  results: Results,
  place: Place,
  links?: SiteLinks,
): Promise<string[]> {
  const { notebook } = replay;
  const parts = [explainOutcome(replay, place)];
  if (links) {
    const run = `<a class="button" href="${escape(links.run(notebook))}">▶ ${place.words.run}</a>`;
    parts.unshift(`<p>${run}</p>`);
  }
  for (const cell of notebook.cells) {
    const prompts = links ? await linkPrompts(cell, replay, place, links.playground) : "";
    parts.push(
      `<div id="${escape(anchorOf(cell.id))}">${renderCell(cell, notebook, place, replay)}${prompts}</div>`,
    );
  }
  return [...parts, note(describeRun(results, place.words))];
}

/** `other` is the plan of the edition in the other language, if the site has one. */
async function writeEdition(
  root: string,
  edition: Edition,
  [own, other]: [Plan, Plan?],
  siteLinks?: SiteLinks,
): Promise<void> {
  const lessons = notebooksOf(edition);
  const isChinese = own.folder !== "" || lessons.every((lesson) => languageOf(lesson) === "zh");
  const language: Language = isChinese ? "zh" : "en";
  const up = own.folder ? "../" : "";
  const elsewhere = [...other?.names ?? []].map(([path, name]) =>
    [path, up + posix.join(other!.folder, name)] as const
  );
  const place: Place = { words: WORDS[language], pages: new Map([...elsewhere, ...own.names]) };
  const { words } = place;
  const links = siteLinks &&
    { playground: up + siteLinks.playground, run: (lesson: Notebook) => up + siteLinks.run(lesson) };

  function write(name: string, title: string, parts: string[], script?: string): void {
    const hasPage = other && [...other.names.values()].includes(name) && name !== "index.html";
    const translation = other && `${up}${other.folder}${hasPage ? toHref(name) : INDEX}`;
    const header = [
      links ? `<a href="${links.playground}">${words.playground}</a>` : "",
      translation
        ? `<a href="${translation}" ${words.otherLanguage.attributes}>${words.otherLanguage.name}</a>`
        : "",
    ].join("");
    const body = [header && `<header>${header}</header>`, ...parts, words.credit && note(words.credit)];
    writeAtomic(join(root, own.folder, name), page(title, body.filter(Boolean).join("\n"), language, script));
  }
  function writeNotebook(notebook: Notebook, parts: string[], back?: Notebook, next?: Notebook): void {
    const index = `<a href="${other ? INDEX : "index.html"}">${words.allLessons}</a>`;
    const nav = `<nav>${linkTo(back, place, "← ")}${index}${linkTo(next, place, "", " →")}</nav>`;
    write(own.names.get(notebook.path)!, titleOf(notebook), [nav, ...parts, nav]);
  }

  for (const [i, replay] of edition.replays.entries()) {
    writeNotebook(
      lessons[i],
      await renderLesson(replay, edition.results, place, links),
      lessons[i - 1],
      lessons[i + 1],
    );
    const solved = own.solutions[i];
    if (solved) writeNotebook(solved, renderSolutions(solved, lessons[i], place), lessons[i], lessons[i + 1]);
  }
  const script = other && !isChinese ? FOLLOW_THE_BROWSER : undefined;
  write("index.html", "tokenwalk", [renderIndex(edition.replays, edition.results, place)], script);
}

/** A second edition is the Chinese one of the first, and goes into zh/. */
export async function writeSite(
  folder: string,
  [first, second]: Edition[],
  links?: SiteLinks,
): Promise<void> {
  const plans = [planPages(notebooksOf(first)), second && planPages(notebooksOf(second), "zh/")];
  if (second) await writeEdition(folder, second, [plans[1], plans[0]], links);
  await writeEdition(folder, first, [plans[0], plans[1]], links);
}
