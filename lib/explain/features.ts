/** A table of what a template supports, for people to read. The facts come from its `TemplateFormat`. */
import { adaptMessage } from "../core/format/adapt.ts";
import { CHAT_RULES, type RenderOptions } from "../core/format/options.ts";
import type { ProbeOptions } from "../core/format/probe.ts";
import type { Rendering } from "../core/format/prompt.ts";
import {
  ANSWER,
  ARGUMENTS,
  DOCUMENTS,
  FOLLOW_UP,
  OTHER_ARGUMENTS,
  QUESTION,
  REASONING,
  replyWithCalls,
  RESULT,
  SYSTEM,
  TOOL,
  TOOLS,
  withReasoning,
} from "../core/format/samples.ts";
import { formatFor, type TemplateFormat } from "../core/format/template-format.ts";
import { describeTemplate, TemplateError } from "../core/jinja/render.ts";
import type { Messages } from "../core/messages/messages.ts";
import { checkTokenizer, type Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { getChatTemplate } from "../steps/render.ts";
import { lookupsOf } from "../core/format/dropped.ts";

export interface Feature {
  feature: string;
  supported: boolean;
  /** What the template wrote, or its own words if it refused. */
  detail: string;
}

/** Renders sample messages, and throws the template's error if it refuses them. */
type RenderProbe = (messages: Messages, options?: ProbeOptions) => Rendering;
/** Gives yes or no, or a detail that counts as a yes unless it is empty. */
type FeatureTest = (run: RenderProbe, format: TemplateFormat) => boolean | string;

const holds = (prompt: Rendering, ...texts: string[]) => texts.every((text) => prompt.text.includes(text));

/** The sample call with other arguments, in the form that the template accepts. */
function callWith({ callInput }: TemplateFormat, ...argumentSets: unknown[]) {
  return { ...replyWithCalls(...argumentSets), content: callInput.emptyContent };
}

function reasonedAnswer({ reasoningField }: TemplateFormat) {
  return withReasoning(ANSWER, reasoningField ?? "reasoning_content");
}

/** The text that stands in the place of a system message when none is given. */
function defaultSystemMessage(run: RenderProbe): string | false {
  const [before, after, ...more] = run([SYSTEM, QUESTION]).text.split(SYSTEM.content);
  const without = run([QUESTION]).text;
  const hasSameFrame = after !== undefined && !more.length && without.startsWith(before) &&
    without.endsWith(after);
  return hasSameFrame && without.slice(before.length, without.length - after.length).trim();
}

/** The names of the variables that a caller can set, such as `enable_thinking`. */
function ownVariables(run: RenderProbe): string {
  const prompt = run([QUESTION], { add_generation_prompt: true });
  const [template, lookups] = [prompt.template, lookupsOf(prompt)];
  // A name that the template also sets is an option only if it is looked up before there is any reply.
  const isOption = (name: string) => lookups.has(name) || !new RegExp(`set\\s+${name}\\b`).test(template);
  return describeTemplate(template).variables
    .filter((name) => name !== "messages" && !Object.hasOwn(CHAT_RULES, name) && !name.endsWith("_token"))
    .filter(isOption).join(", ");
}

/** A test runs its conversation even where the format has the answer, so that a refusal is shown with its reason. */
const FEATURES: Record<string, FeatureTest> = {
  "a string as content, with no tools": (run, { probe: { requirements, setting } }) => {
    const unset = Object.fromEntries(requirements.variables.map((name) => [name, undefined]));
    const prompt = run([QUESTION], { ...unset, tools: setting.variables.tools });
    return holds(prompt, QUESTION.content) && !requirements.parts;
  },
  "system message": (run) => holds(run([SYSTEM, QUESTION]), SYSTEM.content),
  "default system message": defaultSystemMessage,
  "later system message": (run) => holds(run([QUESTION, ANSWER, SYSTEM, FOLLOW_UP]), SYSTEM.content),
  "same role twice": (run) => holds(run([QUESTION, FOLLOW_UP]), QUESTION.content, FOLLOW_UP.content),
  "content parts": (run, format) =>
    holds(run([{ role: "user", content: [{ type: "text", text: QUESTION.content }] }])) &&
    format.takesParts("user"),
  "keeps whitespace": (run) => {
    const content = ` ${QUESTION.content} `;
    return holds(run([{ role: "user", content }]), content);
  },
  "writes BOS": (run) => holds(run([QUESTION], { bos_token: "BOS-TOKEN" }), "BOS-TOKEN"),
  "generation prompt": (run, format) => holds(run([QUESTION])) && format.turns.generationPrompt,
  "end-of-turn marker": (run, format) => holds(run([QUESTION, ANSWER])) && (format.turns.stop ?? false),
  "generation blocks": (run) => describeTemplate(run([QUESTION]).template).hasGeneration,
  "tools": (run) => holds(run([QUESTION], { tools: TOOLS }), TOOL.description),
  "tool calls, arguments as an object": (run, format) =>
    holds(run([QUESTION, callWith(format, ARGUMENTS)], { tools: TOOLS }), ARGUMENTS.port),
  "tool calls, arguments as a string": (run, format) =>
    holds(run([QUESTION, callWith(format, JSON.stringify(ARGUMENTS))], { tools: TOOLS }), ARGUMENTS.port) &&
    format.callInput.takesStringArguments,
  "parallel tool calls": (run, format) => {
    const { message } = adaptMessage(callWith(format, ARGUMENTS, OTHER_ARGUMENTS), format);
    return holds(run([QUESTION, message], { tools: TOOLS }), ARGUMENTS.port, OTHER_ARGUMENTS.port);
  },
  "tool results": (run, { callInput }) =>
    holds(run([QUESTION, callInput.sample, RESULT], { tools: TOOLS }), RESULT.content),
  "documents": (run) => holds(run([QUESTION], { documents: DOCUMENTS }), DOCUMENTS[0].text),
  "reasoning in the last turn": (run, format) => holds(run([QUESTION, reasonedAnswer(format)]), REASONING),
  "reasoning in earlier turns": (run, format) =>
    holds(run([QUESTION, reasonedAnswer(format), FOLLOW_UP]), REASONING),
  "a prompt is a prefix of the next": (run) => {
    const next = run([QUESTION, ANSWER, FOLLOW_UP], { add_generation_prompt: true }).text;
    return next.startsWith(run([QUESTION], { add_generation_prompt: true }).text);
  },
  "own variables": ownVariables,
};

/**
 * Lists what a template supports, by trying small conversations. `options` chooses the template, and holds any
 * variables that it needs.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, probeTemplate } from "tokenwalk";
 *
 * const features = probeTemplate(await loadTokenizer("smollm2"));
 * assert.equal(features.find(({ feature }) => feature === "tools")?.supported, false);
 * ```
 */
export function probeTemplate(tokenizer: Tokenizer, options: RenderOptions = {}): Feature[] {
  checkTokenizer("probeTemplate", tokenizer);
  const template = getChatTemplate(tokenizer, options);
  describeTemplate(template); // A template that does not parse is an error, not a table of refusals.
  const format = formatFor(tokenizer, template, options);
  const now = options.now ?? new Date();
  const run: RenderProbe = (messages, more) => {
    const result = format.probe.run(messages, { now, ...more });
    if (result instanceof TemplateError) throw result;
    return result;
  };
  return Object.entries(FEATURES).map(([feature, test]) => {
    try {
      const found = test(run, format);
      return { feature, supported: Boolean(found), detail: typeof found === "string" ? found : "" };
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      return { feature, supported: false, detail: `refused at line ${error.line}: ${error.reason}` };
    }
  });
}
