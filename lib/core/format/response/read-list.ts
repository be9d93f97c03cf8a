/** Finds the tool calls in a reply, and tells a malformed call from prose that only mentions one. */
import { escapeRegex } from "../../host/regex.ts";
import { anyOf, isStartOf, markersIn, matchAt, patternOf, PROBE, search } from "./framing.ts";
import type { ObjectCall } from "./learn-calls.ts";
import type { ReplyFormat } from "./learn.ts";
import { type Problem, problem } from "./problems.ts";
import { readCall } from "./read-call.ts";
import type { ReplyText } from "./reply.ts";
import type { Schemas } from "./schema.ts";
import type { FunctionCall } from "./writer.ts";

type CallsFormat = NonNullable<ReplyFormat["calls"]>;

/** Calls that stand together. What lies from `end` on is content again, and the search goes on at `resume`. */
interface CallList {
  start: number;
  end: number;
  resume: number;
  calls: FunctionCall[];
  problems: Problem[];
}

/** Within prose, an object may be a call if it starts with one of a call's fields. */
export function objectSign({ paths }: ObjectCall): string {
  return `\\{(?=\\s*["']${anyOf([paths.name[0], paths.arguments[0], "type"])}["'])`;
}

/** The next calls from `from` on. `isFirst` says that only reasoning stands before that index. */
export function nextList(
  { calls, contentOpens }: ReplyFormat,
  reply: ReplyText,
  from: number,
  isFirst: boolean,
  schemas: Schemas,
): CallList | undefined {
  const format = calls!;
  const { text } = reply;
  const isBare = format.opens.includes("");
  const signs = [
    anyOf(format.signs),
    ...isBare && format.call.style === "object" ? [objectSign(format.call)] : [],
  ].join("|");
  const opensContent = matchAt(`${anyOf(contentOpens)}(?![\\w.-])`, text, from);
  let sign = isFirst && isBare && !opensContent ? { start: from, end: from } : search(signs, text, from);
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
      const resume = failed.rule === "cut-call" ? text.length : Math.max(sign.end, sign.start + 1);
      return { start: sign.start, end: sign.start, resume, calls: [], problems: [failed] };
    }
  }
}

/** Whether prose goes on after a call's marker, which is then only mentioned. */
export function isMention({ call }: CallsFormat, rest: string, { stopped }: ReplyText): boolean {
  if (!stopped && call.style !== "object" && /^\s*\S*$/.test(rest)) return false;
  return /^(?:[`'".,;:)]+(?:\s|$)| \p{L}+[ .,])/u.test(rest);
}

/** Whether the text starts as a call does, in a format that has no marker for calls. */
function startsCall({ core }: CallsFormat, rest: string, { stopped }: ReplyText, schemas: Schemas): boolean {
  const head = core.slice(0, core.indexOf(PROBE.key));
  const upToName = head.slice(0, head.indexOf(PROBE.name));
  const start = rest.slice(0, 1000);
  return [...schemas.keys()].some((name) =>
    matchAt(patternOf(upToName, { [PROBE.id]: "\\w+" }) + `${escapeRegex(name)}(?![\\w -])`, start, 0) ||
    (!stopped && isStartOf(`${upToName}${name}.`, start))
  ) || Boolean(matchAt(patternOf(head.replace(/["']$/, ""), { [PROBE.name]: "[\\w.-]+" }), start, 0));
}

/** Why the text, which starts as a call, could not be read. */
function failure(format: CallsFormat, { stopped }: ReplyText, text: string): Problem {
  const closer = markersIn(format.closes[0] + ("foot" in format.call ? format.call.foot : "")).at(-1);
  const isClosed = stopped || (closer !== undefined && text.trimEnd().endsWith(closer));
  if (!isClosed) return problem("cut-call", text.trim());
  return problem(format.breaksJson ? "arguments-not-json" : "bad-call", text.trim());
}

function readList(
  format: CallsFormat,
  reply: ReplyText,
  start: number,
  first: number,
  schemas: Schemas,
): CallList {
  const { text } = reply;
  const list: CallList = { start, end: start, resume: text.length, calls: [], problems: [] };
  let read = readCall(format, text, first, schemas);
  while (read) {
    const next = matchAt(anyOf(format.nexts), text, read.end);
    const following = next && readCall(format, text, next.end, schemas);
    const close = matchAt(anyOf(format.closes), text, read.end);
    // If the format closes each call with a marker, a whole object without that marker is not yet a whole call.
    const [marker] = markersIn(format.closes[0]);
    const isWhole = format.call.style !== "object" || next || close || !marker ||
      !format.nexts.some((one) => one.startsWith(marker));
    if (!isWhole) break;
    list.calls.push(read.call);
    list.problems.push(...read.problems);
    list.end = close?.end ?? read.end;
    const isBroken = next && !following && !format.closes[0] &&
      startsCall(format, text.slice(next.end), reply, schemas);
    if (!following && close && !isBroken) return { ...list, resume: close.end };
    read = following;
  }
  if (list.calls.length) list.problems.push(failure(format, reply, text.slice(list.end)));
  return list;
}
