/** A call's arguments against its tool's JSON Schema. Real sets write schemas loosely, so each is tidied first. */
import { type OutputUnit, type Schema, validate } from "@cfworker/json-schema";
import { isRecord, nearMiss, quote } from "../../../core/host/options.ts";

type Fields = Record<string, unknown>;

/** JSON's types, and the names that sets made from Python's signatures give them. */
const TYPES: [type: string, names: RegExp][] = [
  ["string", /^(string|str)$/],
  ["integer", /^(integer|int|long)$/],
  ["number", /^(number|float|double)$/],
  ["boolean", /^(boolean|bool)$/],
  ["array", /^(array|list|tuple|set)(\[.*\])?$/],
  ["object", /^(object|dict)(\[.*\])?$/],
  ["null", /^(null|none)$/],
];

const LIMITS = /^(m(in|ax)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum)$/;
/** References may form a ring, or multiply without end. */
const MOST_REFERENCES = 10_000;

/** Plain numbers, for `1.0` and for integers beyond 2^53. */
function plain(value: unknown): unknown {
  if (value instanceof Number || typeof value === "bigint") return Number(value);
  if (Array.isArray(value)) return value.map(plain);
  return isRecord(value) ? mapValues(value, plain) : value;
}

function mapValues<T>(fields: Fields, change: (value: unknown) => T): Record<string, T> {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, change(value)]));
}

/** Nothing if any of the names is unknown, such as `any` or a class. */
function typesOf({ type, nullable, default: byDefault }: Fields): string[] | undefined {
  const names = [type].flat().map((name) => String(name).toLowerCase());
  const types = names.map((name) => TYPES.find(([, names]) => names.test(name.replace(/, *optional$/, ""))));
  if (type == null || !types.length || types.includes(undefined)) return undefined;
  const mayBeNull = nullable === true || byDefault === null || names[0].endsWith("optional");
  return [...types.map((found) => found![0]), ...mayBeNull ? ["null"] : []];
}

/**
 * Keeps the keywords that are well formed. `format` is only a hint, and a `pattern` is written for Python's engine and
 * may never finish. `oneOf` is mostly meant as `anyOf`.
 */
function tidy(given: unknown): Schema {
  if (!isRecord(given)) return {};
  const schema: Fields = { type: typesOf(given) };
  const { properties, items, additionalProperties: others } = given;
  const required = Array.isArray(given.required) ? given.required.map(String) : [];
  if (isRecord(properties)) {
    schema.properties = mapValues(properties, tidy);
    required.push(...Object.keys(properties).filter((name) => Object(properties[name]).required === true));
  }
  schema.required = required;
  if (!given.patternProperties && others != null) schema.additionalProperties = others && tidy(others);
  if (isRecord(items) && !given.prefixItems) schema.items = tidy(items);
  if (Array.isArray(given.enum) && given.enum.length) {
    // The choices for a list's items are often written on the list.
    const isForItems = String(schema.type) === "array" && !given.enum.some(Array.isArray);
    if (isForItems) schema.items = { enum: plain(given.enum) };
    else {schema.enum = [
        ...plain(given.enum) as unknown[],
        ...String(schema.type).includes("null") ? [null] : [],
      ];}
  }
  if (given.const != null) schema.const = plain(given.const);
  if (typeof given.$ref === "string") schema.$ref = given.$ref;
  for (const [keyword, value] of Object.entries(given)) {
    if (LIMITS.test(keyword) && typeof value?.valueOf() === "number") schema[keyword] = Number(value);
    if (!/^(all|any|one)Of$|^prefixItems$/.test(keyword) || !Array.isArray(value) || !value.length) continue;
    schema[keyword === "oneOf" ? "anyOf" : keyword] = value.map(tidy);
  }
  return schema;
}

/** What each `$ref` stands for. One that leads out of the schema allows anything: nothing is fetched. */
function references(root: Fields): Record<string, Schema> {
  let followed = 0;
  return new Proxy({}, {
    get(_, reference) {
      if (++followed > MOST_REFERENCES) throw new RangeError("The schema's references do not end.");
      const [start, ...keys] = String(reference).split("/");
      return start === "#" ? tidy(keys.reduce((found, key) => Object(found)[key], root)) : {};
    },
  });
}

/** A tool's parameters as the schema of an object. Some sets list them bare, or put `required` beside them. */
function parametersOf(tool: Fields): Fields | undefined {
  const given = tool.parameters ?? tool.input_schema;
  if (!isRecord(given)) return undefined;
  const values = Object.values(given);
  const isBare = values.length > 0 && values.every((one) => isRecord(one) && typeof one.type === "string");
  const schema = isBare ? { properties: given } : given;
  return { ...schema, required: schema.required ?? tool.required };
}

function describe({ keyword, instanceLocation, error }: OutputUnit, given: Fields): string {
  const keys = instanceLocation.split("/").slice(1).map(decodeURIComponent);
  const missing = keyword === "required" && /"(.*)"/s.exec(error)![1];
  if (missing) return `lacks the required argument ${quote([...keys, missing].join("."))}`;
  const value = keys.reduce((found, key) => Object(found)[key], given as unknown);
  const start = keys.length ? `has ${quote(value)} for ${quote(keys.join("."))}` : "has arguments";
  if (keyword === "false") return `${start}, which the schema does not allow`;
  if (keyword === "type") {
    return `${start}, where the schema wants the type ${/Expected (.*)\./.exec(error)![1]}`;
  }
  if (keyword === "enum") {
    return `${start}, which is none of ${error.slice(error.indexOf("["), -1).slice(0, 120)}`;
  }
  return `${start}, against the schema's ${keyword}`;
}

/** These only say that something beneath them failed. */
const WRAPPERS = ["properties", "additionalProperties", "items", "prefixItems", "allOf", "$ref"];

/** What is wrong with the arguments, as the rest of a sentence on the call. */
export function argumentProblem(tool: Fields, given: Fields): string | undefined {
  const parameters = parametersOf(tool);
  if (!parameters) return undefined;
  const schema = { ...tidy(parameters), type: undefined };
  try {
    const { errors } = validate(plain(given), schema, "2020-12", references(parameters));
    const cause = errors.find(({ keyword }) => !WRAPPERS.includes(keyword));
    if (cause) return describe(cause, given);
  } catch (error) {
    if (!(error instanceof RangeError || error instanceof URIError)) throw error;
  }
  // JSON Schema allows further properties unless it is told not to. A function does not.
  const isOpen = schema.additionalProperties || schema.allOf || schema.anyOf || schema.$ref ||
    parameters.patternProperties;
  if (isOpen || !schema.properties) return undefined;
  const declared = Object.keys(schema.properties);
  const extra = Object.keys(given).find((name) => !declared.includes(name));
  if (extra === undefined) return undefined;
  const meant = nearMiss(extra, declared);
  return `has the argument ${quote(extra)}, which the tool does not declare${
    meant ? ` (it has ${meant})` : ""
  }`;
}
