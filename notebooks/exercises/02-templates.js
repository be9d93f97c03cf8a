// The checkers of lesson 2's exercises.
import { render } from "tokenwalk";
import { say, trials } from "tokenwalk/lesson";

const OPEN = { add_generation_prompt: true };
const textOf = (tokenizer, messages, options) => render(tokenizer, messages, options).text;

/** It ends with a question. Its length varies, and so does whether it has a system message. */
function conversation(draw) {
  const rules = draw.pick([[], [{ role: "system", content: "Be brief." }]]);
  return [...rules, ...draw.messages(draw.pick([1, 3, 5]))];
}

export default {
  "open-the-reply": trials({
    hint: say(
      "Both options are off by default. Which one writes the assistant's header?",
      "两个选项默认都是关闭的。哪一个会写出 assistant 的消息头？",
    ),
    input: (draw) => ({ messages: conversation(draw) }),
    expected: ({ messages }, tokenizer) => textOf(tokenizer, messages, OPEN),
    accepts: (got, { messages }, _, tokenizer) =>
      got === textOf(tokenizer, messages, { ...OPEN, enable_thinking: false }),
    explain(got, { messages }, expected, tokenizer) {
      if (got === textOf(tokenizer, messages)) {
        return say(
          "The prompt ends with the user's message, so nothing tells the model that it is the assistant's turn.",
          "prompt 到用户消息就结束了，模型不知道已经轮到 assistant 说话。",
        );
      }
      if (got.endsWith(messages.at(-1).content)) {
        return say(
          "The user's message is still open, so the model would add to it.",
          "用户消息还没有结束，模型会接着替用户写下去。",
        );
      }
      if (!messages.every(({ content }) => got.includes(content))) {
        return say("Some of the messages are not in the prompt.", "有些消息没有写进 prompt。");
      }
      return got.startsWith(expected) && say(
        "More text follows the header. The model would take it for the start of its reply.",
        "消息头后面多了一些文字，模型会把它们当成回答的开头。",
      );
    },
  }),
  "keep-the-prefill-open": trials({
    hint: say(
      "You want to stay in the last message, and not to start another.",
      "要留在最后一条消息里，而不是另起一条。",
    ),
    input(draw) {
      const content = draw.pick(["Ahoy,", "Well,", '{"a":', "答案是"]);
      return { messages: [...conversation(draw), { role: "assistant", content }] };
    },
    expected: ({ messages }, tokenizer) => textOf(tokenizer, messages, { continue_final_message: true }),
    explain(got, { messages }, _, tokenizer) {
      if (got === textOf(tokenizer, messages)) {
        return say(
          "The template has closed the prefill, so the reply is over.",
          "模板给预填内容加上了结束标记，回答已经结束了。",
        );
      }
      if (got === textOf(tokenizer, messages, OPEN)) {
        return say(
          "The prefill is closed, and a second reply is opened.",
          "预填的消息被结束了，后面又开始了第二条回答。",
        );
      }
      return !got.includes(messages.at(-1).content) &&
        say("The prefill is not in the prompt.", "预填内容没有写进 prompt。");
    },
  }),
};
