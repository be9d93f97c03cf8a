/** What the public functions warn of. The steps only find these faults. Printing them is the caller's choice. */
import { findMissingMessages } from "../../core/format/dropped.ts";
import { misplacedOptions } from "../../core/format/misplaced.ts";
import type { ApplyChatTemplateOptions } from "../../core/format/options.ts";
import type { Prompt } from "../../core/format/prompt.ts";
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import { fullMessage, warn } from "../../core/host/options.ts";
import type { Message } from "../../core/messages/messages.ts";
import { type ConversationOrMessages, isConversation } from "../conversation.ts";
import { withTemplateInputs } from "./template-inputs.ts";

/** Prints each distinct warning of one call. As in Python, `tokenizer_kwargs: { verbose: false }` turns that off. */
export function printWarnings(diagnostics: readonly Diagnostic[], options: ApplyChatTemplateOptions): void {
  if (options.tokenizer_kwargs?.verbose === false) return;
  for (const message of new Set(diagnostics.map(fullMessage))) warn(message);
}

const printedUpTo = new WeakMap<Message, ReadonlySet<string>>();

/**
 * Each turn of a chat repeats the history and the options, so this leaves out the warnings that an earlier turn of
 * `history` has had. A call that is only run again warns again. Give the turn's reply to the function that is returned.
 */
export function warnOfTurn(
  history: readonly Message[],
  warnings: readonly string[],
  options: ApplyChatTemplateOptions,
): (reply: Message) => void {
  if (options.tokenizer_kwargs?.verbose === false) return () => {};
  const earlier = history.map((message) => printedUpTo.get(message)).findLast(Boolean);
  const printed = new Set(warnings);
  for (const warning of printed) if (!earlier?.has(warning)) warn(warning);
  return (reply) => void printedUpTo.set(reply, printed);
}

/** The options that cannot reach the template of one of these prompts. */
export function optionWarnings(
  conversations: readonly ConversationOrMessages[],
  prompts: readonly Prompt[],
  options: ApplyChatTemplateOptions,
): Diagnostic[] {
  return conversations.flatMap((conversation, i) => {
    // Lists of messages have no options of their own, so one of them stands for the whole batch.
    if (i > 0 && !isConversation(conversation) && !isConversation(conversations[0])) return [];
    return misplacedOptions(prompts[i].template, withTemplateInputs(conversation, options));
  });
}

/** One warning for all the messages of which the prompts hold no text. It describes the first, and counts the rest. */
export function missingMessageWarnings(prompts: readonly Prompt[]): Diagnostic[] {
  const missing = prompts.map(findMissingMessages);
  const row = missing.findIndex((found) => found.length > 0);
  if (row < 0) return [];
  const [first, ...others] = missing.flat();
  const place = prompts.length > 1 ? `batch[${row}]: ` : "";
  const count = others.length ? ` In all, it leaves out the text of ${others.length + 1} messages.` : "";
  return [{ ...first, message: place + first.message + count }];
}
