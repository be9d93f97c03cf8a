/** One row, of any shape, as the plain rows that trainers load. Nothing is added to what it says. */
import { adaptMessage, isDataResult, type MessageForm, PLAIN_FORM } from "../../core/format/adapt.ts";
import type { RenderOptions } from "../../core/format/options.ts";
import { formatFor } from "../../core/format/template-format.ts";
import { type ContentPart, isMedia, type Message } from "../../core/messages/messages.ts";
import { readColumns, type Row, tidyName } from "../../core/messages/shapes.ts";
import { flagOf, readFlag, readTrained, TRAIN_FLAGS, type Trained } from "../../core/messages/trained.ts";
import { isRecord } from "../../core/host/options.ts";
import { type Conversation, readConversation } from "../../steps/conversation.ts";
import { getChatTemplate } from "../../steps/render.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";

/** What the model's template asks of a message. */
export interface Target {
  roles: string[];
  form: MessageForm;
}

/** Of the forms that the template accepts, the plainest, so that each column of the output has one type. */
export function targetOf(tokenizer: Tokenizer, options: RenderOptions): Target {
  const template = getChatTemplate(tokenizer, options);
  const format = formatFor(tokenizer, template, options);
  const form: MessageForm = {
    ...PLAIN_FORM,
    requiresParts: format.requiresParts,
    takesDeveloperRole: format.takesDeveloperRole,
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
  const { messages, trained, rejected, prompt_length, label, shape, remarks } = conversation;
  // Where the column says what is trained, a message needs no flag but its own.
  const plain = (some: Message[]) => some.map((one) => plainMessage(one, readTrained(one), target));
  if (rejected) {
    return [{
      prompt: plain(messages.slice(0, prompt_length)),
      chosen: plain(messages.slice(prompt_length)),
      rejected: plain(rejected.messages.slice(prompt_length)),
    }];
  }
  const asCompletion = (start: number, end?: number) => ({
    prompt: plain(messages.slice(0, start)),
    completion: plain(messages.slice(start, end)),
  });
  const replies = [...trained.keys()].filter((index) => trained[index]);
  // TRL's KTOTrainer reads only these two columns.
  if (label !== undefined && shape === "prompt/completion") return [asCompletion(replies[0] ?? -1)];

  // A label is about the last reply, and a column of images is for the placeholders of the whole row.
  const staysWhole = label !== undefined || remarks.some(({ rule }) => rule === "media-not-audited");
  if (!layout.split || staysWhole || !replies.length) {
    if (layout.completions) return [asCompletion(replies.at(label === undefined ? 0 : -1) ?? -1)];
    return [{ messages: messages.map((message, i) => plainMessage(message, trained[i], target)) }];
  }
  return replies.map((reply) => {
    if (layout.completions) return asCompletion(reply, reply + 1);
    const untilReply = messages.slice(0, reply + 1);
    return {
      messages: untilReply.map((message, i) => plainMessage(message, i === reply && trained[i], target)),
    };
  });
}

const SUPPLIES = ["tools", "functions", "chat_template_kwargs"];

/** The columns that the conversation was not read from, and what the row gives the template. */
function otherColumns(stored: unknown, { columns = [], tools, variables, label }: Conversation): Row {
  const isRead = (key: string) => columns.includes(key) || SUPPLIES.includes(key);
  const others: Row = {};
  if (tools) others.tools = tools;
  if (Object.keys(variables).length) others.chat_template_kwargs = variables;
  for (const [key, value] of Object.entries(isRecord(stored) ? stored : {})) {
    const name = tidyName(key);
    // axolotl would make an empty system message of an empty column.
    if (isRead(name) || (name === "system" && !value)) continue;
    // The text "false" is true to Python.
    const isLabel = label !== undefined && typeof value === "string" && /^(label|kto_tag)$/.test(name);
    // TRL takes any row with a `prompt` for a prompt and a completion, and fails.
    others[key === "prompt" ? "original_prompt" : key] = isLabel ? label : value;
  }
  return others;
}

/** Throws a `RowError` if the row is no conversation. */
export function mendRow(stored: unknown, layout: RowLayout, target: Target): Row[] {
  const conversation = readConversation(readColumns(stored), { roles: target.roles });
  const others = otherColumns(stored, conversation);
  return layOut(conversation, layout, target).map((columns) => ({ ...columns, ...others, ...columns }));
}
