/** Arquero tables that display themselves, as do all that are derived from them. */
import type { ColumnTable } from "arquero";
import { loadArquero } from "../core/host/packages.ts";
import { checkValue, isRecord, nearMiss, quote } from "../core/host/options.ts";
import { columns, escapeHtml, markEdges, numberText, readable, shorten } from "./text.ts";
import { block, DISPLAY, INSPECT } from "./view.ts";

export const MOST_ROWS = 80;
const MOST_CHARACTERS = 700;

type TableRow = Record<string, unknown>;

/** The verbs that take a column's name. Arquero's error for an unknown one quotes the wrong piece of it. */
// deno-fmt-ignore
const VERBS = [
  "groupby", "orderby", "dedupe", "derive", "filter", "rollup", "fold", "pivot", "unroll", "spread", "impute",
  "sample", "join", "lookup", "semijoin", "antijoin",
] as const;

/** A subclass, so that a learner's own arquero tables stay as they are. Each verb keeps its table's class. */
function defineTable(): typeof ColumnTable {
  const { ColumnTable: Base } = loadArquero();
  let missing: string | undefined;

  class Table extends Base {
    [DISPLAY]() {
      const html = tableHtml(this.objects({ limit: MOST_ROWS }), this.numRows(), "");
      return { "text/html": block(html), "text/plain": this[INSPECT]() };
    }

    [INSPECT]() {
      return tableText(this.objects({ limit: MOST_ROWS }), this.numRows(), "");
    }

    override column(name: string) {
      const column = super.column(name);
      if (!column) missing = name;
      return column;
    }

    /** Arquero escapes the cells, but not the names. */
    override toHTML(options: Parameters<ColumnTable["toHTML"]>[0] = {}): string {
      const chosen = (option: unknown) => typeof option === "function" ? option(this) : option;
      const names: string[] = chosen(options.columns) ?? this.columnNames();
      const escapeKeys = (option: unknown) =>
        Object.fromEntries(
          Object.keys(chosen(option) ?? {}).map((name) => [escapeHtml(name), chosen(option)[name]]),
        );
      const escaped = this.select(names.map((name) => ({ [name]: escapeHtml(name) })));
      return Base.prototype.toHTML.call(escaped, {
        ...options,
        columns: undefined,
        align: escapeKeys(options.align),
        format: escapeKeys(options.format),
      });
    }
  }

  for (const verb of VERBS) {
    Reflect.set(Table.prototype, verb, function (this: Table, ...given: unknown[]) {
      missing = undefined;
      try {
        return Reflect.apply(Base.prototype[verb], this, given);
      } catch (error) {
        const isUnknown = String(error).includes("Invalid column reference:");
        if (isUnknown && missing !== undefined) checkColumn(verb, missing, this.columnNames());
        throw error;
      }
    });
  }
  return Table;
}

export function checkColumn(caller: string, name: string, names: string[]): void {
  if (names.includes(name)) return;
  const meant = nearMiss(name, names);
  const remedy = meant ? `Did you mean ${quote(meant)}?` : `Use ${names.map(readable).join(" or ")}.`;
  throw new TypeError(`${caller}: the rows have no column ${quote(name)}. ${remedy}`);
}

/** A list of objects as it is, or an arquero table's rows in their order. */
export function objectsOf(caller: string, rows: readonly object[] | ColumnTable): TableRow[] {
  const objects = isRecord(rows) && typeof rows.objects === "function" ? rows.objects() : rows;
  checkValue(`${caller}: rows`, objects, {
    accepts: (value) => Array.isArray(value) && value.every(isRecord),
    remedy: "a list of objects, or an arquero table",
  });
  return objects;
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
export function table(rows: readonly object[] | ColumnTable): ColumnTable {
  const objects = objectsOf("table", rows);
  const names = columnNames(objects);
  Table ??= defineTable();
  return new Table(loadArquero().from(objects, names).data(), names);
}

export const columnNames = (
  rows: readonly object[],
): string[] => [...new Set(rows.flatMap((row) => Object.keys(row)))];

function cellsOf(rows: readonly object[], names: string[]): string[][] {
  return rows.slice(0, MOST_ROWS).map((row) => names.map((name) => cellText((row as TableRow)[name])));
}

/** Says how many rows are not shown. `owner` is the code that gets the table: `.table` on a view, nothing on a table. */
export function remainder(total: number, owner = ".table"): string {
  if (total === 0) return "(no rows)";
  if (total <= MOST_ROWS) return "";
  return `… and ${total - MOST_ROWS} more rows. ${owner}.slice(${MOST_ROWS}) shows the next ones.`;
}

/** What a table leaves out, and how to see it. */
function footnote(cells: string[][], total: number, owner: string): string {
  const isCut = cells.flat().some((cell) => cell.length >= MOST_CHARACTERS && cell.endsWith("…"));
  const whole = isCut ? `A long cell ends in …, and ${owner}.get(column, row) gives all of it.` : "";
  return `${remainder(total, owner)} ${whole}`.trim();
}

export function cellText(value: unknown): string {
  if (value === undefined) return "";
  return shorten(
    readable(shorten(typeof value === "string" ? value : literal(value), MOST_CHARACTERS)),
    MOST_CHARACTERS,
  );
}

/** Writes a value as a JavaScript literal. */
export function literal(value: unknown): string {
  if (typeof value === "number") return numberText(value);
  if (value instanceof Date) return String(value.toJSON());
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.slice(0, MOST_CHARACTERS).map(literal).join(", ")}]`;
  if (!isRecord(value)) return String(value);
  return `{ ${Object.entries(value).map(([key, item]) => `${key}: ${literal(item)}`).join(", ")} }`;
}

export function tableText(rows: readonly object[], total = rows.length, owner = ".table"): string {
  const names = columnNames(rows);
  const cells = cellsOf(rows, names);
  return `${columns([names.map(readable), ...cells])}\n${footnote(cells, total, owner)}`.trim();
}

export function tableHtml(rows: readonly object[], total = rows.length, owner = ".table"): string {
  const names = columnNames(rows);
  const align = names.map((name) =>
    rows.every((row) => typeof ((row as TableRow)[name] ?? 0) === "number") ? "right" : "left"
  );
  // A short cell stays on one line. A long one may break anywhere, so it gets a minimum width.
  const style = (cell: string, i: number) =>
    `text-align:${align[i]};vertical-align:top;` +
    (cell.length > 12 ? "white-space:pre-wrap;min-width:9em" : "white-space:pre") +
    (/\S{32}/.test(cell) ? ";word-break:break-all;min-width:12em" : "");
  function line(tag: string, cells: string[]): string {
    const html = cells.map((cell, i) =>
      `<${tag} style="${style(cell, i)}">${escapeHtml(markEdges(cell))}</${tag}>`
    );
    return `<tr>${html.join("")}</tr>`;
  }
  const cells = cellsOf(rows, names);
  const head = line("th", names.map(cellText));
  const body = cells.map((row) => line("td", row)).join("");
  const grid = `<table><thead>${head}</thead><tbody>${body}</tbody></table>`;
  return (total ? grid : "") + footnote(cells, total, owner);
}
