// The checkers of lesson 7's exercises.
import { applyChatTemplate } from "tokenwalk";
import { same, trials } from "tokenwalk/lesson";

function promptIds(tokenizer, messages) {
  return applyChatTemplate(tokenizer, messages, { add_generation_prompt: true }).input_ids;
}

export default {
  "keep-the-end": trials({
    hint:
      "It takes two things: truncation must be switched on, and the tokenizer's truncation_side must be left.",
    input: (draw) => ({ messages: draw.messages(3), max_length: draw.number(5, 12) }),
    expected: ({ messages, max_length }, tokenizer) => promptIds(tokenizer, messages).slice(-max_length),
    explain(got, { messages, max_length }, _, tokenizer) {
      const whole = promptIds(tokenizer, messages);
      if (same(got, whole)) {
        return "Nothing is cut. In a chat call, max_length needs truncation: true.";
      }
      if (same(got, whole.slice(0, max_length))) {
        return "That is the prompt's start, so the assistant's header is lost.";
      }
      return got.length === max_length &&
        "The length is right, but it does not end with the assistant's header.";
    },
  }),
  "leave-room": trials({
    hint: "The model's window holds the prompt and the reply together.",
    input: (draw) => ({ window: 20 * draw.number(6, 50), reply: 10 * draw.number(1, 5) }),
    expected: ({ window, reply }) => ({ max_length: window, max_new_tokens: reply }),
    accepts: ({ max_length, max_new_tokens = 0 }, { window, reply }) =>
      max_length - max_new_tokens === window - reply,
    explain({ max_length, max_new_tokens = 0 }, { window, reply }) {
      if (max_length === undefined) {
        return "fit needs max_length, which is the whole window.";
      }
      const left = window - (max_length - max_new_tokens);
      if (left === 2 * reply) {
        return "That makes room twice: fit takes max_new_tokens off max_length by itself.";
      }
      if (left <= 0) {
        return "The prompt may fill the whole window, which leaves no room for the reply.";
      }
      return `That leaves ${left} tokens for the reply, not ${reply}.`;
    },
  }),
};
