/**
 * Checks a value against a JSON Schema, which real datasets write loosely: a keyword that is malformed is ignored.
 *
 * @cfworker/json-schema judges each keyword that is about one value. The descent into objects, lists, choices and
 * references is done here, so that each reference is checked once for each value. Without that, a recursive schema
 * with choices takes time that is exponential in the value's depth.
 */
import { type Schema, validate } from "@cfworker/json-schema";
import { isRecord, quote } from "../host/options.ts";

type Fields = Record<string, unknown>;

export interface SchemaOptions {
  /**
   * Whether the schema is the caller's own, and not a dataset's. Then `pattern` is checked, though a pattern can run
   * for ever. `oneOf` allows one match only, where datasets mean `anyOf` by it. And what cannot be checked is a fault.
   */
  isTrusted?: boolean;
}

export interface SchemaFault {
  /** The keys that lead to the value. */
  path: string[];
  value?: unknown;
  /** The end of a sentence that names the value. */
  reason: string;
  isMissing?: boolean;
}

/** One check under way. */
interface SchemaContext extends SchemaOptions {
  root: Fields;
  /** The result for each value, by reference. */
  results: Map<string, Map<unknown, SchemaFault | undefined>>;
}

type KeywordCheck = (value: unknown, schema: Fields, context: SchemaContext) => SchemaFault | undefined;

/** The first way in which the value breaks the schema. `format` is only a hint, as the standard says. */
export function findSchemaFault(
  value: Fields,
  root: Fields,
  options: SchemaOptions,
): SchemaFault | undefined {
  // The arguments are an object, whatever a dataset calls their type.
  return findValueFault(value, { ...root, type: undefined }, options);
}

/** As `findSchemaFault`, for a value of any type. */
export function findValueFault(
  value: unknown,
  root: Fields,
  options: SchemaOptions,
): SchemaFault | undefined {
  try {
    return check(plainNumbers(value), root, { ...options, root, results: new Map() });
  } catch (error) {
    // The stack runs out on a chain of thousands of references.
    if (!(error instanceof RangeError)) throw error;
    return options.isTrusted ? cannotCheck(value, "a schema that is nested so deeply") : undefined;
  }
}

function check(value: unknown, schema: unknown, context: SchemaContext): SchemaFault | undefined {
  if (schema === false) return { path: [], value, reason: "which the schema does not allow" };
  if (!isRecord(schema)) return undefined;
  const checks = [checkType, checkEnum, checkLimits, checkObject, checkList, checkReference, checkChoices];
  return firstFault(checks, (one) => one(value, schema, context));
}

function firstFault<T>(
  items: readonly T[],
  find: (item: T, index: number) => SchemaFault | undefined,
): SchemaFault | undefined {
  for (const [index, item] of items.entries()) {
    const fault = find(item, index);
    if (fault) return fault;
  }
}

const listOf = (value: unknown): unknown[] => Array.isArray(value) ? value : [];
const accepts = (value: unknown, schema: Fields): boolean =>
  validate(value, schema as Schema, "2020-12", {}).valid;
const breaks = (value: unknown, keyword: string): SchemaFault => ({
  path: [],
  value,
  reason: `against the schema's ${keyword}`,
});
const cannotCheck = (value: unknown, what: string): SchemaFault => ({
  path: [],
  value,
  reason: `which cannot be checked against ${what}`,
});
const under = (key: string | number, fault?: SchemaFault): SchemaFault | undefined =>
  fault && { ...fault, path: [String(key), ...fault.path] };

/** `parseJson` gives `1.0` as an object, and an integer beyond 2^53 as a bigint. */
function plainNumbers(value: unknown): unknown {
  if (value instanceof Number || typeof value === "bigint") return Number(value);
  if (Array.isArray(value)) return value.map(plainNumbers);
  if (!isRecord(value)) return value ?? null;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, plainNumbers(inner)]));
}

/** JSON's types, and the names that datasets made from Python's signatures give them. */
const TYPES: [type: string, names: RegExp][] = [
  ["string", /^(string|str)$/],
  ["integer", /^(integer|int|long)$/],
  ["number", /^(number|float|double)$/],
  ["boolean", /^(boolean|bool)$/],
  ["array", /^(array|list|tuple|set)(\[.*\])?$/],
  ["object", /^(object|dict)(\[.*\])?$/],
  ["null", /^(null|none)$/],
];

/** The types that a schema allows. It gives nothing if any of the names is unknown, such as `any` or a class. */
function typesOf({ type, nullable, default: byDefault }: Fields): string[] | undefined {
  if (type == null) return undefined;
  const names = [type].flat().map((name) => String(name).toLowerCase());
  const types = names.map((name) => TYPES.find(([, names]) => names.test(name.replace(/, *optional$/, ""))));
  if (!types.length || types.includes(undefined)) return undefined;
  const mayBeNull = nullable === true || byDefault === null || names[0].endsWith("optional");
  return [...types.map((found) => found![0]), ...mayBeNull ? ["null"] : []];
}

const checkType: KeywordCheck = (value, schema) => {
  const type = typesOf(schema);
  // Python's JSON has NaN and Infinity, and NaN would pass every limit.
  const isFinite = typeof value !== "number" || Number.isFinite(value);
  if (!type || (isFinite && accepts(value, { type }))) return undefined;
  return { path: [], value, reason: `where the schema wants the type ${type.map(quote).join(", ")}` };
};

