// The checkers of lesson 10's exercises.
import { applyChatTemplate, decode, render } from "tokenwalk";
import { same, trials } from "tokenwalk/lesson";

function textOf(tokenizer, messages, options = {}) {
  return render(tokenizer, messages, options).text;
}
function chatml(messages) {
  return messages.map(({ role, content }) => `<|im_start|>${role}\n${content}<|im_end|>\n`).join("");
}

export default {
  "mind-the-whitespace": trials({
    hint:
      "A dash, as in {{- and -}}, removes the whitespace on that side. Text inside quotes is always kept.",
    input: (draw) => ({ messages: draw.messages(draw.number(2, 4)) }),
    answer: {
      kind: "a string",
      run: (chat_template, { messages }, tokenizer) => textOf(tokenizer, messages, { chat_template }),
    },
    expected: ({ messages }) => chatml(messages),
    explain(got, _, expected) {
      if (/ <\|im_start/.test(got)) {
        return "The template's indentation has reached the prompt.";
      }
      if (!got.includes("<|im_end|>\n")) {
        return "The newline after <|im_end|> has gone, and ChatML needs it.";
      }
      return same(got.split(/\n+/), expected.split("\n")) && "There is a blank line too many.";
    },
  }),
  "train-the-stop-token": trials({
    hint: "Move {% endgeneration %}, so that the block holds the end marker too.",
    input: (draw) => ({ messages: draw.messages(draw.pick([2, 4])) }),
    answer: {
      kind: "a string",
      run(chat_template, { messages }, tokenizer) {
        const options = { chat_template, return_assistant_tokens_mask: true };
        const { input_ids, assistant_masks } = applyChatTemplate(tokenizer, messages, options);
        const trained = decode(tokenizer, input_ids.filter((_, i) => assistant_masks[i]));
        return trained.replaceAll("<|im_end|>\n", "<|im_end|>");
      },
    },
    expected: ({ messages }) =>
      messages.filter(({ role }) => role === "assistant").map(({ content }) => `${content}<|im_end|>`).join(
        "",
      ),
    explain(got, { messages }) {
      if (got === "") {
        return "The mask is all zeros: nothing is inside a generation block.";
      }
      if (got.includes(messages[0].content)) {
        return "The mask covers the user's words too.";
      }
      if (got.includes("assistant")) {
        return "The mask covers the header, which the prompt supplies.";
      }
      return !got.includes("<|im_end|>") &&
        "The mask covers the reply but not <|im_end|>, so the model would never learn to stop.";
    },
  }),
};
