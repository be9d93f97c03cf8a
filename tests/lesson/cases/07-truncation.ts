import { applyChatTemplate } from "../../../lib/mod.ts";

const OPEN = { add_generation_prompt: true };

export function answers(tokenizer) {
  const ids = (messages, options = {}, using = tokenizer) =>
    applyChatTemplate(using, messages, options).input_ids;
  const left = { ...tokenizer, truncation_side: "left" };
  return {
    "keep-the-end": [
      (messages, max_length) => ids(messages, { ...OPEN, truncation: true, max_length }, left),
      [(messages, max_length) => ids(messages, { ...OPEN, max_length }, left), /Nothing is cut/],
      [(messages, max_length) => ids(messages, { ...OPEN, truncation: true, max_length }), /prompt's start/],
      [(messages, max_length) => ids(messages, { truncation: true, max_length }, left), /does not end with/],
      [(messages, max_length) => {
        const all = ids(messages, OPEN);
        return all.slice(all.length - max_length);
      }, /This prompt fits/],
    ],
    "leave-room": [
      (window, reply) => ({ max_length: window - reply }),
      [(window) => ({ max_length: window }), /no room/],
      [(window, reply) => ({ max_length: window - reply, max_new_tokens: reply }), /room twice/],
      [(_, reply) => ({ max_new_tokens: reply }), /needs max_length/],
    ],
  };
}

/** For each cell that holds a claim, replacements that must make a claim fail. */
export const mutations = {
  sides: [['side: "right"', 'side: "left"'], ['side: "left"', 'side: "right"']],
  alone: [["...options,", "...options, truncation: true,"], [
    "prompt.text, {",
    "prompt.text, { truncation: false,",
  ]],
  overflow: [["stride: 1", "stride: 0"]],
};
