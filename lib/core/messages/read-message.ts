/** Reads one stored turn as a message with a known role, text or parts as its content, and calls in `tool_calls`. */
import type { Diagnostic } from "../host/diagnostic.ts";
import { isRecord, nearMiss, quote } from "../host/options.ts";
import { stringifyJson } from "../jinja/json.ts";
import {
  type ContentPart,
  isMedia,
  type Message,
  REASONING_FIELDS,
  type ToolCall,
  unwrapJson,
} from "./messages.ts";
import { type RemarkRule, RowError, wrongShape } from "./row-error.ts";
import { flagOf, readFlag, TRAIN_FLAGS } from "./trained.ts";

const ROLES = ["system", "developer", "user", "assistant", "tool"];

/** The names that ShareGPT, ms-swift and similar formats use for the standard roles. */
const OTHER_ROLES = new Map(Object.entries({
  human: "user",
  gpt: "assistant",
  chatgpt: "assistant",
  bot: "assistant",
  model: "assistant",
  function_call: "assistant",
  observation: "tool",
  function: "tool",
  function_response: "tool",
  tool_call: "assistant",
  tool_response: "tool",
}));

/** What the readers of one row share. */
export interface MessageContext {
  /** The template's own roles, such as `ipython`. */
  roles: readonly string[];
  /** Collects what is worth saying about a row that can still be used. */
  remarks: Diagnostic<RemarkRule>[];
  /** Gives a column's value, and records that the conversation was read from this column. */
  take(row: Record<string, unknown>, key: string): unknown;
}

/** Accepts a number too, since a spreadsheet stores the answer 42 as one. NaN is what pandas writes for an empty cell. */
export function readText(value: unknown, place: string): string {
  if (typeof value === "string") return value;
  if (/^(number|bigint)$/.test(typeof value?.valueOf()) && !Number.isNaN(value)) return stringifyJson(value);
  throw wrongShape(place, value, "text");
}

/** Replaces NaN with null. pandas uses NaN for a missing value, and Python's `json.dump` writes it out. */
export function nanAsNull(fields: Record<string, unknown>): Record<string, unknown> {
  if (!Object.values(fields).some(Number.isNaN)) return fields;
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [key, Number.isNaN(value) ? null : value]),
  );
}

export const textMessage = (role: string, value: unknown, place: string): Message => ({
  role,
  content: readText(value, place),
});

