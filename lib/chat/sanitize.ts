/** `sanitize_control_tokens`: finds the control tokens that the input wrote, as opposed to the template. */
import { describeTemplate, type Input } from "../template/render.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import type { Prompt } from "../steps/render.ts";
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
    .map((content) => content.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(spellings.join("|") || "(?!)", "g");
  patterns.set(tokenizer.added_tokens, { template, pattern });
  return pattern;
}

/** `bos_token` and its kin are variables too, but they are there to be control tokens. */
const isSpecialToken = (input: Input): boolean => !input.parent && input.root.endsWith("_token");

/** A template may build a marker around a setting or a label, as in `'<|' + message.role + '|>'`. */
const isLabel = (input: Input): boolean =>
  !input.parent || (!input.isKey && (input.key === "role" || input.key === "type"));

/**
 * The search runs on the finished text, so it also finds a token in a variable, in a dictionary key, or in two
 * halves that the template joined.
 */
export function typedControlTokens(tokenizer: Tokenizer, { template, rendered }: Prompt): [number, number][] {
  const found: [number, number][] = [];
  for (const match of rendered.text.matchAll(controlTokens(tokenizer, template))) {
    const [start, end] = [match.index!, match.index! + match[0].length];
    const inputs = overlapping(rendered.spans, start, end)
      .map(({ input }) => input && !isSpecialToken(input) ? input : null);
    if (inputs.every(Boolean) || inputs.some((input) => input && !isLabel(input))) found.push([start, end]);
  }
  return found;
}
