/** Options that cannot have any effect, which the template's source alone shows. */
import { GENERATE_RULES } from "../model/settings.ts";
import { nearMiss, warn } from "../host/options.ts";
import { describeTemplate } from "../jinja/render.ts";
import { ENCODE_RULES } from "../tokenizer/settings.ts";
import { CHAT_RULES, type ChatOptions, ENCODER_OPTIONS, LATER_OPTIONS } from "./options.ts";

/** Something in a call that did not reach the prompt as its author meant. */
export interface Ignored {
  kind: "wrong layer" | "misspelt" | "never read" | "no effect" | "never written" | "cut" | "encoded twice";
  /** The option's name, or a path into the input. */
  path: string;
  /** What happened, and what to do. */
  message: string;
  /** The input's text that is missing from the prompt. */
  dropped?: string;
}

/** The options of this layer that are also variables of the template. */
export const PASSED_ON = ["tools", "documents", "add_generation_prompt"];

export const isGiven = (value: unknown): boolean => value != null && !(Array.isArray(value) && !value.length);

export function misplacedOptions(template: string, options: ChatOptions): Ignored[] {
  const found: Ignored[] = [];
  const note = (kind: Ignored["kind"], path: string, why: string) =>
    found.push({ kind, path, message: `${path} has no effect: ${why}` });
  const { variables } = describeTemplate(template);
  const isOption = (name: string) => Object.hasOwn(CHAT_RULES, name);

  for (const [name, value] of Object.entries(options)) {
    if (!isGiven(value) || variables.includes(name)) continue;
    if (isOption(name)) {
      if (value && PASSED_ON.includes(name)) {
        const remedy = name === "add_generation_prompt" ? "" : " Write them into a message instead.";
        note("never read", name, `this template never reads it.${remedy}`);
      }
      const encodes = name === "tokenizer_kwargs" || ENCODER_OPTIONS.some((option) => option === name);
      if (value && encodes && options.tokenize === false) note("no effect", name, "tokenize is false.");
    } else if (Object.hasOwn(ENCODE_RULES, name)) {
      const remedy = name === "add_special_tokens"
        ? "The encoder adds none here."
        : "Move it into tokenizer_kwargs.";
      note("wrong layer", name, `it is the encoder's option, but was given to the template. ${remedy}`);
    } else if (Object.hasOwn(GENERATE_RULES, name)) {
      note("wrong layer", name, "it is an option of generate(), but was given to the template.");
    } else {
      const meant = nearMiss(name, [...variables, ...Object.keys(CHAT_RULES)]);
      if (meant) note("misspelt", name, `this template never reads it. Did you mean ${meant}?`);
      else note("never read", name, "this template never reads it.");
    }
  }

  for (const name of Object.keys(options.tokenizer_kwargs ?? {})) {
    if (Object.hasOwn(ENCODE_RULES, name)) continue;
    const [path, meant] = [`tokenizer_kwargs.${name}`, nearMiss(name, Object.keys(ENCODE_RULES))];
    if (variables.includes(name) || isOption(name)) {
      note("wrong layer", path, "the template cannot see it there. Move it out of tokenizer_kwargs.");
    } else if (meant) note("misspelt", path, `the encoder has no such option. Did you mean ${meant}?`);
    else note("never read", path, "the encoder has no such option.");
  }

  const source = options.chat_template;
  if (source === template && /^[^{\n]+\.(jinja2?|j2|txt)$/.test(source)) {
    const message =
      "chat_template looks like a path, but is taken as the template itself. Pass the file's text.";
    found.push({ kind: "wrong layer", path: "chat_template", message });
  }
  return found;
}

/** A loop over a dataset passes the same options every time, and should hear of them once. */
const warned = new Set<string>();

/** For the options that `render` was given. */
export function warnOfMisplaced(template: string, options: ChatOptions): void {
  if (options.tokenizer_kwargs?.verbose === false) return;
  const tooEarly = LATER_OPTIONS.filter((name) => options[name] && options.tokenize !== false)
    .map((name) => `${name} has no effect: render makes only the text. Give it to a later step.`);
  for (const message of [...misplacedOptions(template, options).map((found) => found.message), ...tooEarly]) {
    if (!warned.has(message) && warn(message)) warned.add(message);
  }
}
