// The checkers of lesson 9's exercises.
import { applyChatTemplate, decode } from "tokenwalk";
import { difference, say, trials } from "tokenwalk/lesson";

const END = "<|im_end|>";
const MARKERS = [END, END, "<|im_start|>", "<|endoftext|>"];
const typedIn = (messages) => messages.reduce((sum, { content }) => sum + content.split(END).length - 1, 0);

/** The text, with up to three markers before or after it. */
function withMarkers(draw, text, least) {
  const markers = Array.from({ length: draw.number(least, 3) }, () => draw.pick(MARKERS)).join(" ");
  return draw.pick([markers + text, text + markers]);
}

/** The number of typed end markers is never that of the messages, so that a wrong count shows which was counted. */
function conversation(draw) {
  const messages = [{ role: "system", content: "Be brief." }, ...draw.messages(draw.number(1, 3))]
    .map(({ role, content }) => ({ role, content: withMarkers(draw, content, 0) }));
  return typedIn(messages) === messages.length ? conversation(draw) : messages;
}

export default {
  "count-the-markers": trials({
    hint: say(
      "Count the typed ones in every message, then add one for each message that the template closes.",
      "先数出每条消息里手打的标记，再为模板结束的每条消息各加一个。",
    ),
    input: (draw) => ({ messages: conversation(draw) }),
    expected: ({ messages }, tokenizer) =>
      applyChatTemplate(tokenizer, messages).input_ids.filter((id) => id === tokenizer.eos_token_id).length,
    explain(got, { messages }, expected) {
      if (got === messages.length) {
        return say(
          "The encoder cannot tell who wrote a marker, so the typed ones count too, in every message.",
          "编码器分不清标记是谁写的，所以每条消息里手打的标记也都要算上。",
        );
      }
      if (got === typedIn(messages)) {
        return say(
          "That is the number of typed ones. The template closes each message too.",
          "这只是手打标记的个数。模板还会给每条消息加上结束标记。",
        );
      }
      if (got > expected) {
        return say(
          "There are fewer. Only <|im_end|> counts, and nothing has opened a reply.",
          "没有这么多。只需要数 <|im_end|>，而且这里没有开始新的回答。",
        );
      }
      return got < expected && say(
        "There are more. The typed ones count in every message, whatever its role, and one message may have several.",
        "不止这些。不论什么角色，每条消息里手打的标记都要算上，而且一条消息里可能有好几个。",
      );
    },
  }),
  "disarm-the-markers": trials({
    hint: say("Leave the message as it is, and add one option.", "消息保持原样，只需要加一个选项。"),
    input: (draw) => ({ content: withMarkers(draw, draw.question(), 1) }),
    expected: ({ content }, tokenizer) =>
      applyChatTemplate(tokenizer, [{ role: "user", content }], { sanitize_control_tokens: true }).input_ids,
    explain(got, _, expected, tokenizer) {
      const [text, right] = decode(tokenizer, [got, expected]);
      if (text !== right) {
        const { en, zh } = difference(text, right);
        return say(`The text must stay as it was. ${en}`, `文本必须保持原样。${zh}`);
      }
      if (!got.includes(tokenizer.eos_token_id)) {
        return say(
          "The template's own markers have become ordinary text too.",
          "模板自己写的标记也变成了普通文字。",
        );
      }
      return say(
        "The text is right, but a typed marker is still a control token.",
        "文本是对的，但手打的标记仍然是控制 token。",
      );
    },
  }),
};
