import { applyChatTemplate, encode, render } from "../../../lib/mod.ts";

const OPEN = { add_generation_prompt: true };

export function answers(tokenizer) {
  const text = (options) => (messages) => render(tokenizer, messages, options).text;
  const ids = (messages, options = {}, using = tokenizer) =>
    applyChatTemplate(using, messages, options).input_ids;
  return {
    "count-the-prompt": [
      (messages) => ids(messages, OPEN).length,
      [(messages) => text(OPEN)(messages).length, /characters/],
      [(messages) => ids(messages).length, /header/],
      [(messages) => encode(tokenizer, messages[0].content).input_ids.length, /template's tokens/],
    ],
    "keep-the-replies": [
      (labels) => labels.filter((label) => label !== -100),
      [(labels) => labels, /no token's ID/],
      [(labels) => labels.filter((label) => label === -100), /not trained/],
      [(labels) => labels.slice(labels.findIndex((label) => label !== -100), -1), /^Not yet/],
      [(labels) => labels.filter((label) => label > 0), /0 is a token/],
    ],
  };
}
