/**
 * Python's `load_dataset` takes a file's column types from its first 10 MiB, and fails on a later row that does not
 * fit them. No value can declare a type without changing a row, so the rows that first show one are moved to the top.
 */
import { isPlainObject, orderedKeys } from "../../core/jinja/json.ts";
import type { Row } from "../../core/messages/shapes.ts";

export const TYPED_BYTES = 10 * 2 ** 20;

/** A row's place in the written file, in bytes. */
export interface RowSpan {
  start: number;
  end: number;
}

/** What has been seen at one path of the rows, such as `messages[].content`. */
class ColumnField {
  readonly types = new Set<string>();
  readonly children = new Map<string, ColumnField>();
  /** The keys of its first object. */
  keys?: string;
  /** Its values differ in shape. `datasets` stores such a field as JSON, which any later value fits. */
  isMixed = false;

  child(key: string): ColumnField {
    if (!this.children.has(key)) this.children.set(key, new ColumnField());
    return this.children.get(key)!;
  }
}

/** Arrow reads such a string as a timestamp, if every string of the field is one. */
const TIMESTAMP = /^\d{4}-\d\d-\d\d([T ]\d\d(:\d\d){0,2}(Z|[-+]\d\d(:?\d\d)?)?)?$/;

function arrowType(value: unknown): string {
  if (Array.isArray(value)) return "list";
  if (isPlainObject(value)) return "struct";
  if (typeof value === "string") return TIMESTAMP.test(value) ? "timestamp" : "string";
  if (typeof value === "boolean") return "bool";
  const isInteger = typeof value === "bigint" ? BigInt.asIntN(64, value) === value : Number.isInteger(value);
  return isInteger ? "int64" : "double";
}

/** Records a value, and tells whether it showed anything new. */
function observe(field: ColumnField, value: unknown): boolean {
  if (value == null || field.isMixed) return false;
  const type = arrowType(value);
  let isNew = !field.types.has(type);
  field.types.add(type);
  if (Array.isArray(value)) {
    for (const item of value) isNew = observe(field.child("[]"), item) || isNew;
  } else if (isPlainObject(value)) {
    const keys = orderedKeys(value).sort();
    field.keys ??= JSON.stringify(keys);
    field.isMixed = field.keys !== JSON.stringify(keys);
    if (field.isMixed) return true;
    for (const key of keys) isNew = observe(field.child(key), value[key]) || isNew;
  }
  return isNew;
}

/** Follows the rows as they are written. Its memory grows with the number of fields, and not of rows. */
export class ColumnTypes {
  readonly #columns = new ColumnField();
  /** The rows that first showed a column or a type. */
  readonly #firsts: RowSpan[] = [];
  #size = 0;

  /** `size` is the length of the row's line in bytes. */
  add(row: Row, size: number): void {
    let isNew = false;
    for (const name of orderedKeys(row)) {
      if (!this.#columns.children.has(name)) isNew = true;
      if (observe(this.#columns.child(name), row[name])) isNew = true;
    }
    if (isNew) this.#firsts.push({ start: this.#size, end: this.#size + size });
    this.#size += size;
  }

  /** The rows to move, in their order. Each that moves pushes the earlier ones down, perhaps too far. */
  lateRows(): RowSpan[] {
    const late: RowSpan[] = [];
    let shift = 0;
    for (const span of [...this.#firsts].reverse()) {
      if (span.start + shift < TYPED_BYTES) break;
      late.push(span);
      shift += span.end - span.start;
    }
    return late.reverse();
  }
}

/** The bytes of a stream that lie within `spans`, which are in order. */
function* within(chunks: Iterable<Uint8Array>, spans: RowSpan[]): Generator<Uint8Array> {
  let offset = 0;
  let next = 0;
  for (const chunk of chunks) {
    const chunkEnd = offset + chunk.length;
    for (; next < spans.length && spans[next].start < chunkEnd; next++) {
      yield chunk.subarray(Math.max(0, spans[next].start - offset), spans[next].end - offset);
      if (spans[next].end > chunkEnd) break;
    }
    offset = chunkEnd;
  }
}

/** A file's bytes with `spans` moved to its top. `read` gives the file from its start, each time it is called. */
export function* movedToTop(read: () => Iterable<Uint8Array>, spans: RowSpan[]): Generator<Uint8Array> {
  const gaps = [{ end: 0 }, ...spans].map(({ end }, i) => ({ start: end, end: spans[i]?.start ?? Infinity }));
  yield* within(read(), spans);
  yield* within(read(), gaps);
}
