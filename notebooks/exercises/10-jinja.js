// The checkers of lesson 10's exercises.
import { applyChatTemplate, decode, render } from "tokenwalk";
import { difference, same, say, trials } from "tokenwalk/lesson";

const textOf = (tokenizer, messages, chat_template) => render(tokenizer, messages, { chat_template }).text;
const chatml = (messages) =>
  messages.map(({ role, content }) => `<|im_start|>${role}\n${content}<|im_end|>\n`).join("");

/** Its length varies, and so does whether it has a system message. */
function conversation(draw, count) {
  return [...draw.pick([[], [{ role: "system", content: "Be brief." }]]), ...draw.messages(count)];
}

export default {
  "mind-the-whitespace": trials({
    hint: say(
      "A dash, as in {{- and -}}, removes the whitespace on that side. Text inside quotes is always kept.",
      "{{- 和 -}} 里的短横线会去掉那一侧的空白。引号里的文字总是原样保留。",
    ),
    input: (draw) => ({ messages: conversation(draw, draw.number(2, 4)) }),
    answer: {
      kind: "a string",
      run: (chat_template, { messages }, tokenizer) => textOf(tokenizer, messages, chat_template),
    },
    expected: ({ messages }) => chatml(messages),
    explain(got, _, expected) {
      if (/ <\|im_start/.test(got)) {
        return say("The template's indentation has reached the prompt.", "模板的缩进进入了 prompt。");
      }
      if (got.includes("<|im_end|>") && !got.includes("<|im_end|>\n")) {
        return say(
          "The newline after <|im_end|> has gone, and ChatML needs it.",
          "<|im_end|> 后面的换行不见了，而 ChatML 需要它。",
        );
      }
      return same(got.split(/\n+/), expected.split("\n")) &&
        say("There is a blank line too many.", "多出了一个空行。");
    },
  }),
  "train-the-stop-token": trials({
    hint: say(
      "Move {% endgeneration %}, so that the block holds the end marker too. The newline after it must stay.",
      "移动 {% endgeneration %}，把结束标记也包进块里。标记后面的换行必须保留。",
    ),
    input: (draw) => ({ messages: conversation(draw, draw.pick([2, 4])) }),
    answer: {
      kind: "a string",
      run(chat_template, { messages }, tokenizer) {
        const options = { chat_template, return_assistant_tokens_mask: true };
        const { input_ids, assistant_masks } = applyChatTemplate(tokenizer, messages, options);
        const trained = decode(tokenizer, input_ids.filter((_, i) => assistant_masks[i]));
        // The newline after the marker may be in the block or outside it.
        return {
          trained: trained.replaceAll("<|im_end|>\n", "<|im_end|>"),
          prompt: decode(tokenizer, input_ids),
        };
      },
    },
    expected({ messages }) {
      const replies = messages.filter(({ role }) => role === "assistant");
      return {
        trained: replies.map(({ content }) => `${content}<|im_end|>`).join(""),
        prompt: chatml(messages),
      };
    },
    explain({ trained, prompt }, { messages }, expected) {
      if (trained === "") {
        return say(
          "The mask is all zeros: nothing is inside a generation block.",
          "mask 全是 0：generation 块里没有任何内容。",
        );
      }
      if (messages.some(({ role, content }) => role !== "assistant" && trained.includes(content))) {
        return say(
          "The mask covers the system's or the user's words too.",
          "mask 把 system 或 user 的话也覆盖了。",
        );
      }
      if (trained.includes("assistant")) {
        return say(
          "The mask covers the header, which the prompt supplies.",
          "mask 覆盖了消息头，而消息头是由 prompt 提供的。",
        );
      }
      if (!trained.includes("<|im_end|>")) {
        return say(
          "The mask covers the reply but not <|im_end|>, so the model would never learn to stop.",
          "mask 覆盖了回答，却没有覆盖 <|im_end|>，模型永远学不会停下来。",
        );
      }
      if (trained !== expected.trained) return difference(trained, expected.trained);
      const { en, zh } = difference(prompt, expected.prompt);
      return say(`The mask is right, but the prompt has changed. ${en}`, `mask 对了，但 prompt 变了。${zh}`);
    },
  }),
};
