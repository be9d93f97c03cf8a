import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { render, TemplateError } from "../../../lib/core/jinja/render.ts";
import { ROOT } from "../../support/inputs.ts";

/** The clock at which the reference values were made. */
export const NOW = new Date(2026, 0, 15, 12);

/** The variables that transformers gives a template for one conversation. */
export function variablesOf(
  { messages, tools = null, documents = null, add_generation_prompt = false, variables },
) {
  return {
    messages,
    tools,
    documents,
    add_generation_prompt,
    bos_token: "<s>",
    eos_token: "</s>",
    ...variables,
  };
}

/** Spans tile the text, and each that is as long as its source has the source's characters, case aside. */
export function assertTraced({ text, spans }, source, label) {
  let done = 0;
  for (const { start, end, input, from, to } of spans) {
    assert.equal(start, done, label);
    done = end;
    const origin = input ? input.value : source;
    if (to > from) assert.ok(to <= origin.length, label);
    if (to - from === end - start && to - from > 2) {
      assert.equal(text.slice(start, end).toLowerCase(), origin.slice(from, to).toLowerCase(), label);
    }
  }
  assert.equal(done, text.length, label);
}

export const fixture = (name) => readFileSync(join(ROOT, "tests/fixtures/template", name), "utf8");

/** What we render, in the shape in which scripts/dev/reference/jinja.py reports what Python renders. */
export function outcome(template, variables) {
  try {
    const rendered = render(template, variables, { now: NOW });
    assert.equal(rendered.spans.at(-1)?.end ?? 0, rendered.text.length, template);
    return { text: rendered.text };
  } catch (error) {
    if (!(error instanceof TemplateError)) throw new Error(template, { cause: error });
    return { error: error.reason };
  }
}

/** The same text, or an error from both. The message of `raise_exception` is the same too. */
export function agrees(ours, python) {
  if (python.error === undefined) return ours.text === python.text;
  return python.type === "TemplateError" ? ours.error === python.error : ours.error !== undefined;
}
