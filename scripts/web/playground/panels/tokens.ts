/** The prompt's tokens, and the link between each of them and the editors, in both directions. */
import type { TokenOrigin, TracedToken } from "../../../../lib/mod.ts";
import type { Chip } from "../../../../lib/view/chips.ts";
import { byId } from "../dom.ts";
import { highlightBoxes, onBoxSelect } from "../editors/box-highlights.ts";
import type { Span } from "../editors/editor.ts";
import { editors, type Input, INPUTS } from "../editors/editors.ts";
import { spanOf } from "../editors/fields.ts";
import { findPlaces, type Place, placeOf, type Places } from "../editors/places.ts";
import type { Answer, Traced } from "../jobs/prompt.ts";
import { PROMPT_FIELDS, type State, state, update, watch } from "../state.ts";
import { Strip } from "../strip.ts";
import { drawDetail, drawHint } from "./detail.ts";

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
  return shown!.read = { traced, runs, places: findPlaces(from, traced.read) };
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
  if (index < 0) return drawHint();
  const { runs, traced } = read();
  const lines = traced.template.split(/\r\n?|\n/);
  const sources = sourcesOf(index).map((origin) => {
    const from = origin.column - 1;
    const inLine = { from, to: origin.path === null ? from + origin.to - origin.from : from };
    // The line's own ending may be the token.
    const line = lines[origin.line - 1] + (inLine.to > lines[origin.line - 1].length ? "\n" : "");
    return { origin, place: inputPlace(origin), line, inLine };
  });
  drawDetail(shown!.chips[index].text, traced.tokens.indexOf(runs[index][0]), runs[index], sources);
}

/** Highlights the messages, tools or variables that hold `blocks`, and the characters of `marks`. */
function highlightInputs(blocks: Place[], marks: Place[] = []): void {
  for (const name of INPUTS) {
    const [lines, here] = [blocks, marks].map((places) =>
      places.filter(({ field }) => field.editor === name)
    );
    editors[name].highlight(lines.map(({ field }) => field.item), here);
    if (here.length && !editors[name].view.hasFocus) editors[name].scrollTo(here[0].from);
    if (name === "messages") highlightBoxes(lines, here);
  }
}

function highlightEditors(sources: TokenOrigin[]): void {
  const places = sources.flatMap((source) => inputPlace(source) ?? []);
  const open = state.input === "json" ? "messages" : state.input;
  if (places.length && !places.some(({ field }) => field.editor === open)) {
    update({ input: places[0].field.editor });
  }
  highlightInputs(places, places);
  const written = sources.map(templatePlace);
  editors.template.highlight(written.map(({ from }) => ({ from, to: from })), written);
  if (written.length && !editors.template.view.hasFocus) editors.template.scrollTo(written[0].from);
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
  const covering = (extentOf: (place: Place) => Span, end: number) =>
    findChips((source) => {
      const place = inputPlace(source);
      return place?.field.editor === name && extentOf(place).from < end && from < extentOf(place).to;
    });
  const exact = covering((place) => place, Math.max(to, from + 1));
  const lit = from < to ? exact : covering(({ field: { item } }) => ({ ...item, to: item.to + 2 }), from + 1);
  const selected = from < to ? -1 : exact[0] ?? -1;
  strip.highlight(lit, selected);
  describe(selected);
  highlightEditors(selected < 0 ? [] : sourcesOf(selected));
}

function selectInBox(path: string, characters?: Span): void {
  const field = isCurrent() && read().places.typed.get(path);
  if (field && field.editor === "messages") selectInput("messages", spanOf(field, characters));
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
  highlightInputs(places);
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
  highlightInputs([]);
  editors.template.highlight([]);
  byId("side").hidden = !answer.isPair;
  describe(-1);
  drawPlain();
  byId("legend").innerHTML = answer.legend;
  byId("count").textContent = `${answer.count.toLocaleString("en")} token${answer.count === 1 ? "" : "s"}`;
  strip.draw(shown.chips, Boolean(document.activeElement?.closest(".editor, #boxes")));
}

export function startTokens(): void {
  strip.onSelect = selectToken;
  for (const name of INPUTS) editors[name].onSelect = (span) => isCurrent() && selectInput(name, span);
  editors.template.onSelect = (span) => isCurrent() && selectTemplate(span);
  onBoxSelect(selectInBox);
  watch(["form"], drawPlain);
  describe(-1);
}
