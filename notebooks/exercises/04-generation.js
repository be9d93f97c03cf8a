// The checkers of lesson 4's exercises.
import { same, trials } from "tokenwalk/lesson";

export default {
  "cut-off-the-prompt": trials({
    hint: "Count in tokens. The prompt's length in characters says nothing about its IDs.",
    input(draw) {
      const input_ids = draw.ids(2, 5);
      const prompt = draw.pick(["Name a knot.", "When is high tide?"]);
      return { output: [...input_ids, ...draw.ids(1, 4), input_ids[0]], input_ids, prompt };
    },
    expected: ({ output, input_ids }) => output.slice(input_ids.length),
    explain(got, { output, input_ids }, expected) {
      if (got.length === 0) {
        return "Nothing is left. A prompt has more characters than tokens.";
      }
      if (same(got, input_ids)) {
        return "That is the prompt. The reply comes after it.";
      }
      if (same(got, output.filter((id) => !input_ids.includes(id)))) {
        return "A reply may use the prompt's tokens again. Cut by position, not by ID.";
      }
      return got.length > expected.length
        ? "That keeps some of the prompt."
        : "That loses some of the reply, which can have any length.";
    },
  }),
  "spend-the-budget": trials({
    hint: "max_length counts the prompt too.",
    input: (draw) => ({ prompt_tokens: draw.number(10, 29), max_length: draw.number(30, 60) }),
    expected: ({ prompt_tokens, max_length }) => max_length - prompt_tokens,
    explain(got, { max_length }, expected) {
      if (got === max_length) {
        return `That would be max_new_tokens: ${max_length}.`;
      }
      if (got === expected - 1) {
        return "No place is kept for the stop token. It counts as a new token.";
      }
      return got > expected && `Prompt and reply together make ${max_length} at most.`;
    },
  }),
};
