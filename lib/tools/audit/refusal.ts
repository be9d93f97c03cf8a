/** Why a template refuses a row. Templates word their errors freely, so the cause is found by trying other input. */
import { dequal } from "dequal";
import { adaptFields, joinSystemMessages, type MessageForm } from "../../core/format/adapt.ts";
import { type ApplyChatTemplateOptions, renderOptions } from "../../core/format/options.ts";
import { ANSWER, ARGUMENTS, QUESTION, replyWithCalls, RESULT } from "../../core/format/samples.ts";
import { formatFor } from "../../core/format/template-format.ts";
import { advice } from "../../core/host/environment.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import type { Message } from "../../core/messages/messages.ts";
import { RowError } from "../../core/messages/row-error.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { Conversation } from "../../steps/conversation.ts";
import { getChatTemplate, renderPrompt } from "../../steps/render.ts";

/** The template exceeded a limit on its work. Each such row takes about a second. */
export class RunawayError extends RowError {}

/** What the adapter changes in messages that the template takes only after that. */
function describeAdapting(messages: Message[], form: MessageForm): string {
  const changes = (field: string) =>
    messages.some((one) => !dequal(one[field], adaptFields(one, form)[field]));
  if (changes("tool_calls")) {
    const [wanted, other] = form.wantsArguments === "string"
      ? ["JSON strings", "objects"]
      : ["objects", "JSON strings"];
    return `It takes tool arguments as ${wanted}, not as ${other}.`;
  }
  if (joinSystemMessages(messages, form) !== messages) return "It takes only one system message.";
  if (changes("role")) return "It takes the role system in place of developer.";
  return "It takes reasoning, a tool's result or empty content in another form.";
}

export function explainRefusal(
  tokenizer: Tokenizer,
  conversation: Conversation,
  options: ApplyChatTemplateOptions,
  error: TemplateError,
): RowError {
  const settings = renderOptions(options);
  /** The reason why the template refuses the messages even in the form that the adapter gives them. */
  function objectionTo(messages: Message[]): string | undefined {
    try {
      renderPrompt(tokenizer, { ...conversation, messages, as_stored: false }, settings);
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      return error.reason;
    }
  }
  const { messages } = conversation;
  const rejected = `The template rejects the row: ${error.message}.`;
  if (error.isRunaway) return new RunawayError("template-error", rejected);
  const objection = objectionTo(messages);
  if (objection === undefined) {
    const format = formatFor(tokenizer, getChatTemplate(tokenizer, settings), settings);
    const remedy = describeAdapting(messages, format) + advice(" tokenwalk fix writes the row in that form.");
    return new RowError("template-error", `${rejected} ${remedy}`);
  }
  // If the same error comes with sample messages, and a plain exchange passes, only the roles can be the cause.
  const samples = messages.map(({ role, tool_calls }) =>
    tool_calls ? replyWithCalls(ARGUMENTS) : role === "tool" ? RESULT : { ...QUESTION, role }
  );
  const isOrder = objectionTo(samples) === objection && objectionTo([QUESTION, ANSWER]) === undefined;
  if (!isOrder) return new RowError("template-error", rejected);
  const order = messages.slice(0, 12).map(({ role }) => role).join(", ") +
    (messages.length > 12 ? ", …" : "");
  return new RowError("role-order", `${rejected} Its roles are ${order}.`);
}
