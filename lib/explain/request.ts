/** A request's body, or a dataset's row, as the arguments of the steps. */
import { geminiField, geminiSettings } from "../core/messages/apis.ts";
import { mapArguments, type Messages, nextTurn, unwrapJson } from "../core/messages/messages.ts";
import { adaptArguments, type MessageForm } from "../core/format/adapt.ts";
import { formatFor } from "../core/format/template-format.ts";
import type { Diagnostic } from "../core/host/diagnostic.ts";
import type { RenderOptions } from "../core/format/options.ts";
import { RowError } from "../core/messages/row-error.ts";
import { readColumns, readTemplateInputs, type Row } from "../core/messages/shapes.ts";
import { readTrained } from "../core/messages/trained.ts";
import { checkValue, integerFrom, isRecord, oneOf, quote } from "../core/host/options.ts";
import { type Conversation, readConversation } from "../steps/conversation.ts";
import { withTemplateInputs } from "../steps/helpers/template-inputs.ts";
import { getChatTemplate } from "../steps/render.ts";
import { describeTemplate } from "../core/jinja/render.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import type { Ignored } from "./ignored.ts";
import { findRepair } from "./repairs.ts";

export interface ChatRequest {
  conversation: Conversation;
  /** For `render`, `trace` or `fit`. */
  options: RenderOptions;
  /** The most tokens that the body allows the reply. It is absent if there is no limit. */
  max_tokens?: number;
  /** Template variables that are in a place where a server would not look for them. */
  ignored: Ignored[];
  /** The fields under `extra_body`. They are read, though a server would not find them there. */
  extra_body?: string[];
  warnings: string[];
}

export interface RequestOptions extends RenderOptions {
  /** How the prompt ends: with a new reply's header, with the last message closed, or inside it. */
  as?: "serving" | "training" | "prefill";
}

const ENDINGS: Record<string, RenderOptions> = {
  serving: { add_generation_prompt: true },
  training: { add_generation_prompt: false },
  prefill: { add_generation_prompt: false, continue_final_message: true },
};
export const ENDING = oneOf(...Object.keys(ENDINGS));

/** The template variables that belong at the top level of a body. */
const TOP_LEVEL =
  /^(messages|system|tools|functions|documents|add_generation_prompt|continue_final_message)$/;

/** Whether a row has a field that only a request to a server has. */
export function isRequestBody(row: Row): boolean {
  const fields = [
    "add_generation_prompt",
    "continue_final_message",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "n_predict",
    "generationconfig",
    "stream",
  ];
  return fields.some((name) => row[name] != null);
}

/**
 * Reads an OpenAI-style request body as a server does. Besides the conversation, that settles how the prompt ends:
 * with a new reply's header, unless the last message is a reply or the body says otherwise. `options` override the body.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, readRequest, render } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const body = { messages: [{ role: "user", content: [{ type: "text", text: "Hi" }] }], max_tokens: 20 };
 * const { conversation, options } = readRequest(tokenizer, body);
 * assert.ok(render(tokenizer, conversation, options).text.endsWith("Hi<|im_end|>\n<|im_start|>assistant\n"));
 * ```
 */
export function readRequest(
  tokenizer: Tokenizer,
  body: unknown,
  { as, ...given }: RequestOptions = {},
): ChatRequest {
  if (as !== undefined) checkValue("as", as, ENDING);
  const row = readColumns(body);
  const settings = { chat_template: row.chat_template, ...given } as RenderOptions;
  const template = getChatTemplate(tokenizer, { tools: readTemplateInputs(row).tools, ...settings });
  const { literals, variables } = describeTemplate(template);
  const [stored, warnings] = readOrPassOn(row, literals);
  const conversation = as === "training"
    ? stored
    : asServed(stored, row, variables, () =>
      formatFor(tokenizer, template, withTemplateInputs(stored, settings)));
  warnings.push(...unseenInput(conversation).map(({ message }) => message), ...brokenArguments(conversation));

  const { add_generation_prompt, continue_final_message } = row as RenderOptions;
  const opens = !continue_final_message && nextTurn(conversation.messages).add_generation_prompt;
  const ending = as
    ? ENDINGS[as]
    : { add_generation_prompt: add_generation_prompt ?? opens, continue_final_message };
  const options = { ...ending, ...settings };
  const repair = !conversation.rejected && findRepair(tokenizer, row.messages, conversation, options);
  if (repair) warnings.push(repair.message);

  const max_tokens = readMaxTokens(row);
  const supplied = withTemplateInputs(conversation, settings);
  const ignored = variables
    .filter((name) => row[name] != null && !(name in supplied) && !TOP_LEVEL.test(name))
    .map((path): Ignored => {
      const message = `${path} has no effect at the top of the body. Move it into chat_template_kwargs.`;
      return { kind: "wrong layer", path, message };
    });
  if (!isRecord(row.extra_body)) return { conversation, options, max_tokens, ignored, warnings };
  warnings.push(
    "Only OpenAI's client unpacks extra_body. In a raw request a server ignores it, so move its fields to the top.",
  );
  return { conversation, options, max_tokens, ignored, warnings, extra_body: Object.keys(row.extra_body) };
}

