/**
 * Learns a template's format of replies: it has the template write probe replies, and keeps what stands between
 * their values. Nothing here knows of any one model.
 *
 *     <|im_start|>assistant↵<think>↵REASONING↵</think>↵↵CONTENT↵<tool_call>↵{"name": …}↵</tool_call><|im_end|>
 *     └────── header ──────┘└ open ┘         └ close ┘         └ call open ┘           └── close ──┘└ ending ┘
 */
import { lastMarker, MARKER, sharedStart } from "../conventions.ts";
import type { TemplateFormat } from "../template-format.ts";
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
import { type Parts, probeCall, sharedHeader, type Writer, writerOf } from "./writer.ts";

export interface Format {
  /** Gives a reply as the model would write it, from its header to its stop. */
  write(parts: Partial<Parts>): string | undefined;
  header: string;
  /** What a reply follows in a prompt, and what the generation prompt writes of the reply itself. */
  anchors: string[];
  opened: string;
  endings: string[];
  reasoning?: ReasoningFormat;
  reasoningField?: string;
  /** What may stand before the content, and the whitespace on either side of it in a plain reply. */
  contentOpens: string[];
  padding: [string, string];
  calls?: CallFormat & { opens: string[]; signs: string[] };
  /** Markers that the template writes around calls only. They are known even if the calls' format is not. */
  callMarkers: string[];
  /** All that its source names. */
  markers: string[];
}

export interface ReasoningFormat {
  open: string;
  close: string;
  /** Whether the template writes reasoning with no opener, and whether it writes a plain reply with no block. */
  bare: boolean;
  optional: boolean;
}

const { reasoning: REASONING, content: CONTENT } = PROBE;
const calls = [probeCall()];
const probes = [{ content: CONTENT }, { calls }, { reasoning: REASONING, content: CONTENT }];

/** `</a>` closes `<a>`, and `<|a_end|>` closes `<|a_begin|>`. */
const stem = (marker: string) => marker.toLowerCase().replace(/begin|start|end|prefix|suffix|[^a-z]/g, "");

/** What can follow the last value of a reply, and is no part of a call. */
function learnEndings({ write, unanswered }: Writer, header: string): string[] {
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
  // Some templates close every prompt with an instruction.
  for (const { index } of unanswered.matchAll(MARKER)) {
    if (call.endsWith(unanswered.slice(index))) endings.push(unanswered.slice(index));
  }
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

function learnReasoning(write: Format["write"], opened: string, source: string): ReasoningFormat | undefined {
  const [withContent, withCalls] = [{ content: CONTENT }, { calls }].map((rest) =>
    write({ reasoning: REASONING, ...rest })
  );
  const open = before(withContent, REASONING) ?? before(withCalls, REASONING);
  const gaps = [between(withContent, REASONING, CONTENT), between(withCalls, REASONING, PROBE.name)]
    .filter((gap): gap is string => Boolean(gap?.trim()));
  const plain = write({ content: CONTENT }) ?? "";
  if (open === undefined || !gaps.length) {
    // Many templates drop the reasoning that their model writes, and name its tags only to find it.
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

export function learnReplies(format: TemplateFormat): Format {
  const { template } = format.probe.setting;
  const writer = writerOf(format);

  const leads = probes.flatMap((parts) => {
    const written = writer.write(parts) ?? "";
    return written.includes("zq") ? [written.slice(0, written.indexOf("zq"))] : [];
  });
  let header = sharedHeader(writer, leads);
  // If every reply has a think block, its opener is shared too, and yet is part of the reply.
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
      !one.includes("zq") && !shared.includes(one)
    ),
    markers: markersIn(template),
  };
}

/** Each part's opener is what stands between it and the part before, whichever that is. */
function learnOpeners(write: Format["write"], reasoning?: ReasoningFormat, format?: CallFormat) {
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
  // Where the name is one of several fields of a header, as with channels, models write them in either order.
  const [field, ...more] = format?.call.style === "named" ? markersIn(format.call.head) : [];
  const [recipient] = opens.filter((open) => open.trim() && !markersIn(open).length);
  if (recipient && more.length) {
    opens.push(...opens.map((open) => open.replace(recipient, () => field + PROBE.words + recipient)));
  }
  return { contentOpens: longestFirst(contentOpens).filter(Boolean), opens: longestFirst(opens) };
}

/** An opener up to its first marker that only calls have: from there on, the text is meant as a call. */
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
