/** The prompt's tokens, and the link between each of them and the editors, in both directions. */
import type { TokenOrigin, TracedToken } from "../../../../lib/mod.ts";
import type { Chip } from "../../../../lib/view/chips.ts";
import { visible } from "../../../../lib/view/text.ts";
import { tracedChips } from "../../../../lib/view/traced.ts";
import { byId, element } from "../dom.ts";
import type { Span } from "../editors/editor.ts";
import { editors, type Input, INPUTS } from "../editors/editors.ts";
import { findPlaces, type Place, placeOf, type Places } from "../editors/places.ts";
import type { Answer, Traced } from "../jobs/prompt.ts";
import { PROMPT_FIELDS, type State, state, update, watch } from "../state.ts";
import { Strip } from "../strip.ts";

const LINKED = [...INPUTS, "template"] as const;
const HINT =
  "Select a token to light up its message and its template line, or put the cursor in an editor to " +
  "light up its tokens. The arrow keys move too. · is a space, ↵ a newline, ◆ special, and ✓ trained.";

const strip = new Strip(byId("tokens"));

/** What is drawn, and what it was made from. The rest is worked out when it is first needed. */
let shown: { answer: Answer; from: State; chips: Chip[]; read?: Reading } | undefined;

interface Reading {
  traced: Traced;
  /** The tokens of each chip. Those that share a character share a chip. */
  runs: TracedToken[][];
  places: Places;
}

function read(): Reading {
  if (shown!.read) return shown!.read;
  const { answer, from, chips } = shown!;
  const traced: Traced = JSON.parse(answer.whole);
  let end = 0;
  const runs = chips.map(({ tokens }) => traced.tokens.slice(end, end += tokens.length));
  return shown!.read = { traced, runs, places: findPlaces(from, traced.contents) };
}

/** Sources are positions in the text that was traced, so nothing is highlighted until the trace is current. */
const isCurrent = () => shown && PROMPT_FIELDS.every((field) => shown!.from[field] === state[field]);

const sourcesOf = (index: number): TokenOrigin[] => read().runs[index].flatMap(({ sources }) => sources);

function inputPlace(source: TokenOrigin): Place | undefined {
  const { places, traced } = read();
  return placeOf(places, source, traced.text);
}

/** The template's characters for a token. For a token of the input, the expression that printed it. */
function templatePlace({ path, line, column, from, to }: TokenOrigin): Span {
  const { length } = editors.template.view.state.doc;
  const start = Math.min(editors.template.line(line).from + column - 1, length);
  return { from: start, to: path === null ? Math.min(start + to - from, length) : start };
}

function describe(index: number): void {
  if (index < 0) return byId("detail").replaceChildren(element("span", "quiet", HINT));
  const { runs, traced } = read();
  const [chip] = tracedChips(runs[index], traced.template);
  const position = traced.tokens.indexOf(runs[index][0]);
  const tokens = runs[index].map(({ id, spelling }, i) =>
    `token ${position + i}, ID ${id}, spelt ${visible(spelling)}`
  );
  byId("detail").replaceChildren(
    element("b", "", visible(chip.text)),
    `   ${tokens.join("; ")}\n${chip.note!()}`,
  );
}

function highlightEditors(sources: TokenOrigin[]): void {
  const places = sources.flatMap((source) => inputPlace(source) ?? []);
  for (const name of INPUTS) {
    const here = places.filter(({ editor }) => editor === name);
    editors[name].highlight(here.map(({ item }) => item), here);
    if (here.length && !editors[name].view.hasFocus) editors[name].scrollTo(here[0].from);
  }
  const written = sources.map(templatePlace);
  editors.template.highlight(written.map(({ from }) => ({ from, to: from })), written);
  if (written.length && !editors.template.view.hasFocus) editors.template.scrollTo(written[0].from);
  if (places.length && !places.some(({ editor }) => editor === state.input)) {
    update({ input: places[0].editor });
  }
}

function selectToken(index: number): void {
  describe(index);
  if (isCurrent()) highlightEditors(index < 0 ? [] : sourcesOf(index));
}

/** The chips that have a source for which `matches` holds. */
function findChips(matches: (source: TokenOrigin) => unknown): number[] {
  return [...shown!.chips.keys()].filter((index) => sourcesOf(index).some(matches));
}

/** A cursor highlights its whole message and selects its token. A selection highlights what it covers. */
function selectInput(name: Input, { from, to }: Span): void {
  const covering = (spanOf: (place: Place) => Span, end: number) =>
    findChips((source) => {
      const place = inputPlace(source);
      return place?.editor === name && spanOf(place).from < end && from < spanOf(place).to;
    });
  const exact = covering((place) => place, Math.max(to, from + 1));
  const lit = from < to ? exact : covering(({ item }) => ({ ...item, to: item.to + 2 }), from + 1);
  const selected = from < to ? -1 : exact[0] ?? -1;
  strip.highlight(lit, selected);
  describe(selected);
  highlightEditors(selected < 0 ? [] : sourcesOf(selected));
}

/** A cursor highlights the tokens that its line wrote, and the messages that they came from. */
function selectTemplate(selection: Span): void {
  const { doc } = editors.template.view.state;
  const { from, to } = selection.from < selection.to ? selection : doc.lineAt(selection.from);
  function isInside(source: TokenOrigin): boolean {
    const place = templatePlace(source);
    return place.from <= to && from < Math.max(place.to, place.from + 1);
  }
  const lit = findChips(isInside);
  strip.highlight(lit);
  const places = lit.flatMap(sourcesOf).filter(isInside).flatMap((source) => inputPlace(source) ?? []);
  for (const name of INPUTS) {
    editors[name].highlight(places.filter(({ editor }) => editor === name).map(({ item }) => item));
  }
  editors.template.highlight([{ from, to }]);
  const count = lit.reduce((sum, index) => sum + read().runs[index].length, 0);
  const subject = selection.from < selection.to
    ? "This part of the template"
    : `Line ${doc.lineAt(from).number}`;
  byId("detail").replaceChildren(`${subject} wrote ${count || "none"} of these tokens.`);
}

function drawPlain(): void {
  const form = state.form as "tokens" | "text" | "input_ids" | "labels";
  byId("tokens").hidden = form !== "tokens";
  byId("plain").hidden = form === "tokens";
  if (!shown || form === "tokens") return;
  const { traced } = read();
  byId("plain").textContent = form === "text" ? traced.text : `[${traced[form].join(", ")}]`;
}

export function drawTokens(answer: Answer, from: State): void {
  shown = { answer, from, chips: JSON.parse(answer.chips) };
  for (const name of LINKED) editors[name].highlight([]);
  describe(-1);
  drawPlain();
  byId("legend").innerHTML = answer.legend;
  byId("count").textContent = `${answer.count.toLocaleString("en")} token${answer.count === 1 ? "" : "s"}`;
  strip.draw(shown.chips, LINKED.some((name) => editors[name].view.hasFocus));
}

export function startTokens(): void {
  strip.onSelect = selectToken;
  for (const name of INPUTS) editors[name].onSelect = (span) => isCurrent() && selectInput(name, span);
  editors.template.onSelect = (span) => isCurrent() && selectTemplate(span);
  watch(["form"], drawPlain);
  describe(-1);
}
