/** Why a template refuses a row. Templates word their errors freely, so the cause is found by trying other input. */
import { advice } from "../../core/host/environment.ts";
import { type ApplyChatTemplateOptions, renderOptions } from "../../core/format/options.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import { type Message, parseToolArguments } from "../../core/messages/messages.ts";
import { RowError } from "../../core/messages/row-error.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { Conversation } from "../../steps/conversation.ts";
import { renderPrompt } from "../../steps/render.ts";

/** A message with the same role, and nothing else that a template could object to. */
function simplified({ role, tool_calls }: Message): Message {
  const id = "call00001";
  if (role === "tool") return { role, content: "text", name: "f", tool_call_id: id };
  const call = { id, type: "function", function: { name: "f", arguments: "{}" } };
  return { role, content: "text", ...tool_calls && { tool_calls: [call] } };
}

/** The template exceeded a limit on its work. Each such row takes about a second. */
export class RunawayError extends RowError {}

export function explainRefusal(
  tokenizer: Tokenizer,
  conversation: Conversation,
  options: ApplyChatTemplateOptions,
  error: TemplateError,
): RowError {
  function objectionTo(messages: Message[]): string | undefined {
    try {
      renderPrompt(tokenizer, { ...conversation, messages }, renderOptions(options));
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      return error.reason;
    }
  }
  const { messages } = conversation;
  const rejected = `The template rejects the row: ${error.message}.`;
  if (error.isRunaway) return new RunawayError("template-error", rejected);
  if (objectionTo(messages) !== undefined && objectionTo(parseToolArguments(messages)) === undefined) {
    return new RowError(
      "template-error",
      `${rejected} It takes tool arguments as objects, not as JSON strings.${
        advice(" tokenwalk fix parses them.")
      }`,
    );
  }
  // If the same error comes with plain texts, and a plain exchange passes, only the roles can be the cause.
  const isOrder = objectionTo(messages.map(simplified)) === error.reason &&
    objectionTo([{ role: "user" }, { role: "assistant" }].map(simplified)) === undefined;
  if (!isOrder) return new RowError("template-error", rejected);
  const order = messages.slice(0, 12).map(({ role }) => role).join(", ") +
    (messages.length > 12 ? ", …" : "");
  return new RowError("role-order", `${rejected} Its roles are ${order}.`);
}
