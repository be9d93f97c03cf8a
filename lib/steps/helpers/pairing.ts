/** Checks that an encoding belongs to a prompt. With another prompt's tokens, `mask` would train the wrong ones. */
import type { Prompt } from "../../core/format/prompt.ts";
import { spansToSanitize } from "../../core/format/sanitize.ts";
import { encodeSample, type Tokens } from "../../core/tokenizer/sequences.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";

/** Results stay plain data, so what is known of their source is kept here. `encode` notes the text of each list of IDs. */
export const textOfIds: WeakMap<object, string> = new WeakMap();
/** `render` notes the tokenizer of each prompt. */
export const tokenizerOfPrompt: WeakMap<Prompt, Tokenizer> = new WeakMap();

export function isEncodingOf(
  encoding: Required<Pick<Tokens, "input_ids" | "offset_mapping">>,
  prompt: Prompt,
): boolean {
  const text = textOfIds.get(encoding.input_ids);
  if (text !== undefined) return text === prompt.text;
  if (encoding.offset_mapping.some(([, end]) => !(end <= prompt.text.length))) return false;

  // The encoding is a copy, which may be truncated or padded. So encode the prompt again, and look for its tokens.
  const tokenizer = tokenizerOfPrompt.get(prompt);
  if (!tokenizer) return true;
  const wanted = listTokens(encoding);
  return ([false, true, "auto"] as const).some((sanitize) =>
    [false, true].some((split_special_tokens) => {
      const sample = {
        text: prompt.text,
        asText: spansToSanitize(tokenizer, prompt, sanitize),
        withOffsets: true,
      };
      const [own] = encodeSample(tokenizer, sample, { add_special_tokens: false, split_special_tokens });
      return listTokens(own).includes(wanted);
    })
  );
}

/** Each token's ID and place, as one text. Padding has no place, and is left out. */
function listTokens(
  { input_ids, offset_mapping = [] }: Pick<Tokens, "input_ids" | "offset_mapping">,
): string {
  return offset_mapping.map(([, end], i) => end ? `[${input_ids[i]}@${end}]` : "").join("");
}
