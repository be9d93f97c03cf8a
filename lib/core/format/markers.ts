/** Compares the text of prompts marker by marker and word by word. */

/** The usual shape of a control token, such as `<|im_end|>` or `[/INST]`, whatever the tokenizer makes of it. */
export const MARKER = /<[^<>\s]+>|\[[^[\]\s"{]+\]/g;
const WORD = new RegExp(`${MARKER.source}|\\w+|[^]`, "g");

export const lastMarker = (text: string): string | undefined => text.match(MARKER)?.at(-1);

/** The start that two texts share, never ending inside a word or a marker: `<think>` and `<tool_call>` share none. */
export function sharedStart(first: string, second: string): string {
  let length = 0;
  for (const word of first.match(WORD) ?? []) {
    if (!second.startsWith(word, length)) break;
    length += word.length;
  }
  return first.slice(0, length);
}

/** The longest start of `wanted` that stands anywhere in `text`. */
export function longestStartIn(text: string, wanted: string): string {
  let found = "";
  for (const word of wanted.match(WORD) ?? []) {
    if (!text.includes(found + word)) break;
    found += word;
  }
  return found;
}
