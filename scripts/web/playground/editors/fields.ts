/** Where each value of some JSON stands in its text, by its path, such as `messages[2].content`. */
import { jsonLanguage } from "@codemirror/lang-json";
import { type Input as Value, pathOf } from "../../../../lib/core/jinja/mod.ts";
import type { Span } from "./editor.ts";

type SyntaxNode = ReturnType<typeof jsonLanguage.parser.parse>["topNode"];

export interface Field extends Span {
  path: string;
  /** The whole message, tool or variable that contains it. */
  item: Span & { path: string };
  /** For a string: its value, and the offset of each character in the JSON, where escapes are longer. */
  string?: { value: string; offsets: number[] };
}

const VALUE = /^(Object|Array|String|Number|True|False|Null)$/;

/** A body's `chat_template_kwargs` are variables, so their paths start afresh. */
export function childPath(path: string, key: string | number): string {
  return pathOf(path && path !== "chat_template_kwargs" ? { path } as Value : null, key);
}

/** A path, and then the path of each value around it. */
export function pathsAround(path: string): string[] {
  const parent = path.slice(0, Math.max(0, path.lastIndexOf("."), path.lastIndexOf("[")));
  return path ? [path, ...pathsAround(parent)] : [];
}

function readString(text: string, { from, to }: Span): NonNullable<Field["string"]> {
  const characters = text.slice(from + 1, to - 1).matchAll(/\\u.{4}|\\.|[^]/g);
  const offsets = [...Array.from(characters, ({ index }) => from + 1 + index), to - 1];
  return { value: JSON.parse(text.slice(from, to)), offsets };
}

/** `text` is valid JSON or empty, and `root` is the path of its whole value. */
export function fieldsOf(text: string, root: string): Field[] {
  const fields: Field[] = [];
  function add(node: SyntaxNode, path: string, outer?: Field["item"]): void {
    const { from, to } = node.parent?.name === "Property" ? node.parent : node;
    const isItem = node.parent?.name === "Array" || (path && node.name !== "Array");
    const item = outer ?? (isItem ? { from, to, path } : undefined);
    const string = node.name === "String" ? readString(text, node) : undefined;
    fields.push({ path, from, to, item: item ?? { from, to, path }, string });
    let index = 0;
    for (let child = node.firstChild; child; child = child.nextSibling) {
      if (VALUE.test(child.name)) add(child, childPath(path, index++), item);
      if (child.name !== "Property" || child.firstChild?.name !== "PropertyName") continue;
      add(child.lastChild!, childPath(path, readString(text, child.firstChild).value), item);
    }
  }
  const top = jsonLanguage.parser.parse(text).topNode.firstChild;
  if (top) add(top, root);
  return fields;
}

/** Where some characters of a string stand in the JSON. Without them, this is the whole field. */
export function spanOf({ from, to, string }: Field, characters?: Span): Span {
  return string && characters
    ? { from: string.offsets[characters.from], to: string.offsets[characters.to] }
    : { from, to };
}
