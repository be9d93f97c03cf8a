import assert from "node:assert/strict";
import { test } from "node:test";
import { describeTemplate, render } from "../../../lib/core/jinja/render.ts";

function traced(template, variables) {
  const { text, spans } = render(template, variables);
  return spans.map(({ start, end, input, from, to }) =>
    `${text.slice(start, end)}|${input?.path ?? ""}|${from}-${to}`
  );
}

const messages = [{ role: "user", content: "a" }, { role: "assistant", content: "b" }];

test("copies, slices and escapes point at their source", () => {
  assert.deepEqual(traced("<{{ (' ' ~ x) | trim }}", { x: " ab " }), ["<||0-1", "ab|x|1-3"]);
  assert.deepEqual(traced("{{ x | replace('bc', '-') | upper }}", { x: "abcß" }), [
    "A|x|0-1",
    "-|x|1-3",
    "SS|x|3-4",
  ]);
  assert.deepEqual(traced("{{ '?' | replace('?', x) }}", { x: "ab" }), ["ab|x|0-2"]);
  assert.deepEqual(traced("{{ x | tojson }}", { x: ["a\n", 1] }), [
    "[|x|0-0",
    '"|x[0]|0-0',
    "a|x[0]|0-1",
    "\\n|x[0]|1-2",
    '"|x[0]|0-0',
    ", |x|0-0",
    "1|x[1]|0-0",
    "]|x|0-0",
  ]);
});

test("an empty input leaves a zero-length span", () => {
  assert.deepEqual(traced("{{ x + y | trim }}", { x: "", y: "  " }), ["|x|0-0", "|y|2-2"]);
});

test("text knows its turn, also through macros and variables", () => {
  const templates = [
    "[{% for m in messages[:2] %}-{{ m.content }}{% endfor %}]",
    "{% macro f(m) %}-{{ m.content }}{% endmacro %}[{% for m in messages %}{{ f(m) }}{% endfor %}]",
    "{% set ns = namespace(s='[') %}{% for m in messages %}{% set ns.s = ns.s + '-' + m.content %}{% endfor %}{{ ns.s }}]",
  ];
  for (const template of templates) {
    assert.deepEqual(
      render(template, { messages }).spans.map(({ turn }) => turn),
      [-1, 0, 0, 1, 1, -1],
      template,
    );
  }
});

test("input text has the position of the tag that wrote it", () => {
  const { spans } = render("a\r\nb {{ x }}", { x: "c" });
  assert.deepEqual(spans.map(({ line, column }) => [line, column]), [[1, 1], [1, 2], [2, 1], [2, 3]]);
});

test("generation ranges are right inside macros", () => {
  const template = "{% macro f() %}<{% generation %}ab{% endgeneration %}>{% endmacro %}🌊{{ f() }}";
  assert.deepEqual(render(template, {}).generation, [[3, 5]]);
});

test("lookups are reported, present or not", () => {
  const template = "{% for m in messages[1:] %}{{ m.get('thinking') }}{% endfor %}{{ tools }}";
  assert.deepEqual([...render(template, { messages }, { watch: true }).read], [
    "messages",
    "messages[1].thinking",
    "tools",
  ]);
  const { variables, fields, hasGeneration } = describeTemplate(template);
  assert.deepEqual([variables, fields.includes("thinking"), hasGeneration], [
    ["messages", "tools"],
    true,
    false,
  ]);
});
