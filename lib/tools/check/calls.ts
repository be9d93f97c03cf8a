/** A model writes its tool calls as the template wrote them in training, and a program has to read them back. */
import { dequal } from "dequal";
import { sharedStart } from "../../core/format/markers.ts";
import { type Message, unwrapJson } from "../../core/messages/messages.ts";
import { quote } from "../../core/host/options.ts";
import { parseResponse } from "../../steps/parse.ts";
import {
  ARGUMENTS,
  callId,
  OTHER_ARGUMENTS,
  QUESTION,
  replyWithCalls,
  RESULT,
  SYSTEM,
  TOOL,
  TOOLS,
} from "../../core/format/samples.ts";
import type { Severity } from "../../core/host/diagnostic.ts";
import { adaptMessage } from "../../core/format/adapt.ts";
import { lineAt, lineOf, type TemplateDiagnostic, type Trial } from "./trial.ts";

const OTHER_RESULT = { ...RESULT, tool_call_id: callId(1), content: "Low at six." };
const OTHER_TOOL = {
  type: "function",
  function: { ...TOOL, name: "wind", description: "Wind." },
};

/** A template that lists the tools should also write their calls and results. */
export function checkToolInput(
  { template, format, twoTurns, toolRound, attempt, severity }: Trial,
): TemplateDiagnostic[] {
  if (!toolRound?.text.includes(TOOL.description)) return [];
  const dropped = (what: string, severity: Severity): TemplateDiagnostic[] => [{
    rule: "input-dropped",
    severity,
    at: lineOf(template, /tool_calls|\btools\b/),
    message: `The template offers tools, but leaves ${what} out of the prompt, with no error.`,
    remedy: "Write it, or refuse it with raise_exception. Otherwise it has to stand in a message's content.",
    data: { only_with: "tools" },
  }];
  const readsCalls = template.includes("tool_calls");
  if (!toolRound.text.includes(ARGUMENTS.port)) {
    return dropped("a call's arguments", readsCalls ? severity : "warning");
  }
  if (!toolRound.text.includes(RESULT.content)) return dropped("a tool's result", severity);

  function loses(messages: Message[], texts: string[], tools = TOOLS): boolean {
    const prompt = attempt(messages, { tools });
    return texts.some((text) => prompt?.text.includes(text) === false);
  }
  if (twoTurns.text.includes(SYSTEM.content) && loses([SYSTEM, QUESTION], [SYSTEM.content])) {
    return dropped("the system message beside them", severity);
  }
  const both = [...TOOLS, OTHER_TOOL];
  if (loses([QUESTION], both.map((tool) => tool.function.description), both)) {
    return dropped("one of two tools", severity);
  }
  const parallel = [QUESTION, adaptMessage(replyWithCalls(ARGUMENTS, OTHER_ARGUMENTS), format).message];
  if (loses(parallel, [ARGUMENTS.port, OTHER_ARGUMENTS.port])) {
    return dropped("one of two calls in a reply", "warning");
  }
  const isLost = loses([...parallel, RESULT, OTHER_RESULT], [RESULT.content, OTHER_RESULT.content]);
  return isLost ? dropped("one of two results", severity) : [];
}

/** Tools that are printed with no `tojson` look like JSON, and are not what the model was trained on. */
export function checkToolList({ toolRound, severity }: Trial): TemplateDiagnostic[] {
  const at = toolRound?.text.indexOf(`'description': '${TOOL.description}'`) ?? -1;
  if (!toolRound || at < 0) return [];
  return [{
    rule: "input-altered",
    severity,
    at: lineAt(toolRound, at),
    message: "The tools are written as Python prints them, with single quotes, which is not JSON.",
    remedy: "Write them with the tojson filter.",
    data: { only_with: "tools" },
  }];
}

/**
 * Whether a call starts an object with a quoted key, which a server's parser takes for JSON, and yet is not JSON. Our
 * own parser learns whatever the template writes, so reading the call back would not show this.
 */
function hasBrokenJson(call: string): boolean {
  const start = call.indexOf("{");
  const looksLikeJson = start >= 0 && /^\{\s*[^\w\s]/.test(call.slice(start));
  return looksLikeJson && !unwrapJson(call.slice(start, call.lastIndexOf("}") + 1)).layers;
}

/** The template writes a call, and `parseResponse` has to read the same call from that text. */
export function checkCalls(
  { tokenizer, options, attempt, toolRound, severity }: Trial,
): TemplateDiagnostic[] {
  const prompt = toolRound && attempt([QUESTION, toolRound.messages[1]], { tools: TOOLS });
  const reply = prompt?.replies[0];
  const position = prompt?.text.indexOf(ARGUMENTS.port, reply?.start) ?? -1;
  if (!prompt || !reply || position < 0) return [];

  // A generation block may hold the header too, and the model's own text starts after that.
  const served = attempt([QUESTION], { tools: TOOLS, add_generation_prompt: true })?.text ?? "";
  const start = Math.max(reply.start, sharedStart(served, prompt.text).length);
  const [prefix, written] = [prompt.text.slice(0, start), prompt.text.slice(start, reply.end)];
  const unreadable = (severity: Severity, fault: string, remedy: string): TemplateDiagnostic[] => [{
    rule: "call-unreadable",
    severity,
    at: lineAt(prompt, position),
    message: `A tool call ${fault}: ${quote(written)}.`,
    remedy,
    data: { only_with: "tools" },
  }];

  // A wrong generation block may leave the call outside the reply. That has a rule of its own.
  const call = written.includes(ARGUMENTS.port) ? written : prompt.text.slice(start);
  if (!call.includes(TOOL.name)) {
    return unreadable(severity, "lacks the tool's name", "Write the call's function.name.");
  }
  if (hasBrokenJson(call)) {
    const remedy =
      "Write the arguments with the tojson filter alone, and close each brace that the template opens.";
    return unreadable(severity, "looks like JSON, but is not", remedy);
  }
  if (call.includes('\\"port\\"')) {
    return unreadable(
      "warning",
      "has its arguments as JSON inside a string",
      "Pass them through tojson once.",
    );
  }
  const { message, problems } = parseResponse(tokenizer, written, { ...options, tools: TOOLS, prefix });
  const read = message.tool_calls?.[0]?.function;
  const isSame = read?.name === TOOL.name && dequal(unwrapJson(read.arguments).value, ARGUMENTS);
  if (isSame && !problems.length) return [];
  return unreadable(
    problems.some(({ kind }) => kind === "arguments_not_json") ? severity : "warning",
    "cannot be read back from the text that the template writes for it",
    "Write the name and the arguments so that each has a clear start and end, the arguments with tojson.",
  );
}
