/** A set of requests that tries each place where servers are known to differ from the template. */
import type { RenderOptions } from "../../core/format/options.ts";
import { parseJson } from "../../core/jinja/json.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { Difference } from "./causes.ts";
import { ReplyError } from "./http.ts";
import { compareWithServer } from "./live.ts";
import type { Body, Server } from "./servers.ts";

const say = (role: string) => (content: unknown, fields = {}) => ({ role, content, ...fields });
const [system, user, assistant] = ["system", "user", "assistant"].map(say);
const QUESTION = user("When is high tide in Oban?");
const THANKS = user("Thank you.");

const tide = (properties: object) => ({
  type: "function",
  function: { name: "tide", description: "Looks up the tide.", parameters: { type: "object", properties } },
});
const PORT = tide({ port: { type: "string", description: "A harbour." } });

function toolRound(given: unknown): object[] {
  const id = "call00001";
  const tool_calls = [{ id, type: "function", function: { name: "tide", arguments: given } }];
  return [QUESTION, assistant("", { tool_calls }), say("tool")("At noon.", { tool_call_id: id })];
}

function requests({ eos_token }: Tokenizer): Record<string, Body> {
  const { name, parameters } = PORT.function;
  const depth = parseJson('{"type": "number", "description": "In metres.", "minimum": 2.0}');
  return {
    "one question": { messages: [QUESTION] },
    "system": { messages: [system("Be brief."), QUESTION] },
    "developer role": { messages: [say("developer")("Be brief."), QUESTION] },
    "several turns": { messages: [system("Be brief."), QUESTION, assistant("At noon."), THANKS] },
    "prefill": {
      messages: [QUESTION, assistant("It is at ")],
      add_generation_prompt: false,
      continue_final_message: true,
    },
    "reasoning": {
      messages: [QUESTION, assistant("At noon.", { reasoning_content: "See the table." }), THANKS],
    },
    "reasoning off": { messages: [QUESTION], chat_template_kwargs: { enable_thinking: false } },
    "tools": {
      messages: [QUESTION],
      tools: [{ function: { parameters, name, strict: true }, type: "function" }],
    },
    "tool call": { messages: toolRound({ port: "Oban" }), tools: [PORT] },
    "arguments as a string": { messages: toolRound('{"port":"Oban"}'), tools: [PORT] },
    "numbers": { messages: toolRound({ depth: 47.3768866, area: 1234567.891 }), tools: [tide({ depth })] },
    "digits and spaces": { messages: [user("Steps:\n\n1. Moor  at 12345, café ⚓")] },
    "content parts": {
      messages: [user(["Read this.", "Then answer."].map((text) => ({ type: "text", text })))],
    },
    "control tokens": { messages: [user(`What does ${eos_token ?? "</s>"} mean?`)] },
  };
}

export interface ServerCheck {
  request: string;
  /** `skipped` means that our own template refuses the request, and `refused` that the server does. */
  result: "same" | "differs" | "refused" | "skipped";
  differences: Difference[];
  /** The refusal, in the words of whoever made it. */
  reason?: string;
}

const REFUSALS: unknown[] = [400, 422, 500, 501];

/** A fault that is not one request's, such as a wrong key, ends the check. So does a refusal of them all. */
export async function checkServer(
  tokenizer: Tokenizer,
  server: Server,
  options: RenderOptions,
): Promise<ServerCheck[]> {
  const checks: ServerCheck[] = [];
  for (const [request, body] of Object.entries(requests(tokenizer))) {
    try {
      const { same, differences } = await compareWithServer(tokenizer, server, body, options);
      checks.push({ request, result: same ? "same" : "differs", differences });
    } catch (error) {
      const isRefusal = error instanceof ReplyError && REFUSALS.includes(error.status);
      if (!isRefusal && !(error instanceof TemplateError)) throw error;
      checks.push({
        request,
        result: isRefusal ? "refused" : "skipped",
        differences: [],
        reason: error.message,
      });
    }
  }
  if (checks.every(({ reason }) => reason)) throw new Error(`Nothing could be compared. ${checks[0].reason}`);
  return checks;
}
