import assert from "node:assert/strict";
import { test } from "node:test";
import { applyChatTemplate, decode, trace } from "../../../lib/mod.ts";
import { seeded } from "../../support/random.ts";
import { assistant, calling, qwen, system, tool, user } from "../../support/chat.ts";
import { auditRows, auditText } from "../../tools/support.ts";

const from = (from, value) => ({ from, value });
const schema = { name: "tide", parameters: { port: "string" } };
const tools = [{ type: "function", function: schema }];
const call = { name: "tide", arguments: { port: "Oban" } };
const withTool = [user("Q"), calling(call.arguments), tool("R"), assistant("A")];

/** A row, and the messages and options that it stands for. */
const SHAPES = {
  "Alpaca with no input": [{ instruction: "Q", input: "", output: "A" }, [user("Q"), assistant("A")]],
  "Alpaca with input, system and history": [
    { system: "S", history: [["q", "a"]], instruction: "Q", input: "I", output: "A" },
    [system("S"), user("q"), assistant("a"), user("Q\nI"), assistant("A")],
  ],
  "Alpaca from a spreadsheet": [{ "Instruction ": "Q", Input: null, Output: 42 }, [
    user("Q"),
    assistant("42"),
  ]],
  "prompt and completion": [{ prompt: "Q", completion: "A" }, [user("Q"), assistant("A")]],
  "a bare list": [[user("Q"), assistant("A")], [user("Q"), assistant("A")]],
  "messages stored as a string": [{ messages: JSON.stringify([user("Q"), assistant("A")]) }, [
    user("Q"),
    assistant("A"),
  ]],
  "ShareGPT with tools": [
    {
      conversations: [
        from("Human", "Q"),
        from("function_call", JSON.stringify(call)),
        from("observation", "R"),
        from("GPT", "A"),
      ],
      tools: JSON.stringify([schema]),
    },
    withTool,
    { tools },
  ],
  "OpenAI's with null content": [
    { messages: [user("Q"), { ...withTool[1], content: null }, ...withTool.slice(2)], tools },
    withTool,
    { tools },
  ],
  "OpenAI's older function_call": [
    {
      messages: [
        user("Q"),
        { role: "assistant", function_call: call },
        { role: "function", content: "R" },
        assistant("A"),
      ],
      functions: [schema],
    },
    withTool,
    { tools },
  ],
  "content parts": [
    {
      messages: [
        user([{ type: "text", text: "Q" }, { type: "text", text: "?" }]),
        assistant([{ type: "reasoning", value: "T" }, { type: "tool_call", value: JSON.stringify(call) }]),
      ],
    },
    [user("Q?"), { ...calling(call.arguments), reasoning_content: "T" }],
  ],
  "a row's own template variables": [
    { messages: [user("Q"), assistant("A")], chat_template_kwargs: { mood: "calm" } },
    [user("Q"), assistant("A")],
    { mood: "calm", chat_template: "{{ mood }}{% for m in messages %}{{ m.content }}{% endfor %}" },
  ],
};

for (const [name, [row, messages, options = {}]] of Object.entries(SHAPES)) {
  test(`${name} becomes the conversation that it stands for`, async () => {
    const { exported } = await auditRows([row], { chat_template: options.chat_template });
    assert.deepEqual(exported[0].input_ids, applyChatTemplate(qwen, messages, options).input_ids);
  });
}

const trainedText = ({ exported: [{ labels }] }) => decode(qwen, labels.filter((id) => id >= 0));
const LAST = "<think>\n\n</think>\n\nB<|im_end|>";

test("replies in the prompt, with weight 0, or before the last are not trained", async () => {
  const [history, last] = [[user("Q"), assistant("A"), user("R")], assistant("B")];
  const messages = [...history, last];
  assert.equal(trainedText(await auditRows([{ messages }])), `A<|im_end|>${LAST}`);
  assert.equal(trainedText(await auditRows([{ messages }], { train_on: "last" })), LAST);
  assert.equal(trainedText(await auditRows([{ prompt: history, completion: [last] }])), LAST);
  assert.equal(
    trainedText(await auditRows([{ messages: messages.with(1, assistant("A", { weight: 0 })) }])),
    LAST,
  );
});

test("a template that loops over content parts is given parts", async () => {
  const chat_template =
    "{% for m in messages %}{% for p in m.content %}{{ p.text }}{% endfor %}<|im_end|>{% endfor %}";
  const { exported } = await auditRows([{ prompt: "Q", completion: "A" }], { chat_template });
  assert.equal(decode(qwen, exported[0].input_ids), "Q<|im_end|>A<|im_end|>");
});

test("numbers in tool arguments reach the prompt as Python writes them", async () => {
  const given = '{"b": 1.0, "10": 12345678901234567891, "2": null}';
  const { exported } = await auditText(
    JSON.stringify({ messages: [user("Q"), calling("X")] }).replace('"X"', given),
  );
  assert.ok(decode(qwen, exported[0].input_ids).includes(given));
});

test("what cannot be understood is named, and never read as empty", async () => {
  const rows = [
    [{ instruction: "Q", output: null }, /output is null/],
    [{ prompt: "Q", chosen: "A" }, /rejected is missing.*preference pair/],
    [{ question: "Q", chosen: "A", rejected: "B" }, /--column question=prompt/],
    [{ prompt: "[{'role': 'user', 'content': 'Q'}]", completion: "A" }, /as Python prints it/],
    [{ messages: [user("Q"), { role: "assistant", text: "A" }] }, /messages\[1\]\.content is missing/],
    [{ messages: [user("Q"), assistant({ answer: "A" })] }, /messages\[1\]\.content is an object/],
    [{ messages: [{ content: "Q" }] }, /messages\[0\]\.role is missing/],
    [{ conversations: [from("function_call", "tide()")] }, /"tide\(\)", where a tool call/],
    [{ messages: [user("Q")], tools: "[{" }, /tools is "\[\{"/],
    [{ data: [{ prompt: "Q" }] }, /"data".*save that list alone/],
    [7, /The row is 7/],
  ];
  const { findings, usable_rows } = await auditRows([
    { instruction: "Q", output: "A" },
    ...rows.map(([row]) => row),
  ]);
  assert.equal(usable_rows, 1);
  rows.forEach(([, message], i) => assert.match(findings[i].message, message));
});

test("the export equals trace's IDs and labels, cut and sanitised alike", async () => {
  const random = seeded(6);
  const words = ["tide", " ", "\n", "é", "🚣🏽", "潮", "<|im_end|>", "<think>", "</think>", "12", "'s"];
  const conversations = Array.from(
    { length: 60 },
    () =>
      Array.from(
        { length: 2 + random.below(4) },
        (_, i) => (i % 2 ? assistant : user)(random.text(words, 8)),
      ),
  );
  const settings = [{}, { max_length: 20 }, { sanitize_control_tokens: true }, { train_on: "last" }];
  for (const truncation_side of ["right", "left"]) {
    const tokenizer = { ...qwen, truncation_side };
    for (const options of settings) {
      const { exported } = await auditRows(conversations, { tokenizer, ...options });
      const traces = trace(tokenizer, conversations, { ...options, truncation: "max_length" in options });
      assert.deepEqual(
        exported,
        traces.map(({ input_ids, attention_mask, labels }) => ({ input_ids, attention_mask, labels })),
      );
    }
  }
});
