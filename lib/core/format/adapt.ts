/**
 * Puts a message in the form that one template accepts. Whatever the template accepts already stays as it is, so
 * the prompt differs from Python's only where Python's would lose or garble something.
 */
import { isRecord } from "../host/options.ts";
import { resultText } from "../messages/apis.ts";
import {
  asParts,
  type ContentPart,
  isMedia,
  mapArguments,
  type Message,
  type Messages,
  REASONING_FIELDS,
  unwrapJson,
} from "../messages/messages.ts";
import { withoutFlags } from "../messages/trained.ts";
import { type PartPlace, wholeOf } from "./untrained.ts";

/** What a template accepts. A `TemplateFormat` probes for each fact when it is read, so read only what is needed. */
export interface MessageForm {
  /** Whether every content has to be a list of parts. */
  readonly requiresParts: boolean;
  /** Whether the content of a message with this role may be a list of parts. */
  takesParts(role: string): boolean;
  /** Whether a reply that has only tool calls may, or must, have `content: null`. */
  readonly takesNullContent: boolean;
  readonly requiresNullContent: boolean;
  readonly takesDeveloperRole: boolean;
  /** Whether a system message may be followed by another, or by a developer message. */
  readonly takesSecondSystem: boolean;
  /** Whether a tool's result may be an object or a list, and not only a string. */
  readonly takesDataResults: boolean;
  /** Whether a call's arguments have to be an object or a JSON string. */
  readonly wantsArguments: "object" | "string" | "either";
  /** The fields that reasoning is read from, the preferred one first. `content` stands for a thinking part. */
  readonly reasoningFields: readonly string[];
  /** The same for a reply that calls a tool, if the template reads other fields there. */
  readonly callReasoningFields?: readonly string[];
}

/** The form that is easiest to read in code: strings for content, and objects for arguments. */
export const PLAIN_FORM: MessageForm = {
  requiresParts: false,
  takesParts: () => false,
  takesNullContent: false,
  requiresNullContent: false,
  takesDeveloperRole: true,
  takesSecondSystem: true,
  takesDataResults: true,
  wantsArguments: "object",
  reasoningFields: ["reasoning_content"],
};

export interface Adapted {
  message: Message;
  /** For each part of the given content, where it went. */
  places: PartPlace[];
}

/** For a caller's own messages, which go to the template as they are. */
export function unchanged(message: Message): Adapted {
  const parts = Array.isArray(message.content) ? message.content : [];
  return { message, places: parts.map((part, i) => wholeOf(["content", i], part?.type === "thinking")) };
}

/** Adapts the role, the reasoning, the arguments of calls, a tool's result, and the form of the content. */
export function adaptMessage(given: Message, form: MessageForm): Adapted {
  const message = adaptFields(given, form);
  const adapted = adaptContent(message, form);
  // A thinking part that `adaptFields` put first was no part of the given content.
  const added = adapted.places.length - (Array.isArray(given.content) ? given.content.length : 0);
  if (added > 0) adapted.places.splice(0, added);
  if (message.tool_calls?.length && !message.content && form.requiresNullContent) {
    adapted.message.content = null;
  }
  return adapted;
}

/**
 * Joins the system and developer messages that open a conversation, if the template takes only one. A blank line
 * stands between their texts.
 */
export function joinSystemMessages(messages: Messages, form: MessageForm): Messages {
  const isSystem = (message?: Message) => message?.role === "system" || message?.role === "developer";
  let count = 0;
  while (isSystem(messages[count])) count++;
  if (count < 2 || form.takesSecondSystem) return messages;
  const filled = messages.slice(0, count).filter(({ content }) => content);
  const content = filled.every(({ content }) => typeof content === "string")
    ? filled.map(({ content }) => content).join("\n\n")
    : filled.flatMap((one) => [{ type: "text", text: "\n\n" }, ...asParts(one).content as ContentPart[]])
      .slice(1);
  return [{ ...messages[0], content }, ...messages.slice(count)];
}

/** The first half of `adaptMessage`: everything but the choice between a string and a list of parts. */
export function adaptFields(given: Message, form: MessageForm): Message {
  const message = Array.isArray(given.tool_calls)
    ? mapArguments(given, (value) => adaptArguments(value, form))
    : { ...given };
  if (message.role === "developer" && !form.takesDeveloperRole) message.role = "system";
  if (message.role === "assistant") moveReasoning(message, form);
  if (isDataResult(message) && !form.takesDataResults) message.content = resultText(message.content);
  return message;
}

