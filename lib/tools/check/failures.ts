/** A template may refuse a conversation with `raise_exception`. Any other failure is a slip in that branch. */
import type { Message } from "../../core/messages/messages.ts";
import type { RenderOptions } from "../../core/format/options.ts";
import {
  ARGUMENTS,
  calling,
  QUESTION,
  RESULT,
  SYSTEM,
  type TemplateFinding,
  TOOLS,
  type Trial,
} from "./trial.ts";

export function checkFailures({ template, toolRound, failure, oddity }: Trial): TemplateFinding[] {
  const branches: [string, Message[], RenderOptions, TemplateFinding["only_with"]?][] = [
    ["add_generation_prompt", [QUESTION], { add_generation_prompt: true }],
    ["a system message", [SYSTEM, QUESTION], {}, "system"],
  ];
  if (template.includes("tool_calls")) {
    branches.push(["a tool call whose arguments are an object", [QUESTION, calling(ARGUMENTS), RESULT], {
      tools: TOOLS,
    }, "tools"]);
  }
  return branches.flatMap(([what, messages, options, only_with]) => {
    const error = failure(messages, options);
    if (!error || template.split("\n")[error.line - 1]?.includes("raise_exception")) return [];
    return {
      rule: "template-error",
      // Some templates take arguments only as JSON in a string.
      severity: only_with === "tools" && toolRound ? "warning" : oddity,
      line: error.line,
      message: `The template fails with ${what}: ${error.reason.replace(/\.$/, "")}.`,
      remedy: "Mend that line, or refuse such a conversation with raise_exception.",
      ...only_with && { only_with },
    };
  });
}
