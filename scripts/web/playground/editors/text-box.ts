/**
 * A text area that grows with its text, and whose characters can be highlighted. A copy of the text lies behind it,
 * which gives it its height and carries the highlights.
 */
import { element } from "../dom.ts";
import type { Span } from "./editor.ts";

export class TextBox {
  readonly element: HTMLElement;
  readonly area = element("textarea", "");
  onEdit?: (text: string) => void;
  onSelect?: (selection: Span) => void;
  readonly #copy = element("div", "");
  /** A text area turns each line ending into \n, which would change the tokens of a text from Windows. */
  readonly #lineEnding: string;
  #text: string;

  constructor(text: string, label: string, placeholder = "") {
    this.#text = text;
    this.#lineEnding = /\r\n|\r|\n/.exec(text)?.[0] ?? "\n";
    Object.assign(this.area, { value: text, ariaLabel: label, placeholder, rows: 1, spellcheck: false });
    this.#copy.ariaHidden = "true";
    this.element = element("div", "text-box", this.#copy, this.area);
    this.area.oninput = () => {
      this.#text = this.#upTo(Infinity);
      this.highlight([]);
      this.onEdit?.(this.#text);
    };
    this.area.addEventListener("selectionchange", () => {
      if (document.activeElement !== this.area) return;
      const [from, to] = [this.area.selectionStart, this.area.selectionEnd].map((end) =>
        this.#upTo(end).length
      );
      this.onSelect?.({ from, to });
    });
    this.highlight([]);
  }

  get text(): string {
    return this.#text;
  }

  highlight(spans: Span[]): void {
    const parts: (Node | string)[] = [];
    let done = 0;
    for (const { from, to } of spans.toSorted((a, b) => a.from - b.from)) {
      if (to <= done) continue;
      const start = Math.max(from, done);
      parts.push(this.#text.slice(done, start), element("mark", "lit-text", this.#text.slice(start, to)));
      done = to;
    }
    // Without the space, a last line that is empty would have no height.
    this.#copy.replaceChildren(...parts, `${this.#text.slice(done)} `);
  }

  #upTo(end: number): string {
    return this.area.value.slice(0, end).replaceAll("\n", this.#lineEnding);
  }
}
