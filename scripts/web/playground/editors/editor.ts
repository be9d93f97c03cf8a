/** One CodeMirror editor, whose lines and characters can be highlighted. */
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { Annotation, EditorState, type Extension, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { commonEnds } from "../common-ends.ts";
import { reveal } from "../dom.ts";

export interface Span {
  from: number;
  to: number;
}

const shown = Annotation.define<boolean>();
const setHighlights = StateEffect.define<DecorationSet>();

/** Typing clears the highlights, since they refer to the previous text. */
const highlights = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(lit, { effects, docChanged }) {
    return effects.find((effect) => effect.is(setHighlights))?.value ?? (docChanged ? Decoration.none : lit);
  },
  provide: (field) => EditorView.decorations.from(field),
});

export class Editor {
  readonly view: EditorView;
  /** Called when the user edits or selects, and not when `show` sets the text. */
  onEdit?: (text: string) => void;
  onSelect?: (selection: Span) => void;

  readonly #extensions: Extension;

  constructor(parent: HTMLElement, label: string, ...extensions: Extension[]) {
    this.#extensions = [
      extensions,
      highlights,
      lineNumbers(),
      history(),
      bracketMatching(),
      highlightSpecialChars(),
      syntaxHighlighting(classHighlighter),
      // Tab is left to the browser, so that the keyboard can leave an editor.
      keymap.of([...defaultKeymap, ...historyKeymap]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of(({ docChanged, selectionSet, state, transactions }) => {
        if (transactions.some((transaction) => transaction.annotation(shown))) return;
        if (docChanged) this.onEdit?.(this.text);
        else if (selectionSet) this.onSelect?.(state.selection.main);
      }),
    ];
    this.view = new EditorView({ parent, extensions: this.#extensions });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** Replaces the text, as one step that Undo can reverse. With `isTyping`, the keys of one burst share a step. */
  show(given: string, isTyping = false): void {
    const [before, text] = [this.text, given.replace(/\r\n?/g, "\n")];
    if (text === before) return;
    const [head, tail] = commonEnds(before, text, Object.is);
    this.view.dispatch({
      changes: { from: head, to: before.length - tail, insert: text.slice(head, text.length - tail) },
      annotations: [shown.of(true), ...isTyping ? [] : [isolateHistory.of("full")]],
    });
  }

  /** Replaces the text, and leaves nothing to undo. */
  reset(text: string): void {
    this.view.setState(EditorState.create({ doc: text, extensions: this.#extensions }));
  }

  line(number: number): Span {
    const { doc } = this.view.state;
    const { from, to } = doc.line(Math.max(1, Math.min(number, doc.lines)));
    return { from, to };
  }

  /** Highlights the lines that `blocks` touch, and the characters of `marks`. */
  highlight(blocks: Span[], marks: Span[] = [], lineClass = "lit-line"): void {
    const { doc } = this.view.state;
    const starts = new Set<number>();
    for (const { from, to } of blocks) {
      for (let n = doc.lineAt(from).number; n <= doc.lineAt(to).number; n++) starts.add(doc.line(n).from);
    }
    const decorations = [
      ...[...starts].map((start) => Decoration.line({ class: lineClass }).range(start)),
      ...marks.filter(({ from, to }) => from < to).map(({ from, to }) =>
        Decoration.mark({ class: "lit-text" }).range(from, to)
      ),
    ];
    if (!decorations.length && !this.view.state.field(highlights).size) return;
    this.view.dispatch({ effects: setHighlights.of(Decoration.set(decorations, true)) });
  }

  /** Only the lines in view are laid out, so this goes to the line first and then to the character. */
  scrollTo(position: number): void {
    const { view } = this;
    requestAnimationFrame(() => {
      if (position > view.state.doc.length) return;
      const { top } = view.lineBlockAt(position);
      if (!view.coordsAtPos(position)) view.scrollDOM.scrollTop = top - view.scrollDOM.clientHeight / 3;
      view.requestMeasure({
        read: () => view.coordsAtPos(Math.min(position, view.state.doc.length)),
        write: (place) => place && reveal(view.scrollDOM, place),
      });
    });
  }

  goToLine(number: number): void {
    this.view.dispatch({ selection: { anchor: this.line(number).from }, scrollIntoView: true });
    this.view.focus();
  }
}
