// Other APIs' bodies, calls with text around them, and images.
import assert from "node:assert/strict";
import { test } from "node:test";
import { applyChatTemplate, decode, readConversation, readRequest, trace } from "../../../lib/mod.ts";
import { assistant, qwen, system, tool, trainedText, user } from "../../support/chat.ts";
import { needsShared, sharedJson, sharedText } from "../../support/inputs.ts";
import { auditRows, rulesOf } from "../../tools/support.ts";

const parameters = { type: "object", properties: { port: { type: "string" } } };
const schema = { name: "tide", description: "Looks it up.", parameters };
const tools = [{ type: "function", function: schema }];
const [oban, hull] = ["Oban", "Hull"].map((port) => ({ name: "tide", arguments: { port } }));
const text = (text, type = "text") => ({ type, text });

/** What every body below stands for. */
const MESSAGES = [
  system("S"),
  user("Q"),
  assistant("Wait.", {
    reasoning_content: "Hm.",
    tool_calls: [oban, hull].map((call) => ({ type: "function", function: call })),
  }),
  tool('{"at": 6}'),
  tool('{"at": 7}'),
  assistant("A"),
];

const BODIES = {
  "Anthropic's": {
    system: [{ ...text("S"), cache_control: { type: "ephemeral" } }],
    tools: [{ name: "tide", description: schema.description, input_schema: parameters }],
    messages: [
      user("Q"),
      assistant([
        { type: "thinking", thinking: "Hm.", signature: "x" },
        text("Wait."),
        { type: "tool_use", id: "a", name: "tide", input: oban.arguments },
        { type: "tool_use", id: "b", name: "tide", input: hull.arguments },
      ]),
      user([
        { type: "tool_result", tool_use_id: "a", content: '{"at": 6}', is_error: false },
        { type: "tool_result", tool_use_id: "b", content: [text('{"at": 7}')] },
      ]),
      assistant([text("A")]),
    ],
  },
  "OpenAI's Responses": {
    instructions: "S",
    tools: [{ type: "function", ...schema }],
    input: [
      { type: "message", role: "user", content: [text("Q", "input_text")] },
      { type: "reasoning", id: "rs", summary: [text("Hm.", "summary_text")] },
      { type: "message", role: "assistant", status: "completed", content: [text("Wait.", "output_text")] },
      { type: "function_call", id: "fc", call_id: "a", name: "tide", arguments: '{"port":"Oban"}' },
      { type: "function_call", call_id: "b", name: "tide", arguments: '{"port":"Hull"}' },
      { type: "function_call_output", call_id: "a", output: '{"at": 6}' },
      { type: "function_call_output", call_id: "b", output: '{"at": 7}' },
    ],
    output: [{ type: "message", role: "assistant", content: [text("A", "output_text")] }],
  },
  "Gemini's": {
    system_instruction: { parts: { text: "S" } },
    tools: [{
      functionDeclarations: [{
        ...schema,
        parameters: { type: "OBJECT", properties: { port: { type: "STRING" } } },
      }],
    }],
    contents: [
      { parts: [{ text: "Q" }] },
      {
        role: "model",
        parts: [
          { text: "Hm.", thought: true },
          { text: "Wait." },
          { functionCall: { name: "tide", args: oban.arguments }, thoughtSignature: "x" },
          { function_call: { name: "tide", args: hull.arguments } },
        ],
      },
      { role: "user", parts: [6, 7].map((at) => ({ functionResponse: { name: "tide", response: { at } } })) },
      { role: "model", parts: [{ text: "A" }] },
    ],
  },
  "ms-swift's": {
    tools: JSON.stringify(tools),
    messages: [
      system("S"),
      user("Q"),
      assistant("<think>\nHm.\n</think>\n\nWait."),
      ...[oban, hull].map((call) => ({ role: "tool_call", content: JSON.stringify(call) })),
      ...[6, 7].map((at) => ({ role: "tool_response", content: `{"at": ${at}}` })),
      assistant("A"),
    ],
  },
  "LLaMA-Factory's, with reasoning and tags around the calls": {
    system: "S",
    tools: JSON.stringify([schema]),
    conversations: [
      { from: "human", value: "Q" },
      {
        from: "function_call",
        value: `<think>\nHm.\n</think>\n\nWait.\n<tool_call>\n${JSON.stringify([oban, hull])}\n</tool_call>`,
      },
      ...[6, 7].map((at) => ({ from: "observation", value: `{"at": ${at}}` })),
      { from: "gpt", value: "A" },
    ],
  },
};

