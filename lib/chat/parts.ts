/** One turn of a dataset row, as the message that a template expects: a known role, text, reasoning and tool calls. */
import { type Message, type ToolCall, unwrapJson } from "./messages.ts";
import { isRecord, nearMiss, quote } from "../options.ts";
import { stringifyJson } from "../template/json.ts";
import { type Flaw, RowError } from "../dataset/rules.ts";

const ROLES = ["system", "developer", "user", "assistant", "tool"];

/** ShareGPT's names, and their kin. */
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
}));

export interface Reading {
  /** The template's string constants, among which are any roles of its own, such as `ipython`. */
  literals: readonly string[];
  /** What is worth saying of a row that can still be used. */
  flaws: Flaw[];
}

export function wrongShape(place: string, value: unknown, wanted: string): RowError {
  const found = value === undefined ? "missing" : quote(value);
  return new RowError("unknown-shape", `${place} is ${found}, where ${wanted} should be.`);
}

/** A spreadsheet stores the answer 42 as a number. */
export function readText(value: unknown, place: string): string {
  if (typeof value === "string") return value;
  if (/^(number|bigint)$/.test(typeof value?.valueOf())) return stringifyJson(value);
  throw wrongShape(place, value, "text");
}

/** A list, which a table may have stored as a JSON string. */
export function readList(stored: unknown, place: string, wanted: string): unknown[] {
  const { value } = unwrapJson(stored);
  if (Array.isArray(value)) return value;
  throw wrongShape(place, stored, wanted);
}

/** `{ name, arguments }` or OpenAI's wrapping of it: one or a list, as data or as JSON. */
function readCalls(stored: unknown, place: string): ToolCall[] {
  return [unwrapJson(stored).value].flat().map((item) => {
    const call = unwrapJson(item).value;
    if (isRecord(call) && isRecord(call.function) && typeof call.function.name === "string") return call;
    if (!isRecord(call) || typeof call.name !== "string") {
      throw wrongShape(place, item, "a tool call with a name and arguments");
    }
    const { id, type: _, ...rest } = call;
    return { ...id != null && { id }, type: "function", function: rest };
  }) as ToolCall[];
}

function addCalls(message: Message, stored: unknown, place: string): void {
  const calls = [...message.tool_calls ?? [], ...readCalls(stored, place)];
  if (calls.length) message.tool_calls = calls;
}

type AddPart = (message: Message, part: Record<string, unknown>, place: string) => void;

const textOf = (part: Record<string, unknown>, place: string): string =>
  readText(part.text ?? part.value ?? part.content ?? part[String(part.type)], `${place}.text`);
const addText: AddPart = (message, part, place) => message.content += textOf(part, place);
const addReasoning: AddPart = (message, part, place) =>
  message.reasoning_content = (message.reasoning_content ?? "") + textOf(part, place);

const PARTS = new Map<unknown, AddPart>(Object.entries(
  {
    text: addText,
    input_text: addText,
    output_text: addText,
    reasoning: addReasoning,
    thinking: addReasoning,
    tool_call: (message, part, place) => addCalls(message, part.value ?? part.tool_call ?? part, place),
  } satisfies Record<string, AddPart>,
));

function addPart(message: Message, part: unknown, place: string): void {
  if (typeof part === "string") return addText(message, { text: part }, place);
  if (!isRecord(part)) throw wrongShape(place, part, "a content part");
  const add = PARTS.get(part.type ?? ("text" in part ? "text" : undefined));
  if (add) return add(message, part, place);
  const kind = part.type == null ? "no type" : `the type ${quote(part.type)}`;
  throw new RowError("unknown-part", `${place} is a part with ${kind}, which cannot be read as text.`);
}

function readRole(name: string, place: string, { literals }: Reading): string {
  const role = ROLES.includes(name) ? name : OTHER_ROLES.get(name);
  if (role) return role;
  const isOwn = /^\w+$/.test(name) && literals.includes(name);
  if (isOwn) return name;
  const meant = nearMiss(name, [...ROLES, ...OTHER_ROLES.keys()]);
  throw new RowError("unknown-role", `${place} is ${quote(name)}.${meant ? ` Did you mean ${meant}?` : ""}`);
}

/** Reads `{ role, content }` or ShareGPT's `{ from, value }`. Other fields are passed on, unless they are null. */
export function readMessage(stored: unknown, place: string, reading: Reading): Message {
  const turn = unwrapJson(stored).value;
  if (!isRecord(turn)) throw wrongShape(place, turn, "a message");
  const roleKey = turn.role == null && turn.from != null ? "from" : "role";
  const textKey = turn.content == null && (roleKey === "from" || turn.value != null) ? "value" : "content";
  const [given, content] = [turn[roleKey], turn[textKey]];
  if (typeof given !== "string") throw wrongShape(`${place}.role`, given, "a role");
  const name = given.trim().toLowerCase();
  const message: Message = { role: readRole(name, `${place}.${roleKey}`, reading), content: "" };
  if (roleKey === "role" && message.role !== name) {
    const text = `${place}.role is ${quote(given)}, and was read as ${message.role}.`;
    reading.flaws.push({ rule: "role-renamed", message: text });
  }

  for (const key of Object.keys(turn)) {
    const value = turn[key];
    if (value == null || key === roleKey || key === textKey || key === "__proto__") continue;
    if (key !== "tool_calls" && key !== "function_call") message[key] = value;
    else if (value !== "") addCalls(message, value, `${place}.${key}`);
  }

  const at = `${place}.${textKey}`;
  const isParts = Array.isArray(content) &&
    (message.role !== "tool" || content.every((part) => isRecord(part) && PARTS.has(part.type)));
  if (name === "function_call") addCalls(message, content, at);
  else if (isParts) content.forEach((part, i) => addPart(message, part, `${at}[${i}]`));
  else if (message.role === "tool" && typeof content === "object" && content) {
    Object.assign(message, { content });
  } else if (content != null || !(message.tool_calls || message.reasoning_content)) {
    message.content = readText(content, at);
  }
  return message;
}
