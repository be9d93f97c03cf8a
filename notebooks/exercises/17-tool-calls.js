// The checkers of lesson 17's exercises.
import { say, trials } from "tokenwalk/lesson";

const quote = JSON.stringify;
const PORTS = ["Oban", "Brest", "Cork", "Bergen"];
/** Most texts occur under two types, so their look does not tell the type. */
const TEXTS = {
  string: ["12", "true", "007", "-3", "false"],
  integer: ["12", "0", "-3"],
  boolean: ["true", "false"],
};

export default {
  "answer-every-call": trials({
    hint: say(
      "Map over message.tool_calls. Each result has a role, a tool_call_id and a content.",
      "遍历 message.tool_calls。每条结果都要有 role、tool_call_id 和 content。",
    ),
    input(draw) {
      const tool_calls = Array.from({ length: draw.number(1, 3) }, (_, i) => ({
        id: `call_${draw.number(10, 99)}${i}`,
        type: "function",
        function: { name: "tide", arguments: { port: draw.pick(PORTS) } },
      }));
      return { message: { role: "assistant", content: "", tool_calls } };
    },
    expected: ({ message }) =>
      message.tool_calls.map(({ id, function: call }) => ({
        role: "tool",
        tool_call_id: id,
        content: `${call.arguments.port} is open.`,
      })),
    explain(got, _input, expected) {
      if (got.length < expected.length) {
        return say("A call is left without its result.", "有一次调用没有得到结果。");
      }
      if (got.some(({ role }) => role !== "tool")) {
        return say(
          'A result has the role "tool": no user said it.',
          '结果的角色是 "tool"，它不是用户说的话。',
        );
      }
      return got.some(({ tool_call_id }, i) => tool_call_id !== expected[i]?.tool_call_id) &&
        say(
          "Each result needs the id of its own call, as tool_call_id.",
          "每条结果都要把对应调用的 id 写在 tool_call_id 里。",
        );
    },
  }),
  "type-by-the-schema": trials({
    hint: say(
      "Look at the type first. Only text that is not meant as a string is JSON.",
      "先看类型。只有不是字符串的参数，才按 JSON 解析。",
    ),
    input(draw) {
      const type = draw.pick(["string", "string", "integer", "boolean"]);
      return { text: draw.pick(TEXTS[type]), type };
    },
    expected: ({ text, type }) => ({ value: type === "string" ? text : JSON.parse(text) }),
    explain({ value }, { text, type }) {
      if (type === "string") {
        return say(
          `The schema says string, so ${quote(text)} stays as it is.`,
          `schema 规定的是字符串，所以 ${quote(text)} 应该保持原样。`,
        );
      }
      if (typeof value === "string") {
        return say(
          `That is still text, and the tool wants ${type === "integer" ? "a number" : "true or false"}.`,
          `这仍然是文本，而工具要的是${type === "integer" ? "数字" : "布尔值"}。`,
        );
      }
      if (type === "boolean" && typeof value !== "boolean") {
        return say("A boolean is true or false, and not a number.", "布尔值是 true 或 false，不是数字。");
      }
      return text === "false" &&
        say(
          'Boolean("false") is true, as it is for any text that is not empty.',
          'Boolean("false") 的结果是 true，任何非空文本都是如此。',
        );
    },
  }),
};
