// The checkers of lesson 16's exercises.
import { render, trace } from "tokenwalk";
import { trials } from "tokenwalk/lesson";

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
function textOf(tokenizer, messages, options = {}) {
  return render(tokenizer, messages, options).text;
}
function chatml(messages) {
  return messages.map(({ role, content }) => `<|im_start|>${role}\n${content}<|im_end|>\n`).join("");
}
/** A row as it is when somebody stores it after applying the template. */
const templated = (row) =>
  row.map((turn) => turn.role === "user" ? user(chatml([turn])) : assistant(`${turn.content}<|im_end|>`));

export default {
  "untemplate-a-row": trials({
    hint: "A row holds only what was said. The template adds the markers, the role names and their newlines.",
    input: (draw) => ({ row: templated(draw.messages(draw.pick([2, 4]))) }),
    expected: ({ row }) =>
      row.map(({ role, content }) => ({
        role,
        content: content.replace(/<\|im_start\|>\w+\n|<\|im_end\|>\n?/g, ""),
      })),
    accepts: (got, _, expected, tokenizer) => textOf(tokenizer, got) === textOf(tokenizer, expected),
    explain(got) {
      const holds = (pattern) => got.some(({ content }) => pattern.test(content));
      if (holds(/<\|im_/)) {
        return "A message still holds markers, and the template would wrap it in a second set.";
      }
      if (holds(/^user/)) {
        return "The markers are gone, but the role's name is still in the text.";
      }
      return holds(/^\s|\s$/) && "A newline of the template's is still in the text.";
    },
  }),
  "keep-the-whole-reply": trials({
    hint: "Find the position of the last label that is not -100, and add one.",
    input: (draw) => ({ row: draw.messages(draw.pick([2, 4])) }),
    expected: ({ row }, tokenizer) =>
      trace(tokenizer, row).tokens.map(({ trained }) => trained).lastIndexOf(true) + 1,
    explain(got, _, expected) {
      if (got === expected - 1) {
        return "That loses the last stop token. Positions count from 0, and lengths from 1.";
      }
      if (got < expected) {
        return "That cuts into the replies. The limit counts untrained tokens too.";
      }
      return got > expected &&
        "That keeps it, but so does a smaller limit. The newline after the stop token is not trained.";
    },
  }),
};
