// The checkers of lesson 12's exercises.
import { decode, trace } from "tokenwalk";
import { trials } from "tokenwalk/lesson";

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
function chatml(messages) {
  return messages.map(({ role, content }) => `<|im_start|>${role}\n${content}<|im_end|>\n`).join("");
}
const REPLY_HEADER = "<|im_start|>assistant\n";
const quote = JSON.stringify;
const ANSWERED = [user("Hello."), assistant("Hi.")];

export default {
  "close-the-response": trials({
    hint: "A finished response ends as every other message does.",
    input: (draw) => ({ first: draw.question(), response: draw.reply(), second: draw.question() }),
    expected: ({ first, response, second }) =>
      chatml([user(first), assistant(response), user(second)]) + REPLY_HEADER,
    explain(got, { response }, expected) {
      if (got.startsWith(expected)) {
        return "The last reply is still to come, so it must stay open.";
      }
      if (got.includes(`${response}<|im_end|><|im_start|>`)) {
        return "The end marker is there, but not its newline.";
      }
      return !got.includes(`${response}<|im_end|>`) &&
        "No end marker follows the response, so it never ends.";
    },
  }),
  "train-on-the-last-reply": trials({
    hint: 'mask gives labels, and its option train_on is "all" or "last".',
    input: (draw) => ({ row: [...ANSWERED, ...draw.messages(draw.pick([2, 4]))] }),
    expected: ({ row }, tokenizer) => trace(tokenizer, row, { train_on: "last" }).labels,
    explain(got, _, expected, tokenizer) {
      if (got.length !== expected.length) {
        return "Each token needs a label: -100 if it is not trained.";
      }
      const trained = decode(tokenizer, got.filter((id) => id >= 0));
      if (trained.includes("Hello.")) {
        return "The user's words are trained too, so the model would learn to write questions.";
      }
      if (trained.includes("Hi.")) {
        return "The first reply is trained too.";
      }
      return `These labels train ${quote(trained)}.`;
    },
  }),
};