function readMaxTokens(row: Row): number | undefined {
  const room = row.max_completion_tokens ?? row.max_tokens ?? row.max_output_tokens ?? row.n_predict ??
    Object(row.options).num_predict ??
    geminiField(geminiSettings(row) ?? {}, "maxOutputTokens");
  // `valueOf` reads 100.0 as 100. In llama.cpp and Ollama, -1 is no limit, and -2 is the rest of the context.
  const max_tokens = room?.valueOf() as number | undefined;
  if (max_tokens === undefined || max_tokens === -1 || max_tokens === -2) return undefined;
  checkValue("max_tokens", max_tokens, { ...integerFrom(0), remedy: "a whole number, or -1 for no limit" });
  return max_tokens;
}

/**
 * How much a body asks the model to think: by Ollama's `think`, Anthropic's `thinking`, Gemini's budget, or OpenAI's
 * effort, which Ollama and vLLM read too.
 */
export function readThinking(row: Row): { enable_thinking?: boolean; reasoning_effort?: string } {
  if (typeof row.think === "boolean") return { enable_thinking: row.think };
  const { type } = Object(row.thinking);
  if (type === "enabled" || type === "disabled") return { enable_thinking: type === "enabled" };
  const budget = geminiField(
    Object(geminiField(geminiSettings(row) ?? {}, "thinkingConfig")),
    "thinkingBudget",
  );
  if (budget != null) return { enable_thinking: Number(budget) !== 0 };
  // A dataset may have the reasoning itself in a column of such a name.
  const effort = [row.think, Object(row.reasoning).effort, row.reasoning_effort].find((value) =>
    typeof value === "string" && /^(none|minimal|low|medium|x?high|max)$/.test(value)
  );
  return effort ? { enable_thinking: effort !== "none", reasoning_effort: effort } : {};
}

/** What servers do to a request, and trainers do not: they set the variables for thinking, and convert arguments. */
function asServed(stored: Conversation, row: Row, known: string[], format: () => MessageForm): Conversation {
  const thinking = Object.entries(readThinking(row)).filter(([name]) => known.includes(name));
  return {
    ...stored,
    variables: { ...Object.fromEntries(thinking), ...stored.variables },
    messages: stored.messages.map((message) =>
      mapArguments(message, (given) => adaptArguments(given, format()))
    ),
  };
}

/** Servers refuse such a call, and a template that wants an object fails with no word of the call. */
function brokenArguments({ messages }: Conversation): string[] {
  const warnings: string[] = [];
  messages.forEach((message, i) =>
    mapArguments(message, (given) => {
      if (typeof given !== "string" || given === "" || isRecord(unwrapJson(given).value)) return;
      warnings.push(
        `messages[${i}] has a call with the arguments ${quote(given)}. Write them as a JSON object.`,
      );
    })
  );
  return warnings;
}

/** A note for each field, such as `previous_response_id`, with which a server adds to the prompt. */
export function unseenInput({ remarks }: Conversation): Diagnostic[] {
  return remarks?.filter(({ rule }) => rule === "input-on-server") ?? [];
}

/** Messages that we cannot read may still suit the template, as they would in Python. They go to it as they are. */
function readOrPassOn(row: Row, roles: string[]): [Conversation, warnings: string[]] {
  try {
    return [readConversation(row, { roles, as_stored: true }), []];
  } catch (error) {
    const isList = Array.isArray(row.messages) && row.messages.length > 0 && !row.system &&
      row.messages.every((one) => isRecord(one) && typeof one.role === "string");
    if (!(error instanceof RowError && isList)) throw error;
    const messages = [...row.messages as Messages];
    const trained = messages.map(readTrained);
    return [{
      messages,
      ...readTemplateInputs(row),
      trained,
      shape: "messages",
      remarks: [],
      as_stored: true,
    }, [
      error.message,
    ]];
  }
}
