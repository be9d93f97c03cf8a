/**
 * Learns how a template writes a reply. The template is given probe replies with made-up values, and the text that
 * it writes between those values is the format. No rule here depends on a model's name.
 *
 *     <|im_start|>assistant↵<think>↵REASONING↵</think>↵↵CONTENT↵<tool_call>↵{"name": …}↵</tool_call><|im_end|>
 *     └────── header ──────┘└ open ┘         └ close ┘         └ call open ┘           └── close ──┘└ ending ┘
 */
import { lastMarker, MARKER, sharedStart } from "../markers.ts";
import {
  after,
  before,
  between,
  longestFirst,
  markersIn,
  patternOf,
  PROBE,
  withoutEndings,
} from "./framing.ts";
import { type CallFormat, learnCalls } from "./learn-calls.ts";
import { type Parts, probeCall, sharedHeader, type Writer, type WriterInput, writerOf } from "./writer.ts";

export interface ReplyFormat {
  /** Gives a reply as the model would write it, from its header to its stop. */
  write(parts: Partial<Parts>): string | undefined;
  header: string;
  /** The texts after which a reply starts in a prompt. */
  anchors: string[];
  /** The start of the reply that the generation prompt writes itself, such as `<think>`. */
  opened: string;
  /** The stop markers and other texts that may end a reply, the longest first. */
  endings: string[];
  reasoning?: ReasoningFormat;
  reasoningField?: string;
  /** The texts that may open the content. */
  contentOpens: string[];
  /** The whitespace before and after the content of a plain reply. */
  padding: [string, string];
  /** `opens` are the texts that may open a call, and `signs` their starts, which show that a call is meant. */
  calls?: CallFormat & { opens: string[]; signs: string[] };
  /** Markers that the template writes around calls only. They are known even if the calls' format is not. */
  callMarkers: string[];
  /** Every marker in the template's source. */
  markers: string[];
}

export interface ReasoningFormat {
  open: string;
  close: string;
  /** Whether the template writes reasoning with no opener. */
  bare: boolean;
  /** Whether it leaves the block out of a reply that has no reasoning. */
  optional: boolean;
}

const { reasoning: REASONING, content: CONTENT } = PROBE;
/** Every value in `PROBE` starts with these letters. */
const PROBE_PREFIX = "zq";
const textBeforeFirstProbe = (text: string | undefined) => before(text, PROBE_PREFIX);

const calls = [probeCall()];
const probes = [{ content: CONTENT }, { calls }, { reasoning: REASONING, content: CONTENT }];

/** The part of a marker's name that it shares with its partner: `a` for `<a>`, `</a>`, `<|a_begin|>` and `<|a_end|>`. */
const stem = (marker: string) => marker.toLowerCase().replace(/begin|start|end|prefix|suffix|[^a-z]/g, "");

/** Finds the texts that may follow the last value of a reply, and are not part of a call. */
function learnEndings({ write }: Writer, header: string): string[] {
  const tail = after(write({ content: CONTENT }), CONTENT) ?? "";
  const endings = [tail];
  const markers = [...tail.matchAll(MARKER)];
  for (const from of [0, ...markers.map(({ index }) => index)]) {
    endings.push(
      tail.slice(from),
      ...markers.map(({ index, 0: marker }) => tail.slice(from, index + marker.length)),
    );
  }
  // A reply with no stop of its own is ended by the first marker of the next turn.
  const nextTurn = after(write({ content: CONTENT }, "user"), CONTENT) ?? "";
  endings.push(...markersIn(nextTurn).slice(0, 1));

  const call = after(write({ calls }), header) ?? "";
  if (!call.includes(PROBE.value)) return longestFirst(endings);
  const bare = withoutEndings(call, longestFirst(endings));
  if (bare !== call) return longestFirst(endings);
  // A call may have a stop of its own: a last marker that closes nothing, or else the first of the result's turn.
  const last = lastMarker(call);
  const closesNothing = last && call.trimEnd().endsWith(last) &&
    markersIn(call).filter((marker) => stem(marker) === stem(last)).length === 1;
  const answered = after(write({ calls }, "tool"), header) ?? "";
  endings.push(...closesNothing ? [last] : markersIn(after(answered, call.trimEnd()) ?? "").slice(0, 1));
  return longestFirst(endings);
}

function learnReasoning(
  write: ReplyFormat["write"],
  opened: string,
  source: string,
): ReasoningFormat | undefined {
  const [withContent, withCalls] = [{ content: CONTENT }, { calls }].map((rest) =>
    write({ reasoning: REASONING, ...rest })
  );
  const open = before(withContent, REASONING) ?? before(withCalls, REASONING);
  const gaps = [between(withContent, REASONING, CONTENT), between(withCalls, REASONING, PROBE.name)]
    .filter((gap): gap is string => Boolean(gap?.trim()));
  const plain = write({ content: CONTENT }) ?? "";
  if (open === undefined || !gaps.length) {
    // Many templates drop the reasoning that their model writes, so its tags appear only in their source.
    const [close, tag] = /<\/([\w:]*think\w*)>/.exec(source) ?? [];
    return close ? { open: `<${tag}>`, close, bare: false, optional: !plain.includes(close) } : undefined;
  }
  let close = gaps.reduce(sharedStart);
  if (gaps.length === 1 || !close.trim()) {
    const [marker] = markersIn(gaps[0]);
    close = marker ? before(gaps[0], marker) + marker + /^\s*/.exec(after(gaps[0], marker)!)![0] : gaps[0];
  }
  const bare = !open.trim();
  return { open: bare ? opened : open, close, bare, optional: !plain.includes(close.trim()) };
}

