/** The sample prompts that every check reads, and the type of what a check reports. */
import type { RenderOptions } from "../../core/format/options.ts";
import type { ProbeOptions, ProbeResult } from "../../core/format/probe.ts";
import type { Prompt } from "../../core/format/prompt.ts";
import { overlapping } from "../../core/format/ranges.ts";
import { findReplies } from "../../core/format/replies.ts";
import {
  ANSWER,
  FOLLOW_UP,
  LAST_ANSWER,
  QUESTION,
  REASONING,
  RESULT,
  SYSTEM,
  TOOLS,
  withReasoning,
} from "../../core/format/samples.ts";
import { formatFor, type TemplateFormat } from "../../core/format/template-format.ts";
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import type { Message, Messages } from "../../core/messages/messages.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { getChatTemplate } from "../../steps/render.ts";

export interface TemplateFaultData {
  /** The fault affects only the conversations that have a system message, or tools. */
  only_with?: "system" | "tools";
  /** For `generation-block-wrong`: whether the block misses part of a reply, or covers text that is none. */
  fault?: "misses" | "covers";
}

/** A fault in a template always has a line and a remedy. */
export type TemplateDiagnostic = Diagnostic<string, TemplateFaultData> & {
  at: { line: number };
  remedy: string;
};

/** One template, with the prompts that it writes for the sample conversations. */
export interface Trial {
  tokenizer: Tokenizer;
  template: string;
  format: TemplateFormat;
  /** The caller's options, with the template chosen. */
  options: RenderOptions;
  /**
   * The severity of a fault that a model may have been trained with. In the model's own template such a fault is part
   * of the format, so it is a warning. In any other template it is an error.
   */
  severity: "error" | "warning";
  /** The prompt for these messages, or the error with which the template refuses them. */
  run(messages: Messages, options?: ProbeOptions): Prompt | TemplateError;
  /** The same, with undefined for a refusal. */
  attempt(messages: Messages, options?: ProbeOptions): Prompt | undefined;
  /** A question and its answer. */
  oneTurn: Prompt;
  /** Two questions with their answers, after a system message if one is supported. */
  twoTurns: Prompt;
  /** A question, a tool call, its result and the answer, if the template accepts them. */
  toolRound?: Prompt;
  /** A question with the generation prompt. If the template has `enable_thinking`, also with that on and off. */
  servingPrompts: Prompt[];
  /** The sample answer with reasoning: where the template reads that from, and in `<think>` tags in the content. */
  reasonedAnswers: Message[];
  /** The question with each of those answers. */
  reasonedPrompts: Prompt[];
}

function toPrompt({ generation, ...rendering }: ProbeResult): Prompt {
  const replies = findReplies(rendering, generation).map((reply) => ({ ...reply, left_out: [] }));
  return { ...rendering, replies };
}

function isOwnTemplate({ chat_template: own }: Tokenizer, template: string): boolean {
  return typeof own === "string" ? own === template : Object.values(own ?? {}).includes(template);
}

/** Throws the template's error if it refuses plain questions and answers, or passes the limit on its work. */
export function openTrial(tokenizer: Tokenizer, given: RenderOptions): Trial {
  const template = getChatTemplate(tokenizer, given);
  const format = formatFor(tokenizer, template, given);
  const { now = new Date(), tools, documents } = given;
  const callerInputs = { now, ...tools && { tools }, ...documents && { documents } };

  function run(messages: Messages, options?: ProbeOptions): Prompt | TemplateError {
    const result = format.probe.run(messages, { ...callerInputs, ...options });
    if (!(result instanceof TemplateError)) return toPrompt(result);
    if (result.isRunaway) throw result;
    return result;
  }
  function attempt(messages: Messages, options?: ProbeOptions): Prompt | undefined {
    const result = run(messages, options);
    return result instanceof TemplateError ? undefined : result;
  }
  function demand(messages: Messages): Prompt {
    const result = run(messages);
    if (result instanceof TemplateError) throw result;
    return result;
  }

  const oneTurn = demand([QUESTION, ANSWER]);
  const turns = [QUESTION, ANSWER, FOLLOW_UP, LAST_ANSWER];
  const thinkingSwitches = template.includes("enable_thinking") ? [true, false] : [];
  const servingOptions = [{}, ...thinkingSwitches.map((enable_thinking) => ({ enable_thinking }))];
  const reasonedAnswers = [
    withReasoning(ANSWER, format.reasoningField ?? "reasoning_content"),
    { ...ANSWER, content: `<think>\n${REASONING}\n</think>\n\n${ANSWER.content}` },
  ];
  return {
    tokenizer,
    template,
    format,
    options: { ...given, chat_template: template },
    severity: isOwnTemplate(tokenizer, template) ? "warning" : "error",
    run,
    attempt,
    oneTurn,
    twoTurns: attempt([SYSTEM, ...turns]) ?? demand(turns),
    toolRound: attempt([QUESTION, format.callInput.sample, RESULT, ANSWER], { tools: TOOLS }),
    servingPrompts: servingOptions.flatMap((options) =>
      attempt([QUESTION], { ...options, add_generation_prompt: true }) ?? []
    ),
    reasonedAnswers,
    reasonedPrompts: reasonedAnswers.flatMap((reply) => attempt([QUESTION, reply]) ?? []),
  };
}

/** The line of the template that holds, or wrote, a character of the prompt. */
export function lineAt({ origins, template }: Prompt, position: number): { line: number } {
  const origin = overlapping(origins, position, position + 1)[0] ?? origins.at(-1);
  if (!origin) return { line: 1 };
  const isCopy = origin.path === null && origin.to - origin.from === origin.end - origin.start;
  const before = isCopy ? template.slice(origin.from, origin.from + position - origin.start) : "";
  return { line: origin.line + before.split("\n").length - 1 };
}

/** The first line of the template that matches. */
export function lineOf(template: string, pattern: RegExp): { line: number } {
  return { line: template.slice(0, Math.max(0, template.search(pattern))).split("\n").length };
}
