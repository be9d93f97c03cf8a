/**
 * Gives events for a reply in a learnt format. The reader decides what each part is. This file only finds out how much
 * of the text is certain already, and holds back the rest.
 */
import { escapeRegex } from "../../host/regex.ts";
import { type Message } from "../../messages/messages.ts";
import type { EventStream, ResponseEvent } from "./events.ts";
import { after, anyOf, markersIn, patternOf, PROBE, withoutEndings } from "./framing.ts";
import type { ReplyFormat } from "./learn.ts";
import { toToolCall } from "./message.ts";
import { END, partialOf } from "./partial.ts";
import { isQuoted } from "./quoting.ts";
import { isMention, nextList, objectSign } from "./read-list.ts";
import { readReply } from "./read.ts";
import type { ReplyText } from "./reply.ts";
import type { Schemas } from "./schema.ts";
import { probeCall } from "./writer.ts";

const [REASONING, CONTENT, CALLS] = ["reasoning_content", "content", "tool_calls"];
const WORD = "[\\w.:-]+";
/** Text that makes a quotation of whatever stands before it, if that can be one. */
const QUOTING_SEQUEL = '" word ` `` ```';
/** This many characters after a call's marker show whether prose only mentions it. */
const MENTION_LENGTH = 24;

/** The patterns of a call's start: anywhere, and as the first thing in the content. */
function callPatterns({ calls }: ReplyFormat): { anywhere: string; first: string } {
  if (!calls) return { anywhere: "(?!)", first: "(?!)" };
  const head = calls.call.style === "object"
    ? objectSign(calls.call)
    : patternOf(calls.core.split(PROBE.key)[0].split(PROBE.name)[0] + PROBE.name, {
      [PROBE.name]: WORD,
      [PROBE.id]: WORD,
    }) + "\\s*[^\\w\\s.,:;!?'’-]";
  const marked = calls.signs.filter((sign) => markersIn(sign).length);
  const isBare = calls.opens.includes("");
  const opens = calls.opens.filter((open) => open || calls.call.style === "object");
  return { anywhere: `${anyOf(marked)}|${anyOf(opens)}\\s*${head}`, first: isBare ? head : "(?!)" };
}

export class LearntStream implements EventStream {
  readonly #format: ReplyFormat;
  readonly #schemas: Schemas;
  readonly #endings: string[];
  readonly #asReply: (text: string) => ReplyText;
  readonly #call: RegExp;
  readonly #firstCall: RegExp;
  readonly #unfinishedFirstCall: RegExp;
  readonly #reasoningEnd: RegExp;
  /** Matches the end of a text, where that is a marker or may become one. */
  readonly #unfinished: RegExp;
  /** The marker that ends a list of calls. Without one, calls are known only at the end of the reply. */
  readonly #callsEnd?: string;

  #events: ResponseEvent[] = [];
  /** `between` is before or after the reasoning. While `waiting`, only the end of the reply can tell what the text is. */
  #state: "between" | "reasoning" | "content" | "call" | "after call" | "waiting" = "between";
  #passed = "";
  #pending = "";
  #openField?: string;
  #sent: Record<string, string> = { [REASONING]: "", [CONTENT]: "", [CALLS]: "" };
  #closed: Record<string, unknown> = {};
  #closedCalls = 0;

