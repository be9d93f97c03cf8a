/** Values that Python's `json` writes and reads, but on which `load_dataset` fails for the whole file. */
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import { isPlainObject } from "../../core/jinja/json.ts";
import type { Row } from "../../core/messages/shapes.ts";

/** A template reads these, so another spelling of a value would give other tokens. */
const TEMPLATE_COLUMNS = [
  "messages",
  "prompt",
  "completion",
  "chosen",
  "rejected",
  "tools",
  "documents",
  "chat_template_kwargs",
];

/** In Unicode mode, this matches only a surrogate that lacks its other half. */
const HALF_CHARACTER = /\p{Surrogate}/u;

function isUnloadableNumber(value: unknown): boolean {
  if (typeof value === "bigint") return value < -(2n ** 63n) || value >= 2n ** 64n;
  return typeof value === "number" && !Number.isFinite(value);
}

/** The first value or key, at any depth, that `matches`. */
function findValue(value: unknown, matches: (value: unknown) => boolean): unknown {
  if (!Array.isArray(value) && !isPlainObject(value)) return matches(value) ? value : undefined;
  for (const item of Array.isArray(value) ? value : Object.entries(value).flat()) {
    const found = findValue(item, matches);
    if (found !== undefined) return found;
  }
}

/** NaN is how pandas writes a missing value. The others keep their spelling, as strings. */
function respell(value: unknown): unknown {
  if (isUnloadableNumber(value)) return Number.isNaN(value) ? null : String(value);
  if (Array.isArray(value)) return value.map(respell);
  if (!isPlainObject(value)) return value;
  // Spreading the original keeps the order of keys such as "2".
  return {
    ...value,
    ...Object.fromEntries(Object.entries(value).map(([key, item]) => [key, respell(item)])),
  };
}

export interface LoadableRow {
  row: Row;
  /** Whether a number was replaced. */
  respelled: boolean;
  /** The values that cannot be replaced without changing the row's meaning. */
  diagnostics: Diagnostic<"unreadable-row" | "half-character">[];
}

export function makeLoadable(given: Row): LoadableRow {
  const result: LoadableRow = { row: { ...given }, respelled: false, diagnostics: [] };
  for (const [column, value] of Object.entries(given)) {
    if (findValue(value, (item) => typeof item === "string" && HALF_CHARACTER.test(item))) {
      const message = `The column ${column} holds half of a character, on which load_dataset fails.`;
      result.diagnostics.push({ rule: "half-character", severity: "error", message });
    }
    const number = findValue(value, isUnloadableNumber);
    if (number === undefined) continue;
    if (TEMPLATE_COLUMNS.includes(column)) {
      const message =
        `The column ${column} holds the number ${number}, on which load_dataset fails. Store it as a string.`;
      result.diagnostics.push({ rule: "unreadable-row", severity: "error", message });
    } else {
      result.row[column] = respell(value);
      result.respelled = true;
    }
  }
  return result;
}
