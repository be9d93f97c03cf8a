/**
 * Parquet gives every tool call the arguments of all the others, as nulls. It therefore stores an argument that is
 * null just as it stores one that is missing. The tool's schema often tells which was meant.
 */
import { isRecord } from "../../core/host/options.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { readTemplateInputs, type Row } from "../../core/messages/shapes.ts";
import type { RawRow } from "./raw-rows.ts";

/** What OpenAI, Gemini, Anthropic and Llama call the arguments of a call. */
const ARGUMENT_FIELDS = ["arguments", "args", "input", "parameters"];
const TOOL_COLUMNS = ["tools", "functions"];

const asRecord = (value: unknown): Row => isRecord(value) ? value : {};
const asList = (value: unknown): unknown[] => value === undefined ? [] : [value].flat();

function allowsNull(schema: unknown): boolean {
  const { type, nullable, anyOf, oneOf } = asRecord(schema);
  if (nullable === true) return true;
  if (type !== undefined) return asList(type).includes("null");
  const choices = asList(anyOf ?? oneOf);
  return !choices.length || choices.some(allowsNull);
}

/** Sets each `undefined` argument that must have been null, and returns the names of those that may have been. */
function restoreNulls(value: unknown, schema: unknown): string[] {
  const { properties, required, items } = asRecord(schema);
  if (Array.isArray(value)) return value.flatMap((item) => restoreNulls(item, items));
  const given = asRecord(value);
  return Object.keys(given).flatMap((name) => {
    const declared = asRecord(properties)[name];
    if (given[name] !== undefined) return restoreNulls(given[name], declared);
    if (!isRecord(properties)) return [name];
    if (declared === undefined || !allowsNull(declared)) return [];
    if (!asList(required).includes(name)) return [name];
    given[name] = null;
    return [];
  });
}

function* callsIn(value: unknown): Generator<{ name: string; given: Row }> {
  if (typeof value !== "object" || value === null) return;
  const { name, ...fields } = value as Row;
  const given = ARGUMENT_FIELDS.map((field) => fields[field]).find(isRecord);
  if (typeof name === "string" && given) yield { name, given };
  else for (const item of Object.values(fields)) yield* callsIn(item);
}

/** The schema of each tool's parameters, by the tool's name. */
function declaredParameters(row: Row): Map<unknown, unknown> {
  try {
    const tools = (readTemplateInputs(row).tools ?? []).map((tool) =>
      asRecord(asRecord(tool).function ?? tool)
    );
    return new Map(tools.map(({ name, parameters }) => [name, { properties: {}, ...asRecord(parameters) }]));
  } catch (error) {
    // The audit reports such tools.
    if (error instanceof RowError) return new Map();
    throw error;
  }
}

/** Changes `row`, in which a struct's null field is `undefined`. Tells of the arguments that stay in doubt. */
export function restoreNullArguments(row: Row): RawRow["diagnostics"] {
  const columns = Object.keys(row).filter((column) => !TOOL_COLUMNS.includes(column));
  const calls = [...callsIn(columns.map((column) => row[column]))];
  if (!calls.length) return undefined;
  const parameters = declaredParameters(row);
  const unsure = calls.flatMap(({ name, given }) =>
    restoreNulls(given, parameters.get(name)).map((argument) => `${name}'s ${argument}`)
  );
  if (!unsure.length) return undefined;
  const message = "Parquet cannot tell a null argument from a missing one. " +
    `These were read as missing: ${[...new Set(unsure)].slice(0, 5).join(", ")}.`;
  return [{ rule: "null-argument-unsure", severity: "warning", message }];
}
