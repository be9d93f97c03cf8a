// The checkers of lesson 4's exercises.
import { same, say, trials } from "tokenwalk/lesson";

export default {
  "cut-off-the-prompt": trials({
    hint: say(
      "Count in tokens. The prompt's length in characters says nothing about its IDs.",
      "要按 token 来数。prompt 有多少个字符，说明不了它有多少个 ID。",
    ),
    input(draw) {
      // The prompt's last ID also comes earlier and in the reply, as a line break does.
      const last = draw.number(10, 99);
      const input_ids = [...draw.ids(1, 3), last, ...draw.ids(0, 2), last];
      const prompt = draw.pick(["When does the ferry leave?", "When is high tide?"]);
      return { output: [...input_ids, ...draw.ids(1, 3), last, ...draw.ids(0, 2)], input_ids, prompt };
    },
    expected: ({ output, input_ids }) => output.slice(input_ids.length),
    explain(got, { output, input_ids }, expected) {
      if (got.length === 0) {
        return say(
          "Nothing is left. This prompt has more characters than tokens.",
          "什么都没剩下。这个 prompt 的字符数比 token 数多。",
        );
      }
      if (same(got, input_ids)) {
        return say("That is the prompt. The reply comes after it.", "这是 prompt，回答在它的后面。");
      }
      if (same(got, output.filter((id) => !input_ids.includes(id)))) {
        return say(
          "A reply may use the prompt's tokens again. Cut by position, not by ID.",
          "回答里也可能出现 prompt 用过的 token。要按位置切，而不是按 ID。",
        );
      }
      if (got.length > expected.length) {
        return say("That keeps some of the prompt.", "结果里还留着一部分 prompt。");
      }
      return got.length < expected.length &&
        say("That loses some of the reply, which can have any length.", "丢掉了一部分回答，回答可长可短。");
    },
  }),
  "spend-the-budget": trials({
    hint: say("max_length counts the prompt too.", "max_length 把 prompt 也算在内。"),
    input(draw) {
      const prompt_tokens = draw.number(10, 300);
      return { prompt_tokens, max_length: prompt_tokens + draw.number(1, 200) };
    },
    expected: ({ prompt_tokens, max_length }) => max_length - prompt_tokens,
    explain(got, { max_length }, expected) {
      if (got === max_length) {
        return say(
          `That would be max_new_tokens: ${max_length}.`,
          `写成 max_new_tokens: ${max_length} 才是这个结果。`,
        );
      }
      if (got === expected - 1) {
        return say(
          "No place is kept for the stop token. It counts as a new token.",
          "不需要给结束标记另留位置，它也算新增的 token。",
        );
      }
      return got > expected && say(
        `Prompt and reply together make ${max_length} at most.`,
        `prompt 和回答加起来最多是 ${max_length} 个 token。`,
      );
    },
  }),
};
