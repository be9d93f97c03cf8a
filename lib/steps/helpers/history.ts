/** Puts a reply into its conversation, so that the conversation can be sent again. */
import { type Message, type Messages, REASONING_FIELDS } from "../../core/messages/messages.ts";
import type { ParsedResponse } from "../parse.ts";

/**
 * A reply with tool calls or reasoning joins the conversation as the parsed message. A plain answer joins it as its
 * text. So does a reply with a problem, such as one that was cut off, which can then be continued.
 */
export function withReply(
  messages: Messages,
  prefill: boolean | string | undefined,
  text: string,
  { message, problems }: ParsedResponse,
): Message[] {
  const earlier = prefill ? messages.slice(0, -1) : messages;
  const asText = prefill
    ? appendText(messages[messages.length - 1], prefill === true ? "content" : prefill, text)
    : { role: "assistant", content: text };
  const hasParts = !problems.length && ["tool_calls", ...REASONING_FIELDS].some((field) => message[field]);
  return [...earlier, hasParts ? { ...asText, content: "", ...message } : asText];
}

function appendText(message: Message, field: string, text: string): Message {
  const value = message[field];
  return {
    ...message,
    [field]: Array.isArray(value) ? [...value, { type: "text", text }] : `${value ?? ""}${text}`,
  };
}