/** Arguments that are not JSON are left as they are, since nothing tells what was meant. */
export function adaptArguments(given: unknown, { wantsArguments }: MessageForm): unknown {
  const { value, layers } = given === "" ? { value: {}, layers: Infinity } : unwrapJson(given);
  if (typeof value !== "object" || value === null) return given;
  if (layers === 1 && wantsArguments !== "object") return given;
  return wantsArguments === "string" ? resultText(value) : value;
}

function reasoningFieldsFor({ tool_calls }: Message, form: MessageForm): readonly string[] {
  return tool_calls?.length && form.callReasoningFields?.length
    ? form.callReasoningFields
    : form.reasoningFields;
}

/** Moves reasoning out of any field that the template does not read. It never overwrites other reasoning. */
function moveReasoning(message: Message, form: MessageForm): void {
  for (const field of REASONING_FIELDS) {
    const reasoning = message[field];
    if (typeof reasoning !== "string" || !reasoning) continue;
    const fields = reasoningFieldsFor(message, form);
    const [target] = fields;
    if (!target || fields.includes(field)) continue;
    if (target === "content") {
      // Empty text stays as a part, so that it can be continued, unless the reply is a call.
      const hasText = message.tool_calls?.length ? Boolean(message.content) : message.content != null;
      const parts = hasText ? asParts(message).content as ContentPart[] : [];
      const isPresent = parts.some((part) => part?.thinking === reasoning);
      message.content = isPresent ? parts : [{ type: "thinking", thinking: reasoning }, ...parts];
    } else if (!message[target]) {
      message[target] = reasoning;
    } else if (message[target] !== reasoning) {
      continue;
    }
    delete message[field];
  }
}

function isKnownPart(part: unknown): boolean {
  if (!isRecord(part)) return false;
  return isMedia(part) || typeof part[part.type === "thinking" ? "thinking" : "text"] === "string";
}

/** Whether this is a tool's result that holds JSON data, as opposed to a string or a list of content parts. */
export function isDataResult({ role, content }: Message): boolean {
  if (role !== "tool") return false;
  if (!Array.isArray(content)) return isRecord(content);
  return !content.length || !content.every((part) => isKnownPart(part) && "type" in part);
}

/**
 * The second half of `adaptMessage`: gives the content as a string or as parts, and removes training flags from parts
 * and calls, since a template may print those whole.
 */
export function adaptContent(given: Message, form: MessageForm): Adapted {
  const message = { ...given };
  if (Array.isArray(given.tool_calls)) message.tool_calls = given.tool_calls.map(withoutFlags);
  if (given.content === null && !(given.tool_calls && form.takesNullContent)) message.content = "";
  if (Array.isArray(given.content) && given.content.every(isKnownPart) && !isDataResult(given)) {
    return placeParts(message, given.content, form);
  }
  return form.requiresParts ? { message: asParts(message), places: [] } : unchanged(message);
}

/** Text parts are joined with nothing between them. Images and other media stay only if the content stays a list. */
function placeParts(message: Message, parts: readonly ContentPart[], form: MessageForm): Adapted {
  const hasThinking = parts.some((part) => part.type === "thinking");
  const reasoningField = hasThinking && reasoningFieldsFor(message, form)[0] || "reasoning_content";
  const staysList = form.requiresParts || reasoningField === "content" || form.takesParts(message.role);
  const list: ContentPart[] = [];
  message.content = staysList ? list : "";

  const places = parts.map((part): PartPlace => {
    const isFramed = part.type === "thinking";
    const field = isFramed ? reasoningField : "content";
    if (field === "content" && staysList) {
      list.push(withoutFlags(part));
      return wholeOf(["content", list.length - 1], isFramed);
    }
    const before = String(message[field] ?? "");
    const joined = before + (part.thinking ?? part.text ?? "");
    message[field] = joined;
    return { keys: [field], from: before.length, to: joined.length, isFramed };
  });
  if (staysList && !list.length && !form.requiresParts) message.content = "";
  return { message, places };
}
