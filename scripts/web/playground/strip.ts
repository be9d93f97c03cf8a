/** The library's chips, line by line, as a list that a pointer or the arrow keys select from. */
import { type Chip, chipHtml, runsOf } from "../../../lib/view/chips.ts";
import { commonEnds } from "./common-ends.ts";
import { element, reveal } from "./dom.ts";

/** A browser paints only the lines in view, so a long paragraph is broken after this many chips. */
const LINE_CHIPS = 200;

const isSame = (a: Chip, b: Chip) =>
  a === b || a.text === b.text && a.tint === b.tint && String(a.tokens) === String(b.tokens);
const isSameLine = (a: Chip[], b: Chip[]) =>
  a.length === b.length && a.every((chip, i) => isSame(chip, b[i]));

/** Redraws the chips that differ, and gives the first. A keystroke mostly changes one or two. */
function patchLine(line: Element, before: Chip[], after: Chip[]): Element | undefined {
  const [head, tail] = commonEnds(before, after, isSame);
  for (const old of [...line.children].slice(head, before.length - tail)) old.remove();
  const fresh = after.slice(head, after.length - tail);
  const holder = element("template", "");
  holder.innerHTML = fresh.map((chip) => chipHtml({ ...chip, note: undefined })).join("");
  for (const [i, drawn] of [...holder.content.children].entries()) {
    drawn.setAttribute("role", "option");
    drawn.classList.toggle("trained", Boolean(fresh[i].marked));
  }
  line.insertBefore(holder.content, line.children[head] ?? null);
  return line.children[head] ?? line.lastElementChild ?? undefined;
}

export class Strip {
  /** Called with -1 when the selection is cleared. */
  onSelect?: (index: number) => void;
  readonly #box: HTMLElement;
  #lines: Chip[][] = [];
  #lineEnds = new WeakSet<Chip>();
  #selected = -1;

  constructor(box: HTMLElement) {
    this.#box = box;
    box.onclick = ({ target }) => this.#choose(this.#drawn().indexOf((target as Element).closest(".chip")!));
    box.onkeydown = (event) => {
      const index = this.#indexFor(event.key);
      if (index === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.#choose(index);
    };
  }

  /** With `follows`, it scrolls to the first chip that changed. */
  draw(chips: Chip[], follows: boolean): void {
    this.highlight([]);
    const before = this.#lines;
    const after = this.#lines = this.#linesOf(chips);
    const [head, tail] = commonEnds(before, after, isSameLine);
    const [stale, fresh] = [before, after].map((lines) => lines.slice(head, lines.length - tail));
    const lines = [...this.#box.children];
    for (const line of lines.slice(head + fresh.length, head + stale.length)) line.remove();
    const [changed] = fresh.map((chips, i) => {
      if (i < stale.length) return patchLine(lines[head + i], stale[i], chips);
      return patchLine(
        this.#box.insertBefore(element("div", ""), lines[head + stale.length] ?? null),
        [],
        chips,
      );
    });
    if (follows && changed) reveal(this.#box, changed.getBoundingClientRect());
  }

  /** Highlights some chips, and selects one. */
  highlight(indices: number[], selected = -1): void {
    for (const chip of this.#box.querySelectorAll(".lit, [aria-selected]")) {
      chip.classList.remove("lit");
      for (const name of ["aria-selected", "id"]) chip.removeAttribute(name);
    }
    this.#box.removeAttribute("aria-activedescendant");
    this.#selected = selected;
    if (!indices.length && selected < 0) return;
    const drawn = this.#drawn();
    for (const index of indices) drawn[index]?.classList.add("lit");
    const chip = drawn[selected];
    if (chip) {
      Object.assign(chip, { id: `${this.#box.id}-${selected}`, ariaSelected: "true" });
      this.#box.setAttribute("aria-activedescendant", chip.id);
    }
    const first = chip ?? drawn[indices[0]];
    if (first) reveal(this.#box, first.getBoundingClientRect());
  }

  /** The chips before and after an edit keep their line breaks, so that their lines need no redrawing. */
  #linesOf(chips: Chip[]): Chip[][] {
    const before = this.#lines.flat();
    const [head, tail] = commonEnds(before, chips, isSame);
    const fresh = chips.slice(head, chips.length - tail);
    let length = 0;
    for (const chip of fresh) {
      if (++length < LINE_CHIPS && !chip.text.endsWith("\n")) continue;
      this.#lineEnds.add(chip);
      length = 0;
    }
    const all = [...before.slice(0, head), ...fresh, ...before.slice(before.length - tail)];
    return runsOf(all, (previous) => !this.#lineEnds.has(previous));
  }

  #drawn(): Element[] {
    return [...this.#box.querySelectorAll(".chip")];
  }

  #choose(index: number): void {
    this.highlight([], index);
    this.onSelect?.(index);
    // On a phone, the box itself may be partly off the screen, or under the token's details.
    this.#drawn()[index]?.scrollIntoView({ block: "nearest" });
  }

  /** Up and down go to the start of a line. */
  #indexFor(key: string): number | undefined {
    let count = 0;
    const starts = this.#lines.map(({ length }) => (count += length) - length);
    const at = this.#selected;
    if (!count) return undefined;
    const moves: Record<string, number> = {
      ArrowRight: Math.min(at + 1, count - 1),
      ArrowLeft: Math.max(at - 1, 0),
      ArrowDown: starts.find((start) => start > at) ?? count - 1,
      ArrowUp: starts.findLast((start) => start < at) ?? 0,
      Home: 0,
      End: count - 1,
      Escape: -1,
    };
    return moves[key];
  }
}
