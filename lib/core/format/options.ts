/** Sorts the options of one call into three groups: our own, the template's variables, and the encoder's. */
import { BOOLEAN, checkValue, isRecord, OBJECT, oneOf, type Rule, TEXT } from "../host/options.ts";
import type { Tool } from "../messages/types.ts";
import { ENCODE_RULES, type EncodeOptions } from "../tokenizer/settings.ts";

/**
 * Which control tokens in the input are encoded as ordinary text: none (`false`) or all (`true`). `"auto"` is like
 * `true`, but lets the content of system and assistant messages keep tags such as `<think>`. The template's own
 * control tokens are never changed.
 */
export type Sanitize = boolean | "auto";
export const SANITIZE: Rule = { ...oneOf(true, false, "auto"), remedy: 'true or false, or "auto"' };

/** The options of `render`. */
export interface RenderOptions {
  /** A template's source, or the name of one of the tokenizer's. Never a file path. */
  chat_template?: string | null;
  /** Ends the prompt with the header of a new reply. */
  add_generation_prompt?: boolean;
  /** Stop inside the last message: at the end of its `content`, or of the field named. */
  continue_final_message?: boolean | string;
  /** The functions that the model may call, as JSON schemas. */
  tools?: readonly (Tool | object)[] | null;
  /** Texts to answer from. Few templates read them. */
  documents?: readonly ({ title?: string; text: string } | object)[] | null;
  /** A variable of templates with reasoning, such as Qwen3's. `false` asks for an answer without it. */
  enable_thinking?: boolean | null;
  /** The template's clock, for `strftime_now`. */
  now?: Date;
  /** Any other name is a variable for the template, such as `reasoning_effort`. */
  [variable: string]: unknown;
}

/** The options of `applyChatTemplate`. */
export interface ApplyChatTemplateOptions
  extends RenderOptions, Pick<EncodeOptions, typeof ENCODER_OPTIONS[number]> {
  /** `false` gives the prompt's text in place of its IDs. */
  tokenize?: boolean;
  /** `false` gives `input_ids` alone. */
  return_dict?: boolean;
  /** Encodes control tokens in the input as ordinary text. It is off by default, as in Python. */
  sanitize_control_tokens?: Sanitize;
  /** Adds `assistant_masks`, which is 1 for the tokens in the template's `{% generation %}` blocks. */
  return_assistant_tokens_mask?: boolean;
  /** Further options for the encoder. */
  tokenizer_kwargs?: EncodeOptions & Record<string, unknown>;
}

/** The encoder's options that are given at the top level. The rest go in `tokenizer_kwargs`. */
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
  sanitize_control_tokens: SANITIZE,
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

/** The options that mean something only after `render`. */
export const LATER_OPTIONS = [...ENCODER_OPTIONS, "sanitize_control_tokens", "return_assistant_tokens_mask"];

/** The options for `render`. Those of the later steps are checked and removed. */
export function renderOptions(options: ApplyChatTemplateOptions): RenderOptions {
  checkValue("options", options, OBJECT);
  const forTemplate = { ...options };
  for (const name of LATER_OPTIONS) {
    if (options[name] == null) continue;
    checkValue(name, options[name], CHAT_RULES[name]);
    forTemplate[name] = undefined;
  }
  return forTemplate;
}

/** The options for the encoder. The template has written all special tokens already, so the encoder adds none. */
export function encoderOptions(options: ApplyChatTemplateOptions): EncodeOptions {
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
