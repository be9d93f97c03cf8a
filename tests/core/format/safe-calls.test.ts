// The manual says to run a call if `problems` is empty. These are the replies for which it must not be.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parseResponse, readConversation, render } from "../../../lib/mod.ts";
import { stringifyJson } from "../../../lib/core/jinja/json.ts";
import { assistant, qwen, user } from "../../support/chat.ts";
import { ROOT } from "../../support/inputs.ts";
import { bert, JSON_CALLS } from "./declared.ts";

const properties = {
  port: { type: "string", enum: ["Oban", "Brest"] },
  depth: { type: "number", minimum: 0 },
  marks: { type: "array" },
};
const parameters = { type: "object", properties, required: ["port"] };
const tools = [{ type: "function", function: { name: "tide", description: "Tides.", parameters } }];
const sample = (name) => readFileSync(`${ROOT}/data/samples/templates/tools-${name}.jinja`, "utf8");

const json = (given, name = "tide") => `{"name": "${name}", "arguments": ${given}}`;
const call = (given, name) => `<tool_call>\n${json(given, name)}\n</tool_call>`;
const CALL = call('{"port": "Oban"}');
const parse = (text, options) => parseResponse(qwen, `${text}<|im_end|>`, { tools, ...options });
const kindsOf = ({ problems }) => problems.map(({ kind }) => kind);

test("a call is checked against the tools, in a learnt format and in a declared one", () => {
  const response_template = JSON_CALLS;
  for (
    const [given, name, kind, says] of [
      ['{"port": "Oban"}', "tides", "undeclared_tool", /calls "tides".*include "tide"/],
      ['{"port": "Oban"}', "constructor", "undeclared_tool", /calls "constructor"/],
      ["{}", "tide", "bad_arguments", /lacks the required argument "port"/],
      ['{"port": "Cork"}', "tide", "bad_arguments", /"Cork" for "port", which is none of/],
      ['{"port": "Oban", "depth": -1.0}', "tide", "bad_arguments", /minimum/],
      ['{"port": "Oban", "depth": NaN}', "tide", "bad_arguments", /NaN for "depth"/],
      [
        '{"port": "Oban", "force": true}',
        "tide",
        "bad_arguments",
        /"force", which the tool does not declare/,
      ],
    ]
  ) {
    for (
      const result of [
        parse(`${CALL}\n${call(given, name)}`),
        parseResponse({ ...bert, chat_template: null }, `<call>${json(given, name)}</call>`, {
          tools,
          response_template,
        }),
      ]
    ) {
      assert.deepEqual(kindsOf(result), [kind], given);
      assert.match(result.problems[0].message, says);
    }
  }
  assert.deepEqual(kindsOf(parse(CALL)), []);
  for (const none of [undefined, null, []]) {
    assert.deepEqual(kindsOf(parse(CALL, { tools: none })), ["undeclared_tool"]);
  }
});

const QUOTINGS = [
  "Like this:\n```\nCALL\n```",
  "```xml\r\nCALL\r\n```\r\nThat is all.",
  "Never closed:\n~~~\n\nCALL",
  "````md\n```\nCALL\n```\n````",
  "1. ```\n   CALL\n   ```",
  "Like this: ```\n\nCALL\n```",
  "Write `CALL` to call it.",
  "``CALL``",
  'The page said "CALL".',
  "The page said:\n> CALL",
  "Like this:\n\n    CALL",
  "<pre>\nCALL\n</pre>",
  "A reply such as CALL would ask for the tide.",
  "Well. <think>\nCALL\n",
];

