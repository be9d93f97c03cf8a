/**
 * What programs are known to do to a request before its template sees it. Each is a guess that can be tried: we
 * do the same, render again, and keep the guess only if our text has come closer to theirs.
 */
import { type Message, parseToolArguments } from "../../core/messages/messages.ts";
import { type RenderOptions, templateVariables } from "../../core/format/options.ts";
import type { ChatRequest } from "../../explain/request.ts";
import { isRecord } from "../../core/host/options.ts";
import { withTemplateInputs } from "../../steps/template-inputs.ts";
import { renderPrompt } from "../../steps/render.ts";
import { isPlainObject, orderedKeys } from "../../core/jinja/json.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { Cause } from "./causes.ts";

export type Asked = Pick<ChatRequest, "conversation" | "options"> & Partial<Pick<ChatRequest, "extra_body">>;
type RequestRewrite = (asked: Asked, theirs: string) => Asked;

const withOptions = (options: RenderOptions) => (asked: Asked): Asked => ({
  ...asked,
  options: { ...asked.options, ...options },
});

const eachMessage = (change: (message: Message) => Message) => (asked: Asked): Asked => ({
  ...asked,
  conversation: { ...asked.conversation, messages: asked.conversation.messages.map(change) },
});

const eachTool = (change: (tool: unknown) => unknown) => (asked: Asked): Asked => {
  const { tools } = withTemplateInputs(asked.conversation, asked.options);
  return tools ? withOptions({ tools: tools.map(change) as typeof tools })(asked) : asked;
};

function without(names: string[], asked: Asked): Asked {
  const omit = <T extends object>(fields: T) =>
    Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name))) as T;
  const conversation = omit(asked.conversation);
  if (names.includes("chat_template_kwargs")) conversation.variables = {};
  return { ...asked, conversation, options: omit(asked.options) };
}

function withoutVariables(asked: Asked): Asked {
  return without(["chat_template_kwargs", ...Object.keys(templateVariables(asked.options))], asked);
}

const joinParts: RequestRewrite = (asked, theirs) =>
  eachMessage((message) => {
    if (!Array.isArray(message.content)) return message;
    const texts = message.content.map((part) => String(part.text ?? ""));
    const joined = ["\n", "\n\n", " "].map((separator) => texts.join(separator));
    const content = joined.find((text) => theirs.includes(text.trim()));
    return content === undefined ? message : { ...message, content };
  })(asked);

const developerAsSystem: RequestRewrite = (asked, theirs) =>
  eachMessage((message) => {
    const isKept = theirs.includes(`developer\n${message.content}`);
    return message.role === "developer" && !isKept ? { ...message, role: "system" } : message;
  })(asked);

function rebuildTool(tool: unknown): unknown {
  if (!isRecord(tool) || !isRecord(tool.function)) return tool;
  const { name, description = "", parameters = {} } = tool.function;
  return { type: "function", function: { name, description, parameters } };
}

/** As C++ streams print a float. It is marked, since no number of ours would print as 1.23457e+06. */
function roundFloats<T>(value: T): T {
  if (Array.isArray(value)) return value.map(roundFloats) as T;
  if (isPlainObject(value)) {
    return Object.fromEntries(orderedKeys(value).map((key) => [key, roundFloats(value[key])])) as T;
  }
  const isFloat = value instanceof Number || (typeof value === "number" && !Number.isInteger(value));
  if (!isFloat) return value;
  const rounded = Number(Number(value).toPrecision(6));
  if (rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e6)) return rounded as T;
  return `⟦${rounded.toExponential().replace(/([+-])(\d)$/, "$10$2")}⟧` as T;
}
const MARKED_FLOAT = /["']?⟦(-?[\d.]+e[+-]\d+)⟧["']?/g;

const ending = (add_generation_prompt: boolean, continue_final_message: boolean): RequestRewrite =>
  withOptions({ add_generation_prompt, continue_final_message });

const REWRITES: [Cause, RequestRewrite][] = [
  ["extra-body", (asked) => without(asked.extra_body ?? [], asked)],
  ["variables-ignored", withoutVariables],
  ["developer-role", developerAsSystem],
  ["parts-joined", joinParts],
  ["arguments-rewritten", eachMessage((message) => parseToolArguments([message])[0])],
  ["tools-rewritten", eachTool(rebuildTool)],
  ["tools-dropped", (asked) => without(["tools"], asked)],
  ["floats-rounded", (asked) => eachTool(roundFloats)(eachMessage(roundFloats)(asked))],
  ["reasoning-dropped", eachMessage(({ reasoning_content: _, thinking: __, ...message }) => message)],
  ["reply-opened", ending(true, false)],
  ["reply-not-opened", ending(false, false)],
  ["reply-continued", ending(false, true)],
];

const RUN = 4;

/** How many runs of four characters one text has and the other lacks. Unlike an edit distance, it is quick. */
export function distance(a: string, b: string): number {
  const balance = new Map<string, number>();
  for (const [text, step] of [[`\0\0\0${a}\0\0\0`, 1], [`\0\0\0${b}\0\0\0`, -1]] as const) {
    for (let i = 0; i + RUN <= text.length; i++) {
      const run = text.slice(i, i + RUN);
      balance.set(run, (balance.get(run) ?? 0) + step);
    }
  }
  return [...balance.values()].reduce((sum, count) => sum + Math.abs(count), 0);
}

function textOf(tokenizer: Tokenizer, { conversation, options }: Asked): string {
  return renderPrompt(tokenizer, conversation, options).text.replace(MARKED_FLOAT, "$1");
}

export interface RewrittenRequest {
  cause: Cause;
  asked: Asked;
  text: string;
}

/** The rewrites that explain their text, each on top of the one before. */
export function findRewrites(
  tokenizer: Tokenizer,
  asked: Asked,
  ours: string,
  theirs: string,
): RewrittenRequest[] {
  const kept: RewrittenRequest[] = [];
  for (const [cause, rewrite] of REWRITES) {
    const before = kept.at(-1) ?? { asked, text: ours };
    if (before.text === theirs) break;
    let after: RewrittenRequest;
    try {
      const changed = rewrite(before.asked, theirs);
      after = { cause, asked: changed, text: textOf(tokenizer, changed) };
    } catch {
      // The template refuses that form, so it is not what happened.
      continue;
    }
    if (after.text === before.text) continue;
    // A text that was only cut short lacks its ending and its later fields for that reason alone.
    if (before.text.startsWith(theirs) && after.text !== theirs) continue;
    const gain = distance(before.text, theirs) - distance(after.text, theirs);
    const share = cause.startsWith("reply-") || cause.endsWith("-dropped") ? 0.75 : 0.25;
    if (gain > share * distance(before.text, after.text)) kept.push(after);
  }
  return kept;
}
