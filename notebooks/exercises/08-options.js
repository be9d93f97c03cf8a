// The checkers of lesson 8's exercises.
import { decode, render } from "tokenwalk";
import { say, trials } from "tokenwalk/lesson";

const OPEN = { add_generation_prompt: true };
const NOTES = ["The ferry leaves from pier", "Dogs may travel on deck", "Tickets are sold at window"];
const textOf = (tokenizer, messages, options) => render(tokenizer, messages, options).text;

export default {
  "find-the-layer": trials({
    hint: say(
      "return_special_tokens_mask is the encoder's option, and add_generation_prompt is the template's.",
      "return_special_tokens_mask 是编码器的选项，add_generation_prompt 是模板的选项。",
    ),
    input: (draw) => ({ messages: draw.messages(draw.pick([1, 3])) }),
    answer: {
      kind: "a function",
      run(prepare, { messages }, tokenizer) {
        const result = prepare(messages);
        if (!result?.input_ids) return result;
        const has_mask = result.special_tokens_mask?.length === result.input_ids.length;
        return { prompt: decode(tokenizer, result.input_ids), has_mask };
      },
    },
    expected: ({ messages }, tokenizer) => ({ prompt: textOf(tokenizer, messages, OPEN), has_mask: true }),
    accepts: (got, { messages }, _, tokenizer) =>
      got.has_mask && got.prompt === textOf(tokenizer, messages, { ...OPEN, enable_thinking: false }),
    explain(got, { messages }, _, tokenizer) {
      const closed = textOf(tokenizer, messages);
      if (!got.prompt?.startsWith(closed)) {
        return say("That is not the prompt of these messages.", "这不是这些消息的 prompt。");
      }
      if (got.prompt !== closed) {
        return !got.has_mask && say(
          "The encoder never got its option, so there is no mask.",
          "编码器没有收到它的选项，所以结果里没有 mask。",
        );
      }
      if (got.has_mask) {
        return say(
          "The template never got its option, so the prompt has no assistant header.",
          "模板没有收到它的选项，所以 prompt 里没有 assistant 的消息头。",
        );
      }
      return say(
        "Neither option reaches its layer: there is no assistant header, and no mask.",
        "两个选项都没有送对地方：既没有 assistant 的消息头，也没有 mask。",
      );
    },
  }),
  "show-the-document": trials({
    hint: say(
      "Write the note's text into the content of a message, next to the question.",
      "把资料的文字写进消息的 content，和问题放在一起。",
    ),
    input: (draw) => ({ question: draw.question(), note: `${draw.pick(NOTES)} ${draw.number(1, 99)}.` }),
    expected: ({ question, note }) => [{ role: "user", content: `${note}\n\n${question}` }],
    accepts: (got, { question, note }, _, tokenizer) =>
      [question, note].every((text) => textOf(tokenizer, got).includes(text)),
    explain(got, { note }, _, tokenizer) {
      if (textOf(tokenizer, got).includes(note)) return say("The question has gone missing.", "问题不见了。");
      if (!JSON.stringify(got).includes(note)) {
        return say("The note is not in the messages at all.", "消息里根本没有这条资料。");
      }
      return say(
        "The note is in a field or a role that this template does not read, so it is not in the prompt.",
        "资料所在的字段或角色，这个模板并不读取，所以它没有进入 prompt。",
      );
    },
  }),
};
