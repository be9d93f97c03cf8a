import assert from "node:assert/strict";
import { test } from "node:test";
import { render } from "../../../lib/core/jinja/render.ts";
import { RUNAWAYS } from "./runaways.ts";

test("a runaway template stops at a stated limit", () => {
  for (const template of RUNAWAYS) {
    assert.throws(
      () => render(template, {}),
      { name: "TemplateError", reason: /limit/ },
      template.slice(0, 200),
    );
  }
});

test("long conversations and messages earn the steps that they need", () => {
  const messages = Array.from({ length: 2000 }, () => ({ role: "user", content: "a" }));
  const searching =
    "{% for m in messages %}{% for other in messages if other.role == 'x' %}{% endfor %}.{% endfor %}";
  assert.equal(render(searching, { messages }).text.length, 2000);
  const content = "wave\n".repeat(2_000_000);
  assert.equal(render("{{ content | trim | tojson }}", { content }).text, JSON.stringify(content.trim()));
});

test("a template reaches no JavaScript property", () => {
  for (const subject of ["d", "xs", "'a'", "1", "range", "namespace()"]) {
    for (const name of ["constructor", "__proto__", "toString", "kind", "input", "call"]) {
      assert.equal(
        render(`{{ (${subject}).${name} }}{{ (${subject})['${name}'] }}{{ ${name} }}`, { d: {}, xs: [] })
          .text,
        "",
      );
    }
  }
});

test("variables that are not plain data are refused by path", () => {
  const cycle = {};
  cycle.self = cycle;
  for (
    const [x, reason] of [[[() => 1], /x\[0\] is a function/], [
      { a: new Date() },
      /x\.a is an instance of Date/,
    ], [cycle, /x\.self is x again/]]
  ) {
    assert.throws(() => render("{{ x }}", { x }), { reason });
  }
});
