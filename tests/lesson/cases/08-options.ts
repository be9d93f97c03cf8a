import { applyChatTemplate } from "../../../lib/mod.ts";

const OPEN = { add_generation_prompt: true };
const MASK = { return_special_tokens_mask: true };
const user = (content) => ({ role: "user", content });

export function answers(tokenizer) {
  const prepare = (options) => (messages) => applyChatTemplate(tokenizer, messages, options);
  const right = prepare({ ...OPEN, tokenizer_kwargs: MASK });
  return {
    "find-the-layer": [
      right,
      [prepare({ ...MASK, tokenizer_kwargs: OPEN }), /Neither/],
      [prepare({ ...MASK, ...OPEN }), /encoder never/],
      [prepare({ tokenizer_kwargs: { ...MASK, ...OPEN } }), /template never/],
      [(messages) => ({ ...prepare(OPEN)(messages), special_tokens_mask: true }), /encoder never/],
      [(messages) => right(messages.slice(-1)), /not the prompt/],
      [prepare({ ...OPEN, tokenize: false }), /gives a string/],
    ],
    "show-the-document": [
      (question, note) => [{ role: "system", content: note }, user(question)],
      [(question, note) => [{ ...user(question), context: note }], /does not read/],
      [(_, note) => [user(note)], /question has gone/],
      [(question) => [user(`The ferry leaves from pier 1. ${question}`)], /not in the messages/],
    ],
  };
}

export const mutations = {
  encoder: [
    ["{ tokenizer_kwargs: { return_attention_mask: false } }", "{ return_attention_mask: false }"],
    ["{ return_special_tokens_mask: true }", "{ return_special_tokens_mask: false }"],
  ],
  "wrong-layer": [
    ["{ return_attention_mask: false }", "{ tokenizer_kwargs: { return_attention_mask: false } }"],
    ["tokenizer_kwargs: { enable_thinking: false }", "enable_thinking: false"],
    ["nonsense: 1", "add_generation_prompt: true"],
  ],
  material: [["...serving, documents", "...serving, tools"], ["{ tools }", "{}"]],
  rest: [["{ padding: true }", "{ padding_side: 'left' }"]],
};
