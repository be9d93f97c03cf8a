/**
 * `deno task docs`: rewrites the manual's tables of rules from the code, and the READMEs' maps from the lessons.
 * tests/docs.test.ts fails if one is out of date.
 *
 * The code decides which rows a table has. A column that describes a rule in words is kept from the page, so after
 * adding a rule, run this task and fill in the cells that it leaves empty.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { REPLY_RULES } from "../../lib/core/format/mod.ts";
import { RULES } from "../../lib/tools/audit/mod.ts";
import { CAUSES } from "../../lib/tools/compare/mod.ts";
import { listFiles, ROOT } from "../paths.ts";
import { READMES, updateMap } from "./course/readme-map.ts";

interface RuleTable {
  page: string;
  columns: string[];
  /** For each rule, the cells after its name. `undefined` keeps the cell that the page has. */
  rows(): [name: string, ...cells: (string | undefined)[]][];
}

/** The template check has no list of its rules: each is named where it is reported. */
function templateRuleNames(): string[] {
  const folder = join(ROOT, "lib/tools/check");
  const sources = listFiles(folder).map((file) => readFileSync(join(folder, file), "utf8"));
  const names = [...sources.join("\n").matchAll(/\brule: "([a-z-]+)"/g)].map(([, name]) => name);
  return [...new Set(names)].sort();
}

/** The key is the name in the comment that marks the table on its page. */
export const TABLES: Record<string, RuleTable> = {
  "audit rules": {
    page: "docs/datasets.md",
    columns: ["Rule", "Severity", "Reported when", "Remedy"],
    rows: () =>
      Object.entries(RULES).map(([name, { severity, once, remedy }]) => {
        return [name, once && severity !== "note" ? `${severity} ¹` : severity, undefined, remedy];
      }),
  },
  "template rules": {
    page: "docs/templates.md",
    columns: ["Rule", "Severity", "Finds"],
    rows: () => templateRuleNames().map((name) => [name, undefined, undefined]),
  },
  "causes": {
    page: "docs/servers.md",
    columns: ["Cause", "Severity", "Meaning", "Remedy"],
    rows: () => Object.entries(CAUSES).map(([name, cells]) => [name, ...cells]),
  },
  "reply problems": {
    page: "docs/generation.md",
    columns: ["Kind", "Meaning", "Remedy"],
    rows: () => Object.entries(REPLY_RULES).map(([name, cells]) => [name.replaceAll("-", "_"), ...cells]),
  },
};

const escapeMarkdown = (text: string): string => text.replace(/[\\|<*`]/g, "\\$&");
const tableLine = (cells: string[]): string => `| ${cells.join(" | ")} |\n`;
const cellsOf = (line: string): string[] => line.split(/(?<!\\)\|/).slice(1, -1).map((cell) => cell.trim());

/** Gives the page with this table up to date, and the rules that still lack a description. */
export function updateTable(name: string, page: string): { page: string; undescribed: string[] } {
  const { page: path, columns, rows } = TABLES[name];
  const marker = `<!-- deno task docs: ${name} -->`;
  const place = new RegExp(`(?<=${marker}\\s+<!-- deno-fmt-ignore -->\\n)(\\|.*\\n)+`);
  const oldTable = place.exec(page)?.[0];
  if (!oldTable) throw new Error(`${path} has no table after ${marker}. Put the comment back.`);
  const oldRows = new Map(oldTable.split("\n").map(cellsOf).map(([rule, ...cells]) => [rule, cells]));

  const newRows = rows().map(([rule, ...cells]) => {
    const oldCells = oldRows.get(`\`${rule}\``) ?? [];
    return [`\`${rule}\``, ...cells.map((cell, i) => cell ? escapeMarkdown(cell) : oldCells[i] ?? "")];
  });
  const newTable = [columns, columns.map(() => "---"), ...newRows].map(tableLine).join("");
  return {
    page: page.replace(place, () => newTable),
    undescribed: newRows.filter((cells) => cells.includes("")).map(([rule]) => rule),
  };
}

if (import.meta.main) {
  for (const name of Object.keys(READMES) as (keyof typeof READMES)[]) {
    const path = join(ROOT, name);
    writeFileSync(path, updateMap(name, readFileSync(path, "utf8")));
  }
  for (const [name, table] of Object.entries(TABLES)) {
    const path = join(ROOT, table.page);
    const { page, undescribed } = updateTable(name, readFileSync(path, "utf8"));
    writeFileSync(path, page);
    for (const rule of undescribed) console.log(`${table.page}: fill in the empty cells of ${rule}.`);
  }
}
