/** Rewrites one row, of any shape, as the plain rows that trainers load. No content is added. */
import {
  adaptMessage,
  isDataResult,
  joinSystemMessages,
  type MessageForm,
  PLAIN_FORM,
} from "../../core/format/adapt.ts";
import type { RenderOptions } from "../../core/format/options.ts";
import { formatFor } from "../../core/format/template-format.ts";
import { type ContentPart, isMedia, type Message } from "../../core/messages/messages.ts";
import { wrongShape } from "../../core/messages/row-error.ts";
import { readColumns, type Row, tidyName } from "../../core/messages/shapes.ts";
import { flagOf, readFlag, readTrained, TRAIN_FLAGS, type Trained } from "../../core/messages/trained.ts";
import { isRecord } from "../../core/host/options.ts";
import { type Conversation, readConversation } from "../../steps/conversation.ts";
import { getChatTemplate } from "../../steps/render.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { WrittenRow } from "./notices.ts";

/** What the model's template asks of a message. */
interface Target {
  roles: string[];
  form: MessageForm;
}

/** Chooses the plainest form that the template accepts, so that each column of the output has one type. */
function targetOf(tokenizer: Tokenizer, options: RenderOptions): Target {
  const template = getChatTemplate(tokenizer, options);
  const format = formatFor(tokenizer, template, options);
  const form: MessageForm = {
    ...PLAIN_FORM,
    requiresParts: format.requiresParts,
    takesDeveloperRole: format.takesDeveloperRole,
    takesSecondSystem: format.takesSecondSystem,
    takesDataResults: format.takesDataResults,
    wantsArguments: format.wantsArguments === "string" ? "string" : "object",
    reasoningFields: [format.reasoningField ?? "reasoning_content"],
  };
  return { roles: describeTemplate(template).literals, form };
}

/** A reply's own flags stay, as numbers or booleans. One that is not trained always has `weight: 0` too. */
function setFlags(message: Message, isTrained: boolean): void {
  const agrees = (flagOf(message) ?? true) === isTrained;
  for (const name of TRAIN_FLAGS) {
    if (!agrees) delete message[name];
    else if (typeof message[name] === "string") message[name] = readFlag(message[name]);
  }
  if (!isTrained && readFlag(message.weight) !== false) message.weight = 0;
}

/** The message in the target's form. A part or a call keeps a flag only where that differs from its message's. */
function plainMessage(given: Message, trained: Trained, { form }: Target): Message {
  const { framing, content = [], tool_calls = [] } = typeof trained === "boolean"
    ? { framing: trained }
    : trained;
  const parts: ContentPart[] = Array.isArray(given.content) && !isDataResult(given) ? given.content : [];
  const flaggedParts = parts.filter((_, i) => content[i] === !framing);
  // Media, and parts with a flag of their own, cannot be joined into a string.
  const { message, places } = adaptMessage(given, {
    ...form,
    takesParts: () => flaggedParts.length > 0 || parts.some(isMedia),
    ...flaggedParts.some(({ type }) => type === "thinking") && { reasoningFields: ["content"] },
  });
  for (const [i, { keys: [, index] }] of places.entries()) {
    if (content[i] !== !framing) continue;
    const written = message.content as ContentPart[];
    written[Number(index)] = { ...written[Number(index)], train: !framing };
  }
  if (message.tool_calls) {
    message.tool_calls = message.tool_calls.map((call, i) =>
      tool_calls[i] === !framing ? { ...call, train: !framing } : call
    );
  }
  if (message.role === "assistant") setFlags(message, framing);
  return message;
}

export interface RowLayout {
  /** One row for each trained reply. */
  split: boolean;
  /** `prompt` and `completion` columns in place of `messages`. */
  completions: boolean;
}

