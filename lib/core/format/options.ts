/** One call's options go three ways: to this layer, to the template as variables, and to the encoder. */
import { BOOLEAN, checkValue, isRecord, OBJECT, type Rule, TEXT } from "../host/options.ts";
import { ENCODE_RULES, type EncodeOptions } from "../tokenizer/settings.ts";

export interface RenderOptions {
  /** A template's source, or the name of one of the tokenizer's. Never a file path. */
  chat_template?: string | null;
  add_generation_prompt?: boolean;
  /** Stop inside the last message: at the end of its `content`, or of the field named. */
  continue_final_message?: boolean | string;
  tools?: readonly object[] | null;
  documents?: readonly object[] | null;
  /** The template's clock, for `strftime_now`. */
  now?: Date;
  /** Any other name is a variable for the template, such as `enable_thinking`. */
  [variable: string]: unknown;
}

export interface ChatOptions extends RenderOptions, Pick<EncodeOptions, typeof ENCODER_OPTIONS[number]> {
  tokenize?: boolean;
  return_dict?: boolean;
  /** Encode control tokens that the input spells out as ordinary text. The template's own stay as they are. */
  sanitize_control_tokens?: boolean;
  return_assistant_tokens_mask?: boolean;
  /** Further options for the encoder. */
  tokenizer_kwargs?: EncodeOptions & Record<string, unknown>;
}

/** The encoder's options that stand at the top level. The rest go in `tokenizer_kwargs`. */
export const ENCODER_OPTIONS = ["padding", "truncation", "max_length", "return_tensors"] as const;

const OBJECTS: Rule = {
  accepts: (value) => Array.isArray(value) && value.every(isRecord),
  remedy: "a list of objects",
};

export const CHAT_RULES: Record<string, Rule> = {
  chat_template: TEXT,
  add_generation_prompt: BOOLEAN,
  continue_final_message: {
    accepts: (value) => /^(boolean|string)$/.test(typeof value),
    remedy: "true, false or a field's name",
  },
  tools: { accepts: OBJECTS.accepts, remedy: "a list of JSON schemas" },
  documents: { accepts: OBJECTS.accepts, remedy: "a list of objects, usually with a title and a text" },
  now: {
    accepts: (value) => value instanceof Date && !Number.isNaN(value.getTime()),
    remedy: "a valid Date",
  },
  tokenize: BOOLEAN,
  return_dict: BOOLEAN,
  sanitize_control_tokens: BOOLEAN,
  return_assistant_tokens_mask: BOOLEAN,
  tokenizer_kwargs: { accepts: isRecord, remedy: "an object of encoder options" },
  ...Object.fromEntries(ENCODER_OPTIONS.map((name) => [name, ENCODE_RULES[name]])),
};

/** Checks the options that have a rule, and returns the others: the template's variables. */
export function templateVariables(options: RenderOptions): Record<string, unknown> {
  checkValue("options", options, OBJECT);
  if (options.messages !== undefined) {
    throw new TypeError("messages is not an option. Give the conversation as the second argument.");
  }
  const variables: [string, unknown][] = [];
  for (const name of Object.keys(options)) {
    const value = options[name];
    const isOption = Object.hasOwn(CHAT_RULES, name);
    if (isOption && value != null) checkValue(name, value, CHAT_RULES[name]);
    if (!isOption && value !== undefined) variables.push([name, value]);
  }
  return Object.fromEntries(variables);
}

/** For callers that report an option without effect in their own way. */
export const QUIET = { tokenizer_kwargs: { verbose: false } };

/** The options that mean something only after `render`. */
export const LATER_OPTIONS = [...ENCODER_OPTIONS, "sanitize_control_tokens", "return_assistant_tokens_mask"];

/** What `render` is told. */
export function renderOptions(options: ChatOptions): RenderOptions {
  checkValue("options", options, OBJECT);
  const forTemplate = { ...options };
  for (const name of LATER_OPTIONS) {
    if (options[name] == null) continue;
    checkValue(name, options[name], CHAT_RULES[name]);
    forTemplate[name] = undefined;
  }
  return forTemplate;
}

/** What the encoder is told. The template has written every marker already, so it adds none. */
export function encoderOptions(options: ChatOptions): EncodeOptions {
  const { padding, truncation, max_length, return_tensors } = options;
  const forEncoder: Record<string, unknown> = {
    padding: padding ?? false,
    truncation: truncation ?? false,
    max_length,
    return_tensors,
    add_special_tokens: false,
  };
  for (const [name, value] of Object.entries(options.tokenizer_kwargs ?? {})) {
    if (!Object.hasOwn(ENCODE_RULES, name)) continue;
    if (name === "add_special_tokens" || name.startsWith("text_") || name === "is_split_into_words") {
      throw new TypeError(
        `tokenizer_kwargs.${name} cannot be set: the template alone makes the text. Remove it.`,
      );
    }
    if (value != null) {
      checkValue(`tokenizer_kwargs: ${name}`, value, ENCODE_RULES[name as keyof EncodeOptions]);
    }
    if (name in forEncoder) {
      throw new TypeError(`tokenizer_kwargs.${name} is an option of the call itself. Move it out.`);
    }
    forEncoder[name] = value;
  }
  return forEncoder;
}
