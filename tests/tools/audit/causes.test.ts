// The many forms of one fault, the look-alikes that are none, and remedies that fit the cause.
import assert from "node:assert/strict";
import { test } from "node:test";
import { argumentProblem } from "../../../lib/core/messages/tool-schema.ts";
import { findIgnored, parseJson } from "../../../lib/mod.ts";
import { assistant, calling, qwen, system, tool, user } from "../../support/chat.ts";
import { auditRows, fixRows } from "../support.ts";

const ask = user("Name a knot.");
const chatml = (body = "{{ m.content }}") =>
  `{% for m in messages %}<|im_start|>{{ m.role }}\n${body}<|im_end|>{{ '\n' }}{% endfor %}` +
  "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

async function faultsOf(row, options) {
  const { findings } = await auditRows([Array.isArray(row) ? { messages: row } : row], options);
  return findings.filter(({ severity }) => severity !== "note");
}
const rulesIn = async (row, options) => (await faultsOf(row, options)).map(({ rule }) => rule);

test("loose schemas are read as they are meant", () => {
  const of = (x, more) => ({ type: "dict", properties: { x }, ...more });
  const cases = [
    [of({ type: "int" }), "2.0", "2.5"],
    [of({ type: "integer" }), "12345678901234567891", '"7"'],
    [of({ type: "List[str]", items: { type: "STRING" } }), '["a"]', "[1]"],
    [of({ type: "str, optional" }), "null", "1"],
    [of({ type: "string", enum: ["a"], nullable: true }), "null", '"b"'],
    [of({ type: "array", enum: ["a", "b"] }), '["a"]', '["c"]'],
    [of({ type: "string", format: "date", pattern: "(?P<a>" }), '"tomorrow"', "true"],
    [of({ type: "float", minimum: 1, maximum: null, required: null, items: null, enum: null }), "1", "0"],
    [of({ oneOf: [{ type: "number" }, { type: "integer" }] }), "1", '"1"'],
    [of({ $ref: "#/$defs/P" }, { $defs: { P: { required: ["y"] } } }), '{"y": 1}', "{}"],
    [{ x: { type: "bool", description: "Listed bare" } }, "true", '"true"'],
  ];
  for (const [parameters, good, bad] of cases) {
    const check = (json) => argumentProblem({ parameters }, parseJson(`{"x": ${json}}`));
    assert.equal(check(good), undefined, JSON.stringify(parameters));
    assert.match(check(bad), /"x/, JSON.stringify(parameters));
  }
  assert.match(
    argumentProblem({ parameters: of({ required: true }) }, {}),
    /lacks the required argument "x"/,
  );
  assert.match(argumentProblem({ parameters: of({}), required: ["x"] }, {}), /lacks/);
  assert.match(argumentProblem({ parameters: of({}) }, { y: 1 }), /"y", which the tool does not declare/);
  assert.equal(argumentProblem({ parameters: of({}, { additionalProperties: true }) }, { y: 1 }), undefined);
});

test("a schema that cannot be followed gives no verdict", () => {
  const ring = { $ref: "#/properties/x" };
  for (
    const x of [ring, { allOf: [ring, ring] }, { $ref: "other.json#/a" }, { type: "Callable" }, null, "text"]
  ) {
    assert.equal(argumentProblem({ parameters: { type: "object", properties: { x } } }, { x: 1 }), undefined);
  }
});

test("each form of a broken reply is found", async () => {
  const cases = [
    ["think-unclosed", "Let me see. <think>A loop"],
    ["think-unclosed", "[THINK]A loop"],
    ["think-doubled", "<think>a</think>\n<think>b</think>A hitch."],
    ["think-doubled", "<think>a</think></think>A hitch."],
    ["think-doubled", "<think><think>a</think>A hitch."],
    ["think-unclosed", "</think>A hitch.\n<think>A loop"],
    ["think-unclosed", "<|begin_of_thought|>\nA loop"],
    ["foreign-stop-token", "42<|eot_id|>And now"],
    ["foreign-stop-token", "A hitch<|EOT|>"],
    ["foreign-stop-token", "A hitch [EOS]"],
    ["inline-call-broken", '{"name": "tide"}\n</tool_call>'],
    ["inline-call-broken", '<tool_call>\n"name": "tide"}\n</tool_call>'],
    ["inline-call-broken", "Let me look. <tool_call>"],
    ["reasoning-without-answer", "<think>\nA loop.\n</think>\n\n"],
    ["foreign-stop-token", "A hitch.<end_of_turn>\n"],
    ["foreign-stop-token", "It is <s>old</s>.</s>"],
    ["foreign-stop-token", "A hitch.</s> And now"],
    ["inline-call-broken", '<tool_call>{"name": "tide"}'],
    ["inline-call-broken", '<tool_call>\n{"arguments": {}}\n</tool_call>'],
  ];
  for (const [rule, text] of cases) {
    assert.deepEqual(await rulesIn([ask, assistant(text)], { chat_template: chatml() }), [rule], text);
  }
  assert.deepEqual(await rulesIn([ask, assistant("A hitch.", { reasoning_content: "<think>Hm." })]), [
    "think-doubled",
  ]);
  const inline = assistant('<tool_call>\n{"name": "moon", "arguments": {}}\n</tool_call>');
  assert.deepEqual(await rulesIn({ messages: [ask, inline], tools: [{ name: "tide" }] }), [
    "tool-not-declared",
  ]);
});

test("text that only looks like a marker is no finding", async () => {
  const texts = [
    "Was: <s>old</s>",
    '<s class="a">very\n<b>old</b></s>',
    "Llama ends a turn with <|eot_id|> and goes on.",
    "```\nprompt + </s>\n<think>\n<tool_call>\n```",
    "A call stands between <tool_call> and </tool_call> tags.",
    "Use the <tool_call></tool_call> tags.",
    "The opening tag is <tool_call>",
    'I use `<tool_call>{...}</tool_call>`.\n<tool_call>\n{"name": "tide"}\n</tool_call>',
    "<think>\nI write ``` to start code.\n</think>\n\n```py\nx\n```",
    "<think>\nOn tags.\n</think>\n\nIt ends with </think> each time.",
    "Like so: ```python\nprompt + </s>\n```",
    "Reason between <think> and </think> tags first.",
    "<tool_call>\n<function=tide>\n</function>\n</tool_call>",
  ];
  for (const text of texts) {
    assert.deepEqual(await rulesIn([ask, assistant(text)], { chat_template: chatml() }), [], text);
  }
});

test("parallel calls need a result each, if the results have IDs", async () => {
  const both = assistant("", {
    tool_calls: [...calling({}, "a").tool_calls, ...calling({}, "b").tool_calls],
  });
  const [a, b] = ["a", "b"].map((tool_call_id) => tool("06:10", { tool_call_id }));
  const end = assistant("At six.");
  assert.deepEqual(await rulesIn([ask, both, a, end]), ["call-without-result"]);
  for (const results of [[b, a], [tool("06:10, 18:30")], [user("<tool_response>\n6\n</tool_response>")]]) {
    assert.deepEqual(await rulesIn([ask, both, ...results, end]), []);
  }
});

test("results that have only a name answer a call each", async () => {
  const turn = (role, ...parts) => ({ role, parts });
  const [tide, moon] = ["tide", "moon"].map((name) => ({ functionResponse: { name, response: {} } }));
  const calls = ["tide", "moon"].map((name) => ({ functionCall: { name, args: {} } }));
  const row = (...results) => ({
    contents: [
      turn("user", { text: "Q" }),
      turn("model", ...calls),
      turn("user", ...results),
      turn("model", { text: "A" }),
    ],
  });
  assert.match((await faultsOf(row(tide)))[0].message, /"moon" .* has no result/);
  assert.deepEqual(await rulesIn(row(moon, tide)), []);
});

test("a field of reasoning is checked for tags too, and so is the content beside it", async () => {
  const cases = [
    [["think-doubled"], "A hitch.", "Hm.\n</think>"],
    [["think-doubled"], "A hitch.\n</think>", "Hm."],
    [["foreign-stop-token"], "A hitch.", "Hm.</s>"],
    [[], "It ends with </think>, always.", 'They ask about "</think>".'],
  ];
  for (const [rules, content, reasoning_content] of cases) {
    assert.deepEqual(await rulesIn([ask, assistant(content, { reasoning_content })]), rules, content);
  }
});

test("columns that TRL fails on or leaves out are told of, until fix has written them", async () => {
  const [good, bad] = [assistant("A hitch."), assistant("A spoon.")];
  const cases = [
    [{ prompt: ask.content, messages: [ask, good] }, /prompt in place of messages/],
    [
      { prompt: ask.content, chosen: [ask, good], rejected: [ask, bad] },
      /prompt is "Name a knot.", and TRL fails/,
    ],
    [{ prompt: [ask], chosen: good, rejected: bad }, /chosen is an object/],
    [{ prompt: [ask], completion: good.content }, /completion is "A hitch."/],
    [{ messages: JSON.stringify([ask, good]) }, /messages is "\[/],
    [{ system: "Be brief.", messages: [ask, good] }, /column system .* TRL leaves it out/],
  ];
  for (const [row, says] of cases) {
    const { findings } = await auditRows([row]);
    assert.deepEqual(findings.map(({ rule }) => rule), ["stored-for-own-trainer"]);
    assert.match(findings[0].message, says);
    assert.deepEqual((await auditRows((await fixRows([row])).rows)).findings, []);
  }
});

test("a pair of strings that both start with their prompt is found", async () => {
  const pair = (prompt) => ({ prompt, chosen: `${prompt} A hitch.`, rejected: `${prompt} A spoon.` });
  assert.deepEqual(await rulesIn(pair("Name a knot for a sail.")), ["pair-prompts-differ"]);
  assert.deepEqual(await rulesIn(pair("Hello!")), []);
});

test("whitespace that the template writes before a reply is not the row's fault", async () => {
  const chat_template = chatml("{{ '\\n' if m.role == 'assistant' }}{{ m.content }}");
  assert.deepEqual(await rulesIn([ask, assistant("A hitch.")], { chat_template }), [
    "generation-prompt-mismatch",
  ]);
});

test("fix is not the remedy for an image that the template cannot take", async () => {
  const [{ remedy }] = await faultsOf([
    user([{ type: "image", url: "a.png" }, { type: "text", text: "Q" }]),
    assistant("A"),
  ]);
  assert.match(remedy, /takes only text/);
});

test("lost reasoning gets the remedy for its cause", async () => {
  const reasoned = (field) => assistant("A hitch.", { [field]: "Hm." });
  const cases = [
    [[ask, reasoned("reasoning")], {}, /Rename reasoning to reasoning_content/],
    [[ask, reasoned("reasoning_content"), ask, assistant("No.")], {}, /--split-replies/],
    [[ask, reasoned("reasoning")], { chat_template: chatml() }, /writes no reasoning/],
  ];
  for (const [messages, options, remedy] of cases) {
    const { summary, findings } = await auditRows([{ messages }], options);
    for (const list of [summary, findings]) {
      assert.match(list.find(({ rule }) => rule === "reasoning-dropped").remedy, remedy);
    }
  }
});

test("a null that the template prints is named as repaired", async () => {
  const chat_template = chatml("{{ m.content }}{{ m.tool_calls|tojson if m.tool_calls }}");
  const faults = await faultsOf([ask, { ...calling({}), content: null }], { chat_template });
  assert.match(
    faults.find(({ rule }) => rule === "stored-row-differs").message,
    /null content made empty in messages\[1\]/,
  );
});

test("a fault of the template is told once, and only if it touches a row", async () => {
  const rows = ["A hitch.", "A bend.", "A loop."].map((text) => ({ messages: [ask, assistant(text)] }));
  const tokenizer = { ...qwen, stops: { ids: [151643], file: "generation_config.json" } };
  const report = await auditRows(rows, { tokenizer });
  assert.deepEqual(report.findings.map(({ rule, severity }) => [rule, severity]), [[
    "stop-not-listed",
    "error",
  ]]);
  assert.deepEqual([report.summary[0].rows, report.rows_with_errors], [3, 0]);

  const chat_template = `{% if tools %}<|tools|>{{ tools|tojson }}{% endif %}${chatml()}`;
  assert.deepEqual(await rulesIn([system("Hi."), ...rows[0].messages], { chat_template }), []);
  assert.ok(
    (await rulesIn({ ...rows[0], tools: [{ name: "tide" }] }, { chat_template })).includes("marker-split"),
  );
});

test("an image part counts as left out only if the template writes nothing for it", () => {
  const content = [{ type: "image_url", image_url: { url: "knot.png" } }, { type: "text", text: "What?" }];
  const ignoredWith = (placeholder) => {
    const body = `{% for p in m.content %}{{ p.text if p.type == 'text' else '${placeholder}' }}{% endfor %}`;
    return findIgnored(qwen, [user(content)], { chat_template: chatml(body) }).map(({ path }) => path);
  };
  assert.deepEqual(ignoredWith("<image>"), []);
  assert.deepEqual(ignoredWith(""), ["messages[0].content[0]"]);
});
