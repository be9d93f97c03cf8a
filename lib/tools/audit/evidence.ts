/** A row's tokens, as a report shows them. */
import { overlapping, type Range } from "../../core/format/ranges.ts";
import type { DiagnosticPlace } from "../../core/host/diagnostic.ts";
import { withComposedMarks } from "../../explain/trace.ts";
import type { EvidenceToken } from "./finding.ts";
import type { RowDiagnostic } from "./rules.ts";
import { isTrainedAt, type Sample, tokenAt } from "./sample.ts";

/** Evidence is this many tokens at the place, and this many on either side. */
export const MOST_MARKED = 8;
const CONTEXT = 5;

/** The input that a token holds a part of, or else the template's line that wrote it. */
function sourceOf({ prompt }: Sample, start: number, end: number): string | undefined {
  const origins = overlapping(prompt.origins, start, end);
  const input = origins.find(({ keys }) => keys.length > 1);
  if (input || !origins.length) return input?.path ?? undefined;
  const [{ line, from, to, ...origin }] = origins;
  // The template's own text may run over several lines.
  const isCopy = origin.path === null && to - from === origin.end - origin.start;
  const before = isCopy ? prompt.template.slice(from, from + start - origin.start) : "";
  return `template:${line + before.split("\n").length - 1}`;
}

export function tokensOf(sample: Sample, from = 0, to = Infinity, marked: Range[] = []): EvidenceToken[] {
  const { ids, text, kept, job } = sample;
  const offsets = withComposedMarks(text, sample.offsets.slice(from, to + 1));
  const isIn = (range: Range, position: number) => position >= range.start && position < range.end;
  return ids.slice(from, to).map((id, i) => {
    const position = from + i;
    // Tokens that share a character would each have all of it. Here the first has it.
    const [start, end] = offsets[i];
    const own = i ? Math.max(start, offsets[i - 1][1]) : start;
    return {
      id,
      text: text.slice(own, end),
      special: job.tokenizer.pipeline.added.get(id)?.special ?? false,
      trained: isTrainedAt(sample, position),
      marked: marked.some((range) => isIn(range, position)),
      lost: !isIn(kept, position),
      source: sourceOf(sample, start, end) ?? "",
    };
  });
}

/** The tokens that cover a span of the text, as a range of indices. An empty span has the token after it. */
function tokensAt(sample: Sample, { start, end }: DiagnosticPlace = {}): Range | undefined {
  if (start === undefined || end === undefined) return undefined;
  const first = tokenAt(sample, start);
  return { start: first, end: Math.max(tokenAt(sample, end - 1), first) + 1 };
}

export function evidenceAt(sample: Sample, at?: DiagnosticPlace): EvidenceToken[] {
  const range = tokensAt(sample, at);
  if (!range) return tokensOf(sample, 0, 2 * CONTEXT);
  const { start } = range;
  const end = Math.min(range.end, start + MOST_MARKED);
  return tokensOf(sample, Math.max(0, start - CONTEXT), end + CONTEXT, [{ start, end }]);
}

/** All of a row's tokens, with those marked that an error or a warning is about. */
export function wholeRow(sample: Sample, diagnostics: RowDiagnostic[]): EvidenceToken[] {
  const faults = diagnostics.filter(({ severity }) => severity !== "note");
  return tokensOf(sample, 0, Infinity, faults.flatMap(({ at }) => tokensAt(sample, at) ?? []));
}
