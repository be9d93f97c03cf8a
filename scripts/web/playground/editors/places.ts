/** Maps each path of the input, such as `messages[2].content`, to its position in the JSON editors. */
import { jsonLanguage } from "@codemirror/lang-json";
import type { TokenOrigin } from "../../../../lib/mod.ts";
import { type Input as Value, pathOf } from "../../../../lib/core/jinja/mod.ts";
import type { Span } from "./editor.ts";
import type { Input } from "./editors.ts";

type SyntaxNode = ReturnType<typeof jsonLanguage.parser.parse>["topNode"];

export interface Place extends Span {
  editor: Input;
  /** The whole message, tool or variable that contains it. */
  item: Span;
}

interface Field extends Place {
  /** For a string: its value, and the offset of each character in the JSON, where escapes are longer. */
  string?: { value: string; offsets: number[] };
}

export type Places = Map<string, Field>;

const VALUE = /^(Object|Array|String|Number|True|False|Null)$/;

function readString(text: string, { from, to }: Span): NonNullable<Field["string"]> {
  const characters = text.slice(from + 1, to - 1).matchAll(/\\u.{4}|\\.|[^]/g);
  const offsets = [...Array.from(characters, ({ index }) => from + 1 + index), to - 1];
  return { value: JSON.parse(text.slice(from, to)), offsets };
}

function addEditor(places: Places, editor: Input, typed: string): void {
  // CodeMirror normalises line endings, so do the same before counting offsets.
  const text = typed.replace(/\r\n?/g, "\n");
  function add(node: SyntaxNode, path: string, outer?: Span): void {
    const { from, to } = node.parent?.name === "Property" ? node.parent : node;
    const isItem = node.parent?.name === "Array" || (path && node.name !== "Array");
    const item = outer ?? (isItem ? { from, to } : undefined);
    const string = node.name === "String" ? readString(text, node) : undefined;
    places.set(path, { editor, from, to, item: item ?? { from, to }, string });

    // A body's chat_template_kwargs are variables, like those of the third editor.
    const parent = path && path !== "chat_template_kwargs" ? { path } as Value : null;
    let index = 0;
    for (let child = node.firstChild; child; child = child.nextSibling) {
      if (VALUE.test(child.name)) add(child, pathOf(parent, index++), item);
      if (child.name !== "Property" || child.firstChild?.name !== "PropertyName") continue;
      add(child.lastChild!, pathOf(parent, readString(text, child.firstChild).value), item);
    }
  }
  const root = jsonLanguage.parser.parse(text).topNode.firstChild;
  if (root) add(root, root.name === "Array" ? editor : "");
}

/**
 * `texts` are valid JSON, and `contents` are those of the messages as they were read. A row of another shape, such as
 * ShareGPT's, has them under other paths, so they are found by their text.
 */
export function findPlaces(texts: Record<Input, string>, contents: (string | null)[]): Places {
  const places: Places = new Map();
  addEditor(places, "messages", texts.messages);
  const unclaimed = [...places.values()];
  const stored = new Map(places);
  for (const [i, content] of contents.entries()) {
    const message = `messages[${i}]`;
    if (!content || stored.get(`${message}.content`)?.string?.value === content) continue;
    const at = unclaimed.findIndex(({ string }) => string?.value === content);
    if (at < 0) continue;
    const [field] = unclaimed.splice(at, 1);
    places.delete(`${message}.role`);
    places.set(`${message}.content`, field).set(message, { ...field, ...field.item, string: undefined });
  }
  addEditor(places, "tools", texts.tools);
  addEditor(places, "variables", texts.variables);
  return places;
}

/** The exact characters in the editor, if the prompt has them unchanged. Otherwise, the field around them. */
export function placeOf(places: Places, source: TokenOrigin, prompt: string): Place | undefined {
  let path = source.path ?? "";
  while (path && !places.has(path)) {
    path = path.slice(0, Math.max(0, path.lastIndexOf("."), path.lastIndexOf("[")));
  }
  // Highlighting the whole list of messages would not help.
  if (!path || path === "messages") return undefined;
  const { string, ...place } = places.get(path)!;
  const { from, to, start, end } = source;
  if (string?.value.slice(from, to) !== prompt.slice(start, end)) return place;
  return { ...place, from: string.offsets[from], to: string.offsets[to] };
}
