/** The table in each README that leads from the articles' sections to the lessons. */
import { join } from "node:path";
import { LESSONS } from "../../paths.ts";
import { ARTICLES, sectionNumbers } from "../../verify/articles.ts";
import { listNotebooks, readNotebook } from "../../verify/notebook.ts";
import { headingOf, type LessonFile } from "./sections.ts";

export const READMES = {
  "README.md": { language: "en", folder: "", columns: ["Section", "Lesson", "Under the heading"] },
  "README.zh.md": { language: "zh", folder: "zh/", columns: ["原文章节", "课程", "小节"] },
} as const;

const PLACE = /(?<=<!-- deno task docs: the articles -->\s+<!-- deno-fmt-ignore -->\n)(\|.*\n)+/;

/** Gives the README with its table up to date. */
export function updateMap(name: keyof typeof READMES, page: string): string {
  if (!PLACE.test(page)) throw new Error(`${name} has lost the comment above its map. Put it back.`);
  const { language, folder, columns } = READMES[name];
  const entries = listNotebooks(join(LESSONS, folder)).map(readNotebook).flatMap((notebook) => {
    const { cells, metadata } = notebook as LessonFile;
    const link = `[${parseInt(notebook.name)}](notebooks/${folder}${notebook.name})`;
    return (metadata.tokenwalk?.sections ?? []).map((entry) => ({ ...entry, link, cells }));
  });
  const rows = Object.entries(ARTICLES).flatMap(([article, { title, sections }]) => [
    [`**${title[language]}**`, "", ""],
    ...sectionNumbers(sections).flatMap((section) =>
      entries.filter((entry) => entry.article === article && entry.section === section)
        .map(({ link, cells, cell }) => [
          `${section} ${sections[section][language]}`,
          link,
          headingOf(cells, cell).replace(/[|<]/g, "\\$&"),
        ])
    ),
  ]);
  const lines = [columns, columns.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |\n`);
  return page.replace(PLACE, () => lines.join(""));
}