/** The columns that hold the conversation, for each row that it becomes. */
function layOut(conversation: Conversation, layout: RowLayout, target: Target): Row[] {
  const { rejected, label, media } = conversation;
  const messages = [...joinSystemMessages(conversation.messages, target.form)];
  const joined = conversation.messages.length - messages.length;
  const trained = conversation.trained.slice(joined);
  const prompt_length = conversation.prompt_length && conversation.prompt_length - joined;
  // In these columns a message needs no added flag, because the column says whether it is trained.
  const column = (some: Message[]) => some.map((one) => plainMessage(one, readTrained(one), target));
  const asCompletion = (start: number, end?: number) => ({
    prompt: column(messages.slice(0, start)),
    completion: column(messages.slice(start, end)),
  });
  if (rejected) {
    const { prompt, completion } = asCompletion(prompt_length!);
    return [{
      prompt,
      chosen: completion,
      rejected: column(rejected.messages.slice(conversation.prompt_length)),
    }];
  }

  const replies = [...trained.keys()].filter((index) => trained[index]);
  // A label is about the last reply, and a column of images is for the placeholders of the whole row.
  const canSplit = replies.length > 0 && label === undefined &&
    !media?.length;
  if (layout.split && canSplit) {
    return replies.map((reply) => {
      if (layout.completions || prompt_length !== undefined) return asCompletion(reply, reply + 1);
      const untilReply = messages.slice(0, reply + 1);
      return {
        messages: untilReply.map((message, i) => plainMessage(message, i === reply && trained[i], target)),
      };
    });
  }
  // TRL trains only the completion of such a row. As `messages`, it would train the prompt too.
  if (prompt_length !== undefined) return [asCompletion(prompt_length)];
  if (layout.completions) return [asCompletion(replies.at(label === undefined ? 0 : -1) ?? -1)];
  return [{ messages: messages.map((message, i) => plainMessage(message, trained[i], target)) }];
}

/** The row's template inputs in their usual form, and every column that the conversation was not read from. */
function otherColumns(stored: unknown, fields: Row, conversation: Conversation): Row {
  const { columns = [], tools, variables, label } = conversation;
  // `functions` is read only if there are no `tools`.
  const read = [...columns, "tools", "chat_template_kwargs", ...fields.tools ? [] : ["functions"]];
  const others = new Map<string, unknown>();
  if (tools) others.set("tools", tools);
  if (Object.keys(variables).length) others.set("chat_template_kwargs", variables);
  for (const [key, value] of Object.entries(isRecord(stored) ? stored : {})) {
    const name = tidyName(key);
    // axolotl would make an empty system message of an empty column.
    if (read.includes(name) || (name === "system" && !value)) continue;
    // The text "false" is true to Python.
    const isTextLabel = label !== undefined && typeof value === "string" && /^(label|kto_tag)$/.test(name);
    // TRL reads any row with a `prompt` as a prompt and a completion, and fails.
    if (key !== "prompt") others.set(key, isTextLabel ? label : value);
    else if (value !== null) others.set("original_prompt", value);
  }
  return Object.fromEntries(others);
}

/** Gives the rows to write for one stored row. Throws a `RowError` if that is no conversation. */
export type Rewriter = (stored: unknown) => WrittenRow[];

export function rewriterFor(tokenizer: Tokenizer, options: RenderOptions, layout: RowLayout): Rewriter {
  const target = targetOf(tokenizer, options);
  return (stored) => {
    const fields = readColumns(stored);
    const conversation = readConversation(fields, { roles: target.roles });
    const others = otherColumns(stored, fields, conversation);
    const wasText = conversation.remarks.some(({ rule }) => rule === "joined-without-template");
    // The conversation's columns come first, and replace any others of the same name.
    return layOut(conversation, layout, target).map((columns) => ({
      row: { ...columns, ...others, ...columns },
      wasText,
    }));
  };
}

/** With no template, a trainer joins the row's strings as they are, so there is nothing to rewrite. */
export function keepAsText(stored: unknown): WrittenRow[] {
  if (!isRecord(stored)) throw wrongShape("The row", stored, "an object");
  return [{ row: stored }];
}
