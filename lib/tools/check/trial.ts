/** A template on trial: the small conversations that every rule reads, and what a rule may say of them. */
import type { Message } from "../../core/messages/messages.ts";
import { CHAT_RULES, type RenderOptions } from "../../core/format/options.ts";
import type { Prompt } from "../../core/format/prompt.ts";
import { overlapping } from "../../core/format/ranges.ts";
import { readConversation } from "../../steps/conversation.ts";
import { getChatTemplate, renderPrompt } from "../../steps/render.ts";
import { isRunaway } from "../../core/jinja/limits.ts";
import { describeTemplate, TemplateError } from "../../core/jinja/render.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";

export interface TemplateFinding {
  rule: string;
  /** An error spoils training or serving, a warning may, and a note is worth knowing. */
  severity: "error" | "warning" | "note";
  /** In the template, counted from 1. */
  line: number;
  message: string;
  remedy: string;
  /** It touches only the conversations that have this. */
  only_with?: "system" | "tools";
}

export const SYSTEM = { role: "system", content: "Be brief." };
export const QUESTION = { role: "user", content: "Name a knot." };
export const ANSWER = { role: "assistant", content: "The bowline." };
export const FOLLOW_UP = { role: "user", content: "Is it strong?" };
export const LAST_ANSWER = { role: "assistant", content: "Strong enough." };
export const RESULT = { role: "tool", name: "tide", tool_call_id: "call00001", content: "High at noon." };
export const ARGUMENTS = { port: "Oban", days: 2 };

const THOUGHT = "Something simple.";

/** The answer with reasoning, in each way that a template may take it. */
export const REASONED: Message[] = [
  { ...ANSWER, content: [{ type: "thinking", thinking: THOUGHT }, { type: "text", text: ANSWER.content }] },
  { ...ANSWER, content: `<think>\n${THOUGHT}\n</think>\n\n${ANSWER.content}` },
];

export const TOOLS = [{
  type: "function",
  function: {
    name: "tide",
    description: "Looks up the tides.",
    parameters: {
      type: "object",
      properties: {
        port: { type: "string", description: "The harbour" },
        days: { type: "integer", description: "How far ahead" },
      },
      required: ["port"],
    },
  },
}];

export const calling = (...values: unknown[]): Message => ({
  role: "assistant",
  content: "",
  tool_calls: values.map((value, i) => ({
    id: `call0000${i + 1}`,
    type: "function",
    function: { name: "tide", arguments: value },
  })),
});

export interface Trial {
  tokenizer: Tokenizer;
  template: string;
  options: RenderOptions;
  /**
   * The severity of an oddity that a model may have been trained with. In the model's own template it is part of the
   * format, and a warning. In another template it is an error.
   */
  oddity: "error" | "warning";
  /** The variables without which the template fails. It is tried with empty ones. */
  needed: string[];
  /** Undefined if the template refuses. */
  attempt(messages: Message[], options?: RenderOptions): Prompt | undefined;
  /** Why it refuses, if it does. */
  failure(messages: Message[], options?: RenderOptions): TemplateError | undefined;
  /** A question and its answer. */
  exchange: Prompt;
  /** Two of those, after a system message if the template takes one. */
  talk: Prompt;
  /** A question, a call, its result and the answer, if the template takes them. */
  toolRound?: Prompt;
  /** A question with the generation prompt, and with thinking on and off if the template has that switch. */
  served: Prompt[];
  /** A question, and an answer with reasoning in each way that a template may take it. */
  reasoned: Prompt[];
}

/** Whether `render` itself supplies, or reads, a name. */
export const isStandard = (name: string): boolean => name === "messages" || Object.hasOwn(CHAT_RULES, name);

/** Throws the template's error if it takes not even one question with its answer. */
export function openTrial(tokenizer: Tokenizer, given: RenderOptions): Trial {
  const template = getChatTemplate(tokenizer, given);
  const options = {
    now: new Date(),
    ...given,
    chat_template: template,
    add_generation_prompt: false,
  };
  const run = (messages: Message[], more?: RenderOptions) =>
    renderPrompt(tokenizer, readConversation(messages), { ...options, ...more });
  function outcome(messages: Message[], more?: RenderOptions): { prompt?: Prompt; error?: TemplateError } {
    try {
      return { prompt: { ...run(messages, more) } };
    } catch (error) {
      if (!(error instanceof TemplateError) || isRunaway(error)) throw error;
      return { error };
    }
  }
  const attempt: Trial["attempt"] = (messages, more) => outcome(messages, more).prompt;
  // A template that is meant for tool use may refuse a conversation without tools.
  if (!attempt([QUESTION, ANSWER]) && attempt([QUESTION, ANSWER], { tools: TOOLS })) options.tools = TOOLS;
  // So may one that needs variables of its own. The rule on undefined names reports those.
  const needed: string[] = [];
  if (!attempt([QUESTION, ANSWER])) {
    const own = describeTemplate(template).variables.filter((name) =>
      !isStandard(name) && !(name in options)
    );
    const empty = Object.fromEntries(
      own.filter((name) => !name.endsWith("_token")).map((name) => [name, ""]),
    );
    const isNeeded = (name: string) => !attempt([QUESTION, ANSWER], { ...empty, [name]: undefined });
    if (attempt([QUESTION, ANSWER], empty)) needed.push(...Object.keys(empty).filter(isNeeded));
    Object.assign(options, Object.fromEntries(needed.map((name) => [name, ""])));
  }
  const exchange = run([QUESTION, ANSWER]);
  const turns = [QUESTION, ANSWER, FOLLOW_UP, LAST_ANSWER];
  const talk = attempt([SYSTEM, ...turns]) ?? run(turns);
  const roundWith = (value: unknown) => attempt([QUESTION, calling(value), RESULT, ANSWER], { tools: TOOLS });
  const toolRound = roundWith(ARGUMENTS) ?? roundWith(JSON.stringify(ARGUMENTS));
  const switches = template.includes("enable_thinking") ? [true, false] : [];
  const served = [{}, ...switches.map((enable_thinking) => ({ enable_thinking }))].flatMap((more) =>
    attempt([QUESTION], { ...more, add_generation_prompt: true }) ?? []
  );
  const reasoned = REASONED.flatMap((reply) => attempt([QUESTION, reply]) ?? []);

  const own = tokenizer.chat_template;
  const isOwn = typeof own === "string" ? own === template : Object.values(own ?? {}).includes(template);
  return {
    tokenizer,
    template,
    options,
    oddity: isOwn ? "warning" : "error",
    needed,
    attempt,
    failure: (messages, more) => outcome(messages, more).error,
    exchange,
    talk,
    toolRound,
    served,
    reasoned,
  };
}

/** The line of the template that holds, or wrote, a character of the prompt. */
export function lineAt({ origins, template }: Prompt, position: number): number {
  const origin = overlapping(origins, position, position + 1)[0] ?? origins.at(-1);
  if (!origin) return 1;
  const isCopy = origin.path === null && origin.to - origin.from === origin.end - origin.start;
  const before = isCopy ? template.slice(origin.from, origin.from + position - origin.start) : "";
  return origin.line + before.split("\n").length - 1;
}

/** The first line of the template that matches. */
export function lineOf(template: string, pattern: RegExp): number {
  return template.slice(0, Math.max(0, template.search(pattern))).split("\n").length;
}
