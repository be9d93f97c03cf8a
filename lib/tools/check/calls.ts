/** A model writes its tool calls as the template wrote them in training, and a program has to read them back. */
import { dequal } from "dequal";
import { sharedStart } from "../../core/format/conventions.ts";
import { type Message, unwrapJson } from "../../core/messages/messages.ts";
import { quote } from "../../core/host/options.ts";
import { parseResponse } from "../../steps/parse.ts";
import {
  ARGUMENTS,
  calling,
  lineAt,
  lineOf,
  QUESTION,
  RESULT,
  SYSTEM,
  type TemplateFinding,
  TOOLS,
  type Trial,
} from "./trial.ts";

const OTHER_ARGUMENTS = { port: "Brest" };
const OTHER_RESULT = { ...RESULT, tool_call_id: "call00002", content: "Low at six." };
const OTHER_TOOL = {
  type: "function",
  function: { ...TOOLS[0].function, name: "wind", description: "Wind." },
};

/** A template that offers tools should write what is done with them. */
export function checkToolInput({ template, talk, toolRound, attempt, oddity }: Trial): TemplateFinding[] {
  if (!toolRound?.text.includes(TOOLS[0].function.description)) return [];
  const dropped = (what: string, severity: TemplateFinding["severity"]): TemplateFinding[] => [{
    rule: "input-dropped",
    severity,
    line: lineOf(template, /tool_calls|\btools\b/),
    message: `The template offers tools, but leaves ${what} out of the prompt, with no error.`,
    remedy: "Write it, or refuse it with raise_exception. Otherwise it has to stand in a message's content.",
    only_with: "tools",
  }];
  const readsCalls = template.includes("tool_calls");
  if (!toolRound.text.includes(ARGUMENTS.port)) {
    return dropped("a call's arguments", readsCalls ? oddity : "warning");
  }
  if (!toolRound.text.includes(RESULT.content)) return dropped("a tool's result", oddity);

  function loses(messages: Message[], texts: string[], tools = TOOLS): boolean {
    const prompt = attempt(messages, { tools });
    return texts.some((text) => prompt?.text.includes(text) === false);
  }
  if (talk.text.includes(SYSTEM.content) && loses([SYSTEM, QUESTION], [SYSTEM.content])) {
    return dropped("the system message beside them", oddity);
  }
  const both = [...TOOLS, OTHER_TOOL];
  if (loses([QUESTION], both.map((tool) => tool.function.description), both)) {
    return dropped("one of two tools", oddity);
  }
  const parallel = [QUESTION, calling(ARGUMENTS, OTHER_ARGUMENTS)];
  if (loses(parallel, [ARGUMENTS.port, OTHER_ARGUMENTS.port])) {
    return dropped("one of two calls in a reply", "warning");
  }
  const isLost = loses([...parallel, RESULT, OTHER_RESULT], [RESULT.content, OTHER_RESULT.content]);
  return isLost ? dropped("one of two results", oddity) : [];
}

/** Tools that are printed with no `tojson` look like JSON, and are not what the model was trained on. */
export function checkToolList({ toolRound, oddity }: Trial): TemplateFinding[] {
  const at = toolRound?.text.indexOf("'name': 'tide', 'description'") ?? -1;
  if (!toolRound || at < 0) return [];
  return [{
    rule: "input-altered",
    severity: oddity,
    line: lineAt(toolRound, at),
    message: "The tools are written as Python prints them, with single quotes, which is not JSON.",
    remedy: "Write them with the tojson filter.",
    only_with: "tools",
  }];
}

/** What is wrong with a call's text even if we can read it, since a server's parser would not. */
function slipIn(text: string): [fault: string, remedy: string] | undefined {
  if (!text.includes("tide")) return ["lacks the tool's name", "Write the call's function.name."];
  if (/&(#34|quot);port/.test(text)) return ["has its quotes escaped for HTML", "Remove the escape filter."];
  if (text.split("{").length !== text.split("}").length) {
    return ["has a brace with no partner", "Close each brace that the template opens."];
  }
}

/** The template writes a call, and `parseResponse` has to read the same call from that text. */
export function checkCalls({ tokenizer, options, attempt, toolRound, oddity }: Trial): TemplateFinding[] {
  const prompt = toolRound && attempt([QUESTION, toolRound.messages[1]], { tools: TOOLS });
  const reply = prompt?.replies[0];
  const at = prompt?.text.indexOf(ARGUMENTS.port, reply?.start) ?? -1;
  if (!prompt || !reply || at < 0) return [];
  const finding = { rule: "call-unreadable", line: lineAt(prompt, at), only_with: "tools" } as const;

  const text = prompt.text.slice(reply.start, reply.end);
  const python = /\{'port': 'Oban'.*?\}/.exec(text);
  if (python) {
    const message = `A call's arguments are written as Python prints them, ${
      quote(python[0])
    }, which is not JSON.`;
    return [{ ...finding, severity: oddity, message, remedy: "Write them with the tojson filter." }];
  }
  // A generation block may hold the header too, and the model's own text starts after that.
  const served = attempt([QUESTION], { tools: TOOLS, add_generation_prompt: true })?.text ?? "";
  const start = Math.max(reply.start, sharedStart(served, prompt.text).length);
  const [prefix, written] = [prompt.text.slice(0, start), prompt.text.slice(start, reply.end)];
  const [fault, remedy] = slipIn(written.includes(ARGUMENTS.port) ? written : prompt.text) ?? [];
  if (remedy) {
    return [{ ...finding, severity: oddity, message: `A tool call ${fault}: ${quote(written)}.`, remedy }];
  }
  if (written.includes('\\"port\\"')) {
    const message = `A call's arguments are written as JSON inside a string: ${quote(written)}.`;
    return [{ ...finding, severity: "warning", message, remedy: "Pass them through tojson once." }];
  }
  const { message, problems } = parseResponse(tokenizer, written, { ...options, tools: TOOLS, prefix });
  const read = message.tool_calls?.[0]?.function;
  const isSame = read?.name === "tide" && dequal(unwrapJson(read.arguments).value, ARGUMENTS);
  if (isSame && !problems.length) return [];
  const isBroken = problems.some(({ kind }) => kind === "arguments_not_json");
  return [{
    ...finding,
    severity: isBroken ? oddity : "warning",
    message: `A tool call cannot be read back from the text that the template writes for it: ${
      quote(written)
    }.`,
    remedy:
      "Write the name and the arguments so that each has a clear start and end, the arguments with tojson.",
  }];
}
