// The checkers of lesson 3's exercises.
import { encode } from "tokenwalk";
import { say, trials } from "tokenwalk/lesson";

const count = (ids, id) => ids.filter((one) => one === id).length;
/** From the tiny BERT-style vocabulary. */
const BERT = { "[CLS]": 2, "[SEP]": 3, hello: 6, world: 7, token: 8, walk: 10 };
const WORDS = Object.keys(BERT).slice(2);
const repeat = (times, make) => Array.from({ length: times }, make);

export default {
  "count-the-digits": trials({
    hint: say(
      'Look at tokenStrip(tokenizer, "1234567").',
      '看一看 tokenStrip(tokenizer, "1234567") 的结果。',
    ),
    input: (draw) => ({ digits: repeat(draw.number(2, 14), () => draw.pick([..."0001234567899"])).join("") }),
    expected: ({ digits }, tokenizer) => encode(tokenizer, digits).input_ids.length,
    explain(got, _, expected) {
      if (got === 1) {
        return say(
          "No vocabulary could hold every number, so a number is cut up.",
          "词表不可能装下所有的数，所以数会被切开。",
        );
      }
      if (got < expected) {
        return say(
          "Some tokenizers keep two or three digits together, but this one does not.",
          "有些 tokenizer 会把两三位数字合在一起，但这一个不会。",
        );
      }
      return got > expected && say(
        "There are fewer. Nothing is added before or after the digits.",
        "没有这么多。数字的前后不会再加别的 token。",
      );
    },
  }),
  "one-start-token": trials({
    hint: say(
      "The template has written the markers already. Tell encode not to add its own.",
      "模板已经写好了标记，告诉 encode 不要再加它自己的。",
    ),
    input(draw) {
      const message = () => `${repeat(draw.number(1, 4), () => draw.pick(WORDS)).join(" ")}[SEP]`;
      return { prompt: `[CLS]${repeat(draw.number(1, 3), message).join("")}` };
    },
    expected: ({ prompt }) => prompt.match(/\[\w+\]|\w+/g).map((token) => BERT[token]),
    explain(got, _, expected) {
      const starts = count(got, BERT["[CLS]"]);
      if (starts > 1) {
        return say(
          "[CLS] is there twice: once from the template, and once from the encoder.",
          "[CLS] 出现了两次：一次来自模板，一次来自编码。",
        );
      }
      if (count(got, BERT["[SEP]"]) > count(expected, BERT["[SEP]"])) {
        return say("[SEP] is still there twice at the end.", "结尾处的 [SEP] 仍然出现了两次。");
      }
      if (starts === 0) {
        return say(
          "There is no [CLS], whose ID is 2. The model expects exactly one.",
          "没有 [CLS]（它的 ID 是 2），而模型需要恰好一个。",
        );
      }
      return got.length < expected.length && say(
        "Some of the prompt's own tokens are lost. A word may come twice, and each message ends with [SEP].",
        "prompt 本身的一些 token 丢了。同一个词可以出现两次，而且每条消息都以 [SEP] 结尾。",
      );
    },
  }),
};
