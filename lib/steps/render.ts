/** Step 2. The model's chat template turns a conversation into one text, the prompt. */
import { adaptContent, adaptMessage, joinSystemMessages, unchanged } from "../core/format/adapt.ts";
import { checkMessages, type Messages } from "../core/messages/messages.ts";
import { optionsOfLaterSteps } from "../core/format/misplaced.ts";
import { type RenderOptions, templateVariables } from "../core/format/options.ts";
import { renderPrefill } from "../core/format/prefill.ts";
import { templateFormat } from "../core/format/template-format.ts";
import { lazyPrompt, type Prompt, type Reply, toOrigins } from "../core/format/prompt.ts";
import { findReplies } from "../core/format/replies.ts";
import { findLeftOut } from "../core/format/untrained.ts";
import { readTrained, type Trained } from "../core/messages/trained.ts";
import { quote } from "../core/host/options.ts";
import { render as renderTemplate } from "../core/jinja/render.ts";
import { checkTokenizer, specialTokens, type Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { type ConversationOrMessages, isConversation, messagesOf } from "./conversation.ts";
import { withTemplateInputs } from "./helpers/template-inputs.ts";
import { tokenizerOfPrompt } from "./helpers/pairing.ts";
import { missingMessageWarnings, optionWarnings, printWarnings } from "./helpers/warnings.ts";

/**
 * Gives the prompt's `text`, the `origins` of its characters, and the places of its `replies`. Options that it does
 * not know are variables for the template. Plain messages go to the template as they are. Those of a conversation
 * from `readConversation` are first put in a form that it takes: content parts are joined if it needs a string,
 * so are several system messages if it takes only one, and the developer role, reasoning and tool arguments
 * are given to it in the way that it reads them.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, render } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const prompt = render(tokenizer, [{ role: "user", content: "Hi" }], { add_generation_prompt: true });
 * assert.ok(prompt.text.endsWith("user\nHi<|im_end|>\n<|im_start|>assistant\n"));
 *
 * const { start, end } = prompt.origins.find(({ path }) => path === "messages[0].content")!;
 * assert.equal(prompt.text.slice(start, end), "Hi");
 * ```
 */
export function render(
  tokenizer: Tokenizer,
  conversation: ConversationOrMessages,
  options: RenderOptions = {},
): Prompt {
  const prompt = renderPrompt(tokenizer, conversation, options);
  tokenizerOfPrompt.set(prompt, tokenizer);
  printWarnings([
    ...optionWarnings([conversation], [prompt], options),
    ...optionsOfLaterSteps(options),
    ...missingMessageWarnings([prompt]),
  ], options);
  return prompt;
}

/** `render` without its warnings. */
export function renderPrompt(
  tokenizer: Tokenizer,
  conversation: ConversationOrMessages,
  given: RenderOptions = {},
): Prompt {
  checkTokenizer("The first argument", tokenizer);
  const options = withTemplateInputs(conversation, given);
  const variables = {
    ...specialTokens(tokenizer),
    ...templateVariables(options),
    tools: options.tools ?? null,
    documents: options.documents ?? null,
    add_generation_prompt: options.add_generation_prompt ?? false,
  };
  checkMessages(messagesOf(conversation));
  const template = getChatTemplate(tokenizer, options);
  const format = isConversation(conversation) && templateFormat({ template, variables });
  const adapt = format && conversation.as_stored ? adaptContent : adaptMessage;
  const stored = messagesOf(conversation);
  const joined = format && !conversation.as_stored ? joinSystemMessages(stored, format) : stored;
  const adapted = joined.map((one) => format ? adapt(one, format) : unchanged(one));
  const messages = adapted.map(({ message }) => message);

  const renderMessages = (messages: Messages) =>
    renderTemplate(template, { ...variables, messages }, { now: options.now });
  const rendered = options.continue_final_message
    ? renderPrefill(template, messages, options, renderMessages)
    : renderMessages(messages);

  // Origins and replies are found only when they are first read. By then the caller may have edited its messages,
  // so the prompt keeps its own copies.
  const copies = messages.map((message) => ({ ...message }));
  const trained = isConversation(conversation)
    ? conversation.trained.slice(stored.length - joined.length)
    : messages.map(readTrained);
  function repliesOf(prompt: Prompt): Reply[] {
    checkFlagsMatch(copies, trained);
    return findReplies(prompt, rendered.generation).map((reply) => {
      const places = adapted[reply.message]?.places;
      return {
        ...reply,
        left_out: findLeftOut(reply, trained[reply.message] ?? true, places, prompt.origins),
      };
    });
  }
  return lazyPrompt({ text: rendered.text, messages: copies, template, variables }, {
    origins: () => toOrigins(rendered.spans),
    replies: repliesOf,
  });
}

/** If a message is inserted into a conversation, or removed, each later flag in `trained` is on the wrong message. */
function checkFlagsMatch(messages: Messages, trained: Trained[]): void {
  if (messages.length === trained.length) return;
  const index = trained.findIndex((flag, i) => flag && messages[i] && messages[i].role !== "assistant");
  if (index < 0) return;
  throw new TypeError(
    `The conversation's trained[${index}] is set, but messages[${index}] is not the assistant's. ` +
      "After you add or remove messages, call readConversation again.",
  );
}

/**
 * The template that a call would use: the one named or given, else `tool_use` if there are tools, else `default`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { getChatTemplate, loadTokenizer } from "tokenwalk";
 *
 * assert.match(getChatTemplate(await loadTokenizer("smollm2")), /for message in messages/);
 * ```
 */
export function getChatTemplate(
  tokenizer: Tokenizer,
  { chat_template, tools }: Pick<RenderOptions, "chat_template" | "tools"> = {},
): string {
  const own = tokenizer.chat_template;
  if (typeof own === "string") return chat_template ?? own;
  const named = new Map(Object.entries(own ?? {}));
  if (chat_template != null) return named.get(chat_template) ?? chat_template;
  const chosen = named.get(tools && named.has("tool_use") ? "tool_use" : "default");
  if (chosen !== undefined) return chosen;
  if (named.size) {
    const names = [...named.keys()].map(quote).join(" or ");
    throw new Error(`${tokenizer.name_or_path} has no default template. Set chat_template to ${names}.`);
  }
  throw new Error(
    `${tokenizer.name_or_path} has no chat template. Use the model's chat or instruct version, ` +
      "or give a template's source as chat_template.",
  );
}
