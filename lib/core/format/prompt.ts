/** A prompt is text that knows where each of its characters came from. */
import { isRecord } from "../host/options.ts";
import type { Span } from "../jinja/render.ts";
import type { Messages } from "../messages/messages.ts";
import type { Range } from "./ranges.ts";

/** One step of a path into the input: `messages[2].content` has the keys `"messages"`, `2` and `"content"`. */
export type Key = string | number;

/** A span of the prompt with one source. Origins are in order, and together they cover the text. */
export interface Origin extends Range {
  /** Such as `messages[2].content`, or null for the template's own text. */
  path: string | null;
  /** The same path, step by step. It is empty for the template's own text. */
  keys: readonly Key[];
  /** Whether the text is the last key itself, as `tojson` prints it, and not the value under that key. */
  is_key: boolean;
  /** The place in that input's string, or in the template's source. Empty for a printed number or bracket. */
  from: number;
  to: number;
  /** The place in the template that holds the text, or wrote it. Both count from 1. */
  line: number;
  column: number;
  /** The message that the text is from, and the one that the template's loop had reached. -1 is none. */
  message: number;
  turn: number;
}

/** What the model has to produce for one assistant's message. */
export interface Reply extends Range {
  /** Its index in `messages`. A message has several replies if a tool's result is written in the middle of it. */
  message: number;
  /** Where its end-of-turn marker starts. Without one, this is its end. */
  stop: number;
  /** Whether the template marks it with `{% generation %}`. Otherwise it was inferred. */
  marked: boolean;
  /** Text of the template, before or after the reply, of which it is unclear whether the model has to write it. */
  unsure: Range[];
  /** The spans of it that the conversation's flags, such as `weight: 0`, leave out of training. */
  left_out: Range[];
}

/** What a template was given, and what it wrote. */
export interface Rendering {
  text: string;
  origins: Origin[];
  messages: Messages;
  /** The template's source, and all that it was given besides the messages. */
  template: string;
  variables: Record<string, unknown>;
}

/** What `render` gives. */
export interface Prompt extends Rendering {
  replies: Reply[];
}

/** How to work out the fields that most callers never read. */
interface Tracer {
  origins(): Origin[];
  replies(prompt: Prompt): Reply[];
}

const LAZY = Symbol("lazy");
type LazyPrompt = Prompt & { [LAZY]: { tracer: Tracer; origins?: Origin[]; replies?: Reply[] } };

/** All prompts share these getters, because V8 is slow to free objects that each have their own. */
const GETTERS: PropertyDescriptorMap = {
  origins: {
    enumerable: true,
    get(this: LazyPrompt) {
      return this[LAZY].origins ??= this[LAZY].tracer.origins();
    },
  },
  replies: {
    enumerable: true,
    get(this: LazyPrompt) {
      return this[LAZY].replies ??= this[LAZY].tracer.replies(this);
    },
  },
};

/** A plain object, whose `origins` and `replies` are worked out when they are first read, copied or stored. */
export function lazyPrompt(fields: Omit<Prompt, keyof Tracer>, tracer: Tracer): Prompt {
  Object.defineProperty(fields, LAZY, { value: { tracer } });
  Object.defineProperty(fields, "origins", GETTERS.origins);
  return Object.defineProperty(fields, "replies", GETTERS.replies) as Prompt;
}

export function isPrompt(value: unknown): value is Prompt {
  return isRecord(value) && typeof value.text === "string" && "origins" in value;
}

const NO_KEYS: readonly Key[] = [];

/** Converts the engine's spans, which refer to the caller's objects, into plain data. */
export function toOrigins(spans: readonly Span[]): Origin[] {
  return spans.map(({ start, end, input, from, to, line, column, turn }) => ({
    start,
    end,
    path: input ? input.path : null,
    keys: input ? input.keys : NO_KEYS,
    is_key: input ? input.isKey : false,
    from,
    to,
    line,
    column,
    message: input ? input.index : -1,
    turn,
  }));
}

/** The field of its message that an origin lies in, such as `content` or `tool_calls`. */
export function fieldOf({ message, keys }: Origin): Key | undefined {
  return message < 0 ? undefined : keys[2];
}

/** Whether this text comes from a message, a tool or a document. Roles, names and settings are framing, as is the template's text. */
export function isContent(origin: Origin): boolean {
  if (origin.message < 0) return origin.keys[0] === "tools" || origin.keys[0] === "documents";
  const field = fieldOf(origin);
  return field !== "role" && field !== "name";
}

/** The whole value of the input that an origin is a piece of. */
export function valueOf({ messages, variables }: Rendering, { keys, is_key }: Origin): unknown {
  if (is_key) return keys.at(-1);
  let value = keys[0] === "messages" ? messages : variables[keys[0]];
  for (const key of keys.slice(1)) value = (value as Record<Key, unknown>)[key];
  return value;
}
