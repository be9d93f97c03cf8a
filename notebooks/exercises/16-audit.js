// The checkers of lesson 16's exercises.
import { render, trace } from "tokenwalk";
import { say, trials } from "tokenwalk/lesson";

/** The word "user" in its text must stay. */
const RULES = { role: "system", content: "Be kind to the user.\nBe brief." };

function textOf(tokenizer, messages, options = {}) {
  return render(tokenizer, messages, options).text;
}
function chatml(messages) {
  return messages.map(({ role, content }) => `<|im_start|>${role}\n${content}<|im_end|>\n`).join("");
}
/** A row as it is when somebody stores it after applying the template. */
const templated = (row) =>
  row.map((turn) => ({
    ...turn,
    content: turn.role === "assistant" ? `${turn.content}<|im_end|>` : chatml([turn]),
  }));

export default {
  "untemplate-a-row": trials({
    hint: say(
      "A row holds only what was said. The template adds the markers, the role names and their newlines.",
      "数据里只该有说话的内容。标记、角色名和它们带的换行都由模板来加。",
    ),
    input: (draw) => ({ row: templated([...draw.pick([[], [RULES]]), ...draw.messages(draw.pick([2, 4]))]) }),
    expected: ({ row }) =>
      row.map(({ role, content }) => ({
        role,
        content: content.replace(/<\|im_start\|>\w+\n|<\|im_end\|>\n?/g, ""),
      })),
    accepts: (got, _, expected, tokenizer) => textOf(tokenizer, got) === textOf(tokenizer, expected),
    explain(got) {
      const holds = (pattern) => got.some(({ content }) => pattern.test(content));
      if (holds(/<\|im_/)) {
        return say(
          "A message still holds markers, and the template would wrap it in a second set.",
          "消息里还留着标记，模板会在外面再套一层。",
        );
      }
      if (holds(/^(user|system)/)) {
        return say(
          "The markers are gone, but the role's name is still in the text.",
          "标记去掉了，但角色名还留在文本里。",
        );
      }
      return holds(/^\s|\s$/) &&
        say("A newline of the template's is still in the text.", "文本里还留着模板加的换行。");
    },
  }),
  "keep-the-whole-reply": trials({
    hint: say(
      "Find the position of the last label that is not -100, and add one.",
      "找到最后一个不是 -100 的标签的位置，再加一。",
    ),
    input: (draw) => ({ row: draw.messages(draw.number(2, 5)) }),
    expected: ({ row }, tokenizer) =>
      trace(tokenizer, row).tokens.map(({ trained }) => trained).lastIndexOf(true) + 1,
    explain(got, _, expected) {
      if (got === expected - 1) {
        return say(
          "That loses the last stop token. Positions count from 0, and lengths from 1.",
          "这样会丢掉最后的结束标记。位置从 0 数起，长度从 1 数起。",
        );
      }
      if (got < expected) {
        return say(
          "That cuts into the replies. The limit counts untrained tokens too.",
          "这样会截到回答。不参与训练的 token 也要算进长度。",
        );
      }
      return got > expected &&
        say(
          "That keeps it, but so does a smaller limit. Nothing after the last reply's stop token is trained.",
          "这样是保住了，但更小的长度也可以：最后一条回答的结束标记之后，都不参与训练。",
        );
    },
  }),
};
