/** Checks the calls that were read against `tools`, so that a program may run them. */
import { isRecord, nearMiss, quote } from "../../host/options.ts";
import { stringifyJson } from "../../jinja/json.ts";
import { type Message, unwrapJson } from "../../messages/messages.ts";
import { argumentProblem, toolsByName } from "../../messages/tool-schema.ts";
import { type Problem, problem } from "./problems.ts";

/** With no tools, every call is of an undeclared tool. */
export function checkCalls({ tool_calls }: Message, tools: readonly object[] | null | undefined): Problem[] {
  const declared = toolsByName(tools);
  // A response_template may give one call in place of a list, and may leave out the `function` around it.
  return [tool_calls ?? []].flat().flatMap((stored) => {
    const call: Record<string, unknown> = Object(stored?.function ?? stored);
    const text = stringifyJson(call);
    const tool = typeof call.name === "string" && declared.get(call.name);
    if (!tool) return [undeclaredTool(String(call.name), [...declared.keys()], text)];
    const { value } = unwrapJson(call.arguments ?? call.parameters ?? {});
    const fault = isRecord(value)
      ? argumentProblem(tool, value, { isTrusted: true })
      : `has ${quote(value)} for its arguments, which is not an object`;
    return fault
      ? [problem("bad-arguments", text, { message: `The call of ${quote(call.name)} ${fault}.` })]
      : [];
  });
}

function undeclaredTool(name: string, declared: string[], text: string): Problem {
  if (!declared.length) {
    return problem("undeclared-tool", text, {
      message: `The reply calls ${quote(name)}, but no tools were given.`,
    });
  }
  const meant = nearMiss(name, declared);
  const known = (meant ? [meant] : declared.slice(0, 6)).map(quote).join(", ");
  return problem("undeclared-tool", text, {
    message: `The reply calls ${quote(name)}, which is not in tools.`,
    remedy: `Ask the model again: the tools include ${known}.`,
  });
}
