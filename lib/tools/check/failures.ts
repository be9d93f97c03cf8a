/** A template may refuse a conversation with `raise_exception`. Any other failure is a mistake in that branch of it. */
import type { Message } from "../../core/messages/messages.ts";
import type { RenderOptions } from "../../core/format/options.ts";
import { ARGUMENTS, QUESTION, replyWithCalls, RESULT, SYSTEM, TOOLS } from "../../core/format/samples.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import { type TemplateDiagnostic, type TemplateFaultData, type Trial } from "./trial.ts";

export function checkFailures({ template, toolRound, run, severity }: Trial): TemplateDiagnostic[] {
  const branches: [string, Message[], RenderOptions, TemplateFaultData["only_with"]?][] = [
    ["add_generation_prompt", [QUESTION], { add_generation_prompt: true }],
    ["a system message", [SYSTEM, QUESTION], {}, "system"],
  ];
  if (template.includes("tool_calls")) {
    branches.push([
      "a tool call whose arguments are an object",
      [QUESTION, replyWithCalls(ARGUMENTS), RESULT],
      {
        tools: TOOLS,
      },
      "tools",
    ]);
  }
  return branches.flatMap(([what, messages, options, only_with]) => {
    const error = run(messages, options);
    if (!(error instanceof TemplateError)) return [];
    if (template.split("\n")[error.line - 1]?.includes("raise_exception")) return [];
    return {
      rule: "template-error",
      // Some templates take arguments only as JSON in a string.
      severity: only_with === "tools" && toolRound ? "warning" : severity,
      at: { line: error.line },
      message: `The template fails with ${what}: ${error.reason.replace(/\.$/, "")}.`,
      remedy: "Fix that line, or refuse such a conversation with raise_exception.",
      ...only_with && { data: { only_with } },
    };
  });
}
