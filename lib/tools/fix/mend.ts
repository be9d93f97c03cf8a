/** One row, of any shape, as the plain rows that trainers load. Nothing is added to what it says. */
import { resultText } from "../../core/messages/apis.ts";
import {
  asParts,
  type ContentPart,
  isMedia,
  type Message,
  parseToolArguments,
  REASONING_FIELDS,
} from "../../core/messages/messages.ts";
import { type RenderOptions, templateVariables } from "../../core/format/options.ts";
import { profileOf } from "../../core/format/profile.ts";
import { readColumns, type Row, tidyName } from "../../core/messages/shapes.ts";
import { flagOf, readFlag, readTrained, TRAIN_FLAGS, type Trained } from "../../core/messages/trained.ts";
import { isRecord } from "../../core/host/options.ts";
import { type Conversation, readConversation } from "../../steps/conversation.ts";
import { getChatTemplate, render } from "../../steps/render.ts";
import { describeTemplate, TemplateError } from "../../core/jinja/render.ts";
import { specialTokens, type Tokenizer } from "../../core/tokenizer/tokenizer.ts";

/** What the model's template asks of a message. */
export interface Target {
  roles: string[];
  /** The field that it reads reasoning from. That is `content` if it reads thinking parts. */
  reasoningField: string;
  partsOnly: boolean;
  /** Whether it takes a call's arguments only as a string, and a tool's result as data too. */
  needsStringArguments: boolean;
  takesDataResults: boolean;
}

export function targetOf(tokenizer: Tokenizer, options: RenderOptions): Target {
  const template = getChatTemplate(tokenizer, options);
  const variables = {
    ...specialTokens(tokenizer),
    ...templateVariables(options),
    tools: null,
    documents: null,
  };
  const { reasoningField = "reasoning_content", partsOnly } = profileOf({ template, variables });
  function written(given: unknown, result: unknown): string {
    const call = { id: "call00001", type: "function", function: { name: "f", arguments: given } };
    const conversation = readConversation([
      { role: "user", content: "Q" },
      { role: "assistant", content: "", tool_calls: [call] },
      { role: "tool", name: "f", tool_call_id: call.id, content: result },
    ]);
    try {
      return render(tokenizer, conversation, options).text;
    } catch (error) {
      if (error instanceof TemplateError) return "";
      throw error;
    }
  }
  const needsStringArguments = !written({}, "R") && Boolean(written("{}", "R"));
  const takesDataResults = written(needsStringArguments ? "{}" : {}, { key: "PROBE" }).includes('"PROBE"');
  const roles = describeTemplate(template).literals;
  return { roles, reasoningField, partsOnly, needsStringArguments, takesDataResults };
}

/** A part or a call, with a flag only where it differs from its message's. */
function flagged<T extends object>(part: T, train: boolean, usual: boolean): T {
  const plain = { ...part } as Row;
  for (const name of TRAIN_FLAGS) delete plain[name];
  return (train === usual ? plain : { ...plain, train }) as T;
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

const isPart = (part: unknown) => isRecord(part) && (part.type === "text" || isMedia(part));
const isData = ({ role, content }: Message) =>
  role === "tool" && (isRecord(content) || (Array.isArray(content) && !content.every(isPart)));

/** Thinking goes to its field, and text is joined. Media, and parts with a flag of their own, have to stay parts. */
function flatten(message: Message, parts: ContentPart[], { reasoningField }: Target): void {
  const thinking = parts.filter(({ type }) => type === "thinking");
  if (thinking.length && reasoningField !== "content" && !thinking.some((part) => "train" in part)) {
    message[reasoningField] = (message[reasoningField] ?? "") +
      thinking.map((part) => part.thinking).join("");
    parts = parts.filter((part) => !thinking.includes(part));
  }
  const isPlain = parts.every((part) => part.type === "text" && !("train" in part));
  message.content = isPlain ? parts.map(({ text }) => text).join("") : parts;
}

function renameReasoning(message: Message, { reasoningField }: Target): void {
  const field = REASONING_FIELDS.find((name) => typeof message[name] === "string");
  if (!field || reasoningField === "content" || message[reasoningField]) return;
  const text = message[field];
  delete message[field];
  message[reasoningField] = text;
}

/** For a template that reads reasoning only from a thinking part. */
function reasoningAsPart(message: Message): void {
  const field = REASONING_FIELDS.find((name) => typeof message[name] === "string" && message[name]);
  if (!field) return;
  const parts = message.content ? asParts(message).content as ContentPart[] : [];
  message.content = [{ type: "thinking", thinking: message[field] }, ...parts];
  delete message[field];
}

function plainMessage(given: Message, trained: Trained, target: Target): Message {
  const message = target.needsStringArguments ? { ...given } : { ...parseToolArguments([given])[0] };
  const { framing, content = [], tool_calls = [] } = typeof trained === "boolean"
    ? { framing: trained }
    : trained;
  if (message.role === "developer" && !target.roles.includes("developer")) message.role = "system";
  if (message.role === "assistant") {
    setFlags(message, framing);
    renameReasoning(message, target);
  }
  if (message.tool_calls) {
    message.tool_calls = message.tool_calls.map((call, i) =>
      flagged(call, tool_calls[i] ?? framing, framing)
    );
  }
  if (isData(message)) {
    if (!target.takesDataResults) message.content = resultText(message.content);
  } else if (Array.isArray(message.content)) {
    flatten(message, message.content.map((part, i) => flagged(part, content[i] ?? framing, framing)), target);
  }
  if (message.role === "assistant" && target.reasoningField === "content") reasoningAsPart(message);
  message.content ??= "";
  return target.partsOnly ? asParts(message) : message;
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
