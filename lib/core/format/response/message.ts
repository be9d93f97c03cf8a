/** Turns the parts of a reply into a message that its template takes. */
import type { Message, ToolCall } from "../../messages/messages.ts";
import { isRecord } from "../../host/options.ts";
import type { ReplyFormat } from "./learn.ts";
import { argumentTypes, cast, type Schemas, typeText } from "./schema.ts";
import type { FunctionCall, Parts } from "./writer.ts";

/** A model that writes "7" for an integer means 7. */
export function typed(value: unknown, types: string[]): unknown {
  if (typeof value !== "string" || !types.length || types.includes("string")) return value;
  const casted = cast(value, types);
  return casted === value && /^\s*[[{]/.test(value) ? typeText(value, types).value : casted;
}

export function toToolCall({ name, arguments: given, id }: FunctionCall, schemas: Schemas): ToolCall {
  const values = { ...given };
  for (const key of Object.keys(given)) values[key] = typed(given[key], argumentTypes(schemas, name, key));
  return { ...id && { id }, type: "function", function: { name, arguments: values } };
}

/** The reasoning is in `reasoning_content`, and also in the field that the template reads, if that is another. */
export function toMessage(
  { reasoningField }: ReplyFormat,
  { reasoning, content, calls }: Parts,
  schemas: Schemas,
): Message {
  const message: Message = { role: "assistant", content };
  if (reasoning) message.reasoning_content = reasoning;
  if (reasoning && reasoningField && reasoningField !== "content") message[reasoningField] = reasoning;
  if (calls.length) message.tool_calls = calls.map((call) => toToolCall(call, schemas));
  return message;
}

/** The content and calls of a message that a response_template made, if it has calls of the usual shape. */
export function callsOf({ content, tool_calls }: Message): Parts | undefined {
  const calls = [tool_calls ?? []].flat().map((call) => ({ ...call?.function, id: call?.id }));
  if (!calls.length || !calls.every((call) => typeof call.name === "string" && isRecord(call.arguments))) {
    return;
  }
  return {
    reasoning: "",
    content: typeof content === "string" ? content : "",
    calls: calls as FunctionCall[],
  };
}
