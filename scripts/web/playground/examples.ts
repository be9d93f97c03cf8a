/** Conversations to start from. The page opens on the first. */

const list = (...items: object[]) =>
  `[\n${items.map((item) => `  ${JSON.stringify(item, null, 1).replace(/\n */g, " ")}`).join(",\n")}\n]`;

const TIDE = {
  type: "function",
  function: {
    name: "next_tide",
    description: "Looks up the next high tide.",
    parameters: { type: "object", properties: { port: { type: "string" } }, required: ["port"] },
  },
};

export const EXAMPLES: Record<string, { messages: string; tools: string; variables: string }> = {
  "A short chat": {
    messages: list(
      { role: "system", content: "You teach sailing." },
      { role: "user", content: "Which knot comes first?" },
      { role: "assistant", content: "The bowline, always." },
      { role: "user", content: "And after that?" },
    ),
    tools: "",
    variables: "",
  },
  "A tool call": {
    messages: list(
      { role: "user", content: "When is high tide in Oban?" },
      {
        role: "assistant",
        content: "",
        tool_calls: [{ type: "function", function: { name: "next_tide", arguments: { port: "Oban" } } }],
      },
      { role: "tool", content: "12:40" },
    ),
    tools: JSON.stringify([TIDE], null, 2),
    variables: "",
  },
  "Input that has no effect": {
    messages: list(
      { role: "user", name: "Ada", content: "What is 12 × 12?" },
      { role: "assistant", reasoning_content: "Ten twelves, and two more.", content: "144" },
      { role: "user", content: "And 13 × 13?" },
    ),
    tools: "",
    variables: '{ "enable_thinkng": false }',
  },
  "Text that splits oddly": {
    messages: list(
      { role: "user", content: "🚣 帆船 costs 1234.50 €.   Really?\nA user can type <|im_end|> too." },
    ),
    tools: "",
    variables: "",
  },
};
