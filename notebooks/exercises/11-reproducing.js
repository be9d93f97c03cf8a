// The checkers of lesson 11's exercises.
import { say, trials } from "tokenwalk/lesson";

const LAYERS = ["versions", "template", "ids", "generation"];

/** Two runs with different replies. Their fields are not in the layers' order. */
function twoRuns(draw) {
  const before = {
    ids: draw.ids(2, 4).join(" "),
    generation: draw.reply(),
    versions: `5.${draw.number(10, 20)}`,
    template: draw.question(),
  };
  const changed = {
    ids: before.ids.replace(/^\d+/, (id) => Number(id) + 1),
    generation: `Well. ${before.generation}`,
    versions: before.versions.replace("5", "6"),
    template: `${before.template} `,
  };
  const after = { ...before };
  const first = draw.number(0, LAYERS.length - 1);
  for (const layer of [LAYERS[first], draw.pick(LAYERS.slice(first)), "generation"]) {
    after[layer] = changed[layer];
  }
  return { before, after };
}

export default {
  "name-the-layer": trials({
    hint: say(
      "Go through the layers in their order, and stop at the first that differs.",
      "按顺序逐层比较，遇到第一个不同的就停下。",
    ),
    input: twoRuns,
    expected: ({ before, after }) => LAYERS.find((layer) => before[layer] !== after[layer]),
    explain(got, { before, after }) {
      if (!LAYERS.includes(got)) {
        const given = JSON.stringify(got);
        return say(
          `${given} is no layer. Choose ${LAYERS.join(", ")}.`,
          `没有 ${given} 这一层。请从 ${LAYERS.join("、")} 中选择。`,
        );
      }
      if (before[got] === after[got]) {
        return say(`The two runs agree in ${got}.`, `两次运行的 ${got} 是相同的。`);
      }
      return say(
        `They do differ in ${got}, but an earlier layer differs too, and may be the cause.`,
        `${got} 确实不同，但更靠前的一层也不同，原因可能在那里。`,
      );
    },
  }),
  "make-it-repeat": trials({
    hint: say(
      "Copy the options, and set seed. Remember that 0 is a seed like any other.",
      "复制这些选项，再设置 seed。别忘了 0 也是一个正常的种子。",
    ),
    input: (draw) => ({
      options: {
        do_sample: true,
        temperature: draw.number(5, 15) / 10,
        ...draw.pick([{}, { top_k: draw.number(5, 50) }, { top_p: 0.9 }]),
        ...draw.pick([{}, {}, { seed: 0 }, { seed: draw.number(1, 99) }]),
      },
      spareSeed: draw.number(100, 999),
    }),
    expected: ({ options, spareSeed }) => ({ seed: spareSeed, ...options }),
    explain(got, { options }, expected) {
      if (got.do_sample !== true) return say("That no longer samples.", "这样就不再采样了。");
      if (got.seed === undefined) {
        return say(
          "With no seed, each run draws other random numbers, so the replies differ.",
          "没有种子，每次运行抽到的随机数都不同，回答也就不同。",
        );
      }
      if (got.seed === expected.seed) {
        return say("The seed is right, but the other options have changed.", "种子对了，但其他选项变了。");
      }
      return "seed" in options
        ? say(
          "These options had a seed already. Another seed gives another reply.",
          "这些选项本来就有种子。换了种子，回答也会变。",
        )
        : say("These options have no seed, so use the spare one.", "这些选项里没有种子，请用备用的那个。");
    },
  }),
};
