// The checkers of lesson 8's exercises.
import { applyChatTemplate, decode, render } from "tokenwalk";
import { trials } from "tokenwalk/lesson";

const user = (content) => ({ role: "user", content });
function textOf(tokenizer, messages, options = {}) {
  return render(tokenizer, messages, options).text;
}
const OPEN = { add_generation_prompt: true };
const NOTES = ["The ferry leaves at nine.", "Dogs travel free.", "The pier is closed on Sundays."];

export default {
  "find-the-layer": trials({
    hint: "return_special_tokens_mask is the encoder's option, and add_generation_prompt is the template's.",
    input: (draw) => ({ messages: draw.messages(1) }),
    answer: {
      kind: "an object",
      run(options, { messages }, tokenizer) {
        const result = applyChatTemplate(tokenizer, messages, { ...options });
        return { prompt: decode(tokenizer, result.input_ids), has_mask: "special_tokens_mask" in result };
      },
    },
    expected: ({ messages }, tokenizer) => ({ prompt: textOf(tokenizer, messages, OPEN), has_mask: true }),
    accepts: (got, _, expected) =>
      got.has_mask && got.prompt.replace(/<think>\s*<\/think>\s*$/, "") === expected.prompt,
    explain(got, _, expected) {
      if (got.has_mask) {
        return "The template never saw its option, so the prompt has no assistant header.";
      }
      if (got.prompt === expected.prompt) {
        return "The encoder never heard of its option, so there is no mask.";
      }
      return "Neither option reaches its reader: there is no assistant header, and no mask.";
    },
  }),
  "show-the-document": trials({
    hint: "Write the note's text into the user's message, next to the question.",
    input: (draw) => ({ question: draw.question(), note: draw.pick(NOTES) }),
    expected: ({ question, note }) => [user(`${note}\n\n${question}`)],
    accepts: (got, { question, note }, _, tokenizer) =>
      [question, note].every((text) => textOf(tokenizer, got).includes(text)),
    explain(got, { note }, _, tokenizer) {
      if (textOf(tokenizer, got).includes(note)) {
        return "The question has gone missing.";
      }
      if (!JSON.stringify(got).includes(note)) {
        return "The note is not in the messages at all.";
      }
      return "The note is in a field or a role that this template does not read, so it is not in the prompt.";
    },
  }),
};
