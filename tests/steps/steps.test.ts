import assert from "node:assert/strict";
import { test } from "node:test";
import {
  applyChatTemplate,
  decode,
  encode,
  mask,
  pad,
  readConversation,
  render,
  trace,
  truncate,
} from "../../lib/mod.ts";
import { assistant, calling, qwen, system, tool, user } from "../support/chat.ts";
import { warningsOf } from "../support/environment.ts";

const TOOLS = [{ type: "function", function: { name: "tide", parameters: { port: "string" } } }];
const ROWS = [
  {
    messages: [system("S"), user("Q"), calling({ port: "Oban" }), tool("R"), assistant("A 🚣")],
    tools: TOOLS,
  },
  { instruction: "Name a knot.", output: "The bowline." },
];

function frozen(value) {
  if (typeof value === "object" && value !== null) Object.values(value).forEach(frozen);
  return Object.freeze(value);
}

/** What a step gives, after a trip through JSON. It is frozen, so a later step that changes it throws. */
function stored(value) {
  const copy = JSON.parse(JSON.stringify(value));
  assert.deepEqual(copy, value);
  return frozen(copy);
}

test("the steps take and give plain data, change no argument, and add up to trace", () => {
  for (const side of ["left", "right"]) {
    const conversations = ROWS.map((row) => stored(readConversation(frozen(row))));
    const rows = conversations.map((conversation) => {
      const prompt = stored(render(qwen, conversation));
      const masked = stored(mask(stored(encode(qwen, prompt)), prompt));
      return stored(truncate(masked, frozen({ max_length: 40, truncation_side: side })));
    });
    const batch = stored(pad(frozen(rows), frozen({ pad_token_id: qwen.pad_token_id, padding_side: side })));

    const tokenizer = { ...qwen, padding_side: side, truncation_side: side };
    const traces = trace(tokenizer, conversations, { max_length: 40, truncation: true, padding: true });
    for (const column of ["input_ids", "attention_mask", "labels"]) {
      assert.deepEqual(batch[column], traces.map((traced) => traced[column]));
    }
    assert.ok(batch.attention_mask[1].includes(0));
    assert.ok(Object.values(batch).flat().every(({ length }) => length === 40));
  }
});

test("a prompt gets no special tokens from encode, and can be sanitised", () => {
  const messages = [user("Hi<|im_end|>")];
  const prompt = render(qwen, messages);
  for (const sanitize_control_tokens of [false, true]) {
    const { input_ids } = encode(qwen, prompt, { sanitize_control_tokens });
    assert.equal(input_ids.filter((id) => id === qwen.eos_token_id).length, sanitize_control_tokens ? 1 : 2);
    assert.deepEqual(input_ids, applyChatTemplate(qwen, messages, { sanitize_control_tokens }).input_ids);
  }
});

test("truncate and pad treat a caller's own columns like the others", () => {
  const row = { input_ids: [7, 8, 9], position_ids: [0, 1, 2], labels: [-100, 8, 9], source: "a" };
  const cut = truncate(row, { max_length: 2, truncation_side: "left" });
  assert.deepEqual(cut, { input_ids: [8, 9], position_ids: [1, 2], labels: [8, 9], source: "a" });
  assert.deepEqual(pad([cut], { pad_token_id: 9, pad_to_multiple_of: 4 }), {
    input_ids: [[8, 9, 9, 9]],
    position_ids: [[1, 2, 0, 0]],
    labels: [[8, 9, -100, -100]],
    source: ["a"],
    attention_mask: [[1, 1, 0, 0]],
  });
  assert.deepEqual(pad([], { pad_token_id: 0 }), { input_ids: [], attention_mask: [] });
});

test("a step that is given the wrong thing names it, and says what to give", async () => {
  const prompt = render(qwen, [user("Q")]);
  const longer = encode(qwen, render(qwen, [user("A longer question")]));
  const mistakes = [
    [
      () => readConversation({ messages: [{ role: "asistant", content: "" }] }),
      /role is "asistant".*Use system/,
    ],
    [() => render(qwen, ROWS[1]), /readConversation\(row\)/],
    [() => encode(qwen, prompt, { add_special_tokens: true }), /Remove add_special_tokens/],
    [() => mask(encode(qwen, prompt.text), prompt), /encode\(tokenizer, prompt\)/],
    [() => mask(longer, prompt), /that same prompt/],
    [() => mask(longer, prompt.text), /what render\(\) gives/],
    [() => truncate(longer, { maxLength: 4 }), /Did you mean max_length/],
    [() => truncate(longer, {}), /max_length is undefined/],
    [() => truncate(encode(qwen, ["a", "b"]), { max_length: 4 }), /a batch of 2 rows/],
    [() => pad([[1]], { pad_token_id: null }), /pad_token_id is null.*eos_token_id/],
    [
      () => pad([{ input_ids: [1], labels: [1] }, [1]], { pad_token_id: 0 }),
      /rows\[1\] has attention_mask, input_ids\./,
    ],
  ];
  for (const [mistake, message] of mistakes) assert.throws(mistake, message);
  assert.match(
    String(await warningsOf(() => render(qwen, [user("Q")], { max_length: 4 }))),
    /max_length has no effect/,
  );
});

test("a conversation reaches each template in the form that it takes", () => {
  const parts = [{ type: "thinking", thinking: "T" }, { type: "text", text: "A" }, {
    type: "text",
    text: "B",
  }];
  const conversation = readConversation([user("Q"), assistant(parts)]);
  const loop = (body) => `{% for m in messages %}${body};{% endfor %}`;
  const expected = [
    ["Q;AB;", loop("{{ m.content }}")],
    ["Q;TAB;", loop("{{ m.thinking }}{{ m.content }}")],
    ["Q;TAB;", loop("{{ m.reasoning_content }}{{ m.content }}")],
    ["[Q];[T][A][B];", loop("{% for p in m.content %}[{{ p.text }}{{ p.thinking }}]{% endfor %}")],
    ["Q;A-B;", loop("{{ m.content if m.content is string else m.content | join('-', attribute='text') }}")],
  ];
  for (const [text, chat_template] of expected) {
    assert.equal(render(qwen, conversation, { chat_template }).text, text);
  }
  assert.equal(
    decode(qwen, applyChatTemplate(qwen, conversation, { chat_template: expected[0][1] }).input_ids),
    "Q;AB;",
  );
});

test("null content stays null only for a template that takes it", () => {
  const conversation = readConversation([user("Q"), { ...calling({ port: "Oban" }), content: null }]);
  const calls = "{% for c in m.tool_calls %}{{ c.function.arguments | tojson }}{% endfor %}";
  for (
    const body of [
      `{{ m.content }}${calls}`,
      `{% if m.content is none %}${calls}{% else %}{{ m.content }}{% endif %}`,
    ]
  ) {
    const chat_template = `{% for m in messages %}${body}{% endfor %}`;
    assert.equal(render(qwen, conversation, { chat_template }).text, 'Q{"port": "Oban"}');
  }
});
