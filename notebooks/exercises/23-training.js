// The checkers of lesson 23's exercises.
import { say, trials } from "tokenwalk/lesson";

const SKIPPED = -100;
const average = (numbers) => numbers.reduce((a, b) => a + b, 0) / numbers.length;

/** A row of one or two turns, each with a prompt that is skipped and a reply that is trained, and then some padding. */
function trainingRow(draw) {
  const turns = Array.from({ length: draw.number(1, 2) }, () => [draw.ids(1, 3), draw.ids(1, 3)]);
  const padding = Array(draw.number(0, 2)).fill(0);
  const skip = (ids) => ids.map(() => SKIPPED);
  return {
    input_ids: [...turns.flat(2), ...padding],
    labels: [...turns.flatMap(([prompt, reply]) => [...skip(prompt), ...reply]), ...skip(padding)],
  };
}

const trainedOf = (losses, labels) => losses.filter((_, i) => labels[i] !== SKIPPED);

export default {
  "pair-with-labels": trials({
    hint: say(
      "The ID at position i is paired with the label at position i + 1.",
      "位置 i 的 ID 要和位置 i + 1 的标签配成一对。",
    ),
    input: trainingRow,
    expected: ({ input_ids, labels }) =>
      labels.flatMap((label, i) => label === SKIPPED ? [] : [[input_ids[i - 1], label]]),
    explain(got, _, expected) {
      if (got.some(([, wanted]) => wanted === SKIPPED)) {
        return say("A label of -100 is not trained.", "标签为 -100 的位置不参与训练。");
      }
      if (got.some(([read]) => read === SKIPPED)) {
        return say("The model reads input_ids, not labels.", "模型读的是 input_ids，不是标签。");
      }
      if (got.length && got.every(([read, wanted]) => read === wanted)) {
        return say("Each ID is paired with itself.", "每个 ID 都和它自己配成了一对。");
      }
      return got.length < expected.length &&
        say("A trained token has no pair.", "有一个参与训练的 token 没有配对。");
    },
  }),
  "average-the-loss": trials({
    hint: say(
      "Keep the losses whose label is not -100, from all rows together.",
      "把所有行放在一起，只留下标签不是 -100 的那些损失。",
    ),
    input(draw) {
      const labels = Array.from({ length: draw.number(2, 3) }, () => trainingRow(draw).labels);
      return { losses: labels.map((row) => row.map(() => draw.number(0, 8) / 2)), labels };
    },
    expected: ({ losses, labels }) => average(trainedOf(losses.flat(), labels.flat())),
    accepts: (got, _, expected) => Math.abs(got - expected) < 1e-9,
    explain(got, { losses, labels }, expected) {
      const is = (value) => Math.abs(got - value) < 1e-9;
      if (is(average(losses.flat()))) {
        return say(
          "That includes the tokens whose label is -100.",
          "这样把标签为 -100 的 token 也算进去了。",
        );
      }
      if (is(average(losses.map((row, i) => average(trainedOf(row, labels[i])))))) {
        return say(
          "That averages each row first, so a token of a short reply counts for more.",
          "这样是先对每一行求平均，短回答里的 token 就占了更大的比重。",
        );
      }
      const share = trainedOf(losses.flat(), labels.flat()).length / labels.flat().length;
      return is(expected * share) &&
        say(
          "The sum is right. Divide it by the number of trained tokens.",
          "总和是对的，但应该除以参与训练的 token 数。",
        );
    },
  }),
};
