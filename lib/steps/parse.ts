/** The last step. The text that the model wrote becomes a message again, which the next prompt can hold. */
import type { Message } from "../chat/messages.ts";
import { type RenderOptions, templateVariables } from "../chat/options.ts";
import { checkValue, TEXT } from "../options.ts";
import { formatOf } from "../response/learn.ts";
import { toMessage } from "../response/message.ts";
import type { ResponseProblem } from "../response/problems.ts";
import { prove } from "../response/prove.ts";
import { readReply } from "../response/read.ts";
import { wholeReply } from "../response/reply.ts";
import { schemasOf } from "../response/schema.ts";
import { checkTokenizer, specialTokens, type Tokenizer } from "../tokens/tokenizer.ts";
import { getChatTemplate } from "./render.ts";

export interface ParseOptions extends RenderOptions {
  /** The prompt, which may have begun the reply. Without it, the template's generation prompt is assumed. */
  prefix?: string | null;
}

export interface ParsedResponse {
  message: Message;
  /** Empty if all of the text was read, and the template writes the message back. */
  problems: ResponseProblem[];
}

/**
 * Reads a reply's content, reasoning and tool calls. The format is learnt from the chat template, and the reading is
 * proved by rendering it again. Decode the reply with its special tokens: in many formats they mark the calls.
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
export function parseResponse(tokenizer: Tokenizer, text: string, given: ParseOptions = {}): ParsedResponse {
  checkTokenizer("parseResponse", tokenizer);
  checkValue("parseResponse: text", text, { ...TEXT, remedy: "the decoded reply" });
  const { prefix, ...variables } = templateVariables(given) as ParseOptions;
  if (prefix != null) checkValue("parseResponse: prefix", prefix, { ...TEXT, remedy: "the prompt's text" });
  const schemas = schemasOf(given.tools);

  const template = getChatTemplate(tokenizer, given);
  const format = formatOf({
    template,
    variables: { ...specialTokens(tokenizer), documents: null, ...variables },
  });
  const reply = wholeReply(tokenizer, format, text, prefix);
  const reading = readReply(format, reply, schemas);
  const problems = reading.problems.length ? reading.problems : prove(format, reply.text, reading, schemas);
  return { message: toMessage(format, reading, schemas), problems };
}
