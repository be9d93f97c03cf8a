import assert from "node:assert/strict";
import { test } from "node:test";
import { findIgnored, parseToolArguments, probeTemplate } from "../../lib/mod.ts";
import { assistant, calling, qwen, system, tool, user } from "../support/chat.ts";
import { templateNames, templateText } from "../support/corpus.ts";
import { needsShared } from "../support/inputs.ts";

const found = (messages, options) =>
  findIgnored(qwen, messages, options).map(({ kind, path }) => `${kind}: ${path}`);
const Q = [user("Q")];

test("a call in which everything counts has no findings", () => {
  const tools = [{
    type: "function",
    function: { name: "f", parameters: { type: "object", properties: {} } },
  }];
  assert.deepEqual(
    found([system("S"), ...Q], { add_generation_prompt: true, enable_thinking: true, tools }),
    [],
  );
  assert.deepEqual(found([...Q, assistant("<think>\nhm\n</think>\n\nA")]), []);
});

test("options at the wrong layer, misspelt or unread are named", () => {
  assert.deepEqual(
    found(Q, {
      documents: [{ text: "D" }],
      return_attention_mask: false,
      temperature: 1,
      addGenerationPrompt: true,
      mood: "sunny",
      max_length: 5,
      tokenizer_kwargs: { enable_thinking: false, paddingside: "left" },
    }),
    [
      "never read: documents",
      "wrong layer: return_attention_mask",
      "wrong layer: temperature",
      "misspelt: addGenerationPrompt",
      "never read: mood",
      "wrong layer: tokenizer_kwargs.enable_thinking",
      "misspelt: tokenizer_kwargs.paddingside",
      "no effect: max_length",
    ],
  );
});

test("a variable that this call's branch does not read, or that changes nothing, is named", () => {
  assert.deepEqual(found(Q, { enable_thinking: false }), ["never read: enable_thinking"]);
  assert.deepEqual(found(Q, { add_generation_prompt: true, enable_thinking: "false" }), [
    "no effect: enable_thinking",
  ]);
});

test("fields and messages that the template drops are named, with their text", () => {
  const messages = [...Q, assistant("A", { reasoning_content: "hm", tool_call: [{}] }), {
    role: "narrator",
    content: "N",
  }, ...Q];
  assert.deepEqual(found(messages), [
    "never written: messages[1].reasoning_content",
    "misspelt: messages[1].tool_call",
    "never written: messages[2]",
  ]);
  assert.equal(findIgnored(qwen, messages)[0].dropped, "hm");
  assert.deepEqual(found([...Q, calling({ a: 1 }), tool("R", { tool_call_id: "call00001" })]), [
    "never read: messages[1].tool_calls[0].id",
    "never read: messages[2].tool_call_id",
  ]);
});

test("arguments encoded twice are found, by the template or in the data", () => {
  const twice = (given, options) =>
    found([calling(given)], options).some((one) => one.startsWith("encoded twice"));
  const quoting = { chat_template: "{{ messages[0].tool_calls[0].function.arguments | tojson }}" };
  const once = '{"at": 1.0}';
  assert.deepEqual([
    twice(once),
    twice(once, quoting),
    twice(JSON.stringify(once)),
    twice({ at: 1 }, quoting),
  ], [false, true, true, false]);
  const [mended] = parseToolArguments([calling(JSON.stringify(once))]);
  assert.equal(Number(mended.tool_calls[0].function.arguments.at), 1);
  assert.deepEqual(parseToolArguments([calling("not JSON")]), [calling("not JSON")]);
});

test("probing tells what Qwen3's template supports", () => {
  const features = probeTemplate(qwen);
  assert.deepEqual(features.filter(({ supported }) => !supported).map(({ feature }) => feature), [
    "default system message",
    "content parts",
    "writes BOS",
    "generation blocks",
    "documents",
    "reasoning in earlier turns",
  ]);
  const detail = (name) => features.find(({ feature }) => feature === name).detail;
  assert.deepEqual(["generation prompt", "end-of-turn marker", "own variables"].map(detail), [
    "<|im_start|>assistant\n",
    "<|im_end|>",
    "enable_thinking",
  ]);
});

test("every corpus template can be probed, and a refusal is quoted", needsShared, () => {
  const probes = Object.fromEntries(
    templateNames().map((name) => [name, probeTemplate(qwen, { chat_template: templateText(name) })]),
  );
  const row = (name, wanted) => probes[name].find(({ feature }) => feature === wanted);
  assert.match(row("trl--gemma", "system message").detail, /line 1: System role not supported/);
  assert.match(row("trl--qwen2_5", "default system message").detail, /^You are Qwen/);
  assert.equal(row("trl--qwen2_5", "tool calls, arguments as a string").supported, false);
  assert.equal(row("trl--llama3_1", "parallel tool calls").supported, false);
  assert.equal(row("trl--llava_next", "generation prompt").detail.includes("refused"), false);
  assert.equal(
    row("llamacpp--NousResearch-Hermes-2-Pro-Llama-3-8B-tool_use", "end-of-turn marker").detail,
    "<|im_end|>",
  );
});

test("a standard field is not taken for a misspelling of another", () => {
  const [{ kind }] = findIgnored(qwen, [{ role: "tool", content: "14:05", tool_call_id: "a" }]);
  assert.equal(kind, "never read");
});
