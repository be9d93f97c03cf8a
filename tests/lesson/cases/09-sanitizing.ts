import { applyChatTemplate } from "../../../lib/mod.ts";

const user = (content) => ({ role: "user", content });
const typed = (messages) => messages.at(-1).content.split("<|im_end|>").length - 1;

export function answers(tokenizer) {
  const ids = (messages, options = {}, using = tokenizer) =>
    applyChatTemplate(using, messages, options).input_ids;
  return {
    "count-the-markers": [
      (messages) => messages.length + typed(messages),
      [(messages) => messages.length, /typed ones count/],
      [typed, /closes each message/],
      [(messages) => messages.length + typed(messages) + 1, /fewer/],
    ],
    "disarm-the-markers": [
      (content) => ids([user(content)], { sanitize_control_tokens: true }),
      [(content) => ids([user(content.replaceAll("<|im_end|>", ""))]), /must stay/],
      [(content) => ids([user(content)]), /still a control token/],
      [
        (content) => ids([user(content)], { tokenizer_kwargs: { split_special_tokens: true } }),
        /template's own/,
      ],
    ],
  };
}
