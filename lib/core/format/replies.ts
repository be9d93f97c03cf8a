/**
 * Finds each reply in a prompt. Origins say where a message's own characters are. What is left to decide, unless
 * the template marks its replies, is how much of the framing on either side the model has to produce.
 *
 *     …user↵Hi<|im_end|>↵<|im_start|>assistant↵<think>↵↵</think>↵↵Ahoy<|im_end|>↵<|im_start|>user↵Bye
 *           └┘ content                                            └──┘ content                    └─┘ content
 *             └─────────────────── gap before ───────────────────┘    └─────── gap after ────────┘
 *                        └────────────────── the assistant's turn ─────────────┘
 *                        └────── header ──────┘└──────────── reply ───────────┘
 *                                                                     └─ stop ─┘
 *
 * The header is what the generation prompt supplies, so the reply starts after it. It ends with the stop: the
 * newline behind that is never generated.
 */
import { describeTemplate } from "../jinja/render.ts";
import { lastMarker, MARKER, sharedStart } from "./markers.ts";
import type { TurnFormat } from "./turns.ts";
import { fieldOf, isContent, type Origin, type Rendering, type Reply } from "./prompt.ts";
import { firstAfter, overlapping, type Range } from "./ranges.ts";
import { templateFormat } from "./template-format.ts";

type FoundReply = Omit<Reply, "left_out">;

/** `blocks` are the ranges of the template's `{% generation %}` blocks. */
export function findReplies(rendering: Rendering, blocks: [number, number][]): FoundReply[] {
  const { messages, origins, template } = rendering;
  if (!describeTemplate(template).hasGeneration) return inferReplies(rendering);
  // A block belongs to the assistant's message that it lies in, or else to the one before it.
  let message = -1;
  return blocks.map(([start, end]) => {
    const touched = overlapping(origins, start, end)
      .flatMap((origin) => [isContent(origin) ? origin.message : -1, origin.turn]);
    message = touched.find((index) => messages[index]?.role === "assistant") ?? message;
    return { message, start, end, stop: end, marked: true, unsure: [] };
  });
}

/** A span of the prompt that belongs to one message. Tools and documents count as message -1. */
interface MessageSpan extends Range {
  message: number;
}

function extend(spans: MessageSpan[], message: number, { start, end }: Range): void {
  const last = spans.at(-1);
  if (last?.message === message) last.end = end;
  else spans.push({ message, start, end });
}

/** What the template wrote while its loop stood at each message. */
function findTurns(origins: Origin[]): MessageSpan[] {
  const turns: MessageSpan[] = [];
  for (const origin of origins) {
    if (origin.start < origin.end) extend(turns, origin.turn, origin);
  }
  return turns;
}

/** The spans from a message's first character to its last, with nobody else's between. */
function findContents({ messages, origins }: Rendering, turns: MessageSpan[]): MessageSpan[] {
  const contents: MessageSpan[] = [];
  const seen = new Set<number>();
  for (const origin of origins.filter(isContent)) {
    const { message, turn, start, end } = origin;
    // A tool's result may repeat the name or the ID from the call. The model does not write that.
    const resumes = seen.has(message) && contents.at(-1)?.message !== message;
    const isEcho = (resumes || turn > message) && fieldOf(origin) === "tool_calls";
    if (start < end || turn < 0 || turn === message) extend(contents, isEcho ? -1 : message, origin);
    seen.add(message);
  }
  // A reply with no characters of its own is placed at the end of its turn.
  for (const { message, end } of turns) {
    if (messages[message]?.role === "assistant" && !seen.has(message)) {
      contents.push({ message, start: end, end });
    }
    seen.add(message);
  }
  return contents.sort((a, b) => a.start - b.start || a.end - b.end);
}

/** How much of the gap before a reply is in the serving prompt, and so is not the model's to write. Undefined if the two do not match. */
function givenLength(gap: string, previousRole: string, turnFormat: TurnFormat): number | undefined {
  const header = turnFormat.header.trim() ? gap.lastIndexOf(turnFormat.header) : -1;
  if (header >= 0) return header + sharedStart(turnFormat.generationPrompt, gap.slice(header)).length;
  const lead = turnFormat.leads.get(previousRole);
  return lead && gap.startsWith(lead.shared) ? sharedStart(lead.whole, gap).length : undefined;
}

/** The length of a text up to the end of a marker, if it holds that. */
function lengthThrough(text: string, marker?: string): number | undefined {
  return marker && text.includes(marker) ? text.indexOf(marker) + marker.length : undefined;
}

/**
 * Where a reply's turn ends, in the gap after its content. `own` is the part of the gap that the template wrote while
 * its loop was at this message, if that is known.
 */
