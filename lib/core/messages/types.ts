/**
 * The types of messages, tools and tool calls. They name the usual values so that an editor can offer them, and they
 * allow any other, since it is the template that decides which roles and fields count.
 */

/** Any string. Written this way, it does not hide the named values beside it from an editor. */
type OtherString = string & Record<never, never>;
type OtherFields = Record<string, unknown>;

export type Role = "system" | "developer" | "user" | "assistant" | "tool" | OtherString;

/** One piece of a message's content. */
export type ContentPart =
  | { type: "text"; text: string } & OtherFields
  | { type: "thinking"; thinking: string } & OtherFields
  | { type: "image_url"; image_url: { url: string } } & OtherFields
  | { type: "image" | "audio" | "video" | "file" } & OtherFields
  | OtherFields;

/** A reply's request to run a tool. */
export interface ToolCall {
  /** The tool's result repeats this as its `tool_call_id`. */
  id?: string;
  type?: "function" | OtherString;
  function?: {
    name: string;
    /** An object. OpenAI's API gives a JSON string, which `parseToolArguments` turns into one. */
    arguments?: unknown;
  };
}

export interface Message {
  role: Role;
  /** A reply that only calls tools may have none. */
  content?: string | readonly ContentPart[] | null;
  /** What the model thought before it answered. Some templates read this from `thinking` or another field. */
  reasoning_content?: string | null;
  /** In a reply, the tools that it calls. */
  tool_calls?: readonly ToolCall[] | null;
  /** In a tool's result, the `id` of the call that it answers. */
  tool_call_id?: unknown;
  /** The name of the tool that gave a result, or of the speaker. */
  name?: unknown;
  /** `0` leaves a reply out of training. */
  weight?: unknown;
  [field: string]: unknown;
}

export type Messages = readonly Message[];

type JsonType = "string" | "number" | "integer" | "boolean" | "object" | "array" | "null" | OtherString;

/** The usual keywords of a JSON schema. */
export interface ParameterSchema {
  type?: JsonType | readonly JsonType[];
  description?: string;
  properties?: Record<string, ParameterSchema | boolean>;
  required?: readonly string[];
  items?: ParameterSchema | boolean;
  enum?: readonly unknown[];
  [keyword: string]: unknown;
}

/** A function that a model may call, in OpenAI's form. A template gets it as it is, so other forms are allowed too. */
export interface Tool {
  type: "function";
  function: {
    name: string;
    /** Tells the model what the tool does, and when to call it. */
    description?: string;
    /** The schema of the arguments, with `type: "object"`. */
    parameters?: ParameterSchema;
    /** Asks a server to hold the model to the schema. */
    strict?: boolean;
  };
}
