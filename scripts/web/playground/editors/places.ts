/**
 * Finds a token's source in what was typed. A source has a path in the conversation as it was read. A row of another
 * shape, such as ShareGPT's, has the same strings under other paths, so those are found by their text.
 */
import type { TokenOrigin } from "../../../../lib/mod.ts";
import { isPlainText } from "../input.ts";
import type { State } from "../state.ts";
import type { Span } from "./editor.ts";
import { type Input, INPUTS } from "./editors.ts";
import { type Field, fieldsOf, pathsAround, spanOf } from "./fields.ts";

interface TypedField extends Field {
  editor: Input;
}

/** A span of an editor's text. */
export interface Place extends Span {
  field: TypedField;
  /** The same span in the field's string, if the prompt has those characters unchanged. */
  characters?: Span;
}

/** A span of a string that was read, which stands `shift` characters further on in a string that was typed. */
interface Piece extends Span {
  field: TypedField;
  shift: number;
}

export interface Places {
  typed: Map<string, TypedField>;
  /** For each message or tool that was read from elsewhere, the path at which it was typed. */
  homes: Map<string, string>;
  /** The same for each of its strings. */
  pieces: Map<string, Piece[]>;
}

function typedFields(editor: Input, typed: string): TypedField[] {
  // CodeMirror normalises line endings, so do the same before counting offsets.
  const text = typed.replace(/\r\n?/g, "\n");
  if (editor === "messages" && isPlainText(text)) {
    const whole = { from: 0, to: text.length };
    const string = { value: text, offsets: [...Array(text.length + 1).keys()] };
    const item = { ...whole, path: "messages[0]" };
    return [{ ...item, item, editor }, { ...whole, path: "messages[0].content", item, string, editor }];
  }
  return fieldsOf(text, /^\s*\[/.test(text) ? editor : "").map((field) => ({ ...field, editor }));
}

/** The typed string that holds `value`, as the JSON of a call does, or else those that it was joined from. */
function findPieces(value: string, candidates: TypedField[]): Piece[] {
  for (const quote of ['"', ""]) {
    for (const field of candidates) {
      const at = field.string!.value.indexOf(quote + value + quote);
      if (at >= 0) return [{ field, from: 0, to: value.length, shift: at + quote.length }];
      if (field.string!.value === value) return [{ field, from: 0, to: value.length, shift: 0 }];
    }
  }
  return candidates.flatMap((field) => {
    const from = value.indexOf(field.string!.value);
    return from < 0 ? [] : [{ field, from, to: from + field.string!.value.length, shift: -from }];
  });
}

/** These values are renamed or supplied when a row is read, so their text says nothing about their place. */
const IS_LABEL = /\.(role|from|type)$/;
const isText = ({ string, path }: Field) => Boolean(string?.value) && !IS_LABEL.test(path);
const isOfTools = ({ path }: Field) => /^(tools|functions)\b/.test(path);

/** The editors of `state` hold valid input, and `read` is the JSON of the messages and tools that were read from it. */
export function findPlaces(state: State, read: string): Places {
  const fields = INPUTS.flatMap((editor) => typedFields(editor, state[editor]));
  const places: Places = {
    typed: new Map(fields.map((field) => [field.path, field])),
    homes: new Map(),
    pieces: new Map(),
  };
  const otherSide = state.side === "rejected" ? "chosen" : "rejected";
  const free = new Set(
    fields.filter((field) =>
      field.editor === "messages" && isText(field) && !field.path.startsWith(otherSide)
    ),
  );

  const moved = fieldsOf(read, "").filter(isText).filter(({ path, string }) => {
    const typed = places.typed.get(path);
    const isInPlace = typed?.string?.value === string!.value;
    if (isInPlace) free.delete(typed!);
    return !isInPlace;
  });
  let position = 0;
  for (const one of moved) {
    const { value } = one.string!;
    const candidates = [...free].filter((field) => isOfTools(field) === isOfTools(one));
    // Messages are typed in their order, so the search starts at the last one that was found.
    candidates.sort((a, b) => Number(a.from < position) - Number(b.from < position));
    const isContent = one.path === `${one.item.path}.content`;
    const equal = candidates.find(({ string }) => isContent && string!.value === value);
    const pieces = findPieces(value, equal ? [equal] : candidates);
    if (!pieces.length) continue;
    if (equal) free.delete(equal);
    position = pieces[0].field.from;
    places.pieces.set(one.path, pieces);
    if (!places.homes.has(one.item.path)) places.homes.set(one.item.path, pieces[0].field.item.path);
  }
  return places;
}

export const placeIn = (field: TypedField, characters?: Span): Place => ({
  ...spanOf(field, characters),
  field,
  characters,
});

/** The exact characters in the editor, if the prompt has them unchanged. Otherwise, the field around them. */
export function placeOf(
  { typed, homes, pieces }: Places,
  source: TokenOrigin,
  prompt: string,
): Place | undefined {
  if (source.path === null) return undefined;
  const atHome = source.path.replace(/^\w+\[\d+\]/, (item) => homes.get(item) ?? item);
  const field = typed.get(pathsAround(atHome).find((path) => typed.has(path))!);
  const whole = field ? [{ field, from: 0, to: Infinity, shift: 0 }] : [];
  for (const piece of pieces.get(source.path) ?? whole) {
    const [from, to] = [Math.max(source.from, piece.from), Math.min(source.to, piece.to)];
    const characters = { from: from + piece.shift, to: to + piece.shift };
    const written = prompt.slice(source.start, source.end).slice(from - source.from, to - source.from);
    const isCopy = from < to && piece.field.string?.value.slice(characters.from, characters.to) === written;
    if (isCopy) return placeIn(piece.field, characters);
  }
  // Highlighting the whole list of messages would not help.
  return field && field.path !== "messages" ? placeIn(field) : undefined;
}
