/** The last step. The text that the model wrote becomes a message again, which the next prompt can hold. */
import type { Message } from "../core/messages/messages.ts";
import { type RenderOptions, templateVariables } from "../core/format/options.ts";
import { checkValue, TEXT } from "../core/host/options.ts";
import { checkCalls } from "../core/format/response/check-calls.ts";
import { afterAnchor, readDeclared } from "../core/format/response/declared/read.ts";
import { DeclaredStream } from "../core/format/response/declared/stream.ts";
import type { EventStream, ResponseEvent } from "../core/format/response/events.ts";
import type { ReplyFormat } from "../core/format/response/learn.ts";
import { explainNearCalls } from "../core/format/response/near-calls.ts";
import { LearntStream } from "../core/format/response/stream.ts";
import { compileTemplate } from "../core/format/response/declared/template.ts";
import { formatFor } from "../core/format/template-format.ts";
import { callsOf, toMessage } from "../core/format/response/message.ts";
import { type Problem, type ResponseProblem, toResponseProblem } from "../core/format/response/problems.ts";
import { readReply } from "../core/format/response/read.ts";
import { endingsOf, replyStartIn, type ReplyText, wholeReply } from "../core/format/response/reply.ts";
import { schemasOf } from "../core/format/response/schema.ts";
import { roundTrip, verifyReply } from "../core/format/response/verify.ts";
import { unboxFloats } from "../core/jinja/json.ts";
import { checkTokenizer, type Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { getChatTemplate } from "./render.ts";

export interface ParseOptions extends RenderOptions {
  /** The prompt, which may have begun the reply. Without it, the template's generation prompt is assumed. */
  prefix?: string | null;
  /** In place of the tokenizer's. With `null`, the format is learnt even if the model describes it. */
  response_template?: object | null;
}

export interface ParsedResponse {
  message: Message;
  /** Empty if all of the text was read, the template writes the message back, and every call fits `tools`. */
  problems: ResponseProblem[];
}

/** Reads a reply that is still coming. */
export interface ResponseParser {
  /** The events for what the prompt wrote of the reply, such as a prefill. */
  readonly initial_events: ResponseEvent[];
  /** Takes the next piece of the reply. Text that may be the start of a marker is held back. */
  feed(chunk: string): ResponseEvent[];
  /** Gives what `parseResponse` gives for all that was fed, and the last events. */
  finalize(): ParsedResponse & { events: ResponseEvent[] };
}

/**
 * Reads a reply's content, reasoning and tool calls: by the model's `response_template` if it has one, or else in the
 * format that its chat template writes. The message is checked by rendering it again, and its calls are
 * checked against `tools`. Run a call only if `problems` is empty.
 *
 * Decode the reply with its special tokens, since many formats mark calls with them.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, parseResponse } from "tokenwalk";
 *
 * const { message, problems } = parseResponse(await loadTokenizer("smollm2"), "The bowline.<|im_end|>");
 * assert.deepEqual(message, { role: "assistant", content: "The bowline." });
 * assert.deepEqual(problems, []);
 * ```
 */
export function parseResponse(
  tokenizer: Tokenizer,
  text: string,
  options: ParseOptions = {},
): ParsedResponse {
  checkTokenizer("parseResponse", tokenizer);
  checkValue("parseResponse: text", text, { ...TEXT, remedy: "the decoded reply" });
  const reader = readerFor("parseResponse", tokenizer, options);
  const reply = reader.format && wholeReply(tokenizer, reader.format, text, options.prefix);
  const { message, problems } = readMessage(reader, text, reply);
  // Calls from a reply that was not read whole would only add problems that follow from the first.
  const found = problems.length ? problems : checkCalls(message, options.tools);
  const explained = explainNearCalls(
    reader.format,
    { message, problems: found },
    Boolean(reply?.stopped),
    reader.schemas,
  );
  const parsed = { message, problems: explained.map(toResponseProblem) };
  unboxFloats(parsed);
  return parsed;
}

/**
 * Reads a reply piece by piece, as Python's `get_response_parser` does, and says which field each piece belongs to.
 * Run a call only after `finalize`, and only if that gives no problem.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { getResponseParser, loadTokenizer } from "tokenwalk";
 *
 * const parser = getResponseParser(await loadTokenizer("smollm2"));
 * assert.deepEqual(parser.feed("A bowline.<|im_"), [
 *   { type: "region_open", field: "content" },
 *   { type: "region_chunk", field: "content", text: "A bowline.", dirty: false },
 * ]);
 * assert.deepEqual(parser.feed("end|>"), []);
 * assert.equal(parser.finalize().message.content, "A bowline.");
 * ```
 */
export function getResponseParser(tokenizer: Tokenizer, options: ParseOptions = {}): ResponseParser {
  checkTokenizer("getResponseParser", tokenizer);
  const { declared, format, schemas, begun } = readerFor("getResponseParser", tokenizer, options);
  const asReply = (text: string) =>
    text.length > begun.length
      ? wholeReply(tokenizer, format!, text.slice(begun.length), options.prefix)
      : { text, stopped: false, given: text.length };
  const stream: EventStream = declared
    ? new DeclaredStream(declared, schemas)
    : new LearntStream(format!, schemas, endingsOf(tokenizer, format!), asReply);
  let text: string | undefined = "";

  function textSoFar(): string {
    if (text === undefined) {
      throw new Error("This parser was finalized. Call getResponseParser for each reply.");
    }
    return text;
  }
  function plain(events: ResponseEvent[]): ResponseEvent[] {
    unboxFloats(events);
    return events;
  }
  return {
    initial_events: plain(stream.feed(begun)),
    feed(chunk) {
      checkValue("feed: chunk", chunk, { ...TEXT, remedy: "the next piece of the decoded reply" });
      text = textSoFar() + chunk;
      return plain(stream.feed(chunk));
    },
    finalize() {
      const parsed = parseResponse(tokenizer, textSoFar(), options);
      text = undefined;
      return { ...parsed, events: plain(stream.end(parsed.message)) };
    },
  };
}

/** The template writes a few probe replies, which show what stands around each value. */
export function replyFormatOf(tokenizer: Tokenizer, options: ParseOptions): ReplyFormat {
  const { prefix: _, response_template: __, ...variables } = templateVariables(options);
  return formatFor(tokenizer, getChatTemplate(tokenizer, options), variables).replies;
}

/** What a reply is read by. There is always a `declared` or a learnt `format`. `begun` is what the prompt wrote of it. */
function readerFor(caller: string, tokenizer: Tokenizer, options: ParseOptions) {
  const { prefix, response_template = tokenizer.response_template } = templateVariables(
    options,
  ) as ParseOptions;
  if (prefix != null) checkValue(`${caller}: prefix`, prefix, { ...TEXT, remedy: "the prompt's text" });
  const declared = response_template == null ? undefined : compileTemplate(response_template);
  const hasTemplate = options.chat_template ?? tokenizer.chat_template;
  const format = declared && !hasTemplate ? undefined : replyFormatOf(tokenizer, options);
  const opened = format?.opened ?? "";
  const begun = declared
    ? afterAnchor(declared, prefix ?? opened)
    : prefix == null
    ? opened
    : replyStartIn(prefix, format!);
  return { declared, format, begun, schemas: schemasOf(options.tools) };
}

function readMessage(
  { declared, format, begun, schemas }: ReturnType<typeof readerFor>,
  text: string,
  reply?: ReplyText,
): { message: Message; problems: Problem[] } {
  if (declared) {
    const { message, problems } = readDeclared(declared, begun + text, schemas);
    const parts = format?.calls && !problems.length && callsOf(message);
    return { message, problems: parts ? roundTrip(format, reply!.text, parts, schemas) : problems };
  }
  const parts = readReply(format!, reply!, schemas);
  const problems = parts.problems.length ? parts.problems : verifyReply(format!, reply!.text, parts, schemas);
  return { message: toMessage(format!, parts, schemas), problems };
}
