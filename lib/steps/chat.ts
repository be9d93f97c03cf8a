/** The whole walk in one call: messages → template → IDs → generation → text. */
import { generateSteps, type Step } from "../model/generate.ts";
import type { Model } from "../model/load.ts";
import { GENERATE_RULES, type GenerateOptions } from "../model/settings.ts";
import { decodeStream } from "../tokens/decode.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import { checkMessages, type Message, type Messages, nextTurn } from "../chat/messages.ts";
import type { RenderOptions } from "../chat/options.ts";
import { walk } from "./walk.ts";

export interface ReplyOptions
  extends RenderOptions, Omit<GenerateOptions, "return_dict_in_generate" | "output_scores"> {
  sanitize_control_tokens?: boolean;
  /** Called with each piece of text as it is generated. No piece holds half a character. */
  on_text?: (text: string) => void;
}

export interface ChatReply {
  /** The new text, without special tokens. */
  text: string;
  /** The conversation with the reply appended, or with its prefill continued. */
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
  { on_text, ...options }: ReplyOptions = {},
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
  const forModel = { ...pick(true), ...(limited == null && { max_new_tokens: DEFAULT_NEW_TOKENS }) };

  const { prompts: [prompt], batch } = walk(tokenizer, messages, forTemplate);
  const [[input_ids], [attention_mask]] = [batch.input_ids, batch.attention_mask];
  const stream = decodeStream(tokenizer, { skip_special_tokens: true });
  // A SentencePiece decoder drops the space at the start of a text, but a prefill's next word needs its space.
  if (prefill) input_ids.forEach((id) => stream.push(id));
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

  const history = prefill
    ? [
      ...messages.slice(0, -1),
      continued(messages[messages.length - 1], prefill === true ? "content" : prefill, text),
    ]
    : [...messages, { role: "assistant", content: text }];
  const new_ids = steps.map(({ id }) => id);
  return { text, messages: history, prompt: prompt.text, input_ids, new_ids, steps };
}

function continued(message: Message, field: string, text: string): Message {
  const value = message[field];
  return { ...message, [field]: Array.isArray(value) ? [...value, { type: "text", text }] : value + text };
}
