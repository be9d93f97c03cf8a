/** Answers the question "Did that do anything?" for each part of a call. */
import { droppedInput, lookupsOf } from "../core/format/dropped.ts";
import {
  type InputDiagnostic,
  isGiven,
  misplacedOptions,
  PASSED_ON,
  uselessOption,
} from "../core/format/misplaced.ts";
import { type ApplyChatTemplateOptions, templateVariables } from "../core/format/options.ts";
import { fullMessage } from "../core/host/options.ts";
import { TemplateError } from "../core/jinja/render.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import type { ConversationOrMessages } from "../steps/conversation.ts";
import { withTemplateInputs } from "../steps/helpers/template-inputs.ts";
import { renderPrompt } from "../steps/render.ts";

/** Something in a call that did not reach the prompt as its author meant. */
export interface Ignored {
  kind: "wrong layer" | "misspelt" | "never read" | "no effect" | "never written" | "cut" | "encoded twice";
  /** The option's name, or a path into the input. */
  path: string;
  /** What happened, and what to do. */
  message: string;
  /** The input's text that is missing from the prompt. */
  dropped?: string;
}

/** Gives a diagnostic the field names that the manual documents. */
function toIgnored(found: InputDiagnostic): Ignored {
  const kind = found.rule.replace("-", " ") as Ignored["kind"];
  const dropped = found.data?.dropped;
  return { kind, path: found.at.path, ...dropped && { dropped }, message: fullMessage(found) };
}

/**
 * Every option, variable and message field of one call that did not reach the prompt, or was changed on the way.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { findIgnored, loadTokenizer } from "tokenwalk";
 *
 * const messages = [{ role: "user", content: "Hi" }];
 * const [found] = findIgnored(await loadTokenizer("smollm2"), messages, { add_generation_promt: true });
 * assert.equal(found.kind, "misspelt");
 * ```
 */
export function findIgnored(
  tokenizer: Tokenizer,
  conversation: ConversationOrMessages,
  given: ApplyChatTemplateOptions = {},
): Ignored[] {
  const { train_on: _, ...options } = withTemplateInputs(
    conversation,
    { ...given, now: given.now ?? new Date() } as ApplyChatTemplateOptions,
  );
  const prompt = renderPrompt(tokenizer, conversation, options);
  const lookups = lookupsOf(prompt);
  const found = misplacedOptions(prompt.template, options);

  function changesPrompt(name: string, value: unknown): boolean {
    try {
      return renderPrompt(tokenizer, prompt.messages, { ...options, [name]: value }).text !== prompt.text;
    } catch (error) {
      if (error instanceof TemplateError) return true;
      throw error;
    }
  }

  // The template mentions these names. To see whether one matters in this call, render without it, or with its opposite.
  const variables = Object.keys(templateVariables(options));
  for (const path of [...PASSED_ON.filter((name) => options[name]), ...variables]) {
    const value = options[path];
    if (!isGiven(value) || found.some((one) => one.at.path === path)) continue;
    if (prompt.origins.some(({ keys }) => keys[0] === path)) continue;
    if (changesPrompt(path, undefined) || (typeof value === "boolean" && changesPrompt(path, !value))) {
      continue;
    }
    const [rule, why] = lookups.has(path)
      ? ["no-effect", "the prompt is the same without it."] as const
      : ["never-read", "the template reads it only in a branch that this call does not take."] as const;
    found.push(uselessOption(rule, path, why));
  }

  if (options.max_length != null && !options.truncation && options.padding !== "max_length") {
    const why = 'add truncation: true or padding: "max_length".';
    if (options.tokenize !== false) found.push(uselessOption("no-effect", "max_length", why));
  }
  return [...found, ...droppedInput(prompt, lookups)].map(toIgnored);
}
