/** Helpers for messages that need no template. */
import { checkValue, isRecord } from "../host/options.ts";
import { parseJson } from "../jinja/json.ts";
import type { ContentPart, Message, Messages, ToolCall } from "./types.ts";

export type { ContentPart, Message, Messages, ToolCall };

/** Templates look for a reply's reasoning under different names. */
export const REASONING_FIELDS = ["reasoning_content", "thinking", "reasoning", "thought", "tool_plan"];

/** Whether a part is an image, a sound, a video or a file. A template writes only a placeholder for such a part. */
export function isMedia({ type }: ContentPart): boolean {
  return typeof type === "string" && /^(input_)?(image|audio|video|file)(_url)?$/.test(type);
}

export function checkMessages(messages: Messages, place = "messages"): void {
  const example = '{ role: "user", content: "Hello." }';
  if (isRecord(messages) && !("role" in messages)) {
    throw new TypeError(
      `${place} is an object. Use a list of messages, or readConversation(row) for a row or a request.`,
    );
  }
  if (!Array.isArray(messages) || !messages.length) {
    checkValue(place, messages, {
      accepts: () => false,
      remedy: `a list of at least one message, such as [${example}]`,
    });
  }
  const bad = messages.findIndex((message) => !isRecord(message));
  if (bad >= 0) {
    checkValue(`${place}[${bad}]`, messages[bad], {
      accepts: isRecord,
      remedy: `a message, such as ${example}`,
    });
  }
}

/** The message with its text as a list of one part, for templates that accept nothing else. */
export const asParts = (message: Message): Message =>
  typeof message.content === "string"
    ? { ...message, content: [{ type: "text", text: message.content }] }
    : message;

/**
 * The choice that Python's pipeline makes: continue a final assistant message, or else open a new one.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { nextTurn } from "tokenwalk";
 *
 * const options = nextTurn([{ role: "user", content: "Name a knot." }, { role: "assistant", content: "The" }]);
 * assert.deepEqual(options, { add_generation_prompt: false, continue_final_message: true });
 * ```
 */
export function nextTurn(
  messages: Messages,
): { add_generation_prompt: boolean; continue_final_message: boolean } {
  checkMessages(messages);
  const prefill = messages[messages.length - 1].role === "assistant";
  return { add_generation_prompt: !prefill, continue_final_message: prefill };
}

/**
 * Parses an object or a list that was stored as a JSON string, even if that string was encoded again. `layers` counts
 * the encodings. Any other value comes back as it is, with 0 layers.
 */
export function unwrapJson(value: unknown): { value: unknown; layers: number } {
  let inner = value;
  for (let layers = 1; typeof inner === "string"; layers++) {
    try {
      inner = parseJson(inner);
    } catch {
      break;
    }
    if (typeof inner === "object" && inner !== null) return { value: inner, layers };
  }
  return { value, layers: 0 };
}

/**
 * A copy of the conversation with tool arguments as objects. OpenAI-style APIs give them as JSON strings, which
 * many templates would quote and escape a second time.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { parseToolArguments } from "tokenwalk";
 *
 * const call = { function: { name: "tide", arguments: '{"port": "Oban"}' } };
 * const [message] = parseToolArguments([{ role: "assistant", tool_calls: [call] }]);
 * assert.deepEqual(message.tool_calls, [{ function: { name: "tide", arguments: { port: "Oban" } } }]);
 * ```
 */
export function parseToolArguments(messages: Messages): Message[] {
  checkMessages(messages);
  return messages.map((message) => mapArguments(message, (given) => unwrapJson(given).value));
}

/** The message with the arguments of each of its calls replaced. A call may lack OpenAI's `function` wrapper. */
export function mapArguments(message: Message, replace: (given: unknown) => unknown): Message {
  if (!Array.isArray(message.tool_calls)) return message;
  const replaced = <T extends object>(call: T): T =>
    isRecord(call) && "arguments" in call ? { ...call, arguments: replace(call.arguments) } : call;
  const tool_calls = message.tool_calls.map((call) =>
    call?.function ? { ...call, function: replaced(call.function) } : replaced(call)
  );
  return { ...message, tool_calls };
}
