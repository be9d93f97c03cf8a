// The checkers of lesson 6's exercises.
import { same, trials } from "tokenwalk/lesson";

const count = (ids, id) => ids.filter((one) => one === id).length;
const IGNORED = -100;
const filled = (length, value) => Array(length).fill(value);

export default {
  "slice-by-width": trials({
    hint: "The output row starts with the whole input row, padding included.",
    input(draw) {
      const [padding, prompt] = [filled(draw.number(1, 3), 0), draw.ids(2, 5)];
      return {
        output: [...padding, ...prompt, ...draw.ids(1, 5)],
        mask: [...padding, ...filled(prompt.length, 1)],
      };
    },
    expected: ({ output, mask }) => output.slice(mask.length),
    explain(got, { output, mask }, expected) {
      if (same(got, output.slice(count(mask, 1)))) {
        return "The mask's sum leaves out the padding, which still takes up places.";
      }
      if (got.length && same(got, output.slice(0, got.length))) {
        return "That is the row's start. The new IDs are at its end.";
      }
      if (got.length > expected.length) {
        return "That keeps some of the prompt, which is as wide as its mask.";
      }
      return got.length < expected.length && "That loses some of the reply, which can have any length.";
    },
  }),
  "padding-is-a-place": trials({
    hint: "The attention mask knows which positions are padding. The ID does not.",
    input(draw) {
      const [text, padding] = [[...draw.ids(1, 3), 2, ...draw.ids(0, 2), 2], filled(draw.number(1, 3), 2)];
      const [ones, zeros] = [filled(text.length, 1), filled(padding.length, 0)];
      return draw.pick([
        { ids: [...text, ...padding], mask: [...ones, ...zeros] },
        { ids: [...padding, ...text], mask: [...zeros, ...ones] },
      ]);
    },
    expected: ({ ids, mask }) => ids.map((id, i) => mask[i] ? id : IGNORED),
    explain(got, { ids, mask }) {
      if (got.length !== ids.length) {
        return "Each position needs a label, so that the row keeps its width.";
      }
      if (got.some((label, i) => !mask[i] && label !== IGNORED)) {
        return "Some padding is trained. Its label must be -100.";
      }
      return got.some((label, i) => mask[i] && label === IGNORED && ids[i] === 2) &&
        "A 2 whose mask is 1 is a real stop token, and a model that is not trained on it never learns to stop.";
    },
  }),
};