/** What pandas writes into a CSV file for a list of messages. */
const PYTHON_TURNS = /^\[?\{'(role|content|from|value)': ['"]/;

export function refusePythonTurns(stored: unknown, place: string): void {
  if (typeof stored !== "string" || !PYTHON_TURNS.test(stored)) return;
  throw wrongShape(place, stored, "JSON, and not a list as Python prints it,");
}

/** Reads a list, which a table may have stored as a JSON string. */
export function readList(stored: unknown, place: string, wanted: string): unknown[] {
  const { value } = unwrapJson(stored);
  if (Array.isArray(value)) return value;
  refusePythonTurns(stored, place);
  throw wrongShape(place, stored, wanted);
}

/** Llama's name for a call's arguments, and LangChain's. */
const ARGUMENT_NAMES = ["parameters", "args"];

/** Reads one call or a list of calls, as data or as a JSON string, with or without OpenAI's `function` wrapper. */
function readCalls(stored: unknown, place: string): ToolCall[] {
  return [unwrapJson(stored).value].flat().map((item) => {
    const call = unwrapJson(item).value;
    if (isRecord(call) && isRecord(call.function) && typeof call.function.name === "string") return call;
    if (!isRecord(call) || typeof call.name !== "string") {
      throw wrongShape(place, item, "a tool call with a name and arguments");
    }
    const { id, type: _, ...rest } = call;
    for (const name of TRAIN_FLAGS) delete rest[name];
    const other = ARGUMENT_NAMES.find((name) => rest[name] != null);
    if (other && rest.arguments == null) {
      rest.arguments = rest[other];
      delete rest[other];
    }
    const train = flagOf(call);
    return { ...id != null && { id }, type: "function", function: rest, ...train !== undefined && { train } };
  }) as ToolCall[];
}

/** Refuses a training flag that cannot be read, since the reply would otherwise be trained without a warning. */
function checkFlags(holder: Record<string, unknown>, place: string): void {
  const name = TRAIN_FLAGS.find((name) => holder[name] != null && readFlag(holder[name]) === undefined);
  if (name) throw wrongShape(`${place}.${name}`, holder[name], "true, false or a number from 0 up");
}

function addCalls(message: Message, calls: ToolCall[]): void {
  if (calls.length) message.tool_calls = [...message.tool_calls ?? [], ...calls];
}

function textOf(part: ContentPart, place: string): string {
  return readText(part.text ?? part.value ?? part.content ?? part[String(part.type)], `${place}.text`);
}

type ReadPart = (part: ContentPart, place: string) => { content?: ContentPart; calls?: ToolCall[] };

const text: ReadPart = (part, place) => ({ content: { type: "text", text: textOf(part, place) } });
const thinking: ReadPart = (part, place) => ({
  content: { type: "thinking", thinking: textOf(part, place) },
});
const media: ReadPart = (part) => ({ content: part });
const toolCall: ReadPart = (part, place) => ({
  calls: readCalls(part.value ?? part.tool_call ?? part, place),
});

const toolUse: ReadPart = ({ id, name, input }, place) => ({
  calls: readCalls({ id, name, arguments: input ?? {} }, place),
});

/** The reader for each `type` of part. */
const PARTS = new Map<unknown, ReadPart>([
  ["text", text],
  ["input_text", text],
  ["output_text", text],
  ["reasoning", thinking],
  ["thinking", thinking],
  ["refusal", text],
  ["redacted_thinking", () => ({})],
  ["document", (part) => ({ content: { ...part, type: "file" } })],
  ["tool_call", toolCall],
  ["tool_use", toolUse],
]);

/** Reads a list of parts into the message. Calls move to `tool_calls`, and each training flag becomes `train`. */
function addParts(message: Message, stored: unknown[], listPlace: string): void {
  const parts: ContentPart[] = [];
  for (const [i, item] of stored.entries()) {
    const place = `${listPlace}[${i}]`;
    const part = typeof item === "string" ? { text: item } : item;
    if (!isRecord(part)) throw wrongShape(place, part, "a content part");
    const read = isMedia(part) ? media : PARTS.get(part.type ?? ("text" in part ? "text" : undefined));
    if (!read) {
      const kind = part.type == null ? "no type" : `the type ${quote(part.type)}`;
      throw new RowError(
        "unknown-part",
        `${place} is a part with ${kind}, which cannot be read as text.`,
        place,
      );
    }
    if (message.role === "assistant") checkFlags(part, place);
    const train = flagOf(part);
    const flagged = <T extends object>(value: T) => train === undefined ? value : { ...value, train };
    const { content, calls = [] } = read(part, place);
    if (content) parts.push(flagged(content));
    addCalls(message, calls.map(flagged));
  }
  message.content = parts.length ? parts : "";
}

function readRole(name: string, place: string, { roles }: MessageContext): string {
  const isOwn = ROLES.includes(name) || (name === "tool_response" && roles.includes(name));
  const role = isOwn ? name : OTHER_ROLES.get(name);
  if (role) return role;
  if (/^\w+$/.test(name) && roles.includes(name)) return name;
  const meant = nearMiss(name, [...ROLES, ...OTHER_ROLES.keys()]);
  throw new RowError(
    "unknown-role",
    `${place} is ${quote(name)}.${meant ? ` Did you mean ${meant}?` : ""}`,
    place,
  );
}

function addContent(message: Message, content: unknown, place: string): void {
  const isParts = (list: unknown[]) =>
    list.length > 0 && list.every((part) => isRecord(part) && (PARTS.has(part.type) || isMedia(part)));
  if (Array.isArray(content) && (message.role !== "tool" || isParts(content))) {
    addParts(message, content, place);
  } else if (message.role === "tool" && (isRecord(content) || Array.isArray(content))) {
    Object.assign(message, { content }); // A result may be any JSON.
  } else if (content == null && (message.tool_calls || REASONING_FIELDS.some((name) => message[name]))) {
    message.content = content === null ? null : "";
  } else {
    message.content = readText(content, place);
  }
}

const THOUGHT = /^\s*<think>(.*?)<\/think>/s;
const TAGGED_CALL = /<tool_call>(.*?)<\/tool_call>/gs;

/** Reads a turn with a role such as `function_call`. In LLaMA-Factory its JSON may have reasoning, tags and text around it. */
function addCallTurn(message: Message, stored: unknown, place: string): void {
  if (typeof stored !== "string" || unwrapJson(stored).layers) {
    return addCalls(message, readCalls(stored, place));
  }
  const thought = THOUGHT.exec(stored)?.[1].trim();
  const rest = stored.replace(THOUGHT, "");
  const tagged = unwrapJson(rest).layers ? [] : [...rest.matchAll(TAGGED_CALL)].map(([, call]) => call);
  for (const call of tagged.length ? tagged : [rest]) addCalls(message, readCalls(call.trim(), place));
  const text = tagged.length ? rest.replace(TAGGED_CALL, "").trim() : "";
  const parts = [{ type: "thinking", thinking: thought }, ...text ? [{ type: "text", text }] : []];
  message.content = thought ? parts : text;
}

/** OpenAI gives the words of a reply that declines in `refusal`, which no template reads. */
function refusalAsContent(turn: Record<string, unknown>): Record<string, unknown> {
  if (typeof turn.refusal !== "string" || turn.role !== "assistant") return turn;
  const { refusal, ...rest } = turn;
  if (!refusal || refusal === rest.content) return rest;
  return { ...rest, content: rest.content ? [rest.content, refusal].flat() : refusal };
}

/** Reads `{ role, content }` or ShareGPT's `{ from, value }`. Other fields are passed on, unless they are null. */
export function readMessage(stored: unknown, place: string, context: MessageContext): Message {
  const { value: fields } = unwrapJson(stored);
  if (!isRecord(fields)) throw wrongShape(place, fields, "a message");
  const turn = refusalAsContent(nanAsNull(fields));
  const roleKey = turn.role == null && turn.from != null ? "from" : "role";
  const textKey = turn.content == null && (roleKey === "from" || turn.value != null) ? "value" : "content";
  const given = turn[roleKey];
  if (typeof given !== "string") throw wrongShape(`${place}.role`, given, "a role");
  const name = given.trim().toLowerCase();
  const message: Message = { role: readRole(name, `${place}.${roleKey}`, context), content: "" };
  if (roleKey === "role" && message.role !== name && !name.startsWith("tool_")) {
    const text = `${place}.role is ${quote(given)}, and was read as ${message.role}.`;
    context.remarks.push({ rule: "role-renamed", severity: "warning", message: text });
  }
  if (message.role === "assistant") checkFlags(turn, place);
  else if (flagOf(turn)) {
    const text = `${place} is flagged as trained, but it is not a reply, and only replies are trained.`;
    context.remarks.push({ rule: "input-flagged", severity: "note", message: text });
  }

  for (const key of Object.keys(turn)) {
    const value = turn[key];
    if (value == null || key === roleKey || key === textKey || key === "__proto__") continue;
    if (key !== "tool_calls" && key !== "function_call") message[key] = value;
    else if (value !== "") addCalls(message, readCalls(value, `${place}.${key}`));
  }
  if (name.endsWith("_call")) addCallTurn(message, turn[textKey], `${place}.${textKey}`);
  else addContent(message, turn[textKey], `${place}.${textKey}`);
  return message;
}
