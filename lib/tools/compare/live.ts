/** One request, through our steps and through a live server. */
import { type RenderOptions, templateVariables } from "../../core/format/options.ts";
import { resultText } from "../../core/messages/apis.ts";
import { mapArguments } from "../../core/messages/messages.ts";
import { readColumns } from "../../core/messages/shapes.ts";
import { type ChatRequest, readRequest, readThinking, type RequestOptions } from "../../explain/request.ts";
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import { isRecord } from "../../core/host/options.ts";
import { withTemplateInputs } from "../../steps/helpers/template-inputs.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type Cause, diagnose, type Difference, toDifference } from "./causes.ts";
import { compareTokens, type Comparison, traceOf, unseenDifferences } from "./compare.ts";
import { readTokens } from "./foreign.ts";
import { ReplyError } from "./http.ts";
import { distance } from "./rewrites.ts";
import type { Body, Server, ServerAnswer } from "./servers.ts";

export interface ServerComparison extends Partial<Comparison> {
  same: boolean;
  /** What the server told. With a count alone, there are none of `diff`'s other fields. */
  compared: "ids" | "text" | "count";
  counts: { ours: number; theirs: number };
  differences: Difference[];
  warnings: string[];
}

/** No template adds this much to a prompt. The limit keeps the work of a comparison in proportion to the request. */
const MOST_ADDED = 250_000;

/** A server always generates. llama.cpp and Ollama continue a final reply, and the others open a new one. */
function endingOf({ kind }: Server, row: Body, { conversation }: ChatRequest): RequestOptions["as"] {
  if (row.add_generation_prompt != null || row.continue_final_message != null) return undefined;
  const last = conversation.messages.at(-1);
  const isOpen = last?.role === "assistant" && last.content && !last.tool_calls;
  return isOpen && (kind === "llama.cpp" || kind === "Ollama") ? "prefill" : "serving";
}

/** An OpenAI-style body goes as it was written, mistakes and all. Any other shape goes as its messages. */
function bodyToSend(body: unknown, { conversation, options }: ChatRequest, given: RequestOptions): Body {
  const { messages, variables, shape } = conversation;
  const { tools } = withTemplateInputs(conversation, options);
  const isAsWritten = isRecord(body) && Array.isArray(body.messages) && shape === "messages" && !body.system;
  const { enable_thinking: think, reasoning_effort } = readThinking(readColumns(body));
  const sent: Body = isAsWritten ? { ...body } : {
    // OpenAI's API takes arguments only as a string.
    messages: messages.map((message) => mapArguments(message, resultText)),
    tools,
    chat_template_kwargs: variables,
    ...reasoning_effort ? { reasoning_effort } : { think },
  };
  if (given.tools) sent.tools = given.tools;
  const { as, ...rest } = given;
  const added = templateVariables(rest as RenderOptions);
  if (Object.keys(added).length) {
    sent.chat_template_kwargs = { ...sent.chat_template_kwargs as Body, ...added };
  }
  if (as === "training" || as === "prefill") sent.add_generation_prompt = false;
  if (as === "prefill") sent.continue_final_message = true;
  return sent;
}

const countDifference = (ours: number, theirs: number): Diagnostic<Cause> =>
  diagnose("other-count", `We count ${ours} tokens, and the server ${theirs}.`);

function compareAnswer(
  tokenizer: Tokenizer,
  request: ChatRequest,
  answer: ServerAnswer,
): Omit<ServerComparison, "warnings"> {
  const { prompt, tokens, count, template = "" } = answer;
  const { input_ids: ours, text } = traceOf(tokenizer, request);
  const counts = { ours: ours.length, theirs: tokens?.length ?? count! };
  if (prompt === undefined && !tokens) {
    const found = unseenDifferences(request);
    if (counts.ours !== counts.theirs) found.push(countDifference(ours.length, count!));
    return { same: !found.length, compared: "count", counts, differences: found.map(toDifference) };
  }
  if ((prompt?.length ?? 0) > text.length + MOST_ADDED || (tokens?.length ?? 0) > ours.length + MOST_ADDED) {
    throw new ReplyError(
      `The server gave a strange reply: its prompt is longer than ours by more than ${MOST_ADDED} characters or tokens.`,
    );
  }

  const found: Diagnostic<Cause>[] = [];
  let theirs = readTokens(tokenizer, tokens ?? prompt);
  if (tokens && prompt && distance(theirs.text, prompt) > prompt.length + 40) {
    // Their IDs mean nothing in our vocabulary, but their text can still be compared.
    found.push(diagnose("other-vocabulary", "In our vocabulary, their IDs do not spell their text."));
    theirs = readTokens(tokenizer, prompt);
  } else if (prompt !== undefined && tokenizer.bos_token !== null) {
    const { bos_token, bos_token_id } = tokenizer;
    // Ollama shows an added BOS only by a count that is one too many.
    const addsBos = tokens ? tokens[0] === bos_token_id : count === theirs.input_ids.length + 1;
    if (addsBos && ours[0] === bos_token_id && !prompt.startsWith(bos_token)) {
      found.push(diagnose("bos-outside-text", `Its text does not start with ${bos_token}.`));
      if (!tokens) theirs = readTokens(tokenizer, bos_token + prompt);
    }
  }
  if (!tokens && count !== theirs.input_ids.length) {
    found.push(countDifference(theirs.input_ids.length, count!));
  }

  const comparison = compareTokens(tokenizer, request, { ...theirs, template });
  return Object.assign(comparison, {
    same: comparison.same && found.every(({ severity }) => severity === "note"),
    compared: theirs.given === "text" ? "text" as const : "ids" as const,
    counts,
    differences: [...comparison.differences, ...found.map(toDifference)],
  });
}

/**
 * Asks a server what it makes of a request body, and compares that with our own tokens, as `compareTokens` does.
 * Template variables among the `options` go to both sides. `chat_template` and `now` are for ours alone.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer } from "tokenwalk";
 * import { compareWithServer, type Server } from "tokenwalk/serving";
 *
 * // A recorded answer stands in for `await openServer("http://localhost:8080")`.
 * const server: Server = { kind: "OpenAI-style", url: "", caveat: null, ask: () => Promise.resolve({ count: 10 }) };
 * const body = { messages: [{ role: "user", content: "Hi" }] };
 * const { same, counts } = await compareWithServer(await loadTokenizer("smollm2"), server, body);
 * assert.deepEqual([same, counts], [false, { ours: 31, theirs: 10 }]);
 * ```
 */
export async function compareWithServer(
  tokenizer: Tokenizer,
  server: Server,
  body: unknown,
  options: RequestOptions = {},
): Promise<ServerComparison> {
  const as = options.as ?? endingOf(server, readColumns(body), readRequest(tokenizer, body, options));
  const request = readRequest(tokenizer, body, { ...options, as });
  // If our own template refuses the request, the server is not asked.
  traceOf(tokenizer, request);
  const answer = await server.ask(bodyToSend(body, request, options));
  return Object.assign(compareAnswer(tokenizer, request, answer), { warnings: request.warnings });
}
