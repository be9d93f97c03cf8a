import assert from "node:assert/strict";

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
