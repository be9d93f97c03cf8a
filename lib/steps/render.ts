/** Messages → text. Everything else in this folder reads the traced prompt that is made here. */
import { quote } from "../options.ts";
import { render, type Rendered } from "../template/render.ts";
import { checkTokenizer, specialTokens, type Tokenizer } from "../tokens/tokenizer.ts";
import { checkConversation, type Conversation } from "../chat/messages.ts";
import { type RenderOptions, templateVariables } from "../chat/options.ts";
import { renderPrefill } from "../chat/prefill.ts";

export interface Prompt {
  messages: Conversation;
  /** The template's source, and all that it was given besides the messages. */
  template: string;
  variables: Record<string, unknown>;
  rendered: Rendered;
}

/** The source that a call would use: the one named or given, else `tool_use` if there are tools, else `default`. */
export function getChatTemplate(
  tokenizer: Tokenizer,
  { chat_template, tools }: Pick<RenderOptions, "chat_template" | "tools"> = {},
): string {
  const own = tokenizer.chat_template;
  const named = new Map(Object.entries(typeof own === "string" ? {} : own ?? {}));
  if (chat_template != null) return named.get(chat_template) ?? chat_template;
  const chosen = typeof own === "string"
    ? own
    : (tools ? named.get("tool_use") : undefined) ?? named.get("default");
  if (chosen !== undefined) return chosen;
  throw new Error(
    named.size
      ? `${tokenizer.name_or_path} has no default template. Set chat_template to ${
        [...named.keys()].map(quote).join(" or ")
      }.`
      : `${tokenizer.name_or_path} has no chat template. Use the model's chat or instruct version, ` +
        "or give a template's source as chat_template.",
  );
}

/** With `watch`, the result also says what the template looked up. */
export function renderPrompt(
  tokenizer: Tokenizer,
  messages: Conversation,
  options: RenderOptions,
  watch = false,
): Prompt {
  checkTokenizer("The first argument", tokenizer);
  const variables = {
    ...specialTokens(tokenizer),
    ...templateVariables(options),
    tools: options.tools ?? null,
    documents: options.documents ?? null,
    add_generation_prompt: options.add_generation_prompt ?? false,
  };
  checkConversation(messages);
  const template = getChatTemplate(tokenizer, options);
  const run = (messages: Conversation) =>
    render(template, { ...variables, messages }, { now: options.now, watch });

  const prefill = options.continue_final_message;
  if (!prefill) return { messages, template, variables, rendered: run(messages) };
  if (options.add_generation_prompt) {
    throw new Error(
      "add_generation_prompt opens a new message, and continue_final_message stays in the last one. Choose one.",
    );
  }
  const field = prefill === true ? "content" : prefill;
  if (!template.includes(field)) {
    throw new Error(
      `continue_final_message: the template never uses a field ${quote(field)}. Name one that it does.`,
    );
  }
  return { messages, template, variables, rendered: renderPrefill(messages, field, run) };
}
