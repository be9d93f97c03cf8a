// The checkers of lesson 13's exercises.
import { probabilities } from "tokenwalk";
import { say, trials } from "tokenwalk/lesson";

/** In hundredths, so that no sum comes within rounding of a top_p that ends in 5 thousandths. */
const SHARES = [[50, 30, 10, 6, 4], [90, 5, 3, 2], [25, 22, 20, 18, 15], [40, 35, 15, 10]];

/** A filter is also off if it is null. */
function mistakeIn({ do_sample, temperature, top_k, top_p }, wanted) {
  if (do_sample !== true) {
    return say(
      "Nothing is drawn at random here, so the temperature has no effect.",
      "这里没有随机抽样，所以温度不起作用。",
    );
  }
  if (temperature !== wanted) {
    return say("Use the temperature that the function is given.", "请使用传给函数的那个温度。");
  }
  if (top_k !== 0 && top_k !== null) {
    return say(
      "top_k still removes tokens. If you leave it out, it is 50, or the value in the model's file.",
      "top_k 仍然会淘汰 token。不设置的话，它是 50，或者模型文件里的值。",
    );
  }
  if (top_p !== 1 && top_p !== null) {
    return say(
      "top_p may still remove tokens. If you leave it out, the model's file can set it.",
      "top_p 仍然可能淘汰 token。不设置的话，模型的文件可以设置它。",
    );
  }
}

export default {
  "count-the-survivors": trials({
    hint: say(
      "Add the probabilities from the top. The token that takes the sum to top_p or past it is the last to stay.",
      "从最高的概率开始累加。让总和达到或超过 top_p 的那个 token，是最后一个留下的。",
    ),
    input: (draw) => ({
      shares: draw.pick(SHARES).map((share) => share / 100),
      top_p: (10 * draw.number(30, 94) + 5) / 1000,
    }),
    expected: ({ shares, top_p }) => probabilities(shares.map(Math.log), { top_p }).filter(Boolean).length,
    explain(got, { shares, top_p }, expected) {
      if (got === 0) {
        return say(
          "At least one token always stays. top_p is a limit on the sum, and not on each token.",
          "至少会留下一个 token。top_p 限制的是概率之和，而不是单个 token 的概率。",
        );
      }
      if (got < expected) {
        return say(
          `Those add up to less than ${top_p}, so top_p needs another.`,
          `这几个加起来还不到 ${top_p}，所以还得再留一个。`,
        );
      }
      if (got === shares.length) {
        return say(
          `That keeps them all, but fewer already add up to ${top_p}.`,
          `这样全都留下了，可是不用这么多就已经达到 ${top_p}。`,
        );
      }
      return got > expected &&
        say(
          `That is too many: the first ${expected} already reach ${top_p}.`,
          `留得太多了：前 ${expected} 个就已经达到 ${top_p}。`,
        );
    },
  }),
  "turn-up-the-heat": trials({
    hint: say(
      "Turn sampling on, and turn off both filters. The model's file may set either.",
      "开启采样，并关掉两个过滤条件：模型的文件可能设置了其中任何一个。",
    ),
    input: (draw) => ({ temperature: draw.number(5, 20) / 10 }),
    expected: ({ temperature }) => ({ do_sample: true, temperature, top_k: 0, top_p: 1 }),
    accepts: (got, { temperature }) => !mistakeIn(got, temperature),
    explain: (got, { temperature }) => mistakeIn(got, temperature),
  }),
};
