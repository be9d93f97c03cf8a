/**
 * Finds each reply in a prompt whose template does not mark them. The trace says where a message's own characters
 * are. What is left to decide is how much of the framing on either side the model has to produce.
 */
import type { Span } from "../template/render.ts";
import { type Conventions, conventionsOf, fieldOf, isSaid, MARKER, sharedStart } from "./conventions.ts";
import type { Prompt } from "./prompt.ts";
import type { Range } from "./ranges.ts";

export interface Reply extends Range {
  /** Its index in `messages`. A message has several replies if a tool's result is written in its midst. */
  message: number;
  /** Where its end-of-turn marker starts, if it has one. */
  stop?: number;
  /** Framing before or after it that may or may not be the model's to write. */
  unsure: Range[];
}

/** A stretch of the prompt from one message's first character to its last, with nobody else's between. */
interface Run extends Range {
  message: number;
}

/** A message with no characters in the prompt is placed at the end of its turn. */
function findRuns({ messages, rendered }: Prompt, turns: Map<number, Range>): Run[] {
  const runs: Run[] = [];
  const started = new Set<number>();
  // A tool's result may repeat the name or ID from the call. The model does not write that.
  const isEcho = ({ input, turn }: Span) =>
    fieldOf(input!) === "tool_calls" &&
    (turn > input!.index || (started.has(input!.index) && runs[runs.length - 1].message !== input!.index));
  for (const span of rendered.spans) {
    if (!isSaid(span)) continue;
    const message = isEcho(span) ? -1 : span.input!.index;
    const last = runs.at(-1);
    if (last?.message === message) last.end = span.end;
    else runs.push({ message, start: span.start, end: span.end });
    started.add(message);
  }
  for (const [message, { end }] of turns) {
    if (messages[message].role === "assistant" && !started.has(message)) {
      runs.push({ message, start: end, end });
    }
  }
  return runs.sort((a, b) => a.start - b.start || a.end - b.end);
}

/** For each message, the text that the template wrote while its loop stood there. */
function findTurns(spans: Span[]): Map<number, Range> {
  const turns = new Map<number, Range>();
  for (const { turn, start, end } of spans) {
    if (turn < 0) continue;
    const known = turns.get(turn);
    if (known) known.end = end;
    else turns.set(turn, { start, end });
  }
  return turns;
}

/** How much of the framing before a reply the serving prompt supplies. Undefined if the two do not match. */
function headerLength(gap: string, previousRole: string | undefined, known: Conventions): number | undefined {
  const at = known.header.trim() ? gap.lastIndexOf(known.header) : -1;
  if (at >= 0) return at + sharedStart(known.generationPrompt, gap.slice(at)).length;
  const lead = known.leads.get(previousRole ?? "");
  return lead && gap.startsWith(lead.kept) ? sharedStart(lead.whole, gap).length : undefined;
}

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
  const through = (text: string, marker?: string) =>
    marker && text.includes(marker) ? text.indexOf(marker) + marker.length : undefined;
  let length = through(own ?? gap, eos) ?? own?.trimEnd().length ?? through(gap, known.stop) ??
    through(gap, known.callStop);
  if (length === undefined) return gap.trim() ? undefined : gap.length;
  if (own !== undefined && !known.stop && !known.stoppedByNextTurn) length = Math.max(length, own.length);

  // The end of the whole text may follow the end of the turn, and the model has to produce that too.
  const rest = gap.slice(length);
  if (eos && rest.trimStart().startsWith(eos) && !gap.slice(0, length).endsWith(eos)) {
    return length + through(rest, eos)!;
  }
  const next = known.stoppedByNextTurn ? rest.match(MARKER)?.[0] : undefined;
  const endsIt = next && rest.trimStart().startsWith(next) &&
    !known.generationPrompt.trimStart().startsWith(next);
  return endsIt ? length + through(rest, next)! : length;
}

export function inferReplies(prompt: Prompt): Reply[] {
  const { messages, rendered: { text, spans }, variables } = prompt;
  if (!messages.some(({ role }) => role === "assistant")) return [];
  const known = conventionsOf(prompt);
  const turns = findTurns(spans);
  const runs = findRuns(prompt, turns);
  const eos = typeof variables.eos_token === "string" ? variables.eos_token : "";
  const replies: Reply[] = [];

  runs.forEach((run, i) => {
    if (messages[run.message]?.role !== "assistant") return;
    const turn = turns.get(run.message);
    const unsure: Range[] = [];

    const previous = replies.at(-1);
    const floor = Math.max(runs[i - 1]?.end ?? 0, previous?.end ?? 0);
    const before = text.slice(floor, run.start);
    const previousRole = messages[runs[i - 1]?.message]?.role ??
      (i ? messages[run.message - 1]?.role : undefined);
    const header = headerLength(before, previousRole, known);
    const turnStart = Math.min(Math.max(turn?.start ?? 0, floor), run.start);
    let start = run.start;
    if (header !== undefined) start = floor + header;
    else if (previous?.message === run.message) start = run.start; // It resumes after a tool's result.
    else if (turn && !known.generationPrompt) start = turnStart;
    else if (text.slice(turnStart, start).trim()) unsure.push({ start: turnStart, end: start });

    // An empty reply's place is only known once its header has been found.
    const from = run.start === run.end ? start : run.end;
    const ceiling = runs[i + 1]?.start ?? text.length;
    const gap = text.slice(from, ceiling);
    const resultInside = turn && turn.end > ceiling && runs[i + 1].message !== run.message;
    const own = turn && turn.end >= from && !resultInside ? gap.slice(0, turn.end - from) : undefined;
    const closing = closingLength(gap, own, eos, known);
    if (closing === undefined) unsure.push({ start: from, end: ceiling });

    const ending = gap.slice(0, closing ?? 0);
    const marker = [eos, known.stop ?? "", ending.match(MARKER)?.at(-1) ?? ""]
      .find((marker) => marker && ending.endsWith(marker));
    const end = from + ending.length;
    replies.push({
      message: run.message,
      start,
      end,
      stop: marker ? end - marker.length : undefined,
      unsure,
    });
  });
  return replies;
}
