// The checkers of lesson 5's exercises.
import { applyChatTemplate, decode, decodeStream, encode } from "tokenwalk";
import { say, trials } from "tokenwalk/lesson";

/** What `generate` could return. A reply ends with its stop token, or at a limit, or with a batch's padding. */
function exchange(draw, tokenizer) {
  const history = draw.messages(draw.pick([1, 3]));
  const { input_ids } = applyChatTemplate(tokenizer, history, { add_generation_prompt: true });
  const reply = draw.reply() + draw.pick(["", "", " Ask the assistant\nat the desk."]);
  const { eos_token, pad_token } = tokenizer;
  const ending = draw.pick([eos_token, "", eos_token + pad_token + pad_token]);
  return { history, input_ids, output: [...input_ids, ...encode(tokenizer, reply + ending).input_ids] };
}

export default {
  "store-only-the-reply": trials({
    hint: say(
      "Decode only what follows the prompt, and skip special tokens: the template will write the end marker again.",
      "只解码 prompt 之后的部分，并跳过特殊 token，因为模板会重新写出结束标记。",
    ),
    input: exchange,
    expected({ history, input_ids, output }, tokenizer) {
      const content = decode(tokenizer, output.slice(input_ids.length), { skip_special_tokens: true });
      return [...history, { role: "assistant", content }];
    },
    explain(got, { history }, expected) {
      if (got.length < expected.length) {
        return say(
          "The model remembers nothing, so keep every earlier message too.",
          "模型什么都不记得，所以之前的每条消息也要保留。",
        );
      }
      const { role, content } = got.at(-1);
      if (role !== "assistant") {
        return say("The reply is the assistant's, so give it that role.", "回答的角色应该是 assistant。");
      }
      if (content.includes(history[0].content)) {
        return say(
          "The reply holds the whole prompt, which the next turn would repeat.",
          "回答里包含了整个 prompt，下一轮会把它再重复一遍。",
        );
      }
      if (content.includes("<|")) {
        return say(
          "The reply holds its stop token, so the next prompt would close it twice.",
          "回答里还带着结束标记，下一轮的 prompt 会把它结束两次。",
        );
      }
      return content.length < expected.at(-1).content.length && say(
        "Some of the reply is lost. It may hold any word, and need not end with a stop token.",
        "丢掉了一部分回答。回答里什么词都可能出现，结尾也不一定是结束标记。",
      );
    },
  }),
  "stream-whole-characters": trials({
    hint: say(
      "decodeStream(tokenizer).push(id) holds bytes back until their character is whole.",
      "decodeStream(tokenizer).push(id) 会先把字节存着，等字符完整了再交出来。",
    ),
    input: (draw, tokenizer) => ({
      ids: encode(tokenizer, `${draw.reply()} ${draw.pick(["🚣🏽", "🪸", "𓊝"])} ${draw.question()}`).input_ids,
    }),
    expected({ ids }, tokenizer) {
      const stream = decodeStream(tokenizer);
      return ids.map((id) => stream.push(id));
    },
    // A token may hold a space and half a character. The space may be shown at once, but nothing may come late.
    accepts: (got, { ids }, expected, tokenizer) =>
      got.join("") === expected.join("") && ids.every((_, i) => {
        const [shown, due] = [got, expected].map((pieces) => pieces.slice(0, i + 1).join(""));
        return shown.startsWith(due) && decode(tokenizer, ids.slice(0, i + 1)).startsWith(shown);
      }),
    explain(got, _, expected) {
      const [text, right] = [got.join(""), expected.join("")];
      if (text === right) {
        return say(
          "The text is right, but each piece should come with its own token.",
          "文本是对的，但每一段都应该随着它自己的 token 给出。",
        );
      }
      if (text.includes("\ufffd")) {
        return say(
          "A token that is part of a character was decoded alone, which gives �.",
          "有个 token 只是字符的一部分，却被单独解码了，结果就是 �。",
        );
      }
      return text.length < right.length && say(
        "Characters that take several tokens are lost. Hold their bytes back.",
        "占多个 token 的字符丢了。要先把它们的字节存起来。",
      );
    },
  }),
};
