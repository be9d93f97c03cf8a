/** Reads a reply in a learnt format: reasoning first, then content and tool calls in any order. */
import { anyOf, escapeRegex, markersIn, matchAt, patternOf, PROBE, search, squeeze } from "./framing.ts";
import type { Format, ReasoningFormat } from "./learn.ts";
import { problem, type ResponseProblem } from "./problems.ts";
import { readCall } from "./read-call.ts";
import type { Schemas } from "./schema.ts";
import type { Call, Parts } from "./writer.ts";

/** A reply from its header on. `stopped` says that it had a stop token, which `text` is without. */
export interface Reply {
  text: string;
  stopped: boolean;
  /** How much of the text the prompt wrote. */
  given: number;
}

export interface Reading extends Parts {
  problems: ResponseProblem[];
}

type Calls = NonNullable<Format["calls"]>;

/** Whether the text is the start of the framing, and not all of it. */
function isStartOf(framing: string, text: string): boolean {
  const [whole, start] = [framing, text].map((one) => squeeze(one).replace(/\d+/g, "0"));
  return start !== "" && start !== whole && whole.startsWith(start);
}

export function readReply(format: Format, reply: Reply, schemas: Schemas): Reading {
  const reading: Reading = { reasoning: "", content: "", calls: [], problems: [] };
  const { text, stopped } = reply;
  const start = format.reasoning ? readReasoning(format.reasoning, reply, reading) : 0;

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
function readReasoning(format: ReasoningFormat, { text, stopped, given }: Reply, reading: Reading): number {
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
    if (!closer) {
      // The template itself writes finished replies with no block, though its generation prompt opens one.
      if (stopped && format.optional && !text.slice(given, start).trim()) return start;
      reading.reasoning = text.slice(start).trim();
      reading.problems.push(problem("cut_reasoning", text.slice(at)));
      return text.length;
    }
    reading.reasoning = text.slice(start, closer.start).trim();
    at = closer.end;
  }
  return at;
}

/** Calls that stand together. What lies from `end` on is content again, and the search goes on at `resume`. */
interface List {
  start: number;
  end: number;
  resume: number;
  calls: Call[];
  problems: ResponseProblem[];
}

function nextList(
  { calls, contentOpens }: Format,
  reply: Reply,
  from: number,
  isFirst: boolean,
  schemas: Schemas,
): List | undefined {
  const format = calls!;
  const { text } = reply;

  const isBare = format.opens.includes("");
  const signs = [anyOf(format.signs), ...isBare && format.call.style === "object" ? ["\\{"] : []].join(
    "|",
  );
  let sign = isFirst && isBare ? { start: from, end: from } : search(signs, text, from);
  for (; sign; sign = search(signs, text, Math.max(sign.end, sign.start + 1))) {
    const opener = matchAt(anyOf(format.opens), text, sign.start);
    if (!opener && matchAt(anyOf(contentOpens), text, sign.start)) continue;
    const list = opener && readList(format, reply, sign.start, opener.end, schemas);
    const rest = text.slice(sign.start);
    const isMarked = markersIn(text.slice(sign.start, sign.end)).length > 0;
    // Without a marker, an answer that merely has the shape of a call is told from one by the tool's name.
    if (list?.calls.length) {
      const isAlone = !text.slice(from, sign.start).trim() && !text.slice(list.end).trim();
      if (isMarked || isAlone || !schemas.size || schemas.has(list.calls[0].name)) return list;
    } else if (
      isMarked
        ? !isMention(format, text.slice(sign.end), reply)
        : opener && startsCall(format, text.slice(opener.end), reply, schemas)
    ) {
      const failed = failure(format, reply, rest);
      const resume = failed.kind === "cut_call" ? text.length : Math.max(sign.end, sign.start + 1);
      return { start: sign.start, end: sign.start, resume, calls: [], problems: [failed] };
    }
  }
}

/** Prose goes on after a marker that it only speaks of. */
function isMention({ call }: Calls, rest: string, { stopped }: Reply): boolean {
  if (!stopped && call.style !== "object" && /^\s*\S*$/.test(rest)) return false;
  return /^(?:[`'".,;:)]+(?:\s|$)| \p{L}+[ .,])/u.test(rest);
}

function startsCall({ core }: Calls, rest: string, { stopped }: Reply, schemas: Schemas): boolean {
  const head = core.slice(0, core.indexOf(PROBE.key));
  const upToName = head.slice(0, head.indexOf(PROBE.name));
  const start = rest.slice(0, 1000);
  return [...schemas.keys()].some((name) =>
    matchAt(patternOf(upToName, { [PROBE.id]: "\\w+" }) + `${escapeRegex(name)}(?![\\w -])`, start, 0) ||
    (!stopped && isStartOf(`${upToName}${name}.`, start))
  ) || Boolean(matchAt(patternOf(head.replace(/["']$/, ""), { [PROBE.name]: "[\\w.-]+" }), start, 0));
}

function failure(format: Calls, { stopped }: Reply, text: string): ResponseProblem {
  const closer = markersIn(format.closes[0] + ("foot" in format.call ? format.call.foot : "")).at(-1);
  const isClosed = stopped || (closer !== undefined && text.trimEnd().endsWith(closer));
  if (!isClosed) return problem("cut_call", text.trim());
  return problem(format.breaksJson ? "arguments_not_json" : "bad_call", text.trim());
}

function readList(format: Calls, reply: Reply, start: number, first: number, schemas: Schemas): List {
  const { text } = reply;
  const list: List = { start, end: start, resume: text.length, calls: [], problems: [] };
  let read = readCall(format, text, first, schemas);
  while (read) {
    const next = matchAt(anyOf(format.nexts), text, read.end);
    const following = next && readCall(format, text, next.end, schemas);
    const close = matchAt(anyOf(format.closes), text, read.end);
    // A whole object is no whole call yet, if a marker has to close it.
    const [marker] = markersIn(format.closes[0]);
    const isWhole = format.call.style !== "object" || next || close || !marker ||
      !format.nexts.some((one) => one.startsWith(marker));
    if (!isWhole) break;
    list.calls.push(read.call);
    list.problems.push(...read.problems);
    list.end = following ? next.end : close?.end ?? read.end;
    const isBroken = next && !following && !format.closes[0] &&
      startsCall(format, text.slice(next.end), reply, schemas);
    if (!following && close && !isBroken) return { ...list, resume: close.end };
    read = following;
  }
  if (list.calls.length) list.problems.push(failure(format, reply, text.slice(list.end)));
  return list;
}

/** A reply without a stop may end part of the way through some framing. */
function findCut(format: Format, text: string, offset: number): ResponseProblem[] {
  const { reasoning, calls, contentOpens, endings } = format;
  const block = reasoning && offset === 0 ? [reasoning.open, reasoning.close] : [];
  if (block.some((framing) => isStartOf(framing, text))) return [problem("cut_reasoning", text)];
  if ([...contentOpens, format.header].some((open) => isStartOf(open, text))) {
    return [problem("cut_marker", text)];
  }
  const openers = calls ? [...calls.opens.map((open) => `${open}.`), ...calls.nexts] : [];
  for (const { index } of text.slice(-200).matchAll(/[^\s\w]|\b\w/g)) {
    const end = text.slice(-200).slice(index);
    if (openers.some((open) => isStartOf(open, end))) return [problem("cut_call", end)];
    if (endings.some((ending) => isStartOf(ending, end))) return [problem("cut_marker", end)];
  }
  return [];
}
