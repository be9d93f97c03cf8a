/** The made-up messages with which a template is probed. No template writes any of these texts by itself. */
import type { Message } from "../messages/messages.ts";

export const SYSTEM = { role: "system", content: "Answer as a sailor." };
export const QUESTION = { role: "user", content: "Name a knot." };
export const ANSWER = { role: "assistant", content: "The bowline." };
export const FOLLOW_UP = { role: "user", content: "Is it strong?" };
export const LAST_ANSWER = { role: "assistant", content: "Strong enough." };
export const REASONING = "Something simple.";

export const TOOL = {
  name: "tide",
  description: "Looks up the tides.",
  parameters: {
    type: "object",
    properties: {
      port: { type: "string", description: "The harbour" },
      days: { type: "integer", description: "How far ahead" },
    },
    required: ["port"],
  },
};
export const TOOLS = [{ type: "function", function: TOOL }];
export const DOCUMENTS = [{ title: "Knots", text: "A hitch ties a rope to a post." }];

export const ARGUMENTS = { port: "Oban", days: 2 };
export const OTHER_ARGUMENTS = { port: "Brest" };

/** Some templates accept only an ID of nine characters. */
export const callId = (index: number): string => `call0000${index + 1}`;

export const RESULT = { role: "tool", name: TOOL.name, tool_call_id: callId(0), content: "High at noon." };

/** A reply that calls the sample tool once for each set of arguments. */
export function replyWithCalls(...argumentSets: unknown[]): Message {
  const tool_calls = argumentSets.map((given, index) => ({
    id: callId(index),
    type: "function",
    function: { name: TOOL.name, arguments: given },
  }));
  return { role: "assistant", content: "", tool_calls };
}

/** A reply with reasoning in the named field. The name `content` stands for a thinking part. */
export function withReasoning(reply: Message, field: string, reasoning: string = REASONING): Message {
  if (field !== "content") return { ...reply, [field]: reasoning };
  const content = [{ type: "thinking", thinking: reasoning }, { type: "text", text: reply.content ?? "" }];
  return { ...reply, content };
}
