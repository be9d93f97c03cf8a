/** Parquet's typed values as JSON, with every digit kept. */
import type { ParquetParsers, SchemaElement, SchemaTree } from "hyparquet";
import { isUtf8 } from "../../core/host/utf8.ts";
import { isPlainObject, parseJson, WholeFloat } from "../../core/jinja/json.ts";

/** A value of a JSON column, whose nulls and floats are its own. */
class Verbatim {
  value: unknown;

  constructor(text: string) {
    this.value = parseJson(text);
  }
}

/** ISO 8601 with no time zone, for a count of units since 1970. A second has `10 ** digits` of them. */
function timestampText(count: bigint, digits: number): string {
  const perSecond = 10n ** BigInt(digits);
  const fraction = (count % perSecond + perSecond) % perSecond;
  const seconds = Number((count - fraction) / perSecond);
  return new Date(seconds * 1000).toISOString().replace(/\d{3}Z$/, String(fraction).padStart(digits, "0"));
}

const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** The library's own parsers round to milliseconds, and replace the bytes of damaged text. */
export const PARSERS: Partial<ParquetParsers> = {
  jsonFromBytes: (bytes) => bytes && new Verbatim(UTF8.decode(bytes)),
  stringFromBytes: (bytes) => bytes && UTF8.decode(bytes),
  timestampFromMilliseconds: (count) => timestampText(count, 3),
  timestampFromMicroseconds: (count) => timestampText(count, 6),
  timestampFromNanoseconds: (count) => timestampText(count, 9),
  dateFromDays: (days) => new Date(days * 86_400_000).toISOString().split("T")[0],
};

const typeOf = (element?: SchemaElement) => element?.logical_type?.type ?? element?.converted_type;

/** The library rounds a decimal to a float. With the annotation removed, it gives the stored integer. */
export function withoutDecimals(elements: SchemaElement[]): SchemaElement[] {
  const unannotated = { converted_type: undefined, logical_type: undefined };
  return elements.map((element) => typeOf(element) === "DECIMAL" ? { ...element, ...unannotated } : element);
}

/** A decimal is stored as an integer, or as the bytes of one: big-endian, in two's complement. */
function decimalText(stored: number | bigint | Uint8Array, scale: number): string {
  const units = stored instanceof Uint8Array
    ? BigInt.asIntN(stored.length * 8, stored.reduce((sum, byte) => sum * 256n + BigInt(byte), 0n))
    : BigInt(stored);
  const digits = String(units < 0 ? -units : units).padStart(scale + 1, "0");
  const point = digits.length - scale;
  return `${units < 0 ? "-" : ""}${digits.slice(0, point)}${scale ? "." : ""}${digits.slice(point)}`;
}

const UNIT_DIGITS = { MILLIS: 3, MICROS: 6, NANOS: 9 };

/** The schema of a list's items. Two groups stand around it, or one in files from older writers. */
function itemSchema(list?: SchemaTree): SchemaTree | undefined {
  if (!list || typeOf(list.element) !== "LIST") return list;
  const [repeated] = list.children;
  return repeated.children.length === 1 ? repeated.children[0] : repeated;
}

function fieldSchema(holder: SchemaTree | undefined, name: string): SchemaTree | undefined {
  if (typeOf(holder?.element) === "MAP") return holder!.children[0].children[1];
  return holder?.children.find(({ element }) => element.name === name);
}

export interface ColumnReading {
  /**
   * Whether a template will read the column. Parquet gives every struct the fields of all the others, so a message
   * would get every message's fields. There a struct's null field becomes `undefined`, which JSON leaves out.
   */
  isConversation: boolean;
  /** Gives the text that stands for binary data. */
  writeBytes(bytes: Uint8Array): string;
}

function scalarToJson(value: unknown, element: SchemaElement | undefined, column: ColumnReading): unknown {
  const logical = element?.logical_type;
  if (typeOf(element) === "DECIMAL") {
    const scale = logical?.type === "DECIMAL" ? logical.scale : element!.scale;
    const text = decimalText(value as bigint, scale ?? 0);
    // As a JSON number, it would be rounded when it is loaded. A template must see a number, though.
    return column.isConversation ? parseJson(text) : text;
  }
  if (logical?.type === "TIMESTAMP" && logical.isAdjustedToUTC) return `${value}Z`;
  if (logical?.type === "TIME") {
    return timestampText(BigInt(value as bigint), UNIT_DIGITS[logical.unit]).split("T")[1];
  }
  if (value instanceof Uint8Array) {
    // Older writers store text without marking it as text.
    const isText = typeOf(element) === "ENUM" || (column.isConversation && isUtf8(value));
    return isText ? UTF8.decode(value) : column.writeBytes(value);
  }
  // Only the schema tells that a 20 is the float 20.0.
  const isFloat = /^(FLOAT|DOUBLE|FIXED)/.test(element?.type ?? "");
  return isFloat && Number.isInteger(value) ? new WholeFloat(value) : value;
}

export function toJson(value: unknown, schema: SchemaTree | undefined, column: ColumnReading): unknown {
  if (value == null) return null;
  if (value instanceof Verbatim) return value.value;
  if (Array.isArray(value)) return value.map((item) => toJson(item, itemSchema(schema), column));
  if (!isPlainObject(value)) return scalarToJson(value, schema?.element, column);
  // A map has only the keys that it was given, so its nulls are meant.
  const omitsNulls = column.isConversation && schema !== undefined && typeOf(schema.element) === undefined;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      key,
      item == null && omitsNulls ? undefined : toJson(item, fieldSchema(schema, key), column),
    ]),
  );
}
