/** Makes a prompt that is about to be sent to a model: all of the input has to reach it, and has to stay text. */
import { type ApplyChatTemplateOptions, renderOptions } from "../../core/format/options.ts";
import type { Prompt } from "../../core/format/prompt.ts";
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import { checkMessages } from "../../core/messages/messages.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { readTrained } from "../../core/messages/trained.ts";
import { checkTokenizer, type Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import {
  type Conversation,
  type ConversationOrMessages,
  isConversation,
  readConversation,
} from "../conversation.ts";
import { runPipeline } from "../pipeline.ts";
import { getChatTemplate } from "../render.ts";
import { checkNoForgedTurn } from "./forged.ts";
import { checkNothingLost, countMedia } from "./lost-input.ts";
import { optionWarnings } from "./warnings.ts";

interface ReplyInput {
  prompt: Prompt;
  /** For `generate`. */
  inputs: { input_ids: number[]; attention_mask: number[] };
  diagnostics: Diagnostic[];
}

/** Renders and encodes a conversation that a model is to answer. `caller` names the function in errors. */
export function encodeForReply(
  caller: string,
  tokenizer: Tokenizer,
  given: ConversationOrMessages,
  options: ApplyChatTemplateOptions,
): ReplyInput {
  const conversation = asConversation(tokenizer, given, options);
  checkOnlyText(caller, conversation);
  const sanitize_control_tokens = options.sanitize_control_tokens ?? "auto";
  const { prompts, batch, diagnostics } = runPipeline(tokenizer, conversation, {
    ...options,
    sanitize_control_tokens,
  });
  const [prompt] = prompts;
  const losses = checkNothingLost(caller, conversation.messages, prompt);
  if (sanitize_control_tokens) checkNoForgedTurn(caller, tokenizer, prompt);
  return {
    prompt,
    inputs: { input_ids: batch.input_ids[0], attention_mask: batch.attention_mask[0] },
    diagnostics: [
      ...callerOptionWarnings(conversation, prompt, options),
      ...losses,
      ...diagnostics,
    ],
  };
}

function checkOnlyText(caller: string, { messages, media = [] }: Conversation): void {
  const index = messages.findIndex((message) => countMedia(message) > 0);
  if (index < 0 && !media.length) return;
  const place = index < 0 ? "the conversation" : `messages[${index}].content`;
  throw new Error(
    `${caller}: ${place} has an image or other file, and tokenwalk runs only text models. Remove it.`,
  );
}

/** `chat` and `fit` set `add_generation_prompt` themselves, so it is no mistake if a template does not need it. */
export function callerOptionWarnings(
  conversation: Conversation,
  prompt: Prompt,
  options: ApplyChatTemplateOptions,
): Diagnostic[] {
  return optionWarnings([conversation], [prompt], {
    ...renderOptions(options),
    add_generation_prompt: undefined,
  });
}

/** Reads plain messages as a conversation, which `render` then adapts to the template. Each message keeps its index. */
export function asConversation(
  tokenizer: Tokenizer,
  given: ConversationOrMessages,
  options: ApplyChatTemplateOptions,
): Conversation {
  checkTokenizer("The tokenizer argument", tokenizer);
  if (isConversation(given)) return { ...given, as_stored: false };
  checkMessages(given);
  try {
    const { literals } = describeTemplate(getChatTemplate(tokenizer, options));
    const conversation = readConversation({ messages: given }, { roles: literals });
    if (conversation.messages.length === given.length) return conversation;
  } catch (error) {
    if (!(error instanceof RowError)) throw error;
  }
  // Messages that we cannot read one for one may still suit the template. If not, `checkNothingLost` says so.
  return {
    messages: [...given],
    trained: given.map(readTrained),
    shape: "messages",
    remarks: [],
    variables: {},
  };
}
