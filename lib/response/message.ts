/** A reading as a message that its template takes. */
import type { Message, ToolCall } from "../chat/messages.ts";
import { isRecord } from "../options.ts";
import type { Format } from "./learn.ts";
import { argumentTypes, cast, type Schemas } from "./schema.ts";
import type { Call, Parts } from "./writer.ts";

/** A model that writes "7" for an integer means 7. */
function toToolCall({ name, arguments: given, id }: Call, schemas: Schemas): ToolCall {
  const typed = { ...given };
  for (const [key, value] of Object.entries(given)) {
    const types = argumentTypes(schemas, name, key);
    if (typeof value === "string" && !types.includes("string")) typed[key] = cast(value, types);
  }
  return { ...id && { id }, type: "function", function: { name, arguments: typed } };
}

/** The reasoning is in `reasoning_content`, and also in the field that the template reads, if that is another. */
export function toMessage(
  { reasoningField }: Format,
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
  return { reasoning: "", content: typeof content === "string" ? content : "", calls: calls as Call[] };
}
