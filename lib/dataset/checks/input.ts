/** What the row holds and the prompt does not, and tool use that does not add up. */
import { droppedInput } from "../../chat/dropped.ts";
import type { Message } from "../../chat/messages.ts";
import type { Range } from "../../chat/ranges.ts";
import { quote } from "../../options.ts";
import type { Flaw } from "../rules.ts";
import type { Sample } from "../sample.ts";

/** Bookkeeping, which most templates have no use for. */
const BOOKKEEPING =
  /^messages\[\d+\](\.tool_calls\[\d+\])?\.(id|tool_call_id|index|weight|annotations|timestamp)$/;
/** A template that writes schemas in a notation of its own says `required` or `type` in other ways. */
const SCHEMA_DETAIL = /^tools\[\d+\]\.(?!(.*\.)?description$)/;
const REASONING = /^(reasoning_content|reasoning|thinking|thought)$/;

/** Where the prompt has the input at a path or, failing that, the start of its message. */
function placeOf({ prompt }: Sample, index: number, path = ""): Range | undefined {
  const spans = prompt.rendered.spans.filter(({ input, turn }) => (input?.index ?? turn) === index);
  return spans.find(({ input }) => input?.path === path) ??
    spans.find(({ input }) => input && input.key !== "role") ?? spans.at(-1);
}

export function checkDropped(sample: Sample): Flaw[] {
  const { messages, prompt, replies } = sample;
  const flaws: Flaw[] = [];
  for (const { kind, path, message, dropped = "" } of droppedInput(prompt)) {
    const [, digits, field, deeper] = /^messages\[(\d+)\](?:\.(\w+))?(.*)/.exec(path) ?? [];
    const index = Number(digits ?? -1);
    const role = messages[index]?.role;
    if (BOOKKEEPING.test(path) || SCHEMA_DETAIL.test(path) || (field === "name" && role === "tool")) continue;
    const isReasoning = role === "assistant" &&
      (REASONING.test(field) || (kind === "cut" && /think/i.test(dropped)));
    if (isReasoning && !replies.some((reply) => reply.message === index)) continue;
    if (isReasoning && !dropped.replace(/<\/?think>|…/g, "").trim()) continue;
    const isWhole = role && kind !== "cut" &&
      (!field || field === "content" || (field === "tool_calls" && !deeper));
    const rule = kind === "encoded twice"
      ? "arguments-encoded-twice"
      : isReasoning
      ? "reasoning-dropped"
      : isWhole
      ? "message-dropped"
      : "field-dropped";
    if (flaws.some((flaw) => flaw.rule === rule)) continue;
    const text = kind === "encoded twice" ? message.replace(/ Give an object.*/, "") : message;
    flaws.push({ rule, message: text, at: role ? placeOf(sample, index, path) : undefined });
  }
  for (const name of ["tools", "documents"]) {
    if (!prompt.variables[name] || prompt.rendered.spans.some(({ input }) => input?.root === name)) continue;
    flaws.push({ rule: "field-dropped", message: `${name}: the template leaves them out.` });
  }
  return flaws;
}

/** Many datasets write the call into the reply's text, as the model would. */
const callsInText = ({ role, content }: Message): boolean =>
  role === "assistant" &&
  /tool.?call|function.?call|<function|python_tag|^[ \t]*(\[?\{|\[$|\[\w+\(|```)|^Action:/im.test(
    String(content),
  );

export function checkToolResults(sample: Sample): Flaw[] {
  const ids = new Set<unknown>();
  let caller: Message | undefined;
  for (const [index, message] of sample.messages.entries()) {
    for (const { id } of message.tool_calls ?? []) if (id != null) ids.add(id);
    if (message.role !== "tool") {
      caller = message;
      continue;
    }
    const id = message.tool_call_id;
    const problem = id != null && ids.size
      ? !ids.has(id) && `answers the call ${quote(id)}, which no earlier message makes`
      : !(caller && (caller.tool_calls || callsInText(caller))) &&
        "is a tool's result, but no call comes before it";
    if (!problem) continue;
    return [{
      rule: "tool-result-without-call",
      message: `messages[${index}] ${problem}.`,
      at: placeOf(sample, index),
    }];
  }
  return [];
}