for (const [name, body] of Object.entries(BODIES)) {
  test(`a body that is ${name} gives the prompt of the plain messages, with no warning`, async () => {
    const { exported, findings } = await auditRows([body]);
    const expected = applyChatTemplate(qwen, MESSAGES, { tools, tokenize: false });
    assert.equal(decode(qwen, exported[0].input_ids), expected);
    assert.deepEqual(findings.filter(({ rule }) => !/repair|stored/.test(rule)), []);
    const { conversation, options } = readRequest(qwen, body);
    assert.deepEqual(trace(qwen, conversation, options).labels, exported[0].labels);
  });
}

test("a request with only a string in it opens a reply, and says how long that may be", () => {
  const bodies = [
    { model: "m", input: "Q", max_output_tokens: 9 },
    { model: "m", contents: "Q", generationConfig: { maxOutputTokens: 9 } },
  ];
  for (const body of bodies) {
    const { conversation, options, max_tokens } = readRequest(qwen, body);
    assert.equal(
      trace(qwen, conversation, options).text,
      "<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n",
    );
    assert.equal(max_tokens, 9);
  }
});

test("a table's columns input and contents are not taken for a request", () => {
  for (const row of [{ input: "Q", target: "A" }, { title: "T", contents: "Text" }]) {
    assert.throws(() => readConversation(row), /no known shape/);
  }
  assert.throws(
    () => readConversation({ input: [{ type: "web_search_call" }] }),
    /input\[0\].*"web_search_call"/,
  );
});

test("a call that joins a reply keeps its own flag", () => {
  const call = { role: "tool_call", content: JSON.stringify(oban), loss: false };
  const trained = trainedText(trace(qwen, readConversation([user("Q"), assistant("Wait."), call]))).join();
  assert.ok(trained.includes("Wait.") && !trained.includes("Oban"), trained);
});

test("Gemini's client library has the system message, the tools and the limit in config", () => {
  const config = {
    system_instruction: "S",
    tools: [{ function_declarations: [schema] }],
    max_output_tokens: 9,
  };
  const body = { model: "m", contents: "Q", config };
  assert.equal(
    trace(qwen, readConversation(body)).text,
    trace(qwen, [system("S"), user("Q")], { tools }).text,
  );
  assert.equal(readRequest(qwen, body).max_tokens, 9);
});

test("placeholders are counted against images, as tags and as parts", async () => {
  const rules = async (content, columns) =>
    rulesOf(await auditRows([{ messages: [user(content), assistant("A")], ...columns }]))
      .filter((rule) => /media|placeholder|dropped/.test(rule));
  const note = "media-not-audited";
  assert.deepEqual(await rules("<image><image>Q", { images: ["a", "b"] }), [note]);
  assert.deepEqual(await rules("<image>Q", { images: ["a", "b"] }), ["placeholder-count", note]);
  assert.deepEqual(await rules("Q", { image: "a" }), ["placeholder-missing", note]);
  assert.deepEqual(await rules("<video>Q", { videos: ["a"], images: [] }), [note]);
  assert.deepEqual(await rules([{ type: "image" }, text("Q")], { images: ["a"] }), [note]);
  assert.deepEqual(await rules([{ type: "image" }, text("Q")]), ["placeholder-count"]);
  assert.deepEqual(await rules([{ type: "image_url", image_url: { url: "a" } }, text("Q")]), [note]);
});

test("the same text about another image is no duplicate", async () => {
  const rows = ["a", "b", "a"].map((image) => ({ instruction: "<image>Q", output: "A", images: [image] }));
  const { findings } = await auditRows(rows);
  assert.deepEqual(findings.filter(({ rule }) => rule === "duplicate").map(({ row }) => row), [2]);
});

const READING_CASES = [
  ...["empty-instruction", "call-after-reasoning", "swift-roles", "gemini-row", "anthropic-tool-use"],
  ...["responses-body", "thinking-part", "rejected-holds-control-token", "pair-alike"],
  ...["pair-merges-with-prompt", "images-column"],
];

test("the reported cases of reading have their right values", needsShared, async () => {
  for (const id of READING_CASES) {
    const { row, expect, template, template_file } = sharedJson("cases/rows.json").find((one) =>
      one.id === id
    );
    const chat_template = template_file ? sharedText("templates/templates", template_file) : template;
    const traced = trace(qwen, readConversation(row), { chat_template });
    const trained = trainedText(traced).join("|");
    for (const wanted of expect.text_has ?? []) assert.ok(traced.text.includes(wanted), id);
    for (const wanted of expect.trained_has ?? []) assert.ok(trained.includes(wanted), id);
    for (const unwanted of expect.trained_lacks ?? []) assert.ok(!trained.includes(unwanted), id);
    const { findings } = await auditRows([row], { chat_template });
    const isFlagged = findings.some(({ severity }) => severity !== "note");
    if (expect.flagged || expect.clean) assert.equal(isFlagged, Boolean(expect.flagged), id);
    for (const word of expect.mentions ?? []) {
      assert.ok(findings.some(({ message }) => message.includes(word)), id);
    }
  }
});
