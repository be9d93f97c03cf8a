/** A model writes its tool calls as the template wrote them in training, and a program has to read them back. */
import { fieldOf } from "../../chat/prompt.ts";
import { quote } from "../../options.ts";
import {
  ARGUMENTS,
  calling,
  lineAt,
  lineOf,
  QUESTION,
  RESULT,
  type TemplateFinding,
  TOOLS,
  type Trial,
} from "./trial.ts";

const OTHER_ARGUMENTS = { port: "Brest" };

/** A template that offers tools should write what is done with them. */
export function checkToolInput({ template, toolRound, attempt, oddity }: Trial): TemplateFinding[] {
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
  const parallel = attempt([QUESTION, calling(ARGUMENTS, OTHER_ARGUMENTS)], { tools: TOOLS })?.text;
  const isLost = parallel && !(parallel.includes(ARGUMENTS.port) && parallel.includes(OTHER_ARGUMENTS.port));
  return isLost ? dropped("one of two calls in a reply", "warning") : [];
}

export function checkCalls({ attempt, toolRound, oddity }: Trial): TemplateFinding[] {
  const prompt = toolRound && attempt([QUESTION, toolRound.messages[1]], { tools: TOOLS });
  const port = prompt?.origins.find((origin) =>
    fieldOf(origin) === "tool_calls" && origin.keys.includes("arguments")
  );
  if (!prompt || !port) return [];
  const python = /\{'port': 'Oban'.*?\}/.exec(prompt.text);
  if (!python) return [];
  return [{
    rule: "call-unreadable",
    severity: oddity,
    line: lineAt(prompt, python.index),
    message: `A call's arguments are written as Python prints them, ${quote(python[0])}, which is not JSON.`,
    remedy: "Write them with the tojson filter.",
    only_with: "tools",
  }];
}
