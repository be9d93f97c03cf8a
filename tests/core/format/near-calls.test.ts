// A call that is nearly right gets its real problem, and a guess that stays out of the message.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parseResponse } from "../../../lib/mod.ts";
import { qwen } from "../../support/chat.ts";
import { ROOT } from "../../support/inputs.ts";
import { JSON_CALLS } from "./declared.ts";

const parameters = { type: "object", properties: { port: { type: "string" }, days: { type: "integer" } } };
const tools = [{ type: "function", function: { name: "get_tide", parameters } }];
const MEANT = { type: "function", function: { name: "get_tide", arguments: { port: "Oban", days: 2 } } };
const JSON_TEXT = JSON.stringify(MEANT.function);
const tagged = (text) => `<tool_call>\n${text}\n</tool_call>`;
const XML =
  "<function=get_tide>\n<parameter=port>\nOban\n</parameter>\n<parameter=days>\n2\n</parameter>\n</function>";
const xml = { chat_template: readFileSync(`${ROOT}/data/samples/templates/tools-xml.jinja`, "utf8") };
const parse = (text, options) => parseResponse(qwen, text, { tools, ...options });

const NEAR = [
  [`<think>\nI will look.\n${tagged(JSON_TEXT)}`, "call_in_reasoning"],
  [`<think>\n${tagged(JSON_TEXT)}\n</think>\n\n`, "call_in_reasoning"],
  [`<think>\n${tagged(JSON_TEXT.slice(0, -1))}`, "call_in_reasoning"],
  [`<tool_call>\n${JSON_TEXT}`, "bad_call", /lacks its closing marker/],
  [tagged(JSON_TEXT.slice(0, -1)), "bad_call", /JSON is not valid/],
  [tagged(JSON_TEXT.replace("2}", "2,}")), "bad_call", /JSON is not valid/],
  [tagged(JSON_TEXT.replace("arguments", "parameters")), "bad_call", /names of its fields/],
  [tagged('{"name": "get_tide", "port": "Oban", "days": 2}'), "bad_call"],
  [tagged(XML), "bad_call", /another format/],
  [JSON_TEXT, "bad_call"],
  ["```json\n" + JSON_TEXT + "\n```", "bad_call"],
  ['[get_tide(port="Oban", days=2)]', "bad_call"],
  ["```\n" + tagged(JSON_TEXT) + "\n```", "quoted_call"],
  [tagged(JSON_TEXT.replace("get_tide", "functions.getTide")), "undeclared_tool"],
  [tagged(JSON_TEXT.replace("days", "dayz")), "bad_arguments"],
  [tagged(JSON_TEXT), "bad_call", /markers/, xml],
  [`<call>${JSON_TEXT.slice(0, -1)}</call>`, "bad_call", /JSON is not valid/, {
    response_template: JSON_CALLS,
    prefix: "",
  }],
  [`<think>${tagged(JSON_TEXT)}`, "call_in_reasoning", /./, { response_template: JSON_CALLS, prefix: "" }],
];

for (const [text, kind, wording = /./, options] of NEAR) {
  test(`${kind}: ${JSON.stringify(text)}`, () => {
    const { message, problems: [found] } = parse(`${text}<|im_end|>`, options);
    assert.deepEqual([found.kind, found.likely_call], [kind, MEANT]);
    assert.match(found.message, wording);
    assert.doesNotMatch(found.message, /max_new_tokens/);
    assert.notDeepEqual(message.tool_calls, [MEANT]);
  });
}

test("no call is guessed from a cut one, from reasoning that goes on, or for an unknown name", () => {
  const cases = [
    ['<tool_call>\n{"name": "get_tide", "arguments": {"port": "Ob', "cut_call"],
    [`<think>\n${tagged(JSON_TEXT)}\nOr rather`, "cut_reasoning"],
    ["<think>\nIt is six.<|im_end|>", "unclosed_reasoning"],
    [`${tagged(JSON_TEXT.replace("get_tide", "delete"))}<|im_end|>`, "undeclared_tool"],
    [`<think>\n${tagged(JSON_TEXT)}\n</think>\n\nNo need.<|im_end|>`, undefined],
  ];
  for (const [text, kind] of cases) {
    const [found] = parse(text).problems;
    assert.deepEqual([found?.kind, found?.likely_call], [kind, undefined]);
  }
});

test("without a stop token, reasoning that ends in a call may have been cut, and the call is offered", () => {
  const [found] = parse(`<think>\n${tagged(JSON_TEXT)}`).problems;
  assert.deepEqual([found.kind, found.likely_call], ["cut_reasoning", MEANT]);
});
