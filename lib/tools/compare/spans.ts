/** The spans where two prompts still differ once every rewrite has been tried, each with its cause. */
import type { Diff } from "../../explain/diff.ts";
import type { Trace, TracedToken } from "../../explain/trace.ts";
import { decode } from "../../steps/decode.ts";
import { compareReadings, type ReadingDifference } from "../../core/tokenizer/variants.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type Cause, inputOf } from "./causes.ts";

export interface Sides {
  tokenizer: Tokenizer;
  ours: Trace;
  theirs: Trace;
  /** The path of the content that the prompt ends inside, if it does. */
  prefill?: string;
}

/** Our tokens are `a`, and theirs are `b`. */
export interface DifferingSpan {
  a: TracedToken[];
  b: TracedToken[];
  /** The tokens that agree, just before and after it. */
  before: Diff["chunks"][number] | undefined;
  after: Diff["chunks"][number] | undefined;
}

/** A token or two may agree by chance in the middle of one change. */
const MOST_BY_CHANCE = 2;

export function differingSpans({ chunks }: Diff): DifferingSpan[] {
  const spans: DifferingSpan[] = [];
  chunks.forEach(({ same, a, b }, i) => {
    if (same) return;
    const [last, before, after] = [spans.at(-1), chunks[i - 1], chunks[i + 1]];
    if (!last || before.a.length > MOST_BY_CHANCE) spans.push({ a, b, before, after });
    else Object.assign(last, { a: last.a.concat(before.a, a), b: last.b.concat(before.b, b), after });
  });
  return spans;
}

export const textOf = (tokenizer: Tokenizer, tokens: TracedToken[]): string =>
  decode(tokenizer, tokens.filter(({ spelling }) => spelling).map(({ id }) => id));

const MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*";
const DATE = new RegExp(`\\d{4}-\\d\\d-\\d\\d|\\d\\d? ${MONTH},? \\d{4}|${MONTH} \\d\\d?, \\d{4}`, "g");

function inDate({ text }: Trace, [token]: TracedToken[]): boolean {
  return token !== undefined && !inputOf(token) &&
    [...text.matchAll(DATE)].some(({ index, 0: date }) =>
      token.end > index! && token.start < index! + date.length
    );
}

/** The template's own prose, before any input: what it says when the conversation has no system message. */
function isDefaultSystem({ a }: DifferingSpan, { tokenizer, ours, theirs }: Sides): boolean {
  const firstInput = ours.tokens.find(inputOf);
  if (!a.length || !firstInput || a[0].start > firstInput.start || a.some(inputOf)) return false;
  const prose = /\p{L}+(?: \p{L}+){2,}/u.exec(textOf(tokenizer, a));
  return prose !== null && !theirs.text.includes(prose[0]);
}

/** A prompt may differ in a thousand spans, and finding these places encodes all of it four times. */
const variantPlaces = new WeakMap<Trace, ReadingDifference[]>();

function differsByVariant({ a }: DifferingSpan, { tokenizer, ours }: Sides): boolean {
  if (!a.length || tokenizer.variants.unknown) return false;
  if (!variantPlaces.has(ours)) variantPlaces.set(ours, compareReadings(tokenizer, ours.text));
  return variantPlaces.get(ours)!.some(({ start, end }) => start < a.at(-1)!.end && end > a[0].start);
}

const allAre = (tokens: TracedToken[], id: number | null) =>
  tokens.length > 0 && tokens.every((token) => token.id === id);

/** Returns the first cause that fits. */
export function causeOf(span: DifferingSpan, sides: Sides): Cause {
  const { a, b, before, after } = span;
  const { tokenizer, ours, theirs, prefill } = sides;
  const { bos_token_id, eos_token_id, pad_token_id } = tokenizer;
  const [ourText, theirText] = [textOf(tokenizer, a), textOf(tokenizer, b)];
  const atStart = !before || (before.a.length === 1 && before.a[0] === ours.tokens[0]);
  const onlyTheirs = (id: number | null) => !a.length && allAre(b, id);

  if (b.some(({ spelling }) => !spelling)) return "other-vocabulary";
  if (atStart && b.length === 1 && onlyTheirs(bos_token_id)) {
    return ours.input_ids[0] === bos_token_id ? "bos-twice" : "bos-added";
  }
  if (!before && !b.length && allAre(a, bos_token_id)) return "bos-missing";
  if (
    !after && b.length === 1 && onlyTheirs(eos_token_id) && (b[0].trained || pad_token_id !== eos_token_id)
  ) {
    return "stop-added";
  }
  if ((!before || !after) && onlyTheirs(pad_token_id)) {
    return theirs.labels.some((label) => label >= 0) || b.length > 1 ? "padding" : "stop-added";
  }
  if (ourText === theirText) {
    const controls = (tokens: TracedToken[]) => tokens.filter(({ id }) => tokenizer.pipeline.added.has(id));
    if (controls(a).length !== controls(b).length) return "control-token";
    return differsByVariant(span, sides) ? "two-readings" : "other-ids";
  }
  if (ourText.replaceAll("\r", "") === theirText.replaceAll("\r", "")) return "line-ends";
  if (!after && ourText.trimEnd() === theirText.trimEnd()) {
    return prefill && theirText.endsWith(" ") ? "prefill-space" : "edge-whitespace";
  }
  if (isDefaultSystem(span, sides) && !inDate(ours, a)) return "default-system";
  if (!b.length && (!after || ours.text.endsWith(theirs.text))) return "truncated";
  if (inDate(ours, a) && inDate(theirs, b)) return "date";
  const [previous, next] = [before?.a.at(-1), after?.a.find(inputOf)];
  if (prefill && !a.length && next && inputOf(next) === prefill) return "prefill-framing";
  if (theirs.template && theirs.template.trim() !== ours.template.trim()) return "other-template";
  // A change of framing may take a word of the input into its token, and leave that word as it was.
  const ofInput = a.filter(inputOf);
  if (ofInput.length && (ofInput.length === a.length || !theirText.includes(textOf(tokenizer, ofInput)))) {
    return "input-changed";
  }
  return !a.length && previous && inputOf(previous) ? "input-changed" : "template-text";
}
