// The checkers of lesson 15's exercises.
import { render } from "tokenwalk";
import { say, trials } from "tokenwalk/lesson";

/** What a template does first with each message. No word of the source tells those that refuse from the others. */
const REFUSING = [
  "{% if m.role == 'system' %}{{ raise_exception('Not supported.') }}{% endif %}",
  "{% if m.role not in ['user', 'assistant'] %}{{ raise_exception('Unknown role.') }}{% endif %}",
];
const CHECKS = [
  "",
  ...REFUSING,
  "{% if m.role not in ['system', 'user', 'assistant'] %}{{ raise_exception('Unknown role.') }}{% endif %}",
  "{% if m.role == 'system' and not loop.first %}{{ raise_exception('Not supported.') }}{% endif %}",
  "{% if m.role == 'system' %}{% continue %}{% endif %}",
];
const CHAT = [{ role: "user", content: "Tea?" }, { role: "assistant", content: "Aye." }];
const MARKERS = ["<|eot_id|>", "</s>", "<end_of_turn>", "<|end|>", "[END]", "<|done|>"];

export default {
  "who-refuses-a-system-message": trials({
    hint: say(
      "Render a conversation that starts with a system message, inside attempt, and see whether that gives an Error.",
      "在 attempt 里渲染一段以 system 消息开头的对话，看结果是不是 Error。",
    ),
    input: (draw) => ({
      chat_template: `{% for m in messages %}${draw.pick(CHECKS)}{{ m.role }}: {{ m.content }}${
        draw.pick(MARKERS)
      }{% endfor %}`,
    }),
    expected: ({ chat_template }) => REFUSING.some((check) => chat_template.includes(check)),
    explain(_, { chat_template }, expected) {
      if (expected) {
        return say(
          "This template does throw an error on a system message.",
          "这个模板遇到 system 消息确实会报错。",
        );
      }
      if (chat_template.includes("raise_exception")) {
        return say(
          "This template can throw an error, but not for a system message at the start.",
          "这个模板会报错，但不是因为开头的 system 消息。",
        );
      }
      return chat_template.includes("continue")
        ? say(
          "This template leaves the system message out, but it throws no error.",
          "这个模板会丢掉 system 消息，但不会报错。",
        )
        : say("This template writes any role that it is given.", "给这个模板什么角色，它就写什么角色。");
    },
  }),
  "stop-at-the-right-marker": trials({
    hint: say(
      "Render a question and a reply with that template, and read what follows the reply's words.",
      "用这个模板渲染一问一答，看看回答的文字后面跟着什么。",
    ),
    input(draw) {
      const [stop, gap] = [draw.pick(MARKERS), draw.pick(["", "\\n"])];
      const afterQuestion = draw.pick([stop, "[/INST]"]);
      const ending = `{{ '${stop}${gap}' if m.role == 'assistant' else '${afterQuestion}' }}`;
      return { chat_template: `{% for m in messages %}<|{{ m.role }}|>{{ m.content }}${ending}{% endfor %}` };
    },
    expected: ({ chat_template }, tokenizer) =>
      render(tokenizer, CHAT, { chat_template }).text.split("Aye.")[1].trim(),
    explain(got, _, expected) {
      if (got.includes(expected)) {
        return say("Give the marker alone, with nothing around it.", "只要标记本身，前后不要带别的内容。");
      }
      if (got === "[/INST]") {
        return say(
          "That ends a question. A reply can end with another marker.",
          "这是问题的结束标记，回答用的可能是另一个。",
        );
      }
      return say(
        `This template never ends a reply with ${JSON.stringify(got)}, so generation would run on.`,
        `这个模板不会用 ${JSON.stringify(got)} 结束回答，所以生成停不下来。`,
      );
    },
  }),
};
