/** Has a template write one reply, and cuts that reply out of the prompt. */
import { stringifyJson } from "../../jinja/json.ts";
import { TemplateError } from "../../jinja/render.ts";
import type { Message } from "../../messages/messages.ts";
import type { CallInput } from "../accepts.ts";
import { sharedStart } from "../markers.ts";
import type { Probe } from "../probe.ts";
import { withReasoning } from "../samples.ts";
import { after, before, PROBE } from "./framing.ts";

/** The facts of a `TemplateFormat` that are needed to make it write a reply. */
export interface WriterInput {
  probe: Probe;
  callInput: CallInput;
  reasoningField?: string;
}

export interface FunctionCall {
  name: string;
  arguments: Record<string, unknown>;
  id?: string;
}

/** A reply's parts, whatever fields a template reads them from. */
export interface Parts {
  reasoning: string;
  content: string;
  calls: FunctionCall[];
}

/** Each text is the end of a prompt: all that follows the last question or tool result. */
export interface Writer {
  /** The text with this reply, up to the content of any `next` message. Undefined if the template refuses. */
  write(parts: Partial<Parts>, next?: "user" | "tool"): string | undefined;
  /** The text with no reply and no generation prompt. */
  unanswered: string;
  /** The text with the generation prompt, after a question and after a tool's result. */
  prompt: string;
  promptAfterResult: string;
}

export const probeCall = (given: FunctionCall["arguments"] = { [PROBE.key]: PROBE.value }): FunctionCall => ({
  name: PROBE.name,
  arguments: given,
});

/** The parts as a message, in the form of the template's sample call. */
function toMessage({ reasoning, content, calls = [] }: Partial<Parts>, format: WriterInput): Message {
  const { sample, emptyContent } = format.callInput;
  const message: Message = { role: "assistant", content: content || (calls.length ? emptyContent : "") };
  if (calls.length) {
    const needsString = typeof sample.tool_calls![0].function!.arguments === "string";
    message.tool_calls = calls.map(({ name, arguments: given, id = PROBE.id }) => ({
      id,
      type: "function",
      function: { name, arguments: needsString ? stringifyJson(given) : given },
    }));
  }
  const field = reasoning && format.reasoningField;
  return field ? withReasoning(message, field, reasoning) : message;
}

export function writerOf(format: WriterInput): Writer {
  const { tools } = format.callInput;
  const question = { role: "user", content: PROBE.question };
  const result = { role: "tool", name: PROBE.name, tool_call_id: PROBE.id, content: PROBE.question };

  function textAfterQuestion(later: Message[], add_generation_prompt = false): string | undefined {
    const prompt = format.probe.run([question, ...later], { tools, add_generation_prompt });
    return prompt instanceof TemplateError ? undefined : after(prompt.text, PROBE.question);
  }

  function write(parts: Partial<Parts>, next?: "user" | "tool"): string | undefined {
    const reply = toMessage(parts, format);
    if (!next) return textAfterQuestion([reply]);
    return before(textAfterQuestion([reply, next === "user" ? question : result]), PROBE.question);
  }

  const call = toMessage({ calls: [probeCall()] }, format);
  return {
    write,
    unanswered: textAfterQuestion([]) ?? "",
    prompt: textAfterQuestion([], true) ?? "",
    promptAfterResult: after(textAfterQuestion([call, result], true), PROBE.question) ?? "",
  };
}

/** The start of the generation prompt that every one of these replies has too. */
export function sharedHeader({ prompt, unanswered }: Writer, replies: string[]): string {
  let header = prompt.slice(sharedStart(prompt, unanswered).length);
  header = (header.trim() ? header : prompt).trimStart();
  for (const reply of replies) {
    let longest = "";
    for (let at = 0; at < reply.length; at++) {
      const shared = reply[at] === header[0] ? sharedStart(header, reply.slice(at)) : "";
      if (shared.length > longest.length) longest = shared;
    }
    header = longest;
  }
  return header;
}
