// The checkers of lesson 7's exercises.
import { applyChatTemplate } from "tokenwalk";
import { same, say, trials } from "tokenwalk/lesson";

function promptIds(tokenizer, messages) {
  return applyChatTemplate(tokenizer, messages, { add_generation_prompt: true }).input_ids;
}

export default {
  "keep-the-end": trials({
    hint: say(
      "It takes two things: truncation must be switched on, and the tokenizer's truncation_side must be left.",
      "需要两样：打开 truncation，并且把 tokenizer 的 truncation_side 设为 left。",
    ),
    input(draw, tokenizer) {
      const messages = draw.messages(draw.pick([1, 3, 5]));
      const { length } = promptIds(tokenizer, messages);
      const cutting = draw.number(5, length - 1);
      return { messages, max_length: draw.pick([length + draw.number(1, 4), cutting, cutting]) };
    },
    expected: ({ messages, max_length }, tokenizer) => promptIds(tokenizer, messages).slice(-max_length),
    explain(got, { messages, max_length }, expected, tokenizer) {
      const whole = promptIds(tokenizer, messages);
      if (same(got, whole)) {
        return say(
          "Nothing is cut. In a chat call, max_length needs truncation: true.",
          "什么都没有切掉。在聊天调用里，max_length 要配合 truncation: true 才起作用。",
        );
      }
      if (same(got, whole.slice(0, max_length))) {
        return say(
          "That is the prompt's start, so the assistant's header is lost.",
          "留下的是 prompt 的开头，assistant 的消息头丢了。",
        );
      }
      if (!same(got.slice(-3), whole.slice(-3)) && got.length >= 3) {
        return say("It does not end with the assistant's header.", "结尾不是 assistant 的消息头。");
      }
      return same(expected, whole) &&
        say("This prompt fits, so it should stay as it is.", "这个 prompt 放得下，应该保持原样。");
    },
  }),
  "leave-room": trials({
    hint: say(
      "The model's window holds the prompt and the reply together.",
      "模型的窗口要同时装下 prompt 和回答。",
    ),
    input: (draw) => ({ window: draw.number(120, 1000), reply: draw.number(10, 50) }),
    expected: ({ window, reply }) => ({ max_length: window, max_new_tokens: reply }),
    accepts: ({ max_length, max_new_tokens = 0 }, { window, reply }) =>
      max_length - max_new_tokens === window - reply,
    explain({ max_length, max_new_tokens = 0 }, { window, reply }) {
      if (max_length === undefined) {
        return say(
          "fit needs max_length, which is the whole window.",
          "fit 需要 max_length，也就是整个窗口。",
        );
      }
      const left = window - (max_length - max_new_tokens);
      if (left === 2 * reply) {
        return say(
          "That makes room twice: fit takes max_new_tokens off max_length by itself.",
          "位置留了两次：fit 自己会从 max_length 里减去 max_new_tokens。",
        );
      }
      if (left <= 0) {
        return say(
          "The prompt may fill the whole window, which leaves no room for the reply.",
          "prompt 可能占满整个窗口，回答就没有位置了。",
        );
      }
      return say(
        `That leaves ${left} tokens for the reply, not ${reply}.`,
        `留给回答的是 ${left} 个 token，而不是 ${reply} 个。`,
      );
    },
  }),
};
