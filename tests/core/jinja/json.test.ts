import assert from "node:assert/strict";
import { test } from "node:test";
import { parseJson, stringifyJson } from "../../../lib/core/jinja/json.ts";
import { render } from "../../../lib/core/jinja/render.ts";

test("what JSON.parse loses survives a round trip and a spread", () => {
  for (
    const text of [
      "[1.0]",
      "[-0.0,1e+22]",
      "[12345678901234567891]",
      "[NaN,-Infinity]",
      '{"b":1,"10":2,"2":3}',
      '{"__proto__":[1.0]}',
    ]
  ) {
    assert.equal(stringifyJson(parseJson(`\ufeff ${text}\r\n`)), text);
  }
  const x = { ...parseJson('{"10": 1.0, "2": 2}'), a: 3 };
  assert.equal(render("{{ x | tojson }}", { x }).text, '{"10": 1.0, "2": 2, "a": 3}');
});

test("ordinary JSON reads and writes as JavaScript's does", () => {
  const value = { a: [1, 0.5, 'é\n"1.0"', null, true, {}, []] };
  assert.deepEqual(parseJson(JSON.stringify(value)), value);
  assert.equal(stringifyJson(value, 2), JSON.stringify(value, null, 2));
});

test("an error names the line, the column and the remedy", () => {
  const errors = [
    ["[1,\n ]", /line 2, column 2.*last comma/],
    ["{'a': 1}", /column 2.*double quotes/],
    ["[True]", /Python's spelling/],
    ['["a\nb"]', /column 4.*line break/],
    ['{"a": ', /ends early/],
    ["[".repeat(501) + "]".repeat(501), /limit of 500/],
  ];
  for (const [text, message] of errors) {
    assert.throws(() => parseJson(text), { name: "SyntaxError", message });
  }
});
