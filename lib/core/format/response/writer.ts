/** Has a template write one reply, in whichever form of message it takes, and cuts that reply out of the prompt. */
import { sharedStart } from "../conventions.ts";
import { asParts, type Message, REASONING_FIELDS } from "../../messages/messages.ts";
import { profileOf } from "../profile.ts";
import type { Rendering } from "../prompt.ts";
import { stringifyJson } from "../../jinja/json.ts";
import { render, TemplateError } from "../../jinja/render.ts";
import { after, before, PROBE } from "./framing.ts";

export type Setting = Pick<Rendering, "template" | "variables">;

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

export interface Writer {
  /** The text from the end of the user's words on, or nothing if the template raises. */
  write(parts: Partial<Parts>, next?: "user" | "tool"): string | undefined;
  /** The same with no reply: without the generation prompt, with it, and with it after a tool's result. */
  unanswered: string;
  prompt: string;
  promptAfterResult: string;
  reasoningField?: string;
}

/** How a message with calls has to look. Templates differ in each of these. */
interface ProbeForm {
  tools: object[] | null;
  argumentsAsText: boolean;
  noContent: "" | null;
  reasoningField?: string;
}

const parameters = {
  type: "object",
  properties: { port: { type: "string", description: "A port." } },
  required: ["port"],
};
const TOOLS = [{ type: "function", function: { name: "tide", description: "The tide.", parameters } }];

const FORMS: ProbeForm[] = [TOOLS, null].flatMap((tools) =>
  [false, true].flatMap((argumentsAsText) =>
    (["", null] as const).map((noContent) => ({ tools, argumentsAsText, noContent }))
  )
);

export const probeCall = (given: FunctionCall["arguments"] = { [PROBE.key]: PROBE.value }): FunctionCall => ({
  name: PROBE.name,
  arguments: given,
});

function toMessage({ reasoning, content, calls = [] }: Partial<Parts>, form: ProbeForm): Message {
  const message: Message = { role: "assistant", content: content || (calls.length ? form.noContent : "") };
  if (calls.length) {
    message.tool_calls = calls.map(({ name, arguments: given, id = PROBE.id }) => ({
      id,
      type: "function",
      function: { name, arguments: form.argumentsAsText ? stringifyJson(given) : given },
    }));
  }
  if (!reasoning || !form.reasoningField) return message;
  if (form.reasoningField !== "content") return { ...message, [form.reasoningField]: reasoning };
  return {
    ...message,
    content: [{ type: "thinking", thinking: reasoning }, { type: "text", text: content ?? "" }],
  };
}

export function writerOf({ template, variables }: Setting): Writer {
  const { partsOnly } = profileOf({ template, variables });
  const user = { role: "user", content: PROBE.question };
  const result = { role: "tool", name: PROBE.name, tool_call_id: PROBE.id, content: PROBE.question };

  function attempt({ tools }: ProbeForm, rest: Message[], add_generation_prompt = false): string | undefined {
    const messages = [user, ...rest].map((one) => partsOnly ? asParts(one) : one);
    try {
      const given = { ...variables, tools, messages, add_generation_prompt };
      return after(render(template, given, { now: new Date(0) }).text, PROBE.question);
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
    }
  }
  const writes = (form: ProbeForm, parts: Partial<Parts>, value: string) =>
    attempt(form, [toMessage(parts, form)])?.includes(value);

  const calls = [probeCall()];
  const { reasoning, content } = PROBE;
  const basic = FORMS.find((form) => writes(form, { calls }, PROBE.value)) ??
    FORMS.find((form) => writes(form, { calls }, PROBE.name)) ??
    FORMS.find((form) => writes(form, { content }, content)) ?? FORMS[0];
  const reasoningField = [...REASONING_FIELDS, "tool_plan", "content"].find((reasoningField) => {
    const form = { ...basic, reasoningField };
    // A template that prints a list of parts as Python would has not taken it.
    if (writes(form, { reasoning, content }, `'${reasoning}'`)) return false;
    if (writes(form, { reasoning, content }, `"${reasoning}"}`)) return false;
    return writes(form, { reasoning, content }, reasoning) ||
      (reasoningField !== "content" && writes(form, { reasoning, calls }, reasoning));
  });
  const form = { ...basic, reasoningField };

  function write(parts: Partial<Parts>, next?: "user" | "tool"): string | undefined {
    if (!next) return attempt(form, [toMessage(parts, form)]);
    return before(attempt(form, [toMessage(parts, form), next === "user" ? user : result]), PROBE.question);
  }
  return {
    write,
    unanswered: attempt(form, []) ?? "",
    prompt: attempt(form, [], true) ?? "",
    promptAfterResult: after(attempt(form, [toMessage({ calls }, form), result], true), PROBE.question) ?? "",
    reasoningField,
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
