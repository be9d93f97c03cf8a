/** A row's columns, under the names that the user gave them. */
import { advice } from "../../core/host/environment.ts";
import { NO_TEMPLATE } from "./no-template.ts";
import { holdsTurns } from "../../core/messages/pairs.ts";
import { textMessage } from "../../core/messages/read-message.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { KNOWN_COLUMNS, readColumns, type Row, tidyName } from "../../core/messages/shapes.ts";
import { isRecord, nearMiss, quote, warn } from "../../core/host/options.ts";
import { parseRow, type RawRow } from "./raw-rows.ts";

/** For each column of the file, the name to read it under: `{ question: "prompt" }`. */
export type Renames = Record<string, string>;

export interface ReadOptions {
  renames?: Renames;
  /** Write Parquet's binary values as base64. Otherwise a short description stands for each, which is faster. */
  keepBytes?: boolean;
}

/** Whether a column is one that a conversation is read from, under its own name or another. */
export function isKnownColumn(name: string, { renames = {} }: ReadOptions): boolean {
  const tidy = tidyName(name);
  return KNOWN_COLUMNS.includes(tidy) || Object.keys(renames).some((own) => tidyName(own) === tidy);
}

export function checkRenames(renames: Renames): void {
  for (const [own, name] of Object.entries(renames)) {
    if (KNOWN_COLUMNS.includes(name)) continue;
    const meant = KNOWN_COLUMNS.includes(own) ? `${name}=${own}` : nearMiss(String(name), KNOWN_COLUMNS);
    const remedy = meant ? `Did you mean ${meant}?` : `Use one of ${KNOWN_COLUMNS.join(", ")}.`;
    throw new Error(`The column ${quote(own)} cannot be read as ${quote(name)}. ${remedy}`);
  }
  const names = Object.values(renames);
  const twice = names.find((name, i) => names.indexOf(name) < i);
  if (twice) throw new Error(`Two columns cannot both be read as ${twice}. Choose one.`);
}

function findColumn(row: Row, name: string): string | undefined {
  return Object.hasOwn(row, name) ? name : Object.keys(row).find((key) => tidyName(key) === tidyName(name));
}

/** Warns of a renamed column that the file lacks. A misspelt optional one, such as `system`, would go unnoticed. */
export function warnOfMissing(file: string, first: RawRow, renames: Renames): void {
  for (const name of Object.keys(renames)) {
    try {
      const row = parseRow(first);
      if (isRecord(row) && !findColumn(row, name)) {
        warn(`The first row of ${file} has no column ${quote(name)}.`);
      }
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
    }
  }
}

/** A renamed column replaces one that had its new name already. */
export function renameColumns(value: unknown, renames: Renames): unknown {
  const pairs = Object.entries(renames);
  if (!pairs.length || !isRecord(value)) return value;
  const row = { ...value };
  const renamed: Row = {};
  for (const [own, name] of pairs) {
    const key = findColumn(row, own);
    if (key === undefined) continue;
    renamed[name] = row[key];
    delete row[key];
  }
  return { ...row, ...renamed };
}

const TEXT_COLUMNS = ["prompt", "completion", "response", "chosen", "rejected"];

/** Without a template, only these strings reach the model. A `system` column, for one, does not. */
function onlyTexts(row: Row): Row {
  const texts = TEXT_COLUMNS.filter((key) => row[key] != null);
  // Language modelling is a reply with no prompt.
  if (texts.length < 2 && row.text != null) return { messages: [textMessage("assistant", row.text, "text")] };
  if (texts.length < 2 || texts.some((key) => holdsTurns(row[key]))) {
    throw new RowError(
      "unknown-shape",
      "With no template, a row needs strings: text, prompt and completion, or chosen and rejected. " +
        advice(
          "Name them with --column, or leave out --no-template.",
          "Rename the columns, or use a template.",
        ),
    );
  }
  return Object.fromEntries([...texts, "label"].map((key) => [key, row[key]]));
}

/** The row as `readConversation` should get it. */
export function prepareRow(value: unknown, renames: Renames, template?: string | null): Row {
  const row = readColumns(renameColumns(value, renames));
  return template === NO_TEMPLATE ? onlyTexts(row) : row;
}
