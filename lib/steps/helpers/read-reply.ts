/** Reads a generated reply. Unlike `parseResponse`, this knows how generation ended and what was asked for. */
import { compileTemplate } from "../../core/format/response/declared/template.ts";
import {
  ASK_AGAIN,
  MORE_TOKENS,
  problem,
  type ResponseProblem,
  toResponseProblem,
} from "../../core/format/response/problems.ts";
import { tryJson } from "../../core/format/response/values.ts";
import { quote, warn } from "../../core/host/options.ts";
import { findValueFault } from "../../core/messages/json-schema.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { Step } from "../generate.ts";
import { type ParsedResponse, type ParseOptions, parseResponse } from "../parse.ts";

/** The endings after which more tokens would not help a reply that is cut. */
const REMEDIES: Record<string, string> = {
  eos_token: ASK_AGAIN,
  stop_string: "A stop string ended it, so change stop_strings.",
  abort: "Send messages again to continue it.",
};

const brokenTemplates = new WeakSet<Tokenizer>();

/** If the model's own `response_template` is broken, the reply is read without it, so that it is not lost. */
export function withUsableTemplate(tokenizer: Tokenizer, options: ParseOptions): ParseOptions {
  if (options.response_template !== undefined || tokenizer.response_template == null) return options;
  try {
    compileTemplate(tokenizer.response_template);
    return options;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    if (!brokenTemplates.has(tokenizer)) warn(`${error.message} The reply was read without it.`);
    brokenTemplates.add(tokenizer);
    return { ...options, response_template: null };
  }
}

/** Only the last step shows whether a reply that looks complete was cut off. With no `stop`, it was aborted. */
export function parseReply(
  tokenizer: Tokenizer,
  raw: string,
  { stop }: Pick<Step, "stop">,
  options: ParseOptions,
): ParsedResponse {
  const { message, problems } = parseResponse(tokenizer, raw, withUsableTemplate(tokenizer, options));
  const isCut = ({ kind }: ResponseProblem) => kind.startsWith("cut_");
  if (stop !== "eos_token" && stop !== "stop_string" && !problems.some(isCut)) {
    const wording = stop ? {} : { message: "The reply was aborted, so it may be incomplete." };
    problems.push(toResponseProblem(problem("cut-reply", raw, wording)));
  }
  const remedy = REMEDIES[stop ?? "abort"] ?? MORE_TOKENS;
  const reword = (one: ResponseProblem) => ({ ...one, message: one.message.replace(MORE_TOKENS, remedy) });
  return { message, problems: problems.map((one) => isCut(one) ? reword(one) : one) };
}

/** A grammar cannot express every keyword of a schema, and a stop string may cut the JSON. So the answer is checked. */
export function checkFormat(
  { message, problems }: ParsedResponse,
  schema?: Record<string, unknown>,
): ResponseProblem[] {
  if (!schema || problems.length || message.tool_calls?.length) return problems;
  const text = String(message.content ?? "");
  const read = tryJson(text);
  const fault = read && findValueFault(read.value, schema, { isTrusted: true });
  if (read && !fault) return [];
  const place = quote(fault?.path.join("."));
  const exact = !fault
    ? "is not JSON"
    : fault.isMissing
    ? `lacks ${place}`
    : `has ${quote(fault.value)}${fault.path.length ? ` for ${place}` : ""}, ${fault.reason}`;
  return [toResponseProblem(problem("bad-format", text, { message: `The reply ${exact}.` }))];
}
