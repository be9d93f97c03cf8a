// Random messages, and the replies that a template makes of them. Nothing here uses the parser's own probes.
import { isDeepStrictEqual } from "node:util";
import { parseResponse, render } from "../../../lib/mod.ts";

const TYPES = {
  city: "string",
  code: "string",
  note: "string",
  days: "integer",
  ratio: "number",
  exact: "boolean",
  tags: "array",
  filter: "object",
};
const properties = Object.fromEntries(
  Object.entries(TYPES).map(([key, type]) => [key, {
    type,
    description: `The ${key}.`,
    ...type === "array" && { items: { description: "A tag, or a group of them." } },
  }]),
);
export const TOOLS = ["get_weather", "files.read", "run-2"].map((name) => ({
  type: "function",
  function: { name, description: "A tool.", parameters: { type: "object", properties, required: [] } },
}));

const STRINGS = [
  ...["Oban", "007", "12", "true", "null", "", "1.50", "東京 🌊", 'say "hi"', "it's", "a\nb", "  indented\n"],
  ...[
    "C:\\new\\table",
    '{"a": 1}',
    "[1, 2]",
    "print('hi')",
    "x, y=2",
    "a < b && c > d",
    "}]",
    "$1 &amp; \\u0041",
  ],
  ...["<tool_call>", "</tool_call>", "</think>", "a</parameter>b", "<|im_end|>", "[TOOL_CALLS]", "```json"],
];
const CONTENTS = [
  "Let me look.",
  "Two lines:\n\n- one\n- two",
  'It is {"a": 1}, or [2].',
  "好的。",
  "1 < 2, all told",
];
const THOUGHTS = ["The user wants a tide.", "First this.\n\nThen {that}."];

export function randomMessage({ next: random, pick }) {
  const values = {
    string: () => pick(STRINGS),
    integer: () => pick([0, 7, -12, 1234567]),
    number: () => pick([0.5, -47.3768866, 3, 1e-7]),
    boolean: () => random() < 0.5,
    array: () => pick([[], [pick(STRINGS), pick(STRINGS)], [[1, 2], { deep: null }]]),
    object: () =>
      pick([{}, { name: pick(STRINGS), range: { from: 1.5, open: true, list: [pick(STRINGS)] } }]),
  };
  const calls = Array.from({ length: pick([0, 1, 1, 1, 2, 3]) }, (_, i) => {
    const share = pick([0, 0.2, 0.5]);
    const entries = Object.entries(TYPES).filter(() => random() < share).map((
      [key, type],
    ) => [key, values[type]()]);
    const name = pick(TOOLS).function.name;
    return {
      id: `abcDEF12${i}`,
      type: "function",
      function: { name, arguments: Object.fromEntries(entries) },
    };
  });
  const content = !calls.length || random() < 0.4 ? pick(CONTENTS) : "";
  return { content, reasoning: random() < 0.4 ? pick(THOUGHTS) : "", calls };
}

const QUESTION = { role: "user", content: "What now?" };
const now = new Date(2026, 0, 15);

function attempt(tokenizer, messages, options) {
  try {
    return render(tokenizer, messages, { now, tokenizer_kwargs: { verbose: false }, ...options });
  } catch (error) {
    if (error.name !== "TemplateError") throw error;
  }
}

/** The prompt and the reply for a message, with what of the message the template wrote. Nothing if it refuses. */
export function writeReply(tokenizer, { content, reasoning, calls }, variables) {
  const asText = calls.map((call) => ({
    ...call,
    function: { ...call.function, arguments: JSON.stringify(call.function.arguments) },
  }));
  for (const tools of [TOOLS, undefined]) {
    for (const [tool_calls, empty] of [[calls, ""], [asText, ""], [calls, null], [asText, null]]) {
      const message = {
        role: "assistant",
        content: content || empty,
        ...reasoning && { reasoning_content: reasoning, thinking: reasoning },
        ...calls.length && { tool_calls },
      };
      const whole = attempt(tokenizer, [QUESTION, message], { tools, ...variables });
      const written = (test) => whole.origins.some((one) => one.message === 1 && test(one.path));
      if (!whole?.replies.length || (calls.length && !written((path) => path.endsWith(".name")))) continue;
      const { start } = whole.replies[0];
      const { stop, end } = whole.replies.at(-1);
      // One template has the generation prompt alone say that reasoning comes first.
      const prompt = attempt(tokenizer, [QUESTION], { tools, ...variables, add_generation_prompt: true });
      const opensInWords = reasoning && whole.text.startsWith(reasoning, start) && /:\n$/.test(prompt.text);
      return {
        prefix: opensInWords ? prompt.text : whole.text.slice(0, start),
        text: whole.text.slice(start, end),
        // Some templates end a reply with the call's own closer.
        unstopped: whole.text.slice(
          start,
          /tool(?!_response)/.test(whole.text.slice(stop, end)) ? end : stop,
        ),
        expected: {
          content: content && whole.text.includes(content, start) ? content : "",
          reasoning: reasoning && whole.text.includes(reasoning, start) ? reasoning : "",
          calls: calls.filter((_, i) => written((path) => path.includes(`tool_calls[${i}]`))).map((one) =>
            one.function
          ),
        },
      };
    }
  }
}

function partsOf({ content, reasoning_content = "", tool_calls = [] }) {
  return {
    content: content.trim(),
    reasoning: reasoning_content,
    calls: tool_calls.map((one) => one.function),
  };
}

/** "right", "flagged" or "wrong". A reply that is cut may be read as a start of the message, or else has a problem. */
export function judge(tokenizer, text, { prefix, expected }, variables, isCut = false) {
  const result = parseResponse(tokenizer, text, { prefix, tools: TOOLS, ...variables });
  const found = partsOf(result.message);
  if (result.problems.length) return { verdict: "flagged", result };
  // Some templates write the text before a call in the very place of reasoning.
  const moved = { ...expected, content: "", reasoning: expected.content };
  const isRight = [expected, ...expected.calls.length && !expected.reasoning ? [moved] : []].some((wanted) =>
    isCut
      ? wanted.content.startsWith(found.content) && wanted.reasoning.startsWith(found.reasoning) &&
        isDeepStrictEqual(found.calls, wanted.calls.slice(0, found.calls.length))
      : isDeepStrictEqual(found, wanted)
  );
  return { verdict: isRight ? "right" : "wrong", result };
}
