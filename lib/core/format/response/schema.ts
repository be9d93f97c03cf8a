/** Many formats write 7 and "7" alike. Only the tool's schema tells which was meant. */
import { isRecord } from "../../host/options.ts";
import { parametersOf, toolsByName } from "../../messages/tool-schema.ts";
import { readWhole, tryJson } from "./values.ts";

/** Each tool's parameters, by the tool's name. */
export type Schemas = Map<string, Record<string, unknown>>;

export function schemasOf(tools: readonly object[] | null | undefined): Schemas {
  return new Map([...toolsByName(tools)].map(([name, tool]) => [name, parametersOf(tool) ?? {}]));
}

export function propertiesOf(schemas: Schemas, name: string): Record<string, unknown> {
  const properties = schemas.get(name)?.properties;
  return isRecord(properties) ? properties : {};
}

const listOf = (value: unknown): unknown[] => Array.isArray(value) ? value : [];

/** The types that a schema states. `implied` adds those that Python does not look for. */
export function typesOf(
  schema: unknown,
  implied = (_schema: Record<string, unknown>): string[] => [],
): string[] {
  if (!isRecord(schema)) return [];
  const choices = [...listOf(schema.anyOf), ...listOf(schema.oneOf)];
  return [
    ...[schema.type].flat().filter((type): type is string => typeof type === "string"),
    ...choices.flatMap((choice) => typesOf(choice, implied)),
    ...implied(schema),
    ...schema.nullable ? ["null"] : [],
  ];
}

function typeOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  if (typeof value === "bigint") return "integer";
  if (typeof value === "number" || value instanceof Number) {
    return Number.isInteger(Number(value)) ? "integer" : "number";
  }
  return typeof value;
}

/** The types of one argument, with those that an `enum`, a `const` or a `$ref` implies. */
export function argumentTypes(schemas: Schemas, name: string, key: string): string[] {
  const followed = new Set<unknown>();
  function implied(schema: Record<string, unknown>): string[] {
    const values = "const" in schema ? [schema.const] : listOf(schema.enum);
    const parts = [...listOf(schema.allOf)];
    if (typeof schema.$ref === "string" && !followed.has(schema.$ref)) {
      followed.add(schema.$ref);
      parts.push(valueAt(schemas.get(name), schema.$ref.split("/").slice(1)));
    }
    return [...values.map(typeOf), ...parts.flatMap((part) => typesOf(part, implied))];
  }
  return typesOf(propertiesOf(schemas, name)[key] ?? schemas.get(name)?.additionalProperties, implied);
}

export function valueAt(value: unknown, path: string[]): unknown {
  for (const key of path) value = isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return value;
}

/** The value of text that has no quotes. It is a guess if the types allow both a string and the value that it spells. */
export function typeText(text: string, types: string[]): { value: unknown; guessed: boolean } {
  const spelt = readWhole(text);
  if (!spelt || typeof spelt.value === "string") return { value: text, guessed: false };
  const type = typeOf(spelt.value);
  const allowed = types.includes(type) || (type === "integer" && types.includes("number"));
  if (!types.includes("string")) return { value: spelt.value, guessed: types.length === 0 };
  return allowed ? { value: spelt.value, guessed: type !== "null" } : { value: text, guessed: false };
}

/** Python's `int(text)`, or nothing where that raises. */
export function pythonInt(text: string): number | bigint | undefined {
  if (!/^[-+]?\d+(_\d+)*$/.test(text.trim())) return undefined;
  const whole = BigInt(text.trim().replaceAll("_", ""));
  return Number.isSafeInteger(Number(whole)) ? Number(whole) : whole;
}

/** Python's `float(text)`, or nothing where that raises. */
export function pythonFloat(text: string): number | undefined {
  const bare = text.trim().replace(/(?<=\d)_(?=\d)/g, "").replace(/inf(inity)?$/i, "Infinity");
  if (/^[-+]?nan$/i.test(bare)) return NaN;
  return /^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|Infinity)$/.test(bare) ? Number(bare) : undefined;
}

const only = <T>(value: T, accepts: (value: T) => boolean) => accepts(value) ? value : undefined;
const BOOLEANS = new Map([["true", true], ["1", true], ["false", false], ["0", false]]);

const CASTS = new Map<string, (text: string) => unknown>([
  ["integer", (text) => pythonInt(text) ?? only(pythonFloat(text), Number.isInteger)],
  ["number", (text) => only(pythonFloat(text), Number.isFinite)],
  ["boolean", (text) => BOOLEANS.get(text.trim().toLowerCase())],
  ["null", (text) => ["null", "None"].includes(text.trim()) ? null : undefined],
  ["object", (text) => only(tryJson(text)?.value, isRecord)],
  ["array", (text) => only(tryJson(text)?.value, Array.isArray)],
]);

/** Python's cast: the first of the types that the text can be, or else the text. */
export function cast(text: string, types: string[]): unknown {
  for (const type of types) {
    const value = CASTS.get(type)?.(text);
    if (value !== undefined) return value;
  }
  return text;
}
