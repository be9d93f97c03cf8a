// The checkers of lesson 14's exercises.
import { same, trials } from "tokenwalk/lesson";

const system = (content) => ({ role: "system", content });
const user = (content) => ({ role: "user", content });
function chatml(messages) {
  return messages.map(({ role, content }) => `<|im_start|>${role}\n${content}<|im_end|>\n`).join("");
}
const REPLY_HEADER = "<|im_start|>assistant\n";

export default {
  "read-a-loss": trials({
    hint: "The loss is −ln p, so p is Math.exp(-loss).",
    input: (draw) => ({ loss: draw.number(2, 30) / 10 }),
    expected: ({ loss }) => Math.exp(-loss),
    accepts: (got, _, expected) => Math.abs(got - expected) < 0.01,
    explain(got, { loss }) {
      if (got > 1) {
        return "A probability is 1 at most. Mind the minus sign.";
      }
      if (got <= 0) {
        return "A probability is above 0, however high the loss.";
      }
      if (same(got, 10 ** -loss) || same(got, 2 ** -loss)) {
        return "The loss uses the natural logarithm, whose base is e.";
      }
      return got > 0 && `That probability has a loss of about ${(-Math.log(got)).toFixed(2)}.`;
    },
  }),
  "mend-the-prompt": trials({
    hint: "Compare it with the template's own output. There are two faults: a newline and a role.",
    input: (draw) => ({ rules: draw.pick(["Be brief.", "Be kind."]), question: draw.question() }),
    expected: ({ rules, question }) => chatml([system(rules), user(question)]) + REPLY_HEADER,
    explain(got, _, expected) {
      if (got.includes("<|im_start|>human")) {
        return "ChatML has no role called human.";
      }
      return got === expected.trimEnd() &&
        "The roles are right, but the assistant's header lacks its newline.";
    },
  }),
};
