// The checkers of lesson 13's exercises.
import { probabilities } from "tokenwalk";
import { exercise, trials } from "tokenwalk/lesson";

/** In hundredths, so that no sum comes within rounding of a top_p that ends in 5 thousandths. */
const SHARES = [[50, 30, 10, 6, 4], [90, 5, 3, 2], [25, 22, 20, 18, 15], [40, 35, 15, 10]];

export default {
  "count-the-survivors": trials({
    hint:
      "Add the probabilities from the top. The token that takes the sum to top_p or past it is the last to stay.",
    input: (draw) => ({
      shares: draw.pick(SHARES).map((share) => share / 100),
      top_p: (10 * draw.number(30, 94) + 5) / 1000,
    }),
    expected: ({ shares, top_p }) => probabilities(shares.map(Math.log), { top_p }).filter(Boolean).length,
    explain(got, { shares, top_p }, expected) {
      if (got === 0) {
        return "At least one token always stays. top_p is a sum, not a bar that each token must reach.";
      }
      if (got < expected) {
        return `Those add up to less than ${top_p}, so top_p needs another.`;
      }
      if (got === shares.length) {
        return `That keeps them all, but fewer already add up to ${top_p}.`;
      }
      return got > expected && `That is too many: the first ${expected} already reach ${top_p}.`;
    },
  }),
  "turn-up-the-heat": exercise(
    "an object",
    "Greedy decoding takes the top token, and no temperature changes which that is.",
    ({ do_sample, temperature, top_k }) => {
      if (do_sample !== true) {
        return "Nothing is drawn at random here, so the temperature has no effect.";
      }
      if (top_k === 1) {
        return "top_k: 1 leaves one token to draw from, whatever the temperature.";
      }
      if (!(Number(temperature) > 1)) {
        return "A temperature of 1 or less does not flatten the distribution.";
      }
    },
  ),
};
