/** Which box shows which value of the JSON, so that places can be lit in the boxes, and selected there. */
import { byId, reveal } from "../dom.ts";
import type { Span } from "./editor.ts";
import { fieldsOf, pathsAround, spanOf } from "./fields.ts";
import type { Place } from "./places.ts";
import type { TextBox } from "./text-box.ts";

const pane = byId("boxes");
const elements = new Map<string, HTMLElement>();
const texts = new Map<string, { box: TextBox; holdsJson(): boolean }>();
let litTexts: TextBox[] = [];
let onSelect: ((path: string, characters?: Span) => void) | undefined;

export const drawn = (path: string): HTMLElement | undefined => elements.get(path);

export function clearDrawn(): void {
  elements.clear();
  texts.clear();
}

export function registerCard<T extends HTMLElement>(path: string, card: T): T {
  elements.set(path, card);
  return card;
}

export function registerText(path: string, box: TextBox, holdsJson: () => boolean): void {
  elements.set(path, box.element);
  texts.set(path, { box, holdsJson });
  box.onSelect = (characters) => onSelect?.(path, holdsJson() ? undefined : characters);
}

/** `characters` are absent in a box that holds JSON. */
export function onBoxSelect(listener: NonNullable<typeof onSelect>): void {
  onSelect = listener;
}

/** Where a place stands in the text of the box at `path`. */
function spanInBox({ field, characters }: Place, path: string): Span {
  const { box, holdsJson } = texts.get(path)!;
  const whole = { from: 0, to: box.text.length };
  if (!holdsJson()) return characters ?? whole;
  const inner = fieldsOf(box.text, path).find((one) => one.path === field.path);
  return inner ? spanOf(inner, characters) : whole;
}

/** Highlights the messages that hold `blocks`, and the characters of `marks`. */
export function highlightBoxes(blocks: Place[], marks: Place[] = []): void {
  for (const lit of pane.querySelectorAll(".lit-line, select.lit-text")) {
    lit.classList.remove("lit-line", "lit-text");
  }
  for (const box of litTexts) box.highlight([]);
  for (const { field } of blocks) {
    pathsAround(field.path).map(drawn).find(Boolean)?.closest(".card")?.classList.add("lit-line");
  }
  const spans = new Map<TextBox, Span[]>();
  for (const place of marks) {
    const path = pathsAround(place.field.path).find((path) => elements.has(path)) ?? "";
    const { box } = texts.get(path) ?? {};
    if (box) spans.set(box, [...spans.get(box) ?? [], spanInBox(place, path)]);
    else if (drawn(path) instanceof HTMLSelectElement) drawn(path)!.classList.add("lit-text");
  }
  for (const [box, lit] of spans) box.highlight(lit);
  litTexts = [...spans.keys()];
  const first = pane.querySelector(".lit-text") ?? pane.querySelector(".lit-line");
  if (first && marks.length && !pane.contains(document.activeElement)) {
    reveal(pane, first.getBoundingClientRect());
  }
}
