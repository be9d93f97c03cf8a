// The checkers of lesson 6's exercises.
import { same, say, trials } from "tokenwalk/lesson";

const IGNORED = -100;
/** The ID of both the pad token and the stop token. */
const PAD = 2;
const filled = (length, value) => Array(length).fill(value);

/** Real tokens. The pad token's ID is among them, and may be at either end, so only the mask tells it from padding. */
function realTokens(draw) {
  const edge = () => filled(draw.number(0, 2), PAD);
  return [...edge(), ...draw.ids(1, 3), PAD, ...draw.ids(1, 2), ...edge()];
}

export default {
  "slice-by-width": trials({
    hint: say(
      "The output row starts with the whole input row, padding included.",
      "输出的每一行都以完整的输入行开头，padding 也在其中。",
    ),
    input(draw) {
      const [padding, prompt] = [draw.number(0, 4), realTokens(draw)];
      return {
        output: [...filled(padding, PAD), ...prompt, ...draw.ids(1, 5), ...filled(draw.number(0, 1), PAD)],
        mask: [...filled(padding, 0), ...filled(prompt.length, 1)],
      };
    },
    expected: ({ output, mask }) => output.slice(mask.length),
    explain(got, { output, mask }, expected) {
      if (same(got, output.slice(mask.filter(Boolean).length))) {
        return say(
          "The mask's sum leaves out the padding, which still takes up places.",
          "对 mask 求和会漏掉 padding，可 padding 同样占着位置。",
        );
      }
      if (got.length && same(got, output.slice(0, got.length))) {
        return say(
          "That is the row's start. The new IDs are at its end.",
          "这是这一行的开头，新的 ID 在末尾。",
        );
      }
      if (got.length > expected.length) {
        return say(
          "That keeps some of the prompt, which is as wide as its mask.",
          "结果里还留着一部分 prompt。prompt 的宽度与它的 mask 相同。",
        );
      }
      return got.length < expected.length && say(
        "That loses some of the reply, which can have any length and any IDs.",
        "丢掉了一部分回答。回答可长可短，什么 ID 都可能出现。",
      );
    },
  }),
  "padding-is-a-place": trials({
    hint: say(
      "The attention mask knows which positions are padding. The ID does not.",
      "哪些位置是 padding，要问 attention mask，光看 ID 是看不出来的。",
    ),
    input(draw) {
      const [text, padding] = [realTokens(draw), filled(draw.number(0, 3), PAD)];
      const [ones, zeros] = [filled(text.length, 1), filled(padding.length, 0)];
      return draw.pick([
        { ids: [...text, ...padding], mask: [...ones, ...zeros] },
        { ids: [...padding, ...text], mask: [...zeros, ...ones] },
      ]);
    },
    expected: ({ ids, mask }) => ids.map((id, i) => mask[i] ? id : IGNORED),
    explain(got, { ids, mask }) {
      if (got.length !== ids.length) {
        return say(
          "Each position needs a label, so that the row keeps its width.",
          "每个位置都要有标签，这一行的宽度才不会变。",
        );
      }
      if (got.some((label, i) => !mask[i] && label !== IGNORED)) {
        return say(
          "Some padding is trained. Its label must be -100.",
          "有些 padding 参与了训练，它们的标签应该是 -100。",
        );
      }
      return got.some((label, i) => mask[i] && label === IGNORED && ids[i] === PAD) && say(
        "A 2 whose mask is 1 is a real stop token, and a model that is not trained on it never learns to stop.",
        "mask 为 1 的那些 2 是真正的结束标记。不拿它们训练，模型就永远学不会停下来。",
      );
    },
  }),
};
