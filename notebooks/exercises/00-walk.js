// The checkers of lesson 0's exercises.
import { applyChatTemplate, encode, render } from "tokenwalk";
import { same, trials } from "tokenwalk/lesson";

function textOf(tokenizer, messages, options = {}) {
  return render(tokenizer, messages, options).text;
}
const IGNORED = -100;
const filled = (length, value) => Array(length).fill(value);
function promptIds(tokenizer, messages) {
  return applyChatTemplate(tokenizer, messages, { add_generation_prompt: true }).input_ids;
}

export default {
  "count-the-prompt": trials({
    hint:
      "Render the messages with add_generation_prompt: true, encode that prompt, and count its input_ids.",
    input: (draw) => ({ messages: draw.messages(draw.pick([1, 3])) }),
    expected: ({ messages }, tokenizer) => promptIds(tokenizer, messages).length,
    explain(got, { messages }, _, tokenizer) {
      const texts = [false, true].map((add_generation_prompt) =>
        textOf(tokenizer, messages, { add_generation_prompt })
      );
      if (texts.some((text) => got === text.length)) {
        return "That counts characters. A token is often several.";
      }
      if (got === encode(tokenizer, texts[0]).input_ids.length) {
        return "The assistant's header is not counted.";
      }
      const words = encode(tokenizer, messages.map(({ content }) => content)).input_ids.flat().length;
      return got <= words && "That is the user's words at most. The template's tokens count too.";
    },
  }),
  "keep-the-replies": trials({
    hint: "A token that is not trained has the label -100. Keep all the others.",
    input(draw) {
      const turn = () => [...filled(draw.number(2, 4), IGNORED), ...draw.ids(1, 3), draw.pick([0, 2])];
      return { labels: [...turn(), ...turn(), IGNORED] };
    },
    expected: ({ labels }) => labels.filter((label) => label !== IGNORED),
    explain(got, _, expected) {
      if (got.length && got.every((label) => label === IGNORED)) {
        return "Those are the ones that are not trained.";
      }
      if (got.includes(IGNORED)) {
        return "-100 is no token's ID. It marks a token that is left out.";
      }
      return same(got, expected.filter(Boolean)) && "0 is a token's ID like any other.";
    },
  }),
};
