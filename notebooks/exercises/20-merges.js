// The checkers of lesson 20's exercises.
import { same, say, trials } from "tokenwalk/lesson";

/** A made-up word, and its merges in the order of their ranks. A merge may build on the result of an earlier one. */
function wordAndMerges(draw) {
  const symbols = Array.from({ length: draw.number(2, 8) }, () => draw.pick(["a", "a", "b", "c"]));
  const merges = [];
  let current = symbols;
  for (let count = draw.number(0, 5); count > 0 && current.length > 1; count--) {
    const i = draw.number(0, current.length - 2);
    const [left, right] = current.slice(i, i + 2);
    if (!merges.includes(`${left} ${right}`)) merges.push(`${left} ${right}`);
    // Half of the time the pair stays apart, so that the next merge may compete for one of its symbols.
    if (draw.pick([true, false])) current = joinAt(current, i);
  }
  return { symbols, merges };
}

const joinAt = (symbols, i) => [...symbols.slice(0, i), symbols[i] + symbols[i + 1], ...symbols.slice(i + 2)];
const rankIn = (merges) => (left, right) => {
  const rank = merges.indexOf(`${left} ${right}`);
  return rank < 0 ? null : rank;
};
const ranksOf = (symbols, merges) => symbols.slice(1).map((right, i) => rankIn(merges)(symbols[i], right));

function nextPair(symbols, merges) {
  const ranks = ranksOf(symbols, merges);
  return ranks.indexOf(Math.min(...ranks.filter((rank) => rank !== null)));
}

function mergeAll(symbols, merges) {
  const i = nextPair(symbols, merges);
  return i < 0 ? symbols : mergeAll(joinAt(symbols, i), merges);
}

const withRankOf = {
  kind: "a function",
  run: (answer, { symbols, merges }) => answer(symbols, rankIn(merges)),
};

export default {
  "choose-the-pair": trials({
    hint: say(
      "Find the lowest rank that is not null. A rank can be 0. `merges` lists the merges by rank.",
      "找出不是 null 的最小序号。注意序号可以是 0。`merges` 按序号列出了各条合并规则。",
    ),
    input: wordAndMerges,
    answer: withRankOf,
    expected: ({ symbols, merges }) => nextPair(symbols, merges),
    explain(got, { symbols, merges }, expected) {
      const ranks = ranksOf(symbols, merges);
      if (expected < 0) {
        return say("No merge fits here, so the answer is -1.", "这里没有可用的合并规则，应该返回 -1。");
      }
      if (ranks[got] == null) {
        return say("There is no pair with a merge at that position.", "这个位置上没有可以合并的一对符号。");
      }
      if (ranks[got] === ranks[expected]) {
        return say(
          "That pair is there twice, and the first one wins.",
          "这一对出现了两次，应该选靠前的那一个。",
        );
      }
      return say(
        "That pair has a merge, but another pair has a lower rank.",
        "这一对可以合并，但另一对的序号更小。",
      );
    },
  }),
  "write-the-merge-loop": trials({
    hint: say(
      "Join the next pair into one symbol, and then look at all the pairs again.",
      "把下一对符号合成一个，然后重新检查所有相邻的符号对。",
    ),
    input: wordAndMerges,
    answer: withRankOf,
    expected: ({ symbols, merges }) => mergeAll(symbols, merges),
    explain(got, { symbols, merges }) {
      if (got.join("") !== symbols.join("")) {
        return say("The symbols no longer spell the word.", "这些符号拼起来已经不是原来的词了。");
      }
      if (same(got, symbols)) return say("Nothing was merged.", "没有进行任何合并。");
      if (nextPair(got, merges) >= 0) {
        return say(
          "A merge still fits, so the loop has stopped too early.",
          "还有可用的合并规则，循环停得太早了。",
        );
      }
      return say(
        "The merges were not applied in the order of their ranks.",
        "合并没有按照序号从小到大进行。",
      );
    },
  }),
};
