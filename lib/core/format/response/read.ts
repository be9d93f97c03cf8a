/** Reads a reply in a learnt format: reasoning first, then content and tool calls in any order. */
import { escapeRegex } from "../../host/regex.ts";
import { anyOf, isStartOf, matchAt, patternOf, PROBE, search } from "./framing.ts";
import type { ReplyFormat } from "./learn.ts";
import { type Problem, problem } from "./problems.ts";
import { isInQuotes, isInSentence, isQuoted } from "./quoting.ts";
import { nextList } from "./read-list.ts";
import type { ReplyText } from "./reply.ts";
import type { Schemas } from "./schema.ts";
import { mayStartCall } from "./unread-calls.ts";
import type { Parts } from "./writer.ts";

export interface ReplyParts extends Parts {
  problems: Problem[];
}

export function readReply(format: ReplyFormat, reply: ReplyText, schemas: Schemas): ReplyParts {
  const parts: ReplyParts = { reasoning: "", content: "", calls: [], problems: [] };
  const { text, stopped } = reply;
  const start = readReasoning(format, reply, parts);

  const spans: string[] = [];
  let from = start;
  const keepContent = (end: number) => {
    const opener = matchAt(anyOf(format.contentOpens), text.slice(0, end), from);
    const span = text.slice(opener?.end ?? from, end);
    spans.push(opener || from > 0 ? span.replace(/^\s*\n/, "") : span);
  };
  for (let at = start; format.calls;) {
    const list = nextList(format, reply, at, at === start, schemas);
    if (!list) break;
    at = list.resume;
    if (list.calls.length && isQuoted(text.slice(from, list.start), text.slice(list.end))) {
      parts.problems.push(problem("quoted-call", text.slice(list.start, list.end).trim()));
      continue;
    }
    parts.calls.push(...list.calls);
    parts.problems.push(...list.problems);
    if (list.calls.length) {
      keepContent(list.start);
      from = list.end;
    }
  }
  keepContent(text.length);

  const [lead, trail] = format.padding;
  // A marker of the template that stands alone beside calls, such as one that announces them, is framing.
  const isText = (one: string) =>
    one.trim() && (parts.problems.length || !format.markers.includes(one.trim()));
  let content = parts.calls.length ? spans.filter(isText).map((one) => one.trimEnd()).join("\n") : spans[0];
  if (lead && content.startsWith(lead)) content = content.slice(lead.length);
  if (trail) content = content.trimEnd();
  parts.content = content;
  if (!stopped && !parts.problems.length) {
    parts.problems.push(...findCut(format, text.slice(from), from, schemas));
  }
  return parts;
}

/** Reads the reasoning into `parts`, and returns the index at which it ends. */
function readReasoning(
  { reasoning: format, calls, write }: ReplyFormat,
  { text, stopped, given }: ReplyText,
  parts: ReplyParts,
): number {
  if (!format) return 0;
  const [open, close] = [patternOf(format.open), patternOf(format.close)];
  let at = 0;
  while (!parts.reasoning) {
    // The prompt may have opened a block, or written an empty one, and the model may open its own all the same.
    const opener = open ? matchAt(`(?:${open}\\s*)+`, text, at) : undefined;
    const start = opener?.end ?? at;
    const empty = matchAt(close, text, start);
    const closer = empty ?? search(escapeRegex(format.close), text, start) ??
      search(close, text, start);
    // With no opener, a closer ends reasoning only if the template writes it so. Otherwise the reply only mentions it.
    const isBare = format.bare && at === 0 && (closer || !format.optional);
    const isLoneCloser = empty &&
      (empty.end <= given || matchAt(close, write({ content: PROBE.content }) ?? "", 0));
    const isOpen = opener || isBare || isLoneCloser;
    if (!isOpen) break;
    // Some templates write finished replies and calls with no block, though their generation prompt opens one.
    const mayBeUnused = format.optional && !empty && !text.slice(given, start).trim();
    const callSign = anyOf(calls?.signs ?? []);
    // A call that follows other text in an open block may be a part of the reasoning, so it must not be read.
    const isPlainAnswer = stopped && !closer && !search(callSign, text, start);
    if (mayBeUnused && (isPlainAnswer || matchAt(callSign, text, start))) return start;
    if (!closer) {
      parts.reasoning = text.slice(start).trim();
      parts.problems.push(problem("cut-reasoning", text.slice(at)));
      return text.length;
    }
    parts.reasoning = text.slice(start, closer.start).trim();
    at = closer.end;
    if (isMentioned(format.close, text.slice(start, closer.start), text.slice(at))) {
      parts.problems.push(problem("stray-marker", text));
    }
  }
  return at;
}

/** Whether the closer that ended the reasoning is in quotes, or is a word in a sentence, with a space on each side. */
function isMentioned(close: string, before: string, after: string): boolean {
  const isSpaced = before.endsWith(" ") && after.startsWith(" ") && !close.includes(" ");
  return isInQuotes(before, after) || (isSpaced && isInSentence(before, after));
}

/** A reply without a stop token may end in the middle of a marker, or of the start of a call. */
function findCut(format: ReplyFormat, text: string, offset: number, schemas: Schemas): Problem[] {
  const { reasoning, calls, contentOpens, endings } = format;
  const block = reasoning && offset === 0 ? [reasoning.open, reasoning.close] : [];
  if (block.some((framing) => isStartOf(framing, text))) return [problem("cut-reasoning", text)];
  const openers = calls
    ? [
      ...calls.opens.map((open) => open + (calls.call.style === "object" ? calls.core : ".")),
      ...calls.nexts,
    ]
    : [];
  for (const { index } of text.slice(-200).matchAll(/[^\s\w]|\b\w/g)) {
    const end = text.slice(-200).slice(index);
    if (openers.some((open) => isStartOf(open, end))) return [problem("cut-call", end)];
    // A word may start a call only at the start of a line or a sentence.
    const mayBeFirst = /^\W/.test(end) || /(^|[\n.!?:。])\s*$/.test(text.slice(-200).slice(0, index));
    if (mayBeFirst && mayStartCall(format, end, schemas)) return [problem("cut-call", end)];
    if (endings.some((ending) => isStartOf(ending, end))) return [problem("cut-marker", end)];
  }
  if ([...contentOpens, format.header].some((open) => isStartOf(open, text))) {
    return [problem("cut-marker", text)];
  }
  return [];
}
