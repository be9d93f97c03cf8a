/** Checks a chart's spec. Vega-Lite silently ignores an unknown key or field, which leaves the chart empty. */
import type { TopLevelSpec } from "vega-lite";
import { loadChartSchema } from "../core/host/packages.ts";
import { isRecord, nearMiss, quote } from "../core/host/options.ts";
import { checkColumn } from "./table.ts";

type WithoutData<T> = T extends unknown ? Omit<T, "data"> : never;

/** The second member accepts a spec that is stored in a variable, where TypeScript widens `"bar"` to `string`. */
export type Spec =
  | WithoutData<TopLevelSpec>
  | { title?: string | { text: string; subtitle?: string }; [key: string]: unknown };

/** The parts of Vega-Lite's JSON Schema that we read. */
interface SpecSchema {
  $ref?: string;
  anyOf?: SpecSchema[];
  type?: string | string[];
  properties?: Record<string, SpecSchema>;
  additionalProperties?: unknown;
  items?: SpecSchema;
  enum?: unknown[];
  const?: unknown;
  definitions?: Record<string, SpecSchema>;
}

/** The keys whose value is one of a fixed list of names. */
const ENUM_KEYS = ["mark", "type", "aggregate", "op", "timeUnit"];

/** The fields that a transform adds when it has no `as`. */
const DEFAULT_OUTPUT_FIELDS: Record<string, string[]> = {
  fold: ["key", "value"],
  density: ["value", "density"],
  quantile: ["prob", "value"],
};
/** With one of these, the spec alone does not tell which fields there are. */
const KEYS_WITH_UNKNOWN_FIELDS = ["data", "pivot", "lookup"];

export function checkSpec(spec: object, columns: string[]): void {
  const root = loadChartSchema() as SpecSchema;
  checkKeys(spec, [root], "spec", root);
  checkMarks(spec, "spec");
  if (columns.length) checkFields(spec, columns);
}

/** The keys under which a chart holds other charts. */
const PARTS = ["layer", "concat", "hconcat", "vconcat", "spec"];

/** Vega-Lite's own error for a missing mark quotes the whole spec, with every row of the data. */
function checkMarks(spec: unknown, place: string): void {
  if (Array.isArray(spec)) return spec.forEach((part, i) => checkMarks(part, `${place}[${i}]`));
  const fields = isRecord(spec) ? spec : {};
  const parts = PARTS.filter((key) => fields[key]);
  for (const key of parts) checkMarks(fields[key], `${place}.${key}`);
  if (parts.length || (isRecord(fields.mark) ? fields.mark.type : fields.mark)) return;
  const missing = isRecord(fields.mark) ? `${place}.mark has no type` : `${place} has no mark`;
  throw new TypeError(`chart: ${missing}. Say what to draw, such as mark: "bar", "line" or "point".`);
}

/** All the alternatives that a value may take. */
function alternativesOf(schema: SpecSchema, root: SpecSchema): SpecSchema[] {
  if (schema.$ref) {
    return alternativesOf(root.definitions![decodeURIComponent(schema.$ref.split("/")[2])], root);
  }
  return schema.anyOf ? schema.anyOf.flatMap((one) => alternativesOf(one, root)) : [schema];
}

function suggest(name: string, known: string[]): string {
  const meant = nearMiss(name, known);
  return meant ? `Did you mean ${meant}?` : `Use one of ${[...new Set(known)].sort().join(", ")}.`;
}

/** Accepts a key if any alternative has it. That finds typing mistakes, and leaves the finer rules to Vega-Lite. */
function checkKeys(value: unknown, schemas: SpecSchema[], place: string, root: SpecSchema): void {
  const alternatives = [...new Set(schemas.flatMap((schema) => alternativesOf(schema, root)))];
  if (Array.isArray(value)) {
    const items = alternatives.flatMap(({ items }) => items ?? []);
    return value.forEach((item, i) => checkKeys(item, items, `${place}[${i}]`, root));
  }
  if (typeof value === "string") return checkName(value, alternatives, place);
  const objects = alternatives.filter(({ type }) => type === "object");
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

function checkName(name: string, alternatives: SpecSchema[], place: string): void {
  const isShortType = /^[qnot]$/i.test(name);
  if (isShortType || !ENUM_KEYS.some((key) => place.endsWith(`.${key}`))) return;
  const choices = alternatives.filter(({ type }) => type === "string").map((alternative) =>
    alternative.enum ?? [alternative.const]
  );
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
  if (entries.some(([key]) => KEYS_WITH_UNKNOWN_FIELDS.includes(key))) return;
  const stringsUnder = (...keys: string[]) =>
    entries.flatMap(([key, value]) => keys.includes(key) ? value : []).filter((one) =>
      typeof one === "string"
    );
  const added = Object.keys(DEFAULT_OUTPUT_FIELDS).flatMap((name) =>
    entries.some(([key]) => key === name) ? DEFAULT_OUTPUT_FIELDS[name] : []
  );
  const known = [...columns, ...stringsUnder("as") as string[], ...added];
  const inExpressions = stringsUnder("calculate", "filter", "test")
    .flatMap((code) => String(code).match(/(?<=\bdatum\.)[\p{L}\p{N}_$]+/gu) ?? []);

  for (const field of [...stringsUnder("field", "groupby", "fold") as string[], ...inExpressions]) {
    // To Vega-Lite, a dot or a bracket selects a nested value, unless a backslash escapes it.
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
