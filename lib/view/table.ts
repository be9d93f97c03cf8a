/** Arquero tables that display themselves, as do all that are derived from them. */
import { createRequire } from "node:module";
import type { ColumnTable } from "arquero";
import { checkValue, isRecord } from "../options.ts";
import { columns, escapeHtml, oneLine, shorten } from "./text.ts";
import { block, DISPLAY, INSPECT } from "./view.ts";

const MOST_ROWS = 80;
const MOST_CHARACTERS = 700;

type Row = Record<string, unknown>;

/** A table with a column for every field that any row has. */
export function table(rows: readonly object[]): ColumnTable {
  checkValue("table: rows", rows, {
    accepts: (value) => Array.isArray(value) && value.every(isRecord),
    remedy: "a list of objects",
  });
  const arquero: typeof import("arquero") = createRequire(import.meta.url)("arquero");
  Object.assign(arquero.ColumnTable.prototype, DISPLAYS);
  return arquero.from(rows as object[], namesOf(rows));
}

const DISPLAYS = {
  [DISPLAY](this: ColumnTable) {
    return { "text/html": block(tableHtml(...head(this))), "text/plain": tableText(...head(this)) };
  },
  [INSPECT](this: ColumnTable) {
    return tableText(...head(this));
  },
};

const head = (
  table: ColumnTable,
): [Row[], number] => [table.objects({ limit: MOST_ROWS }) as Row[], table.numRows()];
const namesOf = (rows: readonly object[]): string[] => [...new Set(rows.flatMap((row) => Object.keys(row)))];
const remainder = (total: number): string =>
  !total ? "(no rows)" : total > MOST_ROWS ? `… and ${total - MOST_ROWS} more rows` : "";

export function cellText(value: unknown): string {
  return shorten(
    oneLine(typeof value === "string" ? value : value === undefined ? "" : literal(value)),
    MOST_CHARACTERS,
  );
}

/** A value as one would type it. */
export function literal(value: unknown): string {
  if (typeof value === "number" && !Number.isInteger(value)) return String(Number(value.toPrecision(4)));
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.slice(0, MOST_CHARACTERS).map(literal).join(", ")}]`;
  if (!isRecord(value)) return String(value);
  return `{ ${Object.entries(value).map(([key, item]) => `${key}: ${literal(item)}`).join(", ")} }`;
}

export function tableText(rows: readonly object[], total = rows.length): string {
  const names = namesOf(rows);
  const cells = rows.slice(0, MOST_ROWS).map((row) => names.map((name) => cellText((row as Row)[name])));
  return `${columns([names.map(oneLine), ...cells])}\n${remainder(total)}`.trim();
}

export function tableHtml(rows: readonly object[], total = rows.length): string {
  const names = namesOf(rows);
  const align = names.map((name) =>
    rows.every((row) => typeof ((row as Row)[name] ?? 0) === "number") ? "right" : "left"
  );
  // A long run of markers has no space to break at, and would push the last columns out of sight.
  const style = (cell: string, i: number) =>
    `text-align:${align[i]};vertical-align:top;white-space:pre-wrap` +
    (/\S{32}/.test(cell) ? ";overflow-wrap:anywhere;min-width:12em" : "");
  const line = (tag: string, cells: string[]) =>
    `<tr>${
      cells.map((cell, i) => `<${tag} style="${style(cell, i)}">${escapeHtml(cell)}</${tag}>`).join("")
    }</tr>`;
  const body = rows.slice(0, MOST_ROWS).map((row) =>
    line("td", names.map((name) => cellText((row as Row)[name])))
  );
  const grid = `<table><thead>${line("th", names.map(oneLine))}</thead><tbody>${
    body.join("")
  }</tbody></table>`;
  return (total ? grid : "") + remainder(total);
}
