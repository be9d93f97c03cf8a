/**
 * What programs are known to do to a request before its template sees it. Each is a guess that can be tried: we
 * do the same, render again, and keep the guess only if our text has come closer to theirs.
 */
import { type Message, parseToolArguments, REASONING_FIELDS } from "../../core/messages/messages.ts";
import { type RenderOptions, templateVariables } from "../../core/format/options.ts";
import type { ChatRequest } from "../../explain/request.ts";
import { isRecord } from "../../core/host/options.ts";
import { withTemplateInputs } from "../../steps/helpers/template-inputs.ts";
import { renderPrompt } from "../../steps/render.ts";
import { isPlainObject, orderedKeys } from "../../core/jinja/json.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { Cause } from "./causes.ts";

export type ComparedRequest =
  & Pick<ChatRequest, "conversation" | "options">
  & Partial<Pick<ChatRequest, "extra_body">>;
type RequestRewrite = (request: ComparedRequest, theirs: string) => ComparedRequest;

const withOptions = (options: RenderOptions) => (request: ComparedRequest): ComparedRequest => ({
  ...request,
  options: { ...request.options, ...options },
});

const eachMessage =
  (change: (message: Message) => Message) => (request: ComparedRequest): ComparedRequest => ({
    ...request,
    conversation: { ...request.conversation, messages: request.conversation.messages.map(change) },
  });

const eachTool = (change: (tool: unknown) => unknown) => (request: ComparedRequest): ComparedRequest => {
  const { tools } = withTemplateInputs(request.conversation, request.options);
  return tools ? withOptions({ tools: tools.map(change) as typeof tools })(request) : request;
};

function without(names: string[], request: ComparedRequest): ComparedRequest {
  const omit = <T extends object>(fields: T) =>
    Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name))) as T;
  const conversation = omit(request.conversation);
  if (names.includes("chat_template_kwargs")) conversation.variables = {};
  return { ...request, conversation, options: omit(request.options) };
}

function withoutVariables(request: ComparedRequest): ComparedRequest {
  return without(["chat_template_kwargs", ...Object.keys(templateVariables(request.options))], request);
}

const joinParts: RequestRewrite = (request, theirs) =>
  eachMessage((message) => {
    if (!Array.isArray(message.content)) return message;
    const texts = message.content.map((part) => String(part.text ?? ""));
    const joined = ["\n", "\n\n", " "].map((separator) => texts.join(separator));
    const content = joined.find((text) => theirs.includes(text.trim()));
    return content === undefined ? message : { ...message, content };
  })(request);

const developerAsSystem = eachMessage((message) =>
  message.role === "developer" ? { ...message, role: "system" } : message
);

function withoutReasoning(message: Message): Message {
  const rest = { ...message };
  for (const field of REASONING_FIELDS) delete rest[field];
  return rest;
}

function rebuildTool(tool: unknown): unknown {
  if (!isRecord(tool) || !isRecord(tool.function)) return tool;
  const { name, description = "", parameters = {} } = tool.function;
  return { type: "function", function: { name, description, parameters } };
}

/**
 * Rounds as C++ streams print a float. No number of ours prints as 1.23457e+06, so such a one becomes a marked string,
 * whose marks and quotes are removed from the rendered text.
 */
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

/**
 * A rewrite is kept if it brings our text closer to theirs by this share of the change that it made. Removing text, or
 * changing the ending, helps a little against almost any other text, so those rewrites need more evidence.
 */
const SOME = 0.25;
const MOST = 0.75;

const REWRITES: [Cause, RequestRewrite, leastGain: number][] = [
  ["extra-body", (request) => without(request.extra_body ?? [], request), SOME],
  ["variables-ignored", withoutVariables, SOME],
  ["developer-role", developerAsSystem, SOME],
  ["parts-joined", joinParts, SOME],
  ["arguments-rewritten", eachMessage((message) => parseToolArguments([message])[0]), SOME],
  ["tools-rewritten", eachTool(rebuildTool), SOME],
  ["tools-dropped", (request) => without(["tools"], request), MOST],
  ["floats-rounded", (request) => eachTool(roundFloats)(eachMessage(roundFloats)(request)), SOME],
  ["reasoning-dropped", eachMessage(withoutReasoning), MOST],
  ["reply-opened", ending(true, false), MOST],
  ["reply-not-opened", ending(false, false), MOST],
  ["reply-continued", ending(false, true), MOST],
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

function textOf(tokenizer: Tokenizer, { conversation, options }: ComparedRequest): string {
  return renderPrompt(tokenizer, conversation, options).text.replace(MARKED_FLOAT, "$1");
}

export interface RewrittenRequest {
  cause: Cause;
  request: ComparedRequest;
  text: string;
}

/** The rewrites that explain their text, each on top of the one before. */
export function findRewrites(
  tokenizer: Tokenizer,
  request: ComparedRequest,
  ours: string,
  theirs: string,
): RewrittenRequest[] {
  const kept: RewrittenRequest[] = [];
  for (const [cause, rewrite, leastGain] of REWRITES) {
    const before = kept.at(-1) ?? { request, text: ours };
    if (before.text === theirs) break;
    let after: RewrittenRequest;
    try {
      const changed = rewrite(before.request, theirs);
      after = { cause, request: changed, text: textOf(tokenizer, changed) };
    } catch {
      // The template refuses that form, so it is not what happened.
      continue;
    }
    if (after.text === before.text) continue;
    // A text that was only cut short lacks its ending and its later fields for that reason alone.
    if (before.text.startsWith(theirs) && after.text !== theirs) continue;
    const gain = distance(before.text, theirs) - distance(after.text, theirs);
    if (gain > leastGain * distance(before.text, after.text)) kept.push(after);
  }
  return kept;
}
