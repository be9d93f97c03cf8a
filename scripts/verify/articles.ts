/** The articles that the lessons follow. The site's index, the READMEs and each lesson have a map of them. */
import { join } from "node:path";
import { readText } from "../../lib/core/hub/mod.ts";
import { ROOT } from "../paths.ts";
import type { Language } from "./course.ts";

type Title = Record<Language, string>;
type Sections = Record<string, Title>;

/** The titles of the articles, and of their sections by number. */
export const ARTICLES: Record<string, { title: Title; sections: Sections }> = JSON.parse(
  readText(join(ROOT, "data/sections.json")),
);

/** The numbers in reading order. An object would list "7" before "1.1". */
export function sectionNumbers(sections: Sections): string[] {
  return Object.keys(sections).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}
