/** The cell at the top of a lesson that leads from the article's sections to the lesson's own. */
import { ARTICLES } from "../../verify/articles.ts";
import type { Language } from "../../verify/course.ts";
import { type Cell, sourceOf } from "../../verify/notebook.ts";

/** What a lesson keeps under `tokenwalk` in its notebook's metadata. */
export interface CourseMetadata {
  track?: "article" | "model" | "work";
  language?: Language;
  /** For each section of an article that the lesson covers, the ID of the cell with the heading for it. */
  sections?: { article: string; section: string; cell: string }[];
  /** In a translation: the Chinese for the comments and strings of the code. */
  strings?: Record<string, string>;
}

export interface LessonFile {
  cells: Cell[];
  metadata: { tokenwalk?: CourseMetadata };
}

export const MAP_CELL = "in-the-article";

/** The heading in the cell to which a section of an article leads. */
export function headingOf(cells: Cell[], id: string): string {
  const target = cells.find((cell) => cell.id === id);
  const heading = target && /^#+ (.+)/m.exec(sourceOf(target))?.[1].replaceAll("`", "");
  if (!heading) throw new Error(`A section leads to the cell ${id}. Name a text cell with a heading.`);
  return heading;
}

/** The lesson's cells, with an up-to-date map after the title. */
export function withSectionMap({ cells, metadata }: LessonFile): Cell[] {
  const { sections = [], language = "en" } = metadata.tokenwalk ?? {};
  const [title, ...rest] = cells.filter(({ id }) => id !== MAP_CELL);
  if (!sections.length) return [title, ...rest];

  const lines = sections.map(({ article, section, cell }) => {
    const name = ARTICLES[article]?.sections[section]?.[language];
    if (!name) throw new Error(`data/sections.json has no section ${section} of the article ${article}.`);
    return `- ${section} ${name} → [${headingOf(cells, cell)}](#cell-id=${cell})`;
  });
  const titles = [...new Set(sections.map(({ article }) => ARTICLES[article].title[language]))];
  const lead = language === "zh"
    ? `本课对应原文《${titles.join("》《")}》的这几节：`
    : `This lesson follows these sections of the article _${titles.join("_ and _")}_:`;
  return [title, {
    cell_type: "markdown",
    id: MAP_CELL,
    metadata: {},
    source: [lead, "", ...lines].join("\n"),
  }, ...rest];
}
