/** Reading a row mends it where need be. A trainer or a server that hands it to the template as stored does not. */
import type { Messages } from "../chat/messages.ts";
import { QUIET, type RenderOptions, renderOptions } from "../chat/options.ts";
import type { Row } from "../chat/shapes.ts";
import { isRecord } from "../options.ts";
import type { Conversation, ConversationOrMessages } from "../steps/conversation.ts";
import { render, withSupplies } from "../steps/render.ts";
import { TemplateError } from "../template/render.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";

/** Says so if the row's `messages`, as they are stored, give another prompt than the conversation does. */
export function findRepair(
  tokenizer: Tokenizer,
  { messages }: Row,
  conversation: Conversation,
  given: RenderOptions,
): string | undefined {
  if (!Array.isArray(messages) || !messages.every(isRecord)) return undefined;
  const options = { now: new Date(), ...withSupplies(conversation, renderOptions(given)), ...QUIET };
  function textOf(version: ConversationOrMessages): string | TemplateError {
    try {
      return render(tokenizer, version, options).text;
    } catch (error) {
      if (error instanceof TemplateError) return error;
      throw error;
    }
  }
  const mended = textOf(conversation);
  if (typeof mended !== "string") return undefined;
  // A system column has become a first message.
  const added = conversation.messages.slice(0, Math.max(0, conversation.messages.length - messages.length));
  const stored = textOf([...added, ...messages] as unknown as Messages);
  if (stored === mended) return undefined;
  const outcome = typeof stored === "string" ? "gives another prompt for" : `fails (${stored.reason}) on`;
  return `The template ${outcome} these messages as they are stored, so they were made plain first: ` +
    "content parts joined, null left out, and roles given their usual names.";
}
