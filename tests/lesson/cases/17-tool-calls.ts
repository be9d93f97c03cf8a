const answering = (mistake) => ({ tool_calls }) =>
  tool_calls.map(({ id, function: call }) => ({
    role: "tool",
    tool_call_id: id,
    content: `${call.arguments.port} is open.`,
    ...mistake,
  }));

export function answers() {
  return {
    "answer-every-call": [
      answering({}),
      [(message) => answering({})(message).slice(0, 1), /without its result/],
      [answering({ role: "user" }), /no user said it/],
      [answering({ tool_call_id: "call_1" }), /its own call/],
    ],
    "type-by-the-schema": [
      (text, type) => ({ value: type === "string" ? text : JSON.parse(text) }),
      [(text) => ({ value: text }), /still text/],
      [(text) => ({ value: /^[A-Z0]./.test(text) ? text : JSON.parse(text) }), /stays as it is/],
      [(text, type) => ({ value: type === "boolean" ? text === "true" : Number(text) }), /stays as it is/],
      [
        (text, type) => ({ value: { string: String, integer: Number, boolean: Boolean }[type](text) }),
        /not empty/,
      ],
    ],
  };
}

export const mutations = {
  parse: [["use(format)", 'use("json")']],
  types: [["tools: given", "tools: null"]],
  cuts: [[" + ending.length", ""]],
  nearly: [['"tides"', '"tide"']],
  script: [["[whole, ", "["]],
  choice: [['"Good morning!", "required"', '"Good morning!", "auto"']],
};
