/** A ChatML model's raw reply, as the message that the next turn's template expects. */
import { checkValue, isRecord, quote, TEXT } from "../host/options.ts";
import { parseJson } from "../jinja/json.ts";
import { type Message, type ToolCall, unwrapJson } from "../messages/messages.ts";

export interface SplitReply {
  message: Message & { content: string };
  /** An unfinished `<think>`, or a tool call that cannot be read. The text of either stays in the message. */
  problems: string[];
}

/**
 * Parts reasoning (`<think>`), answer and tool calls (`<tool_call>` with JSON). Give the `prompt` if the template may
 * have opened `<think>` itself.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { splitReply } from "tokenwalk";
 *
 * const { message } = splitReply("<think>\nA loop.\n</think>\n\nThe bowline.<|im_end|>");
 * assert.deepEqual(message, { role: "assistant", content: "The bowline.", reasoning_content: "A loop." });
 * ```
 */
export function splitReply(reply: string, { prompt = "" }: { prompt?: string } = {}): SplitReply {
  checkValue("splitReply: the reply", reply, { accepts: TEXT.accepts, remedy: "the decoded text" });
  const problems: string[] = [];
  let [text] = reply.split(/<\|im_end\|>|<\|endoftext\|>/, 1);

  let reasoning = "";
  const opener = /^\s*<think>/.exec(text)?.[0] ?? "";
  const close = text.indexOf("</think>");
  // Without an opener, a `</think>` that follows a `<think>` is one that the answer merely mentions.
  if (close >= 0 && (opener || !text.slice(0, close).includes("<think>"))) {
    [reasoning, text] = [text.slice(opener.length, close), text.slice(close + "</think>".length)];
  } else if (opener || prompt.trimEnd().endsWith("<think>")) {
    [reasoning, text] = [text.slice(opener.length), ""];
    problems.push("The reply stopped inside <think>, so it has no answer yet. Raise max_new_tokens.");
  }

  const [lead, ...blocks] = text.split("<tool_call>");
  const tool_calls: ToolCall[] = [];
  let content = lead;
  for (const block of blocks) {
    const end = block.lastIndexOf("</tool_call>");
    const call = end < 0 ? undefined : readCall(block.slice(0, end));
    if (call) {
      tool_calls.push(call);
      content += block.slice(end + "</tool_call>".length);
    } else {
      problems.push(
        `A tool call is unfinished, or is not JSON with a name, and stays in content: ${quote(block)}`,
      );
      content += `<tool_call>${block}`;
    }
  }

  if (close >= 0) content = content.replace(/^\n+/, "");
  const message = {
    role: "assistant",
    content: tool_calls.length ? content.trimEnd() : content,
    ...(reasoning.trim() && { reasoning_content: reasoning.trim() }),
    ...(tool_calls.length && { tool_calls }),
  };
  return { message, problems };
}

function readCall(json: string): ToolCall | undefined {
  try {
    const call = parseJson<unknown>(json);
    if (!isRecord(call) || typeof call.name !== "string") return undefined;
    return {
      type: "function",
      function: { name: call.name, arguments: unwrapJson(call.arguments ?? {}).value },
    };
  } catch {
    return undefined;
  }
}
