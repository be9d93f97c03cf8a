import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { parseJson } from "../../../lib/core/jinja/json.ts";
import { render, TemplateError } from "../../../lib/core/jinja/render.ts";
import { needsShared, shared, sharedJson, sharedText } from "../../support/inputs.ts";
import { assertTraced, NOW, variablesOf } from "./support.ts";

const names = () => readdirSync(shared("templates/templates")).map((file) => file.replace(".jinja", ""));
const sourceOf = (name) => sharedText("templates/templates", `${name}.jinja`);

test("real templates give Python's text, errors and generation ranges", needsShared, () => {
  // Continuing a message is the chat layer's work, and is tested there.
  const cases = parseJson(sharedText("templates/conversations.json")).filter((c) =>
    !c.continue_final_message
  );
  let pairs = 0;
  for (const name of names()) {
    const source = sourceOf(name);
    const expected = sharedJson("templates/expected", `${name}.json`);
    for (const conversation of cases) {
      const { text, error, error_type, generation_spans = [] } = expected[conversation.name];
      const label = `${name}, ${conversation.name}`;
      const run = () => render(source, variablesOf(conversation), { now: NOW });
      pairs++;
      if (error !== undefined) {
        assert.throws(
          run,
          (thrown) => thrown instanceof TemplateError && thrown.reason === error,
          `${label}: ${error_type}: ${error}`,
        );
        continue;
      }
      const rendered = run();
      assert.equal(rendered.text, text, label);
      const points = (index) => [...text.slice(0, index)].length;
      assert.deepEqual(rendered.generation.map((range) => range.map(points)), generation_spans, label);
      assertTraced(rendered, source, label);
    }
  }
  assert.equal(pairs, 97 * 18);
});

test("the shared syntax probes give Python's result", needsShared, () => {
  for (const { template, text, error } of sharedJson("templates/syntax.json")) {
    if (error) assert.throws(() => render(template, {}), { reason: error }, template);
    else assert.equal(render(template, {}).text, text, template);
  }
});