  /** `asReply` makes a reply of the text that was fed. `endings` are the texts that may end it. */
  constructor(
    format: ReplyFormat,
    schemas: Schemas,
    endings: string[],
    asReply: (text: string) => ReplyText,
  ) {
    this.#format = format;
    this.#schemas = schemas;
    this.#endings = endings;
    this.#asReply = asReply;
    const { reasoning, calls, contentOpens, header, markers } = format;
    const { anywhere, first } = callPatterns(format);
    const framings = [reasoning?.open ?? "", reasoning?.close ?? "", header, ...contentOpens];
    const patterns = [
      anywhere,
      anyOf(framings.filter((one) => markersIn(one).length)),
      ...[...endings, ...markers, reasoning?.close.trim()].flatMap((one) => one ? [escapeRegex(one)] : []),
    ];
    this.#call = new RegExp(anywhere);
    this.#firstCall = new RegExp(`^\\s*(?:${first})`);
    this.#unfinishedFirstCall = new RegExp(
      `^\\s*(?:${partialOf([first, anyOf(framings), anyOf(contentOpens)].join("|"))})\\s*${END}`,
    );
    this.#reasoningEnd = new RegExp(reasoning ? escapeRegex(reasoning.close.trim()) : "(?!)");
    this.#unfinished = new RegExp(`(?:${partialOf(patterns.join("|"))})\\s*${END}|[\\ud800-\\udbff]${END}`);
    const tail = calls && after(format.write({ calls: [probeCall()] }), PROBE.value);
    this.#callsEnd = markersIn(tail ?? "").filter((marker) => tail!.trimEnd().endsWith(marker)).at(-1);
  }

  feed(chunk: string): ResponseEvent[] {
    this.#pending += chunk;
    for (let before = ""; before !== this.#state;) {
      before = this.#state;
      if (this.#state === "between") this.#findPart();
      else if (this.#state === "reasoning") this.#continueReasoning();
      else if (this.#state === "content") this.#continueContent();
      else if (this.#state === "call") this.#continueCall();
      else if (this.#state === "after call") this.#findNextCall();
    }
    return this.#events.splice(0);
  }

  end(message: Message): ResponseEvent[] {
    const calls = (message.tool_calls ?? []).slice(this.#closedCalls);
    if (this.#openField === CALLS) {
      this.#send(CALLS, withoutEndings(this.#pending, this.#endings));
      this.#closeCalls(calls.length ? calls.splice(0) : [null]);
    }
    this.#complete(REASONING, String(message.reasoning_content ?? ""));
    this.#complete(CONTENT, String(message.content ?? ""));
    this.#closeCalls(calls);
    return this.#events.splice(0);
  }

  /** How much of the pending text before `limit` cannot turn out to be a marker, or the whitespace before one. */
  #certainLength(limit = this.#pending.length): number {
    const start = Math.min(limit, this.#pending.search(this.#unfinished));
    return withoutEndings(this.#pending.slice(0, start), this.#endings).trimEnd().length;
  }

  #take(length: number): string {
    const text = this.#pending.slice(0, length);
    this.#passed += text;
    this.#pending = this.#pending.slice(length);
    return text;
  }

  #read(length: number) {
    const reply = this.#asReply(this.#passed + this.#pending.slice(0, length));
    const parts = readReply(
      { ...this.#format, calls: undefined },
      { ...reply, stopped: false },
      this.#schemas,
    );
    // The reader trims reasoning, and so a block that is still open is known by its problem.
    const isReasoning = parts.problems.some(({ rule }) => rule === "cut-reasoning");
    return { ...parts, isReasoning };
  }

  /** Has the reader take the framing off the start of a part. From then on, the part's text is passed on as it is. */
  #findPart(): void {
    const closer = this.#reasoningEnd.exec(this.#pending);
    const call = this.#nextCall();
    const isCloserFirst = closer &&
      (!call || closer.index < call.index || this.#read(call.index).isReasoning);
    if (isCloserFirst && this.#passReasoningEnd()) return this.#findPart();
    if (this.#unfinishedFirstCall.test(this.#pending)) return;
    const isCallFirst = this.#firstCall.test(this.#pending);
    const length = isCallFirst
      ? 0
      : this.#certainLength(Math.min(call?.index ?? Infinity, closer?.index ?? Infinity));
    const { reasoning, content, isReasoning } = this.#read(length);
    const isText = content.trim() &&
      ![...this.#format.markers, ...this.#format.contentOpens].includes(content.trim());
    if (isReasoning ? reasoning : isText) {
      this.#take(length);
      this.#send(isReasoning ? REASONING : CONTENT, isReasoning ? reasoning : content);
      this.#state = isReasoning ? "reasoning" : "content";
    } else if (isReasoning && (call || isCallFirst)) this.#state = "waiting";
    else if (isCallFirst) this.#startCall(0);
    else if (call) this.#startCall(call.index);
  }

  #continueReasoning(): void {
    const closer = this.#reasoningEnd.exec(this.#pending);
    this.#send(REASONING, this.#take(this.#certainLength(closer?.index)));
    if (closer) this.#state = this.#passReasoningEnd() ? "between" : "waiting";
  }

  /** Closes the reasoning at the first closer, if the reader takes that for its end. */
  #passReasoningEnd(): boolean {
    const closer = this.#reasoningEnd.exec(this.#pending)!;
    const length = closer.index + closer[0].length;
    const { reasoning, content, isReasoning } = this.#read(length);
    if (content.trim() || isReasoning) return false;
    this.#take(length);
    this.#complete(REASONING, reasoning);
    return true;
  }

  #nextCall(): RegExpExecArray | null {
    return this.#call.exec(this.#pending);
  }

  #continueContent(): void {
    for (let call; (call = this.#nextCall());) {
      const before = this.#sent[CONTENT] + this.#pending.slice(0, call.index);
      const rest = this.#pending.slice(call.index + call[0].length);
      const isProse = isQuoted(before, "") ||
        isMention(this.#format.calls!, rest, { text: "", stopped: false, given: 0 });
      if (isProse) {
        this.#send(CONTENT, this.#take(call.index + call[0].length));
        continue;
      }
      this.#send(CONTENT, this.#take(this.#certainLength(call.index)));
      if (rest.length < MENTION_LENGTH && !/[{<=(\n]/.test(rest)) return;
      if (isQuoted(before, QUOTING_SEQUEL)) this.#state = "waiting";
      else this.#startCall(this.#nextCall()!.index);
      return;
    }
    this.#send(CONTENT, this.#take(this.#certainLength()));
  }

  #startCall(index: number): void {
    this.#take(index);
    this.#passed = this.#sent[CALLS] = "";
    this.#open(CALLS);
    this.#state = "call";
  }

  #continueCall(): void {
    const marker = this.#callsEnd;
    for (let at; marker && (at = this.#pending.indexOf(marker)) >= 0;) {
      this.#send(CALLS, this.#take(at + marker.length));
      const reply = { text: this.#passed, stopped: true, given: 0 };
      const list = nextList(this.#format, reply, 0, true, this.#schemas);
      // The marker may stand inside an argument, and then the call goes on.
      if (!list?.calls.length || list.problems.length || list.start > 0) continue;
      this.#closeCalls(list.calls.map((call) => toToolCall(call, this.#schemas)));
      this.#state = "after call";
      return;
    }
    this.#send(CALLS, this.#take(this.#certainLength()));
  }

  /** Text after a call is joined to the content in ways that depend on what follows, so it waits for the end. */
  #findNextCall(): void {
    const call = this.#nextCall();
    if (call && !this.#pending.slice(0, call.index).trim()) this.#startCall(call.index);
    else if (this.#certainLength()) this.#state = "waiting";
  }

  #open(field: string): void {
    if (this.#openField === field) return;
    if (this.#openField) this.#close(this.#sent[this.#openField]);
    this.#openField = field;
    this.#events.push({ type: "region_open", field });
  }

  #send(field: string, text: string): void {
    if (!text) return;
    this.#open(field);
    this.#sent[field] += text;
    this.#events.push({ type: "region_chunk", field, text, dirty: field === CALLS });
  }

  #close(value: unknown): void {
    this.#events.push({ type: "region_close", field: this.#openField!, value });
    this.#closed[this.#openField!] = value;
    this.#openField = undefined;
  }

  #closeCalls(calls: unknown[]): void {
    for (const call of calls) {
      this.#open(CALLS);
      this.#close(call);
      this.#closedCalls++;
    }
  }

  /** Sends what a field still lacks, and closes it with its whole value. */
  #complete(field: string, value: string): void {
    if (this.#openField !== field && (this.#closed[field] ?? "") === value) return;
    this.#open(field);
    if (value.startsWith(this.#sent[field])) this.#send(field, value.slice(this.#sent[field].length));
    this.#close(value);
  }
}