function findTurnEnd(
  gap: string,
  own: string | undefined,
  eos: string,
  turnFormat: TurnFormat,
): number | undefined {
  const throughEos = lengthThrough(own ?? gap, eos);
  if (throughEos !== undefined) return throughEos;
  if (own === undefined) {
    return lengthThrough(gap, turnFormat.stop) ?? lengthThrough(gap, turnFormat.callStop);
  }
  // In a format with no stop marker, the whitespace is what ends a turn, so the model has to write it.
  return turnFormat.stop || turnFormat.stoppedByNextTurn ? own.trimEnd().length : own.length;
}

/** How much of the gap after a reply's content the model has to write. Undefined if that cannot be told. */
function findReplyEnd(
  gap: string,
  own: string | undefined,
  eos: string,
  turnFormat: TurnFormat,
): number | undefined {
  const length = findTurnEnd(gap, own, eos, turnFormat);
  if (length === undefined) return gap.trim() ? undefined : gap.length;
  if (eos && gap.slice(0, length).endsWith(eos)) return length;

  // The model also has to write an EOS token that follows, or the next role's marker if that serves as its stop.
  const rest = gap.slice(length);
  const stops = [eos];
  const next = turnFormat.stoppedByNextTurn ? rest.match(MARKER)?.[0] : undefined;
  if (next && !turnFormat.generationPrompt.trimStart().startsWith(next)) stops.push(next);
  const stop = stops.find((marker) => marker && rest.trimStart().startsWith(marker));
  return length + (lengthThrough(rest, stop) ?? 0);
}

function inferReplies(rendering: Rendering): FoundReply[] {
  const { messages, text, origins, variables } = rendering;
  if (!messages.some(({ role }) => role === "assistant")) return [];
  const turnFormat = templateFormat(rendering).turns;
  const turns = findTurns(origins);
  const contents = findContents(rendering, turns);
  const eos = typeof variables.eos_token === "string" ? variables.eos_token : "";
  const replies: FoundReply[] = [];

  /** The message's turn, if that touches the place. */
  function turnAt(position: number, message: number): MessageSpan | undefined {
    const touching = [position, position - 1].map((at) => turns[firstAfter(turns, at)]);
    return touching.find((turn) => turn?.message === message);
  }

  function findStart({ message, start }: MessageSpan, gapStart: number, unsure: Range[]): number {
    if (replies.at(-1)?.message === message) return start; // The reply continues after a tool's result.
    const given = givenLength(text.slice(gapStart, start), messages[message - 1]?.role, turnFormat);
    if (given !== undefined) return gapStart + given;

    const turn = turnAt(start, message);
    const earliest = Math.min(Math.max(turn?.start ?? 0, gapStart), start);
    if (turn && !turnFormat.generationPrompt) return earliest;
    if (!turnFormat.generationPrompt.includes(text.slice(earliest, start).trim())) {
      unsure.push({ start: earliest, end: start });
    }
    return start;
  }

  function findEnd(content: MessageSpan, start: number, gapEnd: number, unsure: Range[]): number {
    const gapStart = content.start === content.end ? start : content.end;
    const turn = turnAt(content.end, content.message);
    const holdsResult = turn && turn.end > gapEnd;
    if (holdsResult && turnFormat.callStop) {
      const at = text.slice(start, gapEnd).lastIndexOf(turnFormat.callStop);
      if (at >= 0) return start + at + turnFormat.callStop.length;
    }
    const own = turn && !holdsResult ? text.slice(gapStart, turn.end) : undefined;
    const closing = findReplyEnd(text.slice(gapStart, gapEnd), own, eos, turnFormat);
    if (closing === undefined) unsure.push({ start: gapStart, end: gapEnd });
    return gapStart + (closing ?? 0);
  }

  for (const [i, content] of contents.entries()) {
    const { message } = content;
    if (messages[message]?.role !== "assistant") continue;
    const unsure: Range[] = [];
    const start = findStart(content, Math.max(contents[i - 1]?.end ?? 0, replies.at(-1)?.end ?? 0), unsure);
    const end = findEnd(content, start, contents[i + 1]?.start ?? text.length, unsure);
    if (start === end && replies.at(-1)?.message === message) continue;
    const hasContent = content.start < content.end && content.end <= end;
    const ending = text.slice(hasContent ? content.end : start, end);
    const stop = [eos, turnFormat.stop, lastMarker(ending)].find((marker) =>
      marker && ending.endsWith(marker)
    ) ??
      "";
    replies.push({ message, start, end, stop: end - stop.length, marked: false, unsure });
  }
  return replies;
}
