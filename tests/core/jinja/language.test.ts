import assert from "node:assert/strict";
import { test } from "node:test";
import { parseJson } from "../../../lib/core/jinja/json.ts";
import { render } from "../../../lib/core/jinja/render.ts";
import { agrees, fixture, outcome } from "./support.ts";

test("each probe of the language gives Python's text, or fails where Python does", () => {
  const variables = parseJson(fixture("variables.json"));
  const probes = JSON.parse(fixture("probes.json"));
  assert.ok(probes.length > 300);
  const wrong = probes
    .map((python) => ({ python, ours: outcome(python.template, variables) }))
    .filter(({ python, ours }) => !agrees(ours, python));
  assert.deepEqual(wrong, []);
});

test("what cannot be rendered exactly is refused by name, with its line", () => {
  const refused = {
    "{% include 'a' %}": "'include'",
    "{% import 'a' as a %}": "'import'",
    "{% from 'a' import b %}": "'from'",
    "{% extends 'a' %}": "'extends'",
    "{% autoescape true %}{% endautoescape %}": "'autoescape'",
    "{{ [1, 2] | random }}": "'random'",
    "{{ 'a' | urlize }}": "'urlize'",
    "{{ lipsum() }}": "'lipsum'",
    "{{ range(50) | list | pprint }}": "'pprint'",
    "{{ '&copy;' | striptags }}": "'striptags'",
    "{{ 'a'.encode() }}": "encode",
    "{{ [1] | select }}": "printing a generator",
    "{{ (-8) ** 0.5 }}": "complex number",
    "{{ '\\N{DASH}' }}": "escape",
  };
  for (const [template, name] of Object.entries(refused)) {
    assert.throws(() => render(`\n${template}`, {}), {
      line: 2,
      reason: new RegExp(`${name}.* is not supported`),
    });
  }
});

test("an error points at the line and column of its cause", () => {
  const places = [
    ["a\n  {{ raise_exception('No') }}", 2, 6, /^No$/],
    ["a\r\n\r\n{{ 1 + user.name.first }}", 3, 13, /'user' is undefined/],
    ["{{ 1 +\n 2 + 'a' }}", 2, 4, /unsupported operand/],
    ["{% macro m() %}\n{{ 1 | length }}{% endmacro %}\n{{ m() }}", 2, 8, /no len/],
    ["\n{{ 1 | nope }}", 2, 8, /No filter named 'nope'/],
    ["\n {% if true %}\n", 2, 2, /'if' is never closed/],
    ["{% for x in y %}\n{% endif %}", 2, 1, /expected 'endfor'/],
    ["\n{{ [1, * 2] }}", 2, 8, /unexpected '\*'/],
    ["\n{{ a b }}", 2, 6, /unexpected 'b'/],
    ["\n{{ 'open }}", 2, 4, /never closed/],
  ];
  for (const [template, line, column, reason] of places) {
    const message = new RegExp(`line ${line}, column ${column}`);
    assert.throws(
      () => render(template, {}),
      { name: "TemplateError", line, column, reason, message },
      template,
    );
  }
});
