/**
 * `chat` and `fit` make a prompt that is about to be sent, so all of the caller's input has to reach it, as text.
 * This file adapts the input to the template, and refuses what the template leaves out even then.
 */
import { droppedInput } from "../../core/format/dropped.ts";
import { type InputDiagnostic, isGiven } from "../../core/format/misplaced.ts";
import { type ApplyChatTemplateOptions, renderOptions } from "../../core/format/options.ts";
import type { Prompt } from "../../core/format/prompt.ts";
import type { Diagnostic, Severity } from "../../core/host/diagnostic.ts";
import { quote } from "../../core/host/options.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import { checkMessages, isMedia, type Message, type Messages } from "../../core/messages/messages.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { readTrained } from "../../core/messages/trained.ts";
import { checkTokenizer, type Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import {
  type Conversation,
  type ConversationOrMessages,
  isConversation,
  readConversation,
} from "../conversation.ts";
import { checkNoForgedTurn } from "./forged.ts";
import { runPipeline } from "../pipeline.ts";
import { getChatTemplate } from "../render.ts";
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
  const withMedia = conversation.messages.findIndex(({ content }) => countMedia(content) > 0);
  if (withMedia >= 0) {
    throw new Error(
      `${caller}: messages[${withMedia}].content has an image or other file, and tokenwalk runs only text models. Remove it.`,
    );
  }
  const sanitize_control_tokens = options.sanitize_control_tokens ?? "auto";
  const { prompts, batch, diagnostics } = runPipeline(tokenizer, conversation, {
    ...options,
    sanitize_control_tokens,
  });
  const [prompt] = prompts;
  const losses = checkDelivered(caller, conversation.messages, prompt);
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
  // Messages that we cannot read one for one may still suit the template. If not, `checkDelivered` says so.
  return {
    messages: [...given],
    trained: given.map(readTrained),
    shape: "messages",
    remarks: [],
    variables: {},
  };
}

/**
 * Throws if a message's text, an image, a tool call, the tools or the documents did not reach the prompt. It returns
 * the smaller losses, which a template may intend. `indices` are the places of the `messages` in the caller's list.
 */
export function checkDelivered(
  caller: string,
  messages: Messages,
  prompt: Prompt,
  indices: readonly number[] = [...messages.keys()],
): InputDiagnostic[] {
  function refuse(what: string, remedy: string): never {
    throw new Error(`${caller}: this model's chat template leaves out ${what}. ${remedy}`);
  }
  for (const name of ["tools", "documents"]) {
    if (!isGiven(prompt.variables[name]) || prompt.origins.some(({ keys }) => keys[0] === name)) continue;
    refuse(`the ${name}`, "Write them into a message, or use a model or chat_template that takes them.");
  }
  for (const i of messages.keys()) {
    if (countMedia(prompt.messages[i]?.content) >= countMedia(messages[i].content)) continue;
    refuse(
      `an image or other file in messages[${indices[i]}].content`,
      "Remove it: the template takes only text.",
    );
  }

  const warnings: InputDiagnostic[] = [];
  for (const loss of droppedInput(prompt)) {
    const [root, index] = loss.data!.keys as [string, number];
    if (root !== "messages") continue;
    const { role } = prompt.messages[index];
    const path = loss.at.path.replace(`[${index}]`, `[${indices[index]}]`);
    const severity = severityOf(loss, prompt.messages[index]);
    if (severity === "error") {
      const remedy = "Move it into a user's message, or use a model or chat_template that writes it.";
      refuse(`${path} (role ${quote(role)})`, remedy);
    }
    if (severity === "warning") {
      warnings.push({ ...loss, message: loss.message.replace(loss.at.path, path), at: { path } });
    }
  }
  return warnings;
}

function severityOf({ rule, data }: InputDiagnostic, message: Message): Severity {
  const [, , field, , fieldOfPart] = data!.keys;
  const isReply = message.role === "assistant";
  if (rule === "encoded-twice") return "warning";
  if (field === undefined) return hasContent(message) ? "error" : "note";
  if (field === "tool_calls") return fieldOfPart === undefined ? "error" : "note";
  // Names, IDs and earlier reasoning are left out by most templates, on purpose.
  if (field !== "content" || (fieldOfPart !== undefined && fieldOfPart !== "text")) return "note";
  if (rule === "cut") return isReply ? "note" : "warning";
  // Some formats have no place for the text that a model wrote beside its call.
  return isReply && isGiven(message.tool_calls) ? "warning" : "error";
}

const countMedia = (content: unknown): number =>
  Array.isArray(content) ? content.filter((part) => part && isMedia(part)).length : 0;

function hasContent({ content, tool_calls }: Message): boolean {
  return isGiven(tool_calls) || (typeof content === "string" ? content.trim() !== "" : isGiven(content));
}
