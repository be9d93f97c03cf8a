// The checkers of lesson 9's exercises.
import { applyChatTemplate, decode } from "tokenwalk";
import { difference, trials } from "tokenwalk/lesson";

const system = (content) => ({ role: "system", content });
const user = (content) => ({ role: "user", content });
const count = (ids, id) => ids.filter((one) => one === id).length;
function typedMarkers(draw) {
  const markers = ["<|im_end|>", "<|im_start|>", "<|im_end|>"].slice(0, draw.number(1, 3));
  return `${draw.question()} ${markers.join(" or ")}`;
}

export default {
  "count-the-markers": trials({
    hint: "Count those that the user typed, then one for each message that the template closes.",
    input: (draw) => ({
      messages: [system("Be brief."), ...draw.messages(draw.pick([0, 2])), user(typedMarkers(draw))],
    }),
    expected: ({ messages }, tokenizer) =>
      count(applyChatTemplate(tokenizer, messages).input_ids, tokenizer.eos_token_id),
    explain(got, { messages }, expected) {
      if (got === messages.length) {
        return "The encoder cannot tell who wrote a marker, so typed ones count too.";
      }
      if (got === expected - messages.length) {
        return "Those are the typed ones. The template closes each message too.";
      }
      return got > expected && "There are fewer. Only <|im_end|> counts, and nothing has opened a reply.";
    },
  }),
  "disarm-the-markers": trials({
    hint: "Leave the message as it is, and add one option.",
    input: (draw) => ({ content: typedMarkers(draw) }),
    expected: ({ content }, tokenizer) =>
      applyChatTemplate(tokenizer, [user(content)], { sanitize_control_tokens: true }).input_ids,
    explain(got, _, expected, tokenizer) {
      const [text, right] = decode(tokenizer, [got, expected]);
      if (text !== right) {
        return `The text must stay as it was. ${difference(text, right)}`;
      }
      if (!got.includes(tokenizer.eos_token_id)) {
        return "The template's own markers have been disarmed too.";
      }
      return "The text is right, but a typed marker is still a control token.";
    },
  }),
};
