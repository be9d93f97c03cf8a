/** The last step. The text that the model wrote becomes a message again, which the next prompt can hold. */
import type { Message } from "../core/messages/messages.ts";
import { type RenderOptions, templateVariables } from "../core/format/options.ts";
import { checkValue, TEXT } from "../core/host/options.ts";
import { checkCalls } from "../core/format/response/check-calls.ts";
import { readDeclared } from "../core/format/response/declared/read.ts";
import { compileTemplate } from "../core/format/response/declared/template.ts";
import { formatFor } from "../core/format/template-format.ts";
import { callsOf, toMessage } from "../core/format/response/message.ts";
import { type Problem, type ResponseProblem, toResponseProblem } from "../core/format/response/problems.ts";
import { readReply } from "../core/format/response/read.ts";
import { wholeReply } from "../core/format/response/reply.ts";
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
  const { message, problems } = readMessage(tokenizer, text, options);
  unboxFloats(message);
  // Calls from a reply that was not read whole would only add problems that follow from the first.
  const found = problems.length ? problems : checkCalls(message, options.tools);
  return { message, problems: found.map(toResponseProblem) };
}

function readMessage(
  tokenizer: Tokenizer,
  text: string,
  options: ParseOptions,
): { message: Message; problems: Problem[] } {
  const { prefix, response_template = tokenizer.response_template, ...given } = templateVariables(
    options,
  ) as ParseOptions;
  if (prefix != null) checkValue("parseResponse: prefix", prefix, { ...TEXT, remedy: "the prompt's text" });
  const schemas = schemasOf(options.tools);
  const declared = response_template != null && compileTemplate(response_template);
  if (declared && !(options.chat_template ?? tokenizer.chat_template)) {
    return readDeclared(declared, text, prefix ?? "", schemas);
  }

  // The template writes a few probe replies, which show what stands around each value.
  const format = formatFor(tokenizer, getChatTemplate(tokenizer, options), given).replies;
  const reply = wholeReply(tokenizer, format, text, prefix);

  if (declared) {
    const { message, problems } = readDeclared(declared, text, prefix ?? format.opened, schemas);
    const parts = format.calls && !problems.length && callsOf(message);
    return { message, problems: parts ? roundTrip(format, reply.text, parts, schemas) : problems };
  }
  const parts = readReply(format, reply, schemas);
  const problems = parts.problems.length ? parts.problems : verifyReply(format, reply.text, parts, schemas);
  return { message: toMessage(format, parts, schemas), problems };
}
