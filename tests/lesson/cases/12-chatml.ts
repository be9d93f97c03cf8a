import { applyChatTemplate, encode, trace } from "../../../lib/mod.ts";

const query = (text) => `<|im_start|>user\n${text}<|im_end|>\n<|im_start|>assistant\n`;

export function answers(tokenizer) {
  const ids = (messages, options = {}, using = tokenizer) =>
    applyChatTemplate(using, messages, options).input_ids;
  return {
    "close-the-response": [
      (first, response, second) => `${query(first)}${response}<|im_end|>\n${query(second)}`,
      [(first, response, second) => `${query(first)}${response}\n${query(second)}`, /No end marker/],
      [(first, response, second) => `${query(first)}${response}<|im_end|>${query(second)}`, /its newline/],
      [
        (first, response, second) => `${query(first)}${response}<|im_end|>\n${query(second)}<|im_end|>`,
        /stay open/,
      ],
    ],
    "train-on-the-last-reply": [
      (row) => trace(tokenizer, row, { train_on: "last" }).labels,
      [(row) => ids(row), /user's words/],
      [(row) => trace(tokenizer, row).labels, /first reply/],
      [(row) => encode(tokenizer, row.at(-1).content).input_ids, /needs a label/],
    ],
  };
}

export const mutations = {
  bos: [["first, { add_special_tokens: true }", '"<|im_start|>" + first, { add_special_tokens: true }']],
  turns: [["system + separator", "system"], ["response + query", 'response + "<|im_end|>\\n" + query']],
  ending: [["response + ending", "ending + response"]],
  serving: [["trace(tokenizer, messages,", "trace(tokenizer, messages.slice(1),"]],
};
