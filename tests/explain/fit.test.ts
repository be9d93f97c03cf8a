import assert from "node:assert/strict";
import { test } from "node:test";
import { applyChatTemplate, fit } from "../../lib/mod.ts";
import { assistant, calling, qwen, system, tool, user } from "../support/chat.ts";

const HISTORY = [
  system("Be brief."),
  user("Hello there."),
  assistant("Good day."),
  user("Tides?"),
  calling({ port: "Oban" }),
  user("Quickly, please."),
  tool("High at six.", { tool_call_id: "call00001" }),
  assistant("At six."),
  user("Thanks."),
];
const tools = [{ type: "function", function: { name: "tide" } }];
const lengthOf = (indices) =>
  applyChatTemplate(qwen, indices.map((i) => HISTORY[i]), { add_generation_prompt: true, tools }).input_ids
    .length;

test("at every budget, the most whole turns are kept, and a call stays with its result", () => {
  const choices = [[0, 1, 2, 3, 4, 5, 6, 7, 8], [0, 3, 4, 5, 6, 7, 8], [0, 8]];
  for (let budget = lengthOf(choices[2]) - 2; budget <= lengthOf(choices[0]) + 1; budget++) {
    const kept = choices.find((indices) => lengthOf(indices) <= budget) ?? [];
    const result = fit(qwen, HISTORY, { max_length: budget + 20, max_new_tokens: 20, tools });
    assert.deepEqual([result.kept, result.fits, result.budget], [kept, kept.length > 0, budget]);
    assert.deepEqual(result.messages, kept.map((i) => HISTORY[i]));
    assert.deepEqual(result.dropped, [...HISTORY.keys()].filter((i) => !kept.includes(i)));
    assert.equal(result.length, lengthOf(kept.length ? kept : choices[2]));
  }
});

test("it says what it dropped, or that nothing fits", () => {
  assert.match(fit(qwen, HISTORY, { max_length: 30 }).summary, /^Dropped messages 1 to 7/);
  assert.match(
    fit(qwen, HISTORY, { max_length: 30, max_new_tokens: 40 }).summary,
    /^Nothing fits.*Raise max_length/,
  );
  assert.throws(() => fit(qwen, HISTORY, { max_length: 0 }), /max_length is 0. Use a whole number/);
});

test("a prefill, and a conversation with no system message, fit too", () => {
  const messages = [...HISTORY.slice(1, 4), assistant("High")];
  const options = { continue_final_message: true };
  const max_length = applyChatTemplate(qwen, messages.slice(2), options).input_ids.length;
  assert.deepEqual(fit(qwen, messages, { ...options, max_length }).kept, [2, 3]);
});

test("on request, one long turn loses its oldest tool rounds, and keeps its question", () => {
  const round = (id) => [calling({ port: id }, id), tool(`High at ${id}.`, { tool_call_id: id })];
  const long = [...HISTORY.slice(0, 4), ...round("a"), ...round("b"), tool("And more."), ...round("c")];
  const choices = [[...long.keys()], [0, 3, 4, 5, 6, 7, 8, 9, 10], [0, 3, 6, 7, 8, 9, 10], [0, 3, 9, 10]];
  const lengths = choices.map((kept) =>
    applyChatTemplate(qwen, kept.map((i) => long[i]), { add_generation_prompt: true }).input_ids.length
  );
  const within = (max_length) => fit(qwen, long, { max_length, drop_tool_rounds: true });
  lengths.forEach((length, i) => {
    assert.deepEqual([within(length).kept, within(length - 1).kept], [choices[i], choices[i + 1] ?? []]);
  });
  assert.match(within(lengths[3]).summary, /^Dropped messages 1 to 2 and 4 to 8/);
  assert.match(fit(qwen, long, { max_length: lengths[3] }).summary, /^Nothing fits.*drop_tool_rounds/);
});
