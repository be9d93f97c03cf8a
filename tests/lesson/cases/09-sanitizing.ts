import { applyChatTemplate } from "../../../lib/mod.ts";

const END = "<|im_end|>";
const typedIn = (messages) => messages.flatMap(({ content }) => content.split(END).slice(1)).length;
/** Counts the template's markers, and the typed ones in the chosen messages. */
const countingIn = (choose) => (messages) => messages.length + typedIn(choose(messages));

export function answers(tokenizer) {
  const ids = (content, options = {}) =>
    applyChatTemplate(tokenizer, [{ role: "user", content }], options).input_ids;
  return {
    "count-the-markers": [
      countingIn((messages) => messages),
      [(messages) => messages.length, /typed ones count/],
      [typedIn, /closes each message/],
      [(messages) => messages.length + typedIn(messages) + 1, /fewer/],
      [countingIn((messages) => messages.slice(-1)), /in every message/],
      [countingIn((messages) => messages.slice(1)), /in every message/],
      [countingIn((messages) => messages.filter(({ role }) => role !== "assistant")), /in every message/],
      [
        (messages) => messages.length + messages.filter(({ content }) => content.includes(END)).length,
        /^Not yet/,
      ],
    ],
    "disarm-the-markers": [
      (content) => ids(content, { sanitize_control_tokens: true }),
      [(content) => ids(content.replace(/<\|\w+\|>/g, "")), /must stay/],
      [(content) => ids(content), /still a control token/],
      [
        (content) => ids(content, { sanitize_control_tokens: content.includes(END) }),
        /still a control token/,
      ],
      [(content) => ids(content, { tokenizer_kwargs: { split_special_tokens: true } }), /template's own/],
    ],
  };
}

export const mutations = {
  problem: [["typed, serving", "typed, { ...serving, sanitize_control_tokens: true }"]],
  cure: [["sanitize_control_tokens: true", "sanitize_control_tokens: false"]],
  rest: [["sanitize_control_tokens: true", "sanitize_control_tokens: false"]],
};
