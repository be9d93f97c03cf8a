// The checkers of lesson 14's exercises.
import { same, say, trials } from "tokenwalk/lesson";

const system = (content) => ({ role: "system", content });
const user = (content) => ({ role: "user", content });
function chatml(messages) {
  return messages.map(({ role, content }) => `<|im_start|>${role}\n${content}<|im_end|>\n`).join("");
}
const REPLY_HEADER = "<|im_start|>assistant\n";

export default {
  "read-a-loss": trials({
    hint: say("The loss is −ln p, so p is Math.exp(-loss).", "损失是 −ln p，所以 p 等于 Math.exp(-loss)。"),
    input: (draw) => ({ loss: draw.number(2, 30) / 10 }),
    expected: ({ loss }) => Math.exp(-loss),
    accepts: (got, _, expected) => Math.abs(got - expected) < 0.01,
    explain(got, { loss }) {
      if (got > 1) {
        return say("A probability is 1 at most. Mind the minus sign.", "概率最大是 1。注意负号。");
      }
      if (got <= 0) {
        return say("A probability is above 0, however high the loss.", "损失再大，概率也大于 0。");
      }
      if (same(got, 10 ** -loss) || same(got, 2 ** -loss)) {
        return say("The loss uses the natural logarithm, whose base is e.", "损失用的是自然对数，底数是 e。");
      }
      return got > 0 &&
        say(
          `That probability has a loss of about ${(-Math.log(got)).toFixed(2)}.`,
          `这个概率对应的损失约为 ${(-Math.log(got)).toFixed(2)}。`,
        );
    },
  }),
  "mend-the-prompt": trials({
    hint: say(
      "Compare it with the template's own output. There are two faults: a newline and a role.",
      "和模板自己的输出对比一下。错误有两处：一个换行，一个角色。",
    ),
    input: (draw) => ({ rules: draw.pick(["Be brief.", "Be kind."]), question: draw.question() }),
    expected: ({ rules, question }) => chatml([system(rules), user(question)]) + REPLY_HEADER,
    explain(got, _, expected) {
      if (got.includes("<|im_start|>human")) {
        return say("ChatML has no role called human.", "ChatML 里没有叫 human 的角色。");
      }
      return got === expected.trimEnd() &&
        say(
          "The roles are right, but the assistant's header lacks its newline.",
          "角色都对了，但 assistant 的消息头少了换行。",
        );
    },
  }),
};
