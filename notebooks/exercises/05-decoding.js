// The checkers of lesson 5's exercises.
import { applyChatTemplate, decodeStream, encode } from "tokenwalk";
import { trials } from "tokenwalk/lesson";

const assistant = (content) => ({ role: "assistant", content });
function promptIds(tokenizer, messages) {
  return applyChatTemplate(tokenizer, messages, { add_generation_prompt: true }).input_ids;
}
/** What `generate` would return, had the model given this reply. */
function exchange(tokenizer, history, reply) {
  const input_ids = promptIds(tokenizer, history);
  const output = [...input_ids, ...encode(tokenizer, reply + tokenizer.eos_token).input_ids];
  return { history, input_ids, output };
}
function streamed(tokenizer, ids) {
  const stream = decodeStream(tokenizer);
  return ids.map((id) => stream.push(id));
}

export default {
  "store-only-the-reply": trials({
    hint:
      "Decode only what follows the prompt, and skip special tokens: the template will write the end marker again.",
    input: (draw, tokenizer) => exchange(tokenizer, draw.messages(draw.pick([1, 3])), draw.reply()),
    expected: ({ history, input_ids, output }, tokenizer) => [
      ...history,
      assistant(streamed(tokenizer, output.slice(input_ids.length, -1)).join("")),
    ],
    explain(got, { history }, expected) {
      if (got.length < expected.length) {
        return "The model remembers nothing, so keep every earlier message too.";
      }
      const { role, content } = got.at(-1);
      if (role !== "assistant") {
        return "The reply is the assistant's, so give it that role.";
      }
      if (content.includes(history[0].content)) {
        return "The reply holds the whole prompt, which the next turn would repeat.";
      }
      return content.includes("<|") &&
        "The reply holds its stop token, so the next prompt would close it twice.";
    },
  }),
  "stream-whole-characters": trials({
    hint: "decodeStream(tokenizer).push(id) holds bytes back until their character is whole.",
    input: (draw, tokenizer) => ({
      ids: encode(tokenizer, `${draw.reply()} ${draw.pick(["🚣🏽", "🪸", "𓊝"])} ${draw.question()}`).input_ids,
    }),
    expected: ({ ids }, tokenizer) => streamed(tokenizer, ids),
    accepts: (got, { ids }, expected) =>
      got.join("") === expected.join("") && got.length >= ids.length && got[0] === expected[0],
    explain(got, _, expected) {
      const [text, right] = [got.join(""), expected.join("")];
      if (text === right) {
        return "The text is right, but each piece should come with its own token.";
      }
      if (text.includes("\ufffd")) {
        return "A token that is part of a character was decoded alone, which gives �.";
      }
      return text.length < right.length &&
        "Characters that take several tokens are lost. Hold their bytes back.";
    },
  }),
};
