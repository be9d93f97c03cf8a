// The checkers of lesson 3's exercises.
import { encode } from "tokenwalk";
import { trials } from "tokenwalk/lesson";

const count = (ids, id) => ids.filter((one) => one === id).length;
/** From the tiny BERT-style vocabulary. */
const BERT = { "[CLS]": 2, "[SEP]": 3, hello: 6, world: 7, token: 8, walk: 10 };

export default {
  "count-the-digits": trials({
    hint: 'Look at tokenStrip(tokenizer, "1234567").',
    input: (draw) => ({ digits: draw.ids(2, 5).join("").slice(draw.number(0, 1)) }),
    expected: ({ digits }, tokenizer) => encode(tokenizer, digits).input_ids.length,
    explain(got, _, expected) {
      if (got === 1) {
        return "No vocabulary could hold every number, so a number is cut up.";
      }
      if (got < expected) {
        return "Some tokenizers keep two or three digits together, but this one does not.";
      }
      return got > expected && "There are fewer. Nothing is added before or after the digits.";
    },
  }),
  "one-start-token": trials({
    hint: "The template has written the markers already. Tell encode not to add its own.",
    input: (draw) => ({
      prompt: `[CLS]${draw.ids(1, 4).map(() => draw.pick(Object.keys(BERT).slice(2))).join(" ")}[SEP]`,
    }),
    expected: ({ prompt }) => prompt.match(/\[\w+\]|\w+/g).map((token) => BERT[token]),
    explain(got) {
      const [starts, ends] = [count(got, BERT["[CLS]"]), count(got, BERT["[SEP]"])];
      if (starts > 1) {
        return "[CLS] is there twice: once from the template, and once from the encoder.";
      }
      if (ends > 1) {
        return "[CLS] is mended, but [SEP] is still there twice.";
      }
      return starts === 0 && "There is no [CLS], whose ID is 2. The model expects exactly one.";
    },
  }),
};
