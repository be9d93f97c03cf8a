/** Arquero tables that display themselves, as do all that are derived from them. */
import type { ColumnTable } from "arquero";
import { loadArquero } from "../host/packages.ts";
import { checkValue, isRecord } from "../options.ts";
import { columns, escapeHtml, oneLine, shorten } from "./text.ts";
import { block, DISPLAY, INSPECT } from "./view.ts";

const MOST_ROWS = 80;
const MOST_CHARACTERS = 700;

type Fields = Record<string, unknown>;

/** A subclass, so that a learner's own arquero tables stay as they are. Each verb keeps its table's class. */
function defineTable(): typeof ColumnTable {
  return class Table extends loadArquero().ColumnTable {
    [DISPLAY]() {
      const html = tableHtml(this.objects({ limit: MOST_ROWS }), this.numRows());
      return { "text/html": block(html), "text/plain": this[INSPECT]() };
    }

    [INSPECT]() {
      return tableText(this.objects({ limit: MOST_ROWS }), this.numRows());
    }
  };
}

let Table: typeof ColumnTable | undefined;

/**
 * An arquero table with a column for every field that any row has. It displays itself, as do the tables that
 * its verbs return.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { table } from "tokenwalk";
 *
 * const lengths = table([{ text: "Good morning", tokens: 2 }, { text: "Hello", tokens: 1 }]);
 * assert.deepEqual(lengths.orderby("tokens").array("text"), ["Hello", "Good morning"]);
 * ```
 */
export function table(rows: readonly object[]): ColumnTable {
  checkValue("table: rows", rows, {
    accepts: (value) => Array.isArray(value) && value.every(isRecord),
    remedy: "a list of objects",
  });
  const names = namesOf(rows);
  Table ??= defineTable();
  return new Table(loadArquero().from(rows as object[], names).data(), names);
}

const namesOf = (rows: readonly object[]): string[] => [...new Set(rows.flatMap((row) => Object.keys(row)))];

function cellsOf(rows: readonly object[], names: string[]): string[][] {
  return rows.slice(0, MOST_ROWS).map((row) => names.map((name) => cellText((row as Fields)[name])));
}

function remainder(total: number): string {
  if (total === 0) return "(no rows)";
  return total > MOST_ROWS ? `… and ${total - MOST_ROWS} more rows` : "";
}

export function cellText(value: unknown): string {
  if (value === undefined) return "";
  return shorten(oneLine(typeof value === "string" ? value : literal(value)), MOST_CHARACTERS);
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
  return `${columns([names.map(oneLine), ...cellsOf(rows, names)])}\n${remainder(total)}`.trim();
}

export function tableHtml(rows: readonly object[], total = rows.length): string {
  const names = namesOf(rows);
  const align = names.map((name) =>
    rows.every((row) => typeof ((row as Fields)[name] ?? 0) === "number") ? "right" : "left"
  );
  // A long run of markers has no space to break at, and would push the last columns out of sight.
  const style = (cell: string, i: number) =>
    `text-align:${align[i]};vertical-align:top;white-space:pre-wrap` +
    (/\S{32}/.test(cell) ? ";overflow-wrap:anywhere;min-width:12em" : "");
  function line(tag: string, cells: string[]): string {
    const html = cells.map((cell, i) => `<${tag} style="${style(cell, i)}">${escapeHtml(cell)}</${tag}>`);
    return `<tr>${html.join("")}</tr>`;
  }
  const head = line("th", names.map(oneLine));
  const body = cellsOf(rows, names).map((cells) => line("td", cells)).join("");
  const grid = `<table><thead>${head}</thead><tbody>${body}</tbody></table>`;
  return (total ? grid : "") + remainder(total);
}
