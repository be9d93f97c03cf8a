/** "Did that do anything?" */
import { TemplateError } from "../template/render.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import { droppedInput } from "./dropped.ts";
import type { Conversation } from "../chat/messages.ts";
import { type Ignored, isGiven, misplacedOptions, PASSED_ON } from "../chat/misplaced.ts";
import { type ChatOptions, templateVariables } from "../chat/options.ts";
import { renderPrompt } from "../steps/render.ts";

/** Every option, variable and message field of one call that did not reach the prompt, or reached it mangled. */
export function findIgnored(
  tokenizer: Tokenizer,
  messages: Conversation,
  given: ChatOptions = {},
): Ignored[] {
  const { train_on: _, ...options } = { ...given, now: given.now ?? new Date() } as ChatOptions;
  const prompt = renderPrompt(tokenizer, messages, options, true);
  const found = misplacedOptions(prompt.template, options);

  function changesPrompt(name: string, value: unknown): boolean {
    try {
      return renderPrompt(tokenizer, messages, { ...options, [name]: value }).rendered.text !==
        prompt.rendered.text;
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
    if (prompt.rendered.spans.some(({ input }) => input?.root === path)) continue;
    if (changesPrompt(path, undefined) || (typeof value === "boolean" && changesPrompt(path, !value))) {
      continue;
    }
    const [kind, why] = prompt.rendered.read.has(path)
      ? ["no effect", "the prompt is the same without it"] as const
      : ["never read", "the template reads it only in a branch that this call does not take"] as const;
    found.push({ kind, path, message: `${path} has no effect: ${why}.` });
  }

  if (options.max_length != null && !options.truncation && options.padding !== "max_length") {
    const message = 'max_length has no effect: add truncation: true or padding: "max_length".';
    if (options.tokenize !== false) found.push({ kind: "no effect", path: "max_length", message });
  }
  return [...found, ...droppedInput(prompt)];
}
