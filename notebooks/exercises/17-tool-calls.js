// The checkers of lesson 17's exercises.
import { trials } from "tokenwalk/lesson";

const quote = JSON.stringify;
const PORTS = ["Oban", "Brest", "Cork", "Bergen"];
const TEXTS = {
  string: ["007", "12", "true", "Oban"],
  integer: ["12", "0", "-3"],
  boolean: ["true", "false"],
};

export default {
  "answer-every-call": trials({
    hint: "Map over message.tool_calls. Each result has a role, a tool_call_id and a content.",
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
        return "A call is left without its result.";
      }
      if (got.some(({ role }) => role !== "tool")) {
        return 'A result has the role "tool": no user said it.';
      }
      return got.some(({ tool_call_id }, i) => tool_call_id !== expected[i]?.tool_call_id) &&
        "Each result needs the id of its own call, as tool_call_id.";
    },
  }),
  "type-by-the-schema": trials({
    hint: "Look at the type first. Only text that is not meant as a string is JSON.",
    input(draw) {
      const type = draw.pick(["string", "integer", "boolean"]);
      return { text: draw.pick(TEXTS[type]), type };
    },
    expected: ({ text, type }) => ({ value: type === "string" ? text : JSON.parse(text) }),
    explain({ value }, { text, type }) {
      if (type === "string") {
        return `The schema says string, so ${quote(text)} stays as it is.`;
      }
      if (typeof value === "string") {
        return `That is still text, and the tool wants ${type === "integer" ? "a number" : "true or false"}.`;
      }
      if (type === "boolean" && typeof value !== "boolean") {
        return "A boolean is true or false, and no number.";
      }
      return text === "false" && 'Boolean("false") is true, as it is for any text that is not empty.';
    },
  }),
};