const checkEnum: KeywordCheck = (value, schema, context) => {
  // A dataset in columns has null for each keyword that a row lacks.
  const hasConst = schema.const != null || (context.isTrusted && schema.const === null);
  if (hasConst && !accepts(value, { const: plainNumbers(schema.const) })) return breaks(value, "const");
  const choices = listOf(schema.enum).map(plainNumbers);
  if (!choices.length) return undefined;
  const types = typesOf(schema) ?? [];
  // The choices for a list's items are often written on the list.
  if (Array.isArray(value) && types[0] === "array" && !choices.some(Array.isArray)) {
    return checkList(value, { items: { enum: choices } }, context);
  }
  if ((value === null && types.includes("null")) || accepts(value, { enum: choices })) return undefined;
  return { path: [], value, reason: `which is none of ${JSON.stringify(choices).slice(0, 120)}` };
};

const LIMITS = /^(m(in|ax)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum|multipleOf)$/;

const checkLimits: KeywordCheck = (value, schema, { isTrusted }) => {
  for (const [keyword, given] of Object.entries(schema)) {
    const limit = given?.valueOf();
    const isLimit = keyword === "uniqueItems" || (LIMITS.test(keyword) && typeof limit === "number");
    if (isLimit && !accepts(value, { [keyword]: limit })) return breaks(value, keyword);
  }
  if (!isTrusted || typeof value !== "string" || typeof schema.pattern !== "string") return undefined;
  const pattern = compile(schema.pattern);
  if (!pattern) return cannotCheck(value, `the pattern ${quote(schema.pattern)}`);
  return pattern.test(value) ? undefined : breaks(value, "pattern");
};

/** JavaScript's Unicode mode refuses needless escapes such as `\-`, which Python's patterns often have. */
function compile(pattern: string): RegExp | undefined {
  for (const flags of ["u", ""]) {
    try {
      return new RegExp(pattern.replaceAll("(?P<", "(?<"), flags);
    } catch {
      continue;
    }
  }
}

const checkObject: KeywordCheck = (value, schema, context) => {
  if (!isRecord(value)) return undefined;
  const properties = isRecord(schema.properties) ? schema.properties : {};
  const keys = Object.keys(value);
  const required = [
    ...listOf(schema.required),
    ...Object.keys(properties).filter((name) => Object(properties[name]).required === true),
    ...keys.flatMap((key) => listOf(Object(schema.dependentRequired)[key])),
  ];
  const missing = required.map(String).find((name) => !Object.hasOwn(value, name));
  if (missing !== undefined) return { path: [missing], reason: "which is missing", isMissing: true };

  const patterns = Object.entries(isRecord(schema.patternProperties) ? schema.patternProperties : {});
  function schemasFor(key: string): unknown[] {
    const own = Object.hasOwn(properties, key) ? [properties[key]] : [];
    if (patterns.length && !context.isTrusted) return own;
    const matched = patterns.filter(([pattern]) => compile(pattern)?.test(key)).map(([, one]) => one);
    return own.length || matched.length ? [...own, ...matched] : [schema.additionalProperties];
  }
  return firstFault(keys, (key) => {
    if (check(key, schema.propertyNames, context)) return under(key, breaks(value[key], "propertyNames"));
    return under(key, firstFault(schemasFor(key), (one) => check(value[key], one, context)));
  });
};

const checkList: KeywordCheck = (value, { items, prefixItems, contains }, context) => {
  if (!Array.isArray(value)) return undefined;
  if (isRecord(contains) && value.every((item) => check(item, contains, context))) {
    return breaks(value, "contains");
  }
  // Older drafts write a tuple as a list of `items`.
  const tuple = listOf(prefixItems ?? items);
  return firstFault(value, (item, i) => under(i, check(item, tuple[i] ?? items, context)));
};

/** Only references within the schema are followed: nothing is fetched. */
const checkReference: KeywordCheck = (value, { $ref }, context) => {
  if (typeof $ref !== "string") return undefined;
  const results = context.results.get($ref) ?? new Map();
  context.results.set($ref, results);
  if (results.has(value)) return results.get(value);
  const target = resolve($ref, context.root);
  if (target === undefined && context.isTrusted) return cannotCheck(value, `the reference ${quote($ref)}`);
  // A reference that leads back to itself, for the same value, asks nothing more of it.
  results.set(value, undefined);
  results.set(value, check(value, target, context));
  return results.get(value);
};

function resolve(reference: string, root: Fields): unknown {
  const [start, ...keys] = reference.split("/");
  let found: unknown = start === "#" ? root : undefined;
  for (const key of keys) {
    const unescaped = key.replace(/(%[\da-f]{2})+/gi, (bytes) => new URLSearchParams(`k=${bytes}`).get("k")!)
      .replaceAll("~1", "/").replaceAll("~0", "~");
    found = Object.hasOwn(Object(found), unescaped) ? Object(found)[unescaped] : undefined;
  }
  return found;
}

const checkChoices: KeywordCheck = (value, schema, context) => {
  const against = (one: unknown) => check(value, one, context);
  for (const keyword of ["anyOf", "oneOf"]) {
    const choices = listOf(schema[keyword]);
    const faults = choices.flatMap((choice) => against(choice) ?? []);
    const matches = choices.length - faults.length;
    if (keyword === "oneOf" && matches > 1 && context.isTrusted) return breaks(value, keyword);
    if (matches || !choices.length) continue;
    // The choice that fits furthest into the value is probably the one that was meant.
    const depth = ({ path, isMissing }: SchemaFault) => path.length - (isMissing ? 0.5 : 0);
    const deepest = faults.reduce((a, b) => depth(b) > depth(a) ? b : a);
    return deepest.path.length ? deepest : breaks(value, keyword);
  }
  if (isRecord(schema.not) && !against(schema.not)) return breaks(value, "not");
  const branch = isRecord(schema.if) ? [against(schema.if) ? schema.else : schema.then] : [];
  return firstFault([...listOf(schema.allOf), ...branch], against);
};
