// The checkers of lesson 22's exercises.
import { say, trials } from "tokenwalk/lesson";

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** The mask of a prompt that is padded on one side, and the position of one of its real tokens. */
function maskAndPosition(draw) {
  const [padding, text] = [Array(draw.number(0, 3)).fill(0), Array(draw.number(2, 5)).fill(1)];
  const attention_mask = draw.pick([[...padding, ...text], [...text, ...padding]]);
  return { attention_mask, position: attention_mask.indexOf(1) + draw.number(0, text.length - 1) };
}

const mayLookAt = ({ attention_mask, position }) =>
  attention_mask.map((real, other) => other <= position ? real : 0);

export default {
  "join-the-masks": trials({
    hint: say(
      "A token may look at another only if both masks allow it.",
      "只有两种 mask 都允许，一个 token 才能看另一个。",
    ),
    input: maskAndPosition,
    expected: mayLookAt,
    explain(got, { attention_mask, position }) {
      if (got.some((cell, other) => cell && other > position)) {
        return say(
          "The token looks ahead, which the causal mask forbids.",
          "这个 token 看到了后面的位置，而因果 mask 不允许这样。",
        );
      }
      if (got.some((cell, other) => cell && !attention_mask[other])) {
        return say("The token looks at padding.", "这个 token 看到了 padding。");
      }
      return !got[position] && say("A token may look at itself.", "token 是可以看自己的。");
    },
  }),
  "apply-the-mask": trials({
    hint: say(
      "`Math.exp(0)` is 1. For which score does it give 0?",
      "`Math.exp(0)` 等于 1。分数是多少时，它才等于 0？",
    ),
    input(draw) {
      const allowed = mayLookAt(maskAndPosition(draw));
      const base = draw.pick([0, 0, -200]);
      return { scores: allowed.map(() => base + draw.number(-3, 3)), allowed };
    },
    expected({ scores, allowed }) {
      const powers = scores.map((score, i) => allowed[i] * Math.exp(score));
      return powers.map((power) => power / sum(powers));
    },
    accepts: (got, _, expected) =>
      got.length === expected.length && got.every((weight, i) => Math.abs(weight - expected[i]) < 1e-6),
    explain(got, { scores, allowed }) {
      if (got.length !== scores.length) {
        return say("Each position needs a weight, even if it is 0.", "每个位置都要有一个权重，哪怕是 0。");
      }
      if (got.some((weight, i) => weight > 1e-6 && !allowed[i])) {
        return say("A forbidden token still has some weight.", "被禁止的 token 仍然分到了权重。");
      }
      return !(Math.abs(sum(got) - 1) < 1e-6) &&
        say(
          "The weights do not add up to 1. Apply the mask before you divide.",
          "权重加起来不等于 1。要先用 mask，再做除法。",
        );
    },
  }),
};
