/** The whole walk in one call: messages → template → IDs → generation → text → message. */
import { generateSteps, type Step } from "./generate.ts";
import type { Model } from "../core/model/load.ts";
import { GENERATE_RULES, type GenerateOptions } from "../core/model/settings.ts";
import { warn } from "../core/host/options.ts";
import { decodeStream } from "./decode.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import {
  checkMessages,
  type Message,
  type Messages,
  nextTurn,
  REASONING_FIELDS,
} from "../core/messages/messages.ts";
import type { RenderOptions } from "../core/format/options.ts";
import { type ParsedResponse, type ParseOptions, parseResponse } from "./parse.ts";
import { runPipeline } from "./pipeline.ts";

export interface ReplyOptions
  extends RenderOptions, Omit<GenerateOptions, "return_dict_in_generate" | "output_scores"> {
  sanitize_control_tokens?: boolean;
  response_template?: object | null;
  /** Called with each piece of text as it is generated. No piece holds half a character. */
  on_text?: (text: string) => void;
}

/** `message` and `problems` are what `parseResponse` makes of the reply, any prefill included. */
export interface ChatReply extends ParsedResponse {
  /** The new text, without special tokens. */
  text: string;
  /** The conversation with the reply appended, or with its prefill continued. It can be sent again. */
  messages: Message[];
  prompt: string;
  input_ids: number[];
  new_ids: number[];
  steps: Step[];
}

/** What Python's pipeline allows a reply when nothing else does. */
const DEFAULT_NEW_TOKENS = 256;

/**
 * Takes one conversation through every step, and gives the model's reply. A final assistant's message is continued.
 * Options that `generate` knows go to it, and the rest to the template.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { chat, loadModel, loadTokenizer } from "tokenwalk";
 *
 * const messages = [{ role: "user", content: "What is the capital of France?" }];
 * const { text } = await chat(await loadModel("smollm2"), await loadTokenizer("smollm2"), messages);
 * assert.equal(text, "The capital of France is Paris.");
 * ```
 */
export async function chat(
  model: Model,
  tokenizer: Tokenizer,
  messages: Messages,
  { on_text, response_template, ...options }: ReplyOptions = {},
): Promise<ChatReply> {
  checkMessages(messages);
  const pick = (generates: boolean) =>
    Object.fromEntries(
      Object.entries(options).filter(([name]) => Object.hasOwn(GENERATE_RULES, name) === generates),
    );
  const prefill = options.continue_final_message ??
    (!options.add_generation_prompt && nextTurn(messages).continue_final_message);
  const forTemplate = { add_generation_prompt: !prefill, ...pick(false), continue_final_message: prefill };
  const limited = options.max_length ?? options.max_new_tokens ?? model.generation_config.max_new_tokens;
  const forModel = {
    tokenizer,
    ...pick(true),
    ...(limited == null && { max_new_tokens: DEFAULT_NEW_TOKENS }),
  };

  const { prompts: [prompt], batch } = runPipeline(tokenizer, messages, forTemplate);
  const [[input_ids], [attention_mask]] = [batch.input_ids, batch.attention_mask];
  // People read the reply without its special tokens. The parser needs them, since they may mark a call.
  const [stream, rawStream] = [true, false].map((skip_special_tokens) =>
    decodeStream(tokenizer, { skip_special_tokens })
  );
  // A SentencePiece decoder drops the space at the start of a text, but a prefill's next word needs its space.
  if (prefill) input_ids.forEach((id) => [stream, rawStream].forEach((one) => one.push(id)));
  const steps: Step[] = [];
  let text = "";
  const emit = (piece: string) => {
    text += piece;
    if (piece) on_text?.(piece);
  };
  for await (const step of generateSteps(model, { input_ids, attention_mask }, forModel)) {
    steps.push(step);
    emit(stream.push(step.id));
  }
  emit(stream.end());

  const new_ids = steps.map(({ id }) => id);
  const raw = new_ids.map((id) => rawStream.push(id)).join("") + rawStream.end();
  const { message, problems } = parse(tokenizer, raw, {
    ...forTemplate,
    response_template,
    prefix: prompt.text,
  });

  // A plain answer joins the history as its text. So does a reply that was cut, which can then be continued.
  const hasParts = !problems.length && ["tool_calls", ...REASONING_FIELDS].some((field) => message[field]);
  const [earlier, begun] = prefill ? [messages.slice(0, -1), messages[messages.length - 1]] : [messages];
  const asText = begun
    ? continued(begun, prefill === true ? "content" : prefill as string, text)
    : { role: "assistant", content: text };
  const history = [...earlier, hasParts ? { ...asText, content: "", ...message } : asText];
  return { text, message, problems, messages: history, prompt: prompt.text, input_ids, new_ids, steps };
}

/** A fault in the model's own response_template must not cost the reply. */
function parse(tokenizer: Tokenizer, raw: string, options: ParseOptions): ParsedResponse {
  try {
    return parseResponse(tokenizer, raw, options);
  } catch (error) {
    if (!(error instanceof TypeError) || options.response_template !== undefined) throw error;
    warn(`${error.message} The reply was read without it.`);
    return parseResponse(tokenizer, raw, { ...options, response_template: null });
  }
}

function continued(message: Message, field: string, text: string): Message {
  const value = message[field];
  return { ...message, [field]: Array.isArray(value) ? [...value, { type: "text", text }] : value + text };
}
