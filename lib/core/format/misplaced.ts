/** Finds the options that cannot have any effect. That needs only the template's source, and no render. */
import type { Diagnostic } from "../host/diagnostic.ts";
import { nearMiss } from "../host/options.ts";
import { describeTemplate } from "../jinja/render.ts";
import { GENERATE_RULES } from "../model/settings.ts";
import { ENCODE_RULES } from "../tokenizer/settings.ts";
import { type ApplyChatTemplateOptions, CHAT_RULES, ENCODER_OPTIONS, LATER_OPTIONS } from "./options.ts";
import type { Key } from "./prompt.ts";

export type InputRule =
  | "wrong-layer"
  | "misspelt"
  | "never-read"
  | "no-effect"
  | "never-written"
  | "cut"
  | "encoded-twice";

/** Something in a call that did not reach the prompt as its author meant. */
export interface InputDiagnostic extends Diagnostic<InputRule> {
  /** The option's name, or a path into the input. */
  at: { path: string };
  /** For a path into the input: the same path as a list of keys, and the text that is missing from the prompt. */
  data?: { keys: readonly Key[]; dropped?: string };
}

/** Our own options that the template also gets as variables. */
export const PASSED_ON = ["tools", "documents", "add_generation_prompt"];

/** Null and an empty list count as not given. */
export const isGiven = (value: unknown): boolean => value != null && !(Array.isArray(value) && !value.length);

export function uselessOption(rule: InputRule, path: string, why: string, remedy?: string): InputDiagnostic {
  return { rule, severity: "warning", message: `${path} has no effect: ${why}`, remedy, at: { path } };
}

export function misplacedOptions(template: string, options: ApplyChatTemplateOptions): InputDiagnostic[] {
  const { variables } = describeTemplate(template);
  const found: InputDiagnostic[] = [];
  for (const [name, value] of Object.entries(options)) {
    if (!isGiven(value) || variables.includes(name)) continue;
    if (!Object.hasOwn(CHAT_RULES, name)) found.push(unreadVariable(name, variables));
    else if (value) found.push(...unusedOption(name, options));
  }
  for (const name of Object.keys(options.tokenizer_kwargs ?? {})) {
    if (!Object.hasOwn(ENCODE_RULES, name)) found.push(unknownEncoderOption(name, variables));
  }
  if (options.chat_template === template && /^[^{\n]+\.(jinja2?|j2|txt)$/.test(template)) {
    found.push({
      rule: "wrong-layer",
      severity: "warning",
      message: "chat_template looks like a path, but is taken as the template itself.",
      remedy: "Pass the file's text.",
      at: { path: "chat_template" },
    });
  }
  return found;
}

/** The options that were given to `render`, but belong to a later step. */
export function optionsOfLaterSteps(options: ApplyChatTemplateOptions): InputDiagnostic[] {
  return LATER_OPTIONS.filter((name) => options[name]).map((name) =>
    uselessOption("wrong-layer", name, "render makes only the text.", "Give it to a later step.")
  );
}

/** For one of our own options, which the template does not mention. */
function unusedOption(name: string, { tokenize }: ApplyChatTemplateOptions): InputDiagnostic[] {
  if (PASSED_ON.includes(name)) {
    const remedy = name === "add_generation_prompt" ? undefined : "Write them into a message instead.";
    return [uselessOption("never-read", name, "this template never reads it.", remedy)];
  }
  const isForEncoder = name === "tokenizer_kwargs" || ENCODER_OPTIONS.some((option) => option === name);
  return isForEncoder && tokenize === false ? [uselessOption("no-effect", name, "tokenize is false.")] : [];
}

/** People who know OpenAI's API give `chat` these names. Ours are Python's. */
const OPENAI_NAMES = new Map([
  ["max_tokens", "max_new_tokens"],
  ["max_completion_tokens", "max_new_tokens"],
  ["stop", "stop_strings"],
  ["stream", "on_text"],
]);

/** For a name that is neither our option nor one of the template's `variables`. */
function unreadVariable(name: string, variables: string[]): InputDiagnostic {
  if (Object.hasOwn(ENCODE_RULES, name)) {
    const remedy = name === "add_special_tokens"
      ? "The encoder adds none here."
      : "Move it into tokenizer_kwargs.";
    return uselessOption(
      "wrong-layer",
      name,
      "it is the encoder's option, but was given to the template.",
      remedy,
    );
  }
  if (Object.hasOwn(GENERATE_RULES, name)) {
    return uselessOption(
      "wrong-layer",
      name,
      "it is an option of generate(), but was given to the template.",
    );
  }
  if (OPENAI_NAMES.has(name)) {
    return uselessOption(
      "wrong-layer",
      name,
      "it is a server's option.",
      `Give chat ${OPENAI_NAMES.get(name)}.`,
    );
  }
  const meant = nearMiss(name, [...variables, ...Object.keys(CHAT_RULES)]);
  if (meant) {
    return uselessOption("misspelt", name, "this template never reads it.", `Did you mean ${meant}?`);
  }
  return uselessOption("never-read", name, "this template never reads it.");
}

function unknownEncoderOption(name: string, variables: string[]): InputDiagnostic {
  const path = `tokenizer_kwargs.${name}`;
  if (variables.includes(name) || Object.hasOwn(CHAT_RULES, name)) {
    return uselessOption(
      "wrong-layer",
      path,
      "the template cannot see it there.",
      "Move it out of tokenizer_kwargs.",
    );
  }
  const meant = nearMiss(name, Object.keys(ENCODE_RULES));
  if (meant) {
    return uselessOption("misspelt", path, "the encoder has no such option.", `Did you mean ${meant}?`);
  }
  return uselessOption("never-read", path, "the encoder has no such option.");
}
