/** "Did that do anything?" */
import { type Ignored, isGiven, misplacedOptions, PASSED_ON } from "../core/format/misplaced.ts";
import { type ChatOptions, QUIET, templateVariables } from "../core/format/options.ts";
import type { ConversationOrMessages } from "../steps/conversation.ts";
import { render, withSupplies } from "../steps/render.ts";
import { TemplateError } from "../core/jinja/render.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { droppedInput, lookupsOf } from "./dropped.ts";

/**
 * Every option, variable and message field of one call that did not reach the prompt, or reached it mangled.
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
  given: ChatOptions = {},
): Ignored[] {
  const { train_on: _, ...options } = withSupplies(
    conversation,
    { ...given, now: given.now ?? new Date() } as ChatOptions,
  );
  const prompt = render(tokenizer, conversation, { ...options, ...QUIET });
  const lookups = lookupsOf(prompt);
  const found = misplacedOptions(prompt.template, options);

  function changesPrompt(name: string, value: unknown): boolean {
    try {
      return render(tokenizer, prompt.messages, { ...options, [name]: value, ...QUIET }).text !== prompt.text;
    } catch (error) {
      if (error instanceof TemplateError) return true;
      throw error;
    }
  }

  // The template mentions these. Whether they matter in this call shows when they are taken away, or flipped.
  const variables = Object.keys(templateVariables(options));
  for (const path of [...PASSED_ON.filter((name) => options[name]), ...variables]) {
    const value = options[path];
    if (!isGiven(value) || found.some((one) => one.path === path)) continue;
    if (prompt.origins.some(({ keys }) => keys[0] === path)) continue;
    if (changesPrompt(path, undefined) || (typeof value === "boolean" && changesPrompt(path, !value))) {
      continue;
    }
    const [kind, why] = lookups.has(path)
      ? ["no effect", "the prompt is the same without it"] as const
      : ["never read", "the template reads it only in a branch that this call does not take"] as const;
    found.push({ kind, path, message: `${path} has no effect: ${why}.` });
  }

  if (options.max_length != null && !options.truncation && options.padding !== "max_length") {
    const message = 'max_length has no effect: add truncation: true or padding: "max_length".';
    if (options.tokenize !== false) found.push({ kind: "no effect", path: "max_length", message });
  }
  return [...found, ...droppedInput(prompt, lookups)];
}
