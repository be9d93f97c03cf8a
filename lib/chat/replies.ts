/**
 * Finds each reply in a prompt whose template does not mark them. The trace says where a message's own characters
 * are. What is left to decide is how much of the framing on either side the model has to produce.
 */
import type { Span } from "../template/render.ts";
import { type Conventions, conventionsOf, fieldOf, isSaid, MARKER, sharedStart } from "./conventions.ts";
import type { Prompt } from "../steps/render.ts";
import { firstAfter, type Range } from "./ranges.ts";

export interface Reply extends Range {
  /** Its index in `messages`. A message has several replies if a tool's result is written in its midst. */
  message: number;
  /** Where its end-of-turn marker starts, if it has one. */
  stop?: number;
  /** Framing before or after it that may or may not be the model's to write. */
  unsure: Range[];
}

/** A stretch of the prompt that belongs to one message. Tools and documents count as message -1. */
interface Run extends Range {
  message: number;
}

function extend(runs: Run[], message: number, { start, end }: Range): void {
  const last = runs[runs.length - 1];
  if (last?.message === message) last.end = end;
  else runs.push({ message, start, end });
}

/** The stretches that the template wrote while its loop stood at one message. */
function findTurns(spans: Span[]): Run[] {
  const turns: Run[] = [];
  for (const span of spans) if (span.start < span.end) extend(turns, span.turn, span);
  return turns;
}

/** The stretches from a message's first character to its last, with nobody else's between. */
function findSaid({ messages, rendered }: Prompt, turns: Run[]): Run[] {
  const runs: Run[] = [];
  const seen = new Set<number>();
  for (const span of rendered.spans) {
    if (!isSaid(span)) continue;
    const { index } = span.input!;
    // A tool's result may repeat the name or the ID from the call. The model does not write that.
    const resumes = seen.has(index) && runs[runs.length - 1].message !== index;
    const isEcho = (resumes || span.turn > index) && fieldOf(span.input!) === "tool_calls";
    if (span.start < span.end || span.turn < 0 || span.turn === index) {
      extend(runs, isEcho ? -1 : index, span);
    }
    seen.add(index);
  }
  // A reply with no characters of its own is placed at the end of its turn.
  for (const { message, end } of turns) {
    if (messages[message]?.role === "assistant" && !seen.has(message)) {
      runs.push({ message, start: end, end });
    }
    seen.add(message);
  }
  return runs.sort((a, b) => a.start - b.start || a.end - b.end);
}

/** How much of the framing before a reply the serving prompt supplies. Undefined if the two do not match. */
function headerLength(gap: string, previousRole: string, known: Conventions): number | undefined {
  const at = known.header.trim() ? gap.lastIndexOf(known.header) : -1;
  if (at >= 0) return at + sharedStart(known.generationPrompt, gap.slice(at)).length;
  const lead = known.leads.get(previousRole);
  return lead && gap.startsWith(lead.kept) ? sharedStart(lead.whole, gap).length : undefined;
}

const through = (text: string, marker?: string): number | undefined =>
  marker && text.includes(marker) ? text.indexOf(marker) + marker.length : undefined;

/**
 * How much of the framing after a reply belongs to it. `own` is the part written in the reply's turn, where the trace
 * knows. Undefined if nothing tells.
 */
function closingLength(
  gap: string,
  own: string | undefined,
  eos: string,
  known: Conventions,
): number | undefined {
  // Where no marker ends a turn, whitespace does.
  const ownLength = known.stop || known.stoppedByNextTurn ? own?.trimEnd().length : own?.length;
  const length = through(own ?? gap, eos) ?? ownLength ?? through(gap, known.stop) ??
    through(gap, known.callStop);
  if (length === undefined) return gap.trim() ? undefined : gap.length;
  if (eos && gap.slice(0, length).endsWith(eos)) return length;

  // The model also has to produce an end of text that follows, or a next role's marker that serves as its stop.
  const rest = gap.slice(length);
  const next = known.stoppedByNextTurn ? rest.match(MARKER)?.[0] : undefined;
  const stop = [eos, next && !known.generationPrompt.trimStart().startsWith(next) ? next : ""]
    .find((marker) => marker && rest.trimStart().startsWith(marker));
  return length + (through(rest, stop) ?? 0);
}

export function inferReplies(prompt: Prompt): Reply[] {
  const { messages, rendered: { text, spans }, variables } = prompt;
  if (!messages.some(({ role }) => role === "assistant")) return [];
  const known = conventionsOf(prompt);
  const turns = findTurns(spans);
  const runs = findSaid(prompt, turns);
  const eos = typeof variables.eos_token === "string" ? variables.eos_token : "";
  const replies: Reply[] = [];

  /** The message's turn, if that touches the place. */
  const turnAt = (position: number, message: number): Run | undefined =>
    [position, position - 1].map((at) => turns[firstAfter(turns, at)]).find((turn) =>
      turn?.message === message
    );

  function findStart(i: number, unsure: Range[]): number {
    const { message, start } = runs[i];
    const previous = replies.at(-1);
    if (previous?.message === message) return start; // It goes on after a tool's result.
    const floor = Math.max(runs[i - 1]?.end ?? 0, previous?.end ?? 0);
    const header = headerLength(text.slice(floor, start), messages[message - 1]?.role, known);
    if (header !== undefined) return floor + header;

    const turn = turnAt(start, message);
    const earliest = Math.min(Math.max(turn?.start ?? 0, floor), start);
    if (turn && !known.generationPrompt) return earliest;
    if (!known.generationPrompt.includes(text.slice(earliest, start).trim())) {
      unsure.push({ start: earliest, end: start });
    }
    return start;
  }

  function findEnd(i: number, start: number, unsure: Range[]): number {
    const { message } = runs[i];
    const from = runs[i].start === runs[i].end ? start : runs[i].end;
    const ceiling = runs[i + 1]?.start ?? text.length;
    const turn = turnAt(runs[i].end, message);
    const holdsResult = turn && turn.end > ceiling;
    if (holdsResult && known.callStop) {
      const at = text.slice(start, ceiling).lastIndexOf(known.callStop);
      if (at >= 0) return start + at + known.callStop.length;
    }
    const own = turn && !holdsResult ? text.slice(from, turn.end) : undefined;
    const closing = closingLength(text.slice(from, ceiling), own, eos, known);
    if (closing === undefined) unsure.push({ start: from, end: ceiling });
    return from + (closing ?? 0);
  }

  runs.forEach(({ message, ...said }, i) => {
    if (messages[message]?.role !== "assistant") return;
    const unsure: Range[] = [];
    const start = findStart(i, unsure);
    const end = findEnd(i, start, unsure);
    if (start === end && replies.at(-1)?.message === message) return;
    const ending = text.slice(said.start < said.end && said.end <= end ? said.end : start, end);
    const marker = [eos, known.stop, ending.match(MARKER)?.at(-1)].find((marker) =>
      marker && ending.endsWith(marker)
    );
    replies.push({ message, start, end, stop: marker ? end - marker.length : undefined, unsure });
  });
  return replies;
}
