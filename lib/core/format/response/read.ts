/** Reads a reply in a learnt format: reasoning first, then content and tool calls in any order. */
import { anyOf, escapeRegex, isStartOf, matchAt, patternOf, search } from "./framing.ts";
import type { Format } from "./learn.ts";
import { problem, type ResponseProblem } from "./problems.ts";
import { nextList } from "./read-list.ts";
import type { ReplyText } from "./reply.ts";
import type { Schemas } from "./schema.ts";
import type { Parts } from "./writer.ts";

export interface Reading extends Parts {
  problems: ResponseProblem[];
}

export function readReply(format: Format, reply: ReplyText, schemas: Schemas): Reading {
  const reading: Reading = { reasoning: "", content: "", calls: [], problems: [] };
  const { text, stopped } = reply;
  const start = readReasoning(format, reply, reading);

  const stretches: string[] = [];
  let from = start;
  const keep = (end: number) => {
    const opener = matchAt(anyOf(format.contentOpens), text.slice(0, end), from);
    const stretch = text.slice(opener?.end ?? from, end);
    stretches.push(opener || from > 0 ? stretch.replace(/^\s*\n/, "") : stretch);
  };
  for (let at = start; format.calls;) {
    const list = nextList(format, reply, at, at === start, schemas);
    if (!list) break;
    reading.calls.push(...list.calls);
    reading.problems.push(...list.problems);
    if (list.calls.length) {
      keep(list.start);
      from = list.end;
    }
    at = list.resume;
  }
  keep(text.length);

  const [lead, trail] = format.padding;
  // A marker of the template that stands alone beside calls, such as one that announces them, is framing.
  const isText = (one: string) =>
    one.trim() && (reading.problems.length || !format.markers.includes(one.trim()));
  let content = reading.calls.length
    ? stretches.filter(isText).map((one) => one.trimEnd()).join("\n")
    : stretches[0];
  if (lead && content.startsWith(lead)) content = content.slice(lead.length);
  if (trail) content = content.trimEnd();
  reading.content = content;
  if (!stopped && !reading.problems.length) reading.problems.push(...findCut(format, text.slice(from), from));
  return reading;
}

/** Gives the place at which the reasoning ends. */
function readReasoning(
  { reasoning: format, calls }: Format,
  { text, stopped, given }: ReplyText,
  reading: Reading,
): number {
  if (!format) return 0;
  const [open, close] = [patternOf(format.open), patternOf(format.close)];
  let at = 0;
  while (!reading.reasoning) {
    // The prompt may have opened a block, or written an empty one, and the model may open its own all the same.
    const opener = open ? matchAt(`(?:${open}\\s*)+`, text, at) : undefined;
    const start = opener?.end ?? at;
    const empty = matchAt(close, text, start);
    const closer = empty ?? search(escapeRegex(format.close), text, start) ??
      search(close, text, start);
    const isOpen = opener || empty || (format.bare && (closer || (at === 0 && !format.optional)));
    if (!isOpen) break;
    // Some templates write finished replies and calls with no block, though their generation prompt opens one.
    const mayBeUnused = format.optional && !empty && !text.slice(given, start).trim();
    if (mayBeUnused && ((stopped && !closer) || matchAt(anyOf(calls?.signs ?? []), text, start))) {
      return start;
    }
    if (!closer) {
      reading.reasoning = text.slice(start).trim();
      reading.problems.push(problem("cut_reasoning", text.slice(at)));
      return text.length;
    }
    reading.reasoning = text.slice(start, closer.start).trim();
    at = closer.end;
  }
  return at;
}

/** A reply without a stop may end part of the way through some framing. */
function findCut(format: Format, text: string, offset: number): ResponseProblem[] {
  const { reasoning, calls, contentOpens, endings } = format;
  const block = reasoning && offset === 0 ? [reasoning.open, reasoning.close] : [];
  if (block.some((framing) => isStartOf(framing, text))) return [problem("cut_reasoning", text)];
  const openers = calls
    ? [
      ...calls.opens.map((open) => open + (calls.call.style === "object" ? calls.core : ".")),
      ...calls.nexts,
    ]
    : [];
  for (const { index } of text.slice(-200).matchAll(/[^\s\w]|\b\w/g)) {
    const end = text.slice(-200).slice(index);
    if (openers.some((open) => isStartOf(open, end))) return [problem("cut_call", end)];
    if (endings.some((ending) => isStartOf(ending, end))) return [problem("cut_marker", end)];
  }
  if ([...contentOpens, format.header].some((open) => isStartOf(open, text))) {
    return [problem("cut_marker", text)];
  }
  return [];
}