export function learnReplies(format: WriterInput): ReplyFormat {
  const { template } = format.probe.setting;
  const writer = writerOf(format);

  const leads = probes.flatMap((parts) => textBeforeFirstProbe(writer.write(parts)) ?? []);
  let header = sharedHeader(writer, leads);
  // If every reply has a think block, its opener seems to be part of the header, but it belongs to the reply.
  const last = lastMarker(header);
  const [next] = markersIn(after(leads[0], header) ?? "");
  if (last && next && stem(last) === stem(next)) header = header.slice(0, header.lastIndexOf(last));

  const endings = learnEndings(writer, header);
  function write(parts: Partial<Parts>): string | undefined {
    const reply = after(writer.write(parts), header);
    return reply && withoutEndings(reply, endings);
  }
  const opened = writer.prompt.slice(writer.prompt.lastIndexOf(header) + header.length);
  const reasoning = learnReasoning(write, opened, template);
  const callFormat = learnCalls((...calls) => write({ calls }));

  const { contentOpens, opens } = learnOpeners(write, reasoning, callFormat);

  const plain = write({ content: CONTENT }) ?? "";
  const shared = markersIn(`${header}${plain}${write(probes[2])}${reasoning?.close}${endings}`);
  return {
    write,
    header,
    anchors: anchorsOf(header, withoutEndings(writer.promptAfterResult, [opened.trim()])),
    opened,
    endings,
    reasoning,
    reasoningField: format.reasoningField,
    contentOpens,
    padding: [/\s*$/.exec(before(plain, CONTENT) ?? "")![0], after(plain, CONTENT) ?? ""],
    calls: callFormat &&
      { ...callFormat, opens, signs: opens.filter(Boolean).map((open) => signOf(open, shared)) },
    callMarkers: markersIn(write({ calls }) ?? "").filter((one) =>
      !one.includes(PROBE_PREFIX) && !shared.includes(one)
    ),
    markers: markersIn(template),
  };
}

/** Finds the texts that open the content and a call: whatever stands between that part and the part before it. */
function learnOpeners(write: ReplyFormat["write"], reasoning?: ReasoningFormat, format?: CallFormat) {
  const contentOpens: string[] = [];
  const opens: string[] = [];
  const values = new RegExp(`(${REASONING}|${CONTENT}|${format ? patternOf(format.core) : PROBE.name})`);
  const callsEnd = after(write({ calls }), format?.core ?? "")?.trim() ?? "";
  for (const parts of [...probes, { content: CONTENT, calls }, { reasoning: REASONING, calls }]) {
    const pieces = (write(parts) ?? "").split(values);
    for (let i = 1; i < pieces.length; i += 2) {
      const gap = (reasoning && after(pieces[i - 1], reasoning.close.trim())) ?? pieces[i - 1];
      const opensReasoning = reasoning?.open.trim() && gap.trim() === reasoning.open.trim();
      if (pieces[i] === REASONING || opensReasoning) continue;
      if (pieces[i] !== CONTENT) opens.push(gap);
      else if (i > 1 && pieces[i - 2].includes(PROBE.name)) contentOpens.push(after(gap, callsEnd) ?? "");
      else contentOpens.push(gap);
    }
  }
  // Where a header has several fields, such as a recipient and a channel, models write them in either order.
  const [field, ...more] = format?.call.style === "named" ? markersIn(format.call.head) : [];
  const [recipient] = opens.filter((open) => open.trim() && !markersIn(open).length);
  if (recipient && more.length) {
    opens.push(...opens.map((open) => open.replace(recipient, () => field + PROBE.words + recipient)));
  }
  return { contentOpens: longestFirst(contentOpens).filter(Boolean), opens: longestFirst(opens) };
}

/** The start of a call's opener, through its first marker that only calls have. Text that has this is meant as a call. */
function signOf(open: string, shared: string[]): string {
  const own = markersIn(open).find((marker) => !shared.includes(marker));
  return own ? before(open, own) + own : open;
}

/** A reply may have another header after a tool's result than after a question. */
function anchorsOf(header: string, afterResult: string): string[] {
  const isSame = !afterResult || afterResult.trimEnd().endsWith(header.trimEnd());
  const fromLastMarker = (text: string) => text.slice(text.lastIndexOf(lastMarker(text) ?? text));
  return (isSame ? [header] : [header, afterResult].map(fromLastMarker)).filter((anchor) => anchor.trim());
}
