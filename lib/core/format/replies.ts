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
import { lastMarker, MARKER, sharedStart, type TurnFormat } from "./conventions.ts";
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

/** A stretch of the prompt that belongs to one message. Tools and documents count as message -1. */
interface MessageStretch extends Range {
  message: number;
}

function extend(stretches: MessageStretch[], message: number, { start, end }: Range): void {
  const last = stretches.at(-1);
  if (last?.message === message) last.end = end;
  else stretches.push({ message, start, end });
}

/** What the template wrote while its loop stood at each message. */
function findTurns(origins: Origin[]): MessageStretch[] {
  const turns: MessageStretch[] = [];
  for (const origin of origins) {
    if (origin.start < origin.end) extend(turns, origin.turn, origin);
  }
  return turns;
}

/** The stretches from a message's first character to its last, with nobody else's between. */
function findContents({ messages, origins }: Rendering, turns: MessageStretch[]): MessageStretch[] {
  const contents: MessageStretch[] = [];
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

/** How much of the gap before a reply the serving prompt supplies. Undefined if the two do not match. */
function suppliedLength(gap: string, previousRole: string, known: TurnFormat): number | undefined {
  const header = known.header.trim() ? gap.lastIndexOf(known.header) : -1;
  if (header >= 0) return header + sharedStart(known.generationPrompt, gap.slice(header)).length;
  const lead = known.leads.get(previousRole);
  return lead && gap.startsWith(lead.shared) ? sharedStart(lead.whole, gap).length : undefined;
}

/** The length of a text up to the end of a marker, if it holds that. */
function lengthThrough(text: string, marker?: string): number | undefined {
  return marker && text.includes(marker) ? text.indexOf(marker) + marker.length : undefined;
}

/**
 * How much of the gap after a reply belongs to it. `own` is the part written in the reply's turn, where the origins
 * tell. Undefined if nothing does.
 */
function closingLength(
  gap: string,
  own: string | undefined,
  eos: string,
  known: TurnFormat,
): number | undefined {
  // Where no marker ends a turn, whitespace does.
  const ownLength = known.stop || known.stoppedByNextTurn ? own?.trimEnd().length : own?.length;
  const length = lengthThrough(own ?? gap, eos) ?? ownLength ?? lengthThrough(gap, known.stop) ??
    lengthThrough(gap, known.callStop);
  if (length === undefined) return gap.trim() ? undefined : gap.length;
  if (eos && gap.slice(0, length).endsWith(eos)) return length;

  // The model also has to produce an end of text that follows, or a next role's marker that serves as its stop.
  const rest = gap.slice(length);
  const stops = [eos];
  const next = known.stoppedByNextTurn ? rest.match(MARKER)?.[0] : undefined;
  if (next && !known.generationPrompt.trimStart().startsWith(next)) stops.push(next);
  const stop = stops.find((marker) => marker && rest.trimStart().startsWith(marker));
  return length + (lengthThrough(rest, stop) ?? 0);
}

function inferReplies(rendering: Rendering): FoundReply[] {
  const { messages, text, origins, variables } = rendering;
  if (!messages.some(({ role }) => role === "assistant")) return [];
  const known = templateFormat(rendering).turns;
  const turns = findTurns(origins);
  const contents = findContents(rendering, turns);
  const eos = typeof variables.eos_token === "string" ? variables.eos_token : "";
  const replies: FoundReply[] = [];

  /** The message's turn, if that touches the place. */
  function turnAt(position: number, message: number): MessageStretch | undefined {
    const touching = [position, position - 1].map((at) => turns[firstAfter(turns, at)]);
    return touching.find((turn) => turn?.message === message);
  }

  function findStart({ message, start }: MessageStretch, gapStart: number, unsure: Range[]): number {
    if (replies.at(-1)?.message === message) return start; // It goes on after a tool's result.
    const supplied = suppliedLength(text.slice(gapStart, start), messages[message - 1]?.role, known);
    if (supplied !== undefined) return gapStart + supplied;

    const turn = turnAt(start, message);
    const earliest = Math.min(Math.max(turn?.start ?? 0, gapStart), start);
    if (turn && !known.generationPrompt) return earliest;
    if (!known.generationPrompt.includes(text.slice(earliest, start).trim())) {
      unsure.push({ start: earliest, end: start });
    }
    return start;
  }

  function findEnd(content: MessageStretch, start: number, gapEnd: number, unsure: Range[]): number {
    const gapStart = content.start === content.end ? start : content.end;
    const turn = turnAt(content.end, content.message);
    const holdsResult = turn && turn.end > gapEnd;
    if (holdsResult && known.callStop) {
      const at = text.slice(start, gapEnd).lastIndexOf(known.callStop);
      if (at >= 0) return start + at + known.callStop.length;
    }
    const own = turn && !holdsResult ? text.slice(gapStart, turn.end) : undefined;
    const closing = closingLength(text.slice(gapStart, gapEnd), own, eos, known);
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
    const stop = [eos, known.stop, lastMarker(ending)].find((marker) => marker && ending.endsWith(marker)) ??
      "";
    replies.push({ message, start, end, stop: end - stop.length, marked: false, unsure });
  }
  return replies;
}
