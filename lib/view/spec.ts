/** Vega-Lite passes over what it does not know, and draws nothing. These checks name it instead. */
import type { TopLevelSpec } from "vega-lite";
import { loadChartSchema } from "../core/host/packages.ts";
import { isRecord, nearMiss, quote } from "../core/host/options.ts";
import { checkColumn } from "./table.ts";

type WithoutData<T> = T extends unknown ? Omit<T, "data"> : never;

/** The second member lets in a spec from a variable, whose `"bar"` has widened to `string`. */
export type Spec =
  | WithoutData<TopLevelSpec>
  | { title?: string | { text: string; subtitle?: string }; [key: string]: unknown };

/** What is read of Vega-Lite's JSON Schema. */
interface Schema {
  $ref?: string;
  anyOf?: Schema[];
  type?: string | string[];
  properties?: Record<string, Schema>;
  additionalProperties?: unknown;
  items?: Schema;
  enum?: unknown[];
  const?: unknown;
  definitions?: Record<string, Schema>;
}

/** The keys whose value is one of a fixed list of names. */
const NAMED = ["mark", "type", "aggregate", "op", "timeUnit"];

/** The fields that a transform adds when it has no `as`. */
const ADDED: Record<string, string[]> = {
  fold: ["key", "value"],
  density: ["value", "density"],
  quantile: ["prob", "value"],
};
/** With one of these, the spec alone does not tell which fields there are. */
const OTHER_FIELDS = ["data", "pivot", "lookup"];

export function checkSpec(spec: object, columns: string[]): void {
  const root = loadChartSchema() as Schema;
  checkKeys(spec, [root], "spec", root);
  if (columns.length) checkFields(spec, columns);
}

/** All the forms that a value may take. */
function formsOf(schema: Schema, root: Schema): Schema[] {
  if (schema.$ref) return formsOf(root.definitions![decodeURIComponent(schema.$ref.split("/")[2])], root);
  return schema.anyOf ? schema.anyOf.flatMap((one) => formsOf(one, root)) : [schema];
}

function suggest(name: string, known: string[]): string {
  const meant = nearMiss(name, known);
  return meant ? `Did you mean ${meant}?` : `Use one of ${[...new Set(known)].sort().join(", ")}.`;
}

/** A key passes if any form has it, so this finds slips, and leaves the finer rules to Vega-Lite. */
function checkKeys(value: unknown, schemas: Schema[], place: string, root: Schema): void {
  const forms = [...new Set(schemas.flatMap((schema) => formsOf(schema, root)))];
  if (Array.isArray(value)) {
    const items = forms.flatMap(({ items }) => items ?? []);
    return value.forEach((item, i) => checkKeys(item, items, `${place}[${i}]`, root));
  }
  if (typeof value === "string") return checkName(value, forms, place);
  const objects = forms.filter(({ type }) => type === "object");
  const isOpen = objects.some(({ additionalProperties }) => additionalProperties !== false);
  if (!isRecord(value) || !objects.length || isOpen) return;
  const known = objects.flatMap(({ properties = {} }) => Object.keys(properties));
  for (const [key, inner] of Object.entries(value)) {
    if (inner === undefined || key === "data") continue;
    if (!known.includes(key)) {
      throw new TypeError(`chart: ${place} has no key ${quote(key)}. ${suggest(key, known)}`);
    }
    checkKeys(inner, objects.flatMap(({ properties }) => properties?.[key] ?? []), `${place}.${key}`, root);
  }
}

function checkName(name: string, forms: Schema[], place: string): void {
  const isShortType = /^[qnot]$/i.test(name);
  if (isShortType || !NAMED.some((key) => place.endsWith(`.${key}`))) return;
  const choices = forms.filter(({ type }) => type === "string").map((form) => form.enum ?? [form.const]);
  const known = choices.flat().filter((choice) => choice !== null) as (string | undefined)[];
  if (!known.length || known.includes(undefined) || known.includes(name)) return;
  throw new TypeError(`chart: ${place} is ${quote(name)}. ${suggest(name, known as string[])}`);
}

function entriesIn(value: unknown): [string, unknown][] {
  if (Array.isArray(value)) return value.flatMap(entriesIn);
  if (!isRecord(value)) return [];
  return Object.entries(value).flatMap((entry) =>
    entry[0] === "data" ? [entry] : [entry, ...entriesIn(entry[1])]
  );
}

function checkFields(spec: object, columns: string[]): void {
  const entries = entriesIn(spec);
  if (entries.some(([key]) => OTHER_FIELDS.includes(key))) return;
  const under = (...keys: string[]) =>
    entries.flatMap(([key, value]) => keys.includes(key) ? value : []).filter((one) =>
      typeof one === "string"
    );
  const added = Object.keys(ADDED).flatMap((name) =>
    entries.some(([key]) => key === name) ? ADDED[name] : []
  );
  const known = [...columns, ...under("as") as string[], ...added];
  const inExpressions = under("calculate", "filter", "test")
    .flatMap((code) => String(code).match(/(?<=\bdatum\.)[\p{L}\p{N}_$]+/gu) ?? []);

  for (const field of [...under("field", "groupby", "fold") as string[], ...inExpressions]) {
    // To Vega-Lite, a dot or a bracket leads into a nested value, unless a backslash stands before it.
    const name = /^(\\.|[^.[])*/s.exec(field)![0].replace(/\\(.)/gs, "$1");
    if (!name || name === "*" || known.includes(name.replace(/_end$/, ""))) continue;
    if (name !== field && known.includes(field)) {
      throw new TypeError(
        `chart: write the field ${quote(field)} as ${quote(field.replace(/[.[\]]/g, "\\$&"))}.`,
      );
    }
    checkColumn("chart", name, known);
  }
}
