// The checkers of lesson 18's exercises.
import { say, trials } from "tokenwalk/lesson";

const sum = (values) => values.reduce((a, b) => a + b);
/** With ===, to which the −0 that Math.round may give is 0. */
const equal = (a, b) => a.length === b.length && a.every((value, i) => value === b[i]);
const near = (a, b) => Math.abs(a - b) < 1e-4;
function bytesOf(weights, toWhole = Math.round) {
  const scale = Math.max(...weights.map(Math.abs)) / 127;
  return weights.map((weight) => toWhole(weight / scale));
}
/** Three probabilities, in hundredths. */
function shares(draw) {
  const [first, second] = [draw.number(40, 70), draw.number(10, 25)];
  return [first, second, 100 - first - second].map((hundredths) => hundredths / 100);
}
const divergence = (p, q) => sum(p.map((share, id) => share * Math.log(share / q[id])));

export default {
  "round-to-a-byte": trials({
    hint: say(
      "The scale is the largest weight by size, whatever its sign, divided by 127.",
      "缩放系数等于绝对值最大的权重（不论正负）除以 127。",
    ),
    input(draw) {
      // The largest is odd, so that no other weight falls halfway between two bytes.
      const largest = draw.pick([-1, 1]) * (2 * draw.number(250, 499) + 1);
      const thousandths = [draw.number(1, 400), largest, draw.number(-400, 400), draw.number(-40, 40)];
      return { weights: thousandths.map((value) => value / 1000) };
    },
    expected: ({ weights }) => bytesOf(weights),
    accepts: (got, _, expected) => equal(got, expected),
    explain(got, { weights }) {
      if (!got.every(Number.isInteger)) {
        return say("A byte holds a whole number.", "一个字节只能存整数。");
      }
      if (got.some((byte) => Math.abs(byte) > 127)) {
        return say(
          "That goes beyond ±127, so the scale is too small.",
          "结果超出了 ±127，说明缩放系数太小。",
        );
      }
      if ([Math.floor, Math.trunc].some((cut) => equal(got, bytesOf(weights, cut)))) {
        return say(
          "Take the nearest whole number. Cutting off the fraction doubles the error.",
          "要取最接近的整数。直接舍去小数部分，误差会翻倍。",
        );
      }
      return !got.some((byte) => Math.abs(byte) === 127) &&
        say("The largest weight should become ±127.", "绝对值最大的权重应该变成 ±127。");
    },
  }),
  "measure-the-drift": trials({
    hint: say(
      "Sum p · ln(p / q) over the tokens, where p is exact and q is rounded.",
      "对所有 token 求 p · ln(p / q) 之和，其中 p 是 exact，q 是 rounded。",
    ),
    input: (draw) => ({ exact: shares(draw), rounded: shares(draw) }),
    expected: ({ exact, rounded }) => divergence(exact, rounded),
    accepts: (got, _, expected) => near(got, expected),
    explain(got, { exact, rounded }, expected) {
      if (near(got, divergence(rounded, exact))) {
        return say("That is the other way round: exact is p.", "方向反了：p 应该是 exact。");
      }
      if (near(got, expected / Math.LN2)) {
        return say("That is in bits. Use the natural logarithm.", "这是以 2 为底的结果。请用自然对数。");
      }
      if (near(got, sum(exact.map((share, id) => Math.log(share / rounded[id]))))) {
        return say(
          "That counts every token alike. Weigh each by its exact probability.",
          "这样每个 token 的分量都一样。应该用它在 exact 里的概率加权。",
        );
      }
      return got < 0 && say("A KL divergence is never below 0.", "KL 散度不会小于 0。");
    },
  }),
};
