// The checkers of lesson 0's exercises.
import { applyChatTemplate, encode, render } from "tokenwalk";
import { same, say, trials } from "tokenwalk/lesson";

function textOf(tokenizer, messages, options = {}) {
  return render(tokenizer, messages, options).text;
}
const IGNORED = -100;
const filled = (length, value) => Array(length).fill(value);
function promptIds(tokenizer, messages) {
  return applyChatTemplate(tokenizer, messages, { add_generation_prompt: true }).input_ids;
}

export default {
  "count-the-prompt": trials({
    hint: say(
      "Render the messages with add_generation_prompt: true, encode that prompt, and count its input_ids.",
      "用 add_generation_prompt: true 渲染消息，对得到的 prompt 编码，再数一数 input_ids。",
    ),
    input: (draw) => ({ messages: draw.messages(draw.pick([1, 3])) }),
    expected: ({ messages }, tokenizer) => promptIds(tokenizer, messages).length,
    explain(got, { messages }, _, tokenizer) {
      const texts = [false, true].map((add_generation_prompt) =>
        textOf(tokenizer, messages, { add_generation_prompt })
      );
      if (texts.some((text) => got === text.length)) {
        return say(
          "That counts characters. A token is often several.",
          "这数的是字符。一个 token 往往包含好几个字符。",
        );
      }
      if (got === encode(tokenizer, texts[0]).input_ids.length) {
        return say("The assistant's header is not counted.", "没有算上 assistant 的消息头。");
      }
      const words = encode(tokenizer, messages.map(({ content }) => content)).input_ids.flat().length;
      return got <= words &&
        say(
          "That counts the messages' words at most. The template's tokens count too.",
          "这最多只算了消息里的话。模板写的 token 也要算上。",
        );
    },
  }),
  "keep-the-replies": trials({
    hint: say(
      "A token that is not trained has the label -100. Keep all the others.",
      "不参与训练的 token，标签是 -100。把其余的都留下。",
    ),
    input(draw) {
      const turn = () => [...filled(draw.number(2, 4), IGNORED), ...draw.ids(1, 3), draw.pick([0, 2])];
      return {
        labels: [
          ...Array.from({ length: draw.number(1, 3) }, turn).flat(),
          ...filled(draw.number(0, 1), IGNORED),
        ],
      };
    },
    expected: ({ labels }) => labels.filter((label) => label !== IGNORED),
    explain(got, _, expected) {
      if (got.length && got.every((label) => label === IGNORED)) {
        return say("Those are the ones that are not trained.", "这些恰好是不参与训练的。");
      }
      if (got.includes(IGNORED)) {
        return say(
          "-100 is no token's ID. It marks a token that is left out.",
          "-100 不是任何 token 的 ID，它表示这个位置不参与训练。",
        );
      }
      return same(got, expected.filter(Boolean)) &&
        say("0 is a token's ID like any other.", "0 也是一个正常的 token ID。");
    },
  }),
};
