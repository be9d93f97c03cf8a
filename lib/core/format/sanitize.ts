/** `sanitize_control_tokens`: finds the control tokens that the input wrote, as opposed to the template. */
import { escapeRegex } from "../host/regex.ts";
import { describeTemplate } from "../jinja/render.ts";
import type { Tokenizer } from "../tokenizer/tokenizer.ts";
import type { Sanitize } from "./options.ts";
import { fieldOf, type Origin, type Rendering } from "./prompt.ts";
import { overlapping } from "./ranges.ts";

/** The last pattern made for each tokenizer. */
const patterns = new WeakMap<object, { template: string; pattern: RegExp }>();

/** Matches the special tokens, and the other added tokens that the template writes, such as `<think>`. */
function controlTokens(tokenizer: Tokenizer, template: string): RegExp {
  const known = patterns.get(tokenizer.added_tokens);
  if (known?.template === template) return known.pattern;
  const listed = tokenizer.config.chat_control_tokens;
  const literals = describeTemplate(template).literals.join("\0");
  const spellings = tokenizer.added_tokens
    .filter(({ content, special }) =>
      special ||
      (Array.isArray(listed) ? listed.includes(content) : content.trim() && literals.includes(content))
    )
    .map(({ content }) => content)
    .sort((a, b) => b.length - a.length)
    .map(escapeRegex);
  const pattern = new RegExp(spellings.join("|") || "(?!)", "g");
  patterns.set(tokenizer.added_tokens, { template, pattern });
  return pattern;
}

/** Variables such as `bos_token` are input too, but they are meant to be control tokens. */
function isFromInput({ keys }: Origin): boolean {
  return keys.length > 1 || (keys.length === 1 && !String(keys[0]).endsWith("_token"));
}

/** A template may build a marker around a setting or a label, as in `'<|' + message.role + '|>'`. */
function isLabel({ keys, is_key }: Origin): boolean {
  return keys.length === 1 || (!is_key && (keys.at(-1) === "role" || keys.at(-1) === "type"));
}

/**
 * The search runs on the finished text, so it also finds a token in a variable, in a dictionary key, or in two
 * halves that the template joined.
 */
export function typedControlTokens(tokenizer: Tokenizer, prompt: Rendering): [number, number][] {
  const found: [number, number][] = [];
  const pattern = controlTokens(tokenizer, prompt.template);
  pattern.lastIndex = 0;
  for (let match = pattern.exec(prompt.text); match; match = pattern.exec(prompt.text)) {
    const start = match.index;
    const end = pattern.lastIndex;
    const origins = overlapping(prompt.origins, start, end);
    if (origins.every(isFromInput) || origins.some((origin) => isFromInput(origin) && !isLabel(origin))) {
      found.push([start, end]);
    }
  }
  return found;
}

/** The roles whose text the caller or the model wrote. */
export const TRUSTED_ROLES = ["system", "developer", "assistant"];

/** Such as `<think>` or `</tool_call>`. A tag that is no special token marks a part of a turn, and cannot open one. */
const TAG = /^<\/?[\w:]+>$/;

/** The spans of the prompt that are encoded as ordinary text, though they spell a control token. */
export function spansToSanitize(
  tokenizer: Tokenizer,
  prompt: Rendering,
  sanitize: Sanitize,
): [number, number][] {
  if (!sanitize) return [];
  const typed = typedControlTokens(tokenizer, prompt);
  if (sanitize === true) return typed;

  const isTrusted = (origin: Origin) =>
    fieldOf(origin) === "content" && TRUSTED_ROLES.includes(prompt.messages[origin.message].role);
  return typed.filter(([start, end]) => {
    const spelling = prompt.text.slice(start, end);
    const isSpecial = tokenizer.added_tokens.some(({ content, special }) => special && content === spelling);
    return isSpecial || !TAG.test(spelling) || !overlapping(prompt.origins, start, end).every(isTrusted);
  });
}