test("a call that is only quoted stays in content, and is named", () => {
  for (
    const [chat_template, one] of [
      [undefined, CALL],
      [sample("xml"), "<call=tide><arg=port>Oban</arg></call>"],
      [sample("python"), "<|python_tag|>[tide(port='Oban')]"],
    ]
  ) {
    for (const text of QUOTINGS.map((quoting) => quoting.replace("CALL", one))) {
      const result = parse(text, { chat_template });
      assert.deepEqual([result.message, kindsOf(result)], [assistant(text), ["quoted_call"]]);
    }
  }
  const declared = `\`\`\`\n<call>${json('{"port": "Oban"}')}</call>`;
  assert.deepEqual(kindsOf(parseResponse(bert, declared, { tools, response_template: JSON_CALLS })), [
    "quoted_call",
  ]);
});

test("code before a call, or in its arguments, does not quote it", () => {
  const fenced = call('{"port": "Oban", "marks": ["```", "`"]}');
  for (
    const before of ["```py\nx = 1\n```", "Run `a` or ``b`c``.", "It`s late.\n", "Use `<code>`:", fenced]
  ) {
    const { message, problems } = parse(`${before}\n${CALL}`);
    assert.deepEqual(
      [message.tool_calls.at(-1).function.arguments, problems],
      [{ port: "Oban" }, []],
      before,
    );
  }
});

test("a call inside reasoning is not a call", () => {
  assert.deepEqual(parse(`<think>\nMaybe ${CALL}\n</think>\n\nNo.`), {
    message: assistant("No.", { reasoning_content: `Maybe ${CALL}` }),
    problems: [],
  });
  const opened = parse(`Maybe:\n${CALL}`, { prefix: "<|im_start|>assistant\n<think>\n" });
  assert.deepEqual([opened.message.tool_calls, kindsOf(opened)], [undefined, ["call_in_reasoning"]]);
  for (const mention of ["`</think>`", "</think>"]) {
    assert.deepEqual(kindsOf(parse(`<think>\nAfter ${mention} comes\n${CALL}`)), ["stray_marker"]);
  }
});

test("a reply that only mentions the end of reasoning is not split there", () => {
  const prompts = [true, false].map((enable_thinking) =>
    render(qwen, [user("Q")], { add_generation_prompt: true, enable_thinking }).text
  );
  for (const text of ["End it with </think> and answer.", "</think> ends it.", "One\n</think>\n\nTwo"]) {
    for (const prefix of [undefined, ...prompts]) {
      const result = parse(text, { prefix });
      assert.deepEqual([result.message, kindsOf(result)], [assistant(text), ["stray_marker"]]);
    }
  }
});

test("2.0 is a plain number, and is rendered again as the model wrote it", () => {
  for (
    const [chat_template, text] of [
      [undefined, call('{"port": "Oban", "depth": 2.0, "marks": [1.0, 1, {"at": 3.0}]}')],
      [sample("python"), "<|python_tag|>[tide(port='Oban', depth=2.0, marks=[1.0, 1, {'at': 3.0}])]"],
    ]
  ) {
    const { message, problems } = parse(text, { chat_template });
    const given = message.tool_calls[0].function.arguments;
    assert.deepEqual([given, problems], [{ port: "Oban", depth: 2, marks: [1, 1, { at: 3 }] }, []]);
    const messages = [user("Q"), { ...message }];
    for (const input of [messages, readConversation({ messages })]) {
      const prompt = render(qwen, input, { chat_template }).text;
      assert.match(prompt, /depth\W+2\.0, \W?marks\W+\[1\.0, 1, \{\Wat\W: 3\.0\}\]/);
    }
    given.depth = 5;
    assert.equal(stringifyJson(given), '{"port":"Oban","depth":5,"marks":[1.0,1,{"at":3.0}]}');
  }
});

test("a parsed reply renders back to what the model wrote", () => {
  const prompt = render(qwen, [user("Q")], { add_generation_prompt: true }).text;
  const ordered = call('{"10": 1.0, "2": "b"}');
  for (const body of ["Aye.", "  indented", ordered, `Looking.\n${CALL}\n${CALL}`]) {
    const raw = `<think>\nhm\n</think>\n\n${body}`;
    assert.equal(render(qwen, [user("Q"), parse(raw).message]).text, `${prompt}${raw}<|im_end|>\n`);
  }
});
