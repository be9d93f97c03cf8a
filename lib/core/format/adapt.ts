/** A message that was read from a dataset or a request, in the form that one template takes. */
import { isRecord } from "../host/options.ts";
import { asParts, type ContentPart, isMedia, type Message } from "../messages/messages.ts";
import type { Profile } from "./profile.ts";
import { TRAIN_FLAGS } from "../messages/trained.ts";
import { type PartPlace, wholeOf } from "./untrained.ts";

export interface Adapted {
  message: Message;
  /** Where each part of the content went. */
  places: PartPlace[];
}

export type MessageForm = Pick<Profile, "partsOnly" | "rolesWithParts" | "takesNull" | "reasoningField">;

/** Strings for content, and reasoning in its usual field. */
export const PLAIN_FORM: MessageForm = { partsOnly: false, rolesWithParts: [], takesNull: false };

/** For a caller's own messages, which go to the template as they are. */
export function unchanged(message: Message): Adapted {
  const parts = Array.isArray(message.content) ? message.content : [];
  return { message, places: parts.map((part, i) => wholeOf(["content", i], part?.type === "thinking")) };
}

const isKnownPart = (part: unknown): boolean =>
  isRecord(part) &&
  (isMedia(part) || typeof part[part.type === "thinking" ? "thinking" : "text"] === "string");

/** A template may print a whole part or call with `tojson`, and the flags are not for the model to see. */
function withoutFlags<T extends object>(holder: T): T {
  if (!isRecord(holder) || !TRAIN_FLAGS.some((name) => name in holder)) return holder;
  const copy: Record<string, unknown> = { ...holder };
  for (const name of TRAIN_FLAGS) delete copy[name];
  return copy as T;
}

/** What the template takes stays as it is, so the prompt is Python's wherever Python's would be whole. */
export function adapt(given: Message, form: MessageForm): Adapted {
  const message = { ...given };
  if (Array.isArray(given.tool_calls)) message.tool_calls = given.tool_calls.map(withoutFlags);
  if (given.content === null && !(given.tool_calls && form.takesNull)) message.content = "";
  if (Array.isArray(given.content) && given.content.every(isKnownPart)) {
    const isToolData = given.role === "tool" && !given.content.every((part) => "type" in part);
    if (!isToolData) return placeParts(message, given.content, form);
  }
  return form.partsOnly ? { message: asParts(message), places: [] } : unchanged(message);
}

/** Text parts are joined with nothing between them. Images and the like are kept only where parts are. */
function placeParts(message: Message, parts: readonly ContentPart[], form: MessageForm): Adapted {
  const reasoningField = form.reasoningField ?? "reasoning_content";
  const staysList = form.partsOnly || form.rolesWithParts.includes(message.role);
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
  if (staysList && !list.length && !form.partsOnly) message.content = "";
  return { message, places };
}
