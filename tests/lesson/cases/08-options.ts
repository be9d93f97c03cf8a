const OPEN = { add_generation_prompt: true };
const user = (content) => ({ role: "user", content });

export function answers() {
  return {
    "find-the-layer": [
      { ...OPEN, tokenizer_kwargs: { return_special_tokens_mask: true } },
      [{ return_special_tokens_mask: true, tokenizer_kwargs: OPEN }, /Neither/],
      [{ return_special_tokens_mask: true, ...OPEN }, /encoder never/],
      [{ tokenizer_kwargs: { return_special_tokens_mask: true, ...OPEN } }, /template never/],
    ],
    "show-the-document": [
      (question, note) => [{ role: "system", content: note }, user(question)],
      [(question, note) => [{ ...user(question), context: note }], /does not read/],
      [(_, note) => [user(note)], /question has gone/],
      [(question) => [user(`The ferry leaves at nine. ${question}`)], /not in the messages/],
    ],
  };
}
