// The checkers of lesson 12's exercises.
import { decode, trace } from "tokenwalk";
import { say, trials } from "tokenwalk/lesson";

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
    hint: say(
      "A finished response ends as every other message does.",
      "写完的 response，结尾和其他消息一样。",
    ),
    input: (draw) => ({ first: draw.question(), response: draw.reply(), second: draw.question() }),
    expected: ({ first, response, second }) =>
      chatml([user(first), assistant(response), user(second)]) + REPLY_HEADER,
    explain(got, { response }, expected) {
      if (got.startsWith(expected)) {
        return say(
          "The last reply is still to come, so it must stay open.",
          "最后一条回答还没有写，所以不能给它收尾。",
        );
      }
      if (got.includes(`${response}<|im_end|><|im_start|>`)) {
        return say("The end marker is there, but not its newline.", "结束标记有了，但少了它后面的换行。");
      }
      return !got.includes(`${response}<|im_end|>`) &&
        say(
          "No end marker follows the response, so it never ends.",
          "response 后面没有结束标记，它就一直没有结束。",
        );
    },
  }),
  "train-on-the-last-reply": trials({
    hint: say(
      'mask gives labels, and its option train_on is "all" or "last".',
      'mask 会给出 labels，它的选项 train_on 可以是 "all" 或 "last"。',
    ),
    input: (draw) => ({ row: [...ANSWERED, ...draw.messages(draw.pick([2, 4, 6]))] }),
    expected: ({ row }, tokenizer) => trace(tokenizer, row, { train_on: "last" }).labels,
    explain(got, _, expected, tokenizer) {
      if (got.length !== expected.length) {
        return say(
          "Each token needs a label: -100 if it is not trained.",
          "每个 token 都需要一个标签，不参与训练的用 -100。",
        );
      }
      const trained = decode(tokenizer, got.filter((id) => id >= 0));
      if (trained.includes("Hello.")) {
        return say(
          "The user's words are trained too, so the model would learn to write questions.",
          "用户的话也参与了训练，模型会学着去提问。",
        );
      }
      if (trained.includes("Hi.")) {
        return say("The first reply is trained too.", "第一条回答也参与了训练。");
      }
      return say(`These labels train ${quote(trained)}.`, `这些标签训练的是 ${quote(trained)}。`);
    },
  }),
};
