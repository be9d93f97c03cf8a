// A model's own response_template. The comparison with Python is in e2e/python/responses.test.ts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { parseResponse } from "../../../lib/mod.ts";
import { bert, JSON_CALLS, withCalls } from "./declared.ts";

test("text that Python would raise on, or overwrite, is kept and named", () => {
  const parse = (text) => parseResponse(bert, text, { response_template: JSON_CALLS });
  const kinds = (text) => parse(text).problems.map(({ kind }) => kind);
  assert.deepEqual(parse('Aye.<call>{"na').message, { role: "assistant", content: 'Aye.\n<call>{"na' });
  assert.deepEqual(['<call>{"na', "<call>{]</call>", "<think>hm", "Aye.<end>"].map(kinds), [
    ["cut_call"],
    ["bad_call"],
    ["cut_reasoning"],
    [],
  ]);
  assert.deepEqual(parse("One.<call>{}</call>Two").problems.map(({ kind, text }) => [kind, text]), [[
    "dropped_text",
    "One.",
  ]]);
});

test("a faulty response_template is refused, with its place", () => {
  for (
    const [response_template, message] of [
      [{ ...JSON_CALLS, version: 2 }, /version is 2/],
      [{ fields: JSON_CALLS.fields }, /no start_anchor/],
      [withCalls({ opne: "<a>" }), /fields.tool_calls has no option "opne". Did you mean open/],
      [withCalls({}), /content and tool_calls have no open/],
      [withCalls({ open_pattern: "(?R)" }), /tool_calls.open_pattern is "\(\?R\)"/],
      [withCalls({ open: "<a>", transform: "a {content}" }), /placeholder alone/],
    ]
  ) assert.throws(() => parseResponse(bert, "", { response_template }), message);
});
