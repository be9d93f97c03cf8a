// The checkers of lesson 21's exercises.
import { same, say, trials } from "tokenwalk/lesson";

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

function softmax(logits) {
  const powers = logits.map((logit) => Math.exp(logit - Math.max(...logits)));
  return powers.map((power) => power / sum(powers));
}

/** A toy model with seven IDs. Its logits depend on every ID so far, and are all negative. */
function logitsAfter(ids) {
  const mixed = ids.reduce((state, id) => (state * 31 + id + 1) % 1009, 0);
  return Array.from({ length: 7 }, (_, id) => -1 - (mixed + 3 * id) % 7);
}

function greedyReply({ promptIds, stopId, limit }) {
  const reply = [];
  while (reply.length < limit && reply.at(-1) !== stopId) {
    const logits = logitsAfter([...promptIds, ...reply]);
    reply.push(logits.indexOf(Math.max(...logits)));
  }
  return reply;
}

export default {
  "steady-softmax": trials({
    hint: say(
      "Shift the logits, so that the largest one becomes 0.",
      "把所有 logits 一起平移，让最大的那个变成 0。",
    ),
    input(draw) {
      const base = draw.pick([0, 1000, -1000, 5000]);
      const logits = Array.from({ length: draw.number(2, 4) }, () => base + draw.number(-3, 3));
      // One logit may be far below the others, at either end.
      return { logits: draw.pick([logits, [base - 2000, ...logits], [...logits, base - 2000]]) };
    },
    expected: ({ logits }) => softmax(logits),
    accepts: (got, _, expected) =>
      got.length === expected.length && got.every((share, i) => Math.abs(share - expected[i]) < 1e-6),
    explain(got) {
      if (got.some(Number.isNaN)) {
        return say(
          "A power was too large, or all of them were too small.",
          "某个指数值太大，或者所有指数值都太小了。",
        );
      }
      if (Math.abs(sum(got) - 1) > 1e-6) {
        return say("The probabilities do not add up to 1.", "这些概率加起来不等于 1。");
      }
      return say("The differences between the logits have changed.", "logits 之间的差值被改变了。");
    },
  }),
  "write-the-loop": trials({
    hint: say(
      "At each step, the model must get the prompt and all the new IDs. There are two reasons to stop.",
      "每一步都要把 prompt 和已经生成的全部 ID 交给模型。停下来的理由有两个。",
    ),
    input: (draw) => ({
      promptIds: Array.from({ length: draw.number(1, 4) }, () => draw.number(0, 6)),
      stopId: draw.number(0, 6),
      limit: draw.number(1, 8),
    }),
    answer: {
      kind: "a function",
      run: (answer, { promptIds, stopId, limit }) => answer(logitsAfter, promptIds, stopId, limit),
    },
    expected: greedyReply,
    explain(got, { promptIds, stopId, limit }, expected) {
      if (same(got, [...promptIds, ...expected])) {
        return say(
          "That includes the prompt. Give only the new IDs.",
          "结果里包含了 prompt，应该只返回新生成的 ID。",
        );
      }
      if (got.slice(0, -1).includes(stopId)) {
        return say("The reply goes on after the stop token.", "结束 token 之后，回答还在继续。");
      }
      if (got.length > limit) return say("The reply is longer than the limit.", "回答超过了长度上限。");
      if (same([...got, stopId], expected)) {
        return say("The stop token belongs to the reply.", "结束 token 也是回答的一部分。");
      }
      if (same(got, expected.slice(0, got.length))) {
        return say("The reply stops too early.", "回答停得太早了。");
      }
      return say(
        "A token is not the one with the highest logit after all the IDs so far.",
        "有一个 token 不是模型读完之前所有 ID 后 logit 最高的那个。",
      );
    },
  }),
};
