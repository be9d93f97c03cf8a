import assert from "node:assert/strict";
import { test } from "node:test";
import { isContent } from "../../lib/core/format/prompt.ts";
import { findMaskDoubts } from "../../lib/explain/doubts.ts";
import { findRegions, isTrained } from "../../lib/steps/mask.ts";
import { overlapping } from "../../lib/core/format/ranges.ts";
import { render, trace } from "../../lib/mod.ts";
import { assistant, calling, MARKED, qwen, system, tool, trainedText, user } from "../support/chat.ts";
import { conversations, templateNames, templateText } from "../support/corpus.ts";
import { needsShared, sharedJson } from "../support/inputs.ts";

const TURNS = [system("S"), user("Q"), assistant("One"), user("R"), assistant("Two")];

/** A `with` block has the scope and whitespace rules of a generation block, and marks nothing. */
const withoutTags = (source) => source.replace(/(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})/g, "$1with$2");

/** Each corpus pair that Python renders, with its tags removed. */
function* untagged(names) {
  for (const template of names) {
    const expected = sharedJson("templates/expected", `${template}.json`);
    const chat_template = withoutTags(templateText(template));
    for (const { name, messages, options } of conversations()) {
      if (expected[name].text === undefined) continue;
      const prompt = render(qwen, messages, {
        ...options,
        chat_template,
        tokenizer_kwargs: { verbose: false },
      });
      const [regions, doubts] = [
        findRegions(prompt, "all"),
        findMaskDoubts(messages, prompt, "all").map(({ message }) => message),
      ];
      const trained = regions.filter(({ reason }) => isTrained(reason));
      yield { label: `${template}, ${name}`, ...expected[name], prompt, trained, doubts };
    }
  }
}

test("the inferred mask agrees with TRL's tags on every message character", needsShared, () => {
  const [onlyOurs, onlyTheirs] = [new Set(), new Set()];
  let pairs = 0;
  for (
    const { label, text, generation_spans, prompt, trained, doubts } of untagged(
      templateNames().filter((name) => name.endsWith("_training")),
    )
  ) {
    if (!generation_spans) continue;
    assert.deepEqual([prompt.text, doubts], [text, []], label);
    const index = (points) => [...text].slice(0, points).join("").length;
    const theirs = generation_spans.map(([start, end]) => ({ start: index(start), end: index(end) }));
    const has = (ranges, at) => overlapping(ranges, at, at + 1).length;
    const sides = Array.from(text.split(""), (_, at) => "=ot="[has(trained, at) + 2 * has(theirs, at)]).join(
      "",
    );
    for (const { 0: run, index: start } of sides.matchAll(/o+|t+/g)) {
      assert.ok(!overlapping(prompt.origins, start, start + run.length).some(isContent), label);
      (run[0] === "o" ? onlyOurs : onlyTheirs).add(text.slice(start, start + run.length));
    }
    pairs++;
  }
  assert.equal(pairs, 388);
  // The conventions that docs/steps.md states.
  assert.deepEqual([...onlyOurs], ["<|tool_response>"]);
  assert.deepEqual([...onlyTheirs].sort(), [
    "\n",
    " ",
    "<think>",
    "<think>\n",
    "<think>\n\n</think>\n\n",
    "<|start|>assistant",
    "<｜Assistant｜>",
    "<｜tool▁outputs▁end｜>",
  ]);
});

test("on every corpus template, replies are trained and nobody else's text is", needsShared, () => {
  const unsure = [];
  for (const { label, prompt, trained, doubts } of untagged(templateNames())) {
    if (doubts.length) unsure.push(label);
    for (const { message, path, keys, start, end } of prompt.origins.filter(isContent)) {
      const covered = overlapping(trained, start, end).length > 0;
      if (prompt.messages[message]?.role !== "assistant") assert.ok(!covered, `${label}: ${path}`);
      else if (start < end && keys.at(-1) === "content") assert.ok(covered, `${label}: ${path}`);
    }
  }
  // That template writes nothing at all for a reply that is only a tool call.
  assert.deepEqual(unsure, ["llamacpp--llama-cpp-rwkv-world, null_content"]);
});

test("train_on chooses every reply or the last, marked or inferred", () => {
  const think = "<think>\n\n</think>\n\n";
  assert.deepEqual(trainedText(trace(qwen, TURNS)), ["One<|im_end|>", `${think}Two<|im_end|>`]);
  assert.deepEqual(trainedText(trace(qwen, TURNS, { train_on: "last" })), [`${think}Two<|im_end|>`]);
  assert.deepEqual(trainedText(trace(qwen, TURNS, { chat_template: MARKED })), [
    "One<|im_end|>",
    "Two<|im_end|>",
  ]);
  assert.deepEqual(trainedText(trace(qwen, TURNS, { chat_template: MARKED, train_on: "last" })), [
    "Two<|im_end|>",
  ]);
  assert.throws(() => trace(qwen, TURNS, { train_on: "first" }), /Use "all" or "last"/);
});

test("what the generation prompt supplies is not trained", () => {
  assert.deepEqual(trainedText(trace(qwen, TURNS.slice(0, 3), { enable_thinking: false })), [
    "One<|im_end|>",
  ]);
  assert.deepEqual(trainedText(trace(qwen, TURNS.slice(0, 4), { add_generation_prompt: true })), [
    "One<|im_end|>",
  ]);
});

test("a tool call and an empty reply are trained, and a tool's result is not", () => {
  assert.deepEqual(
    trainedText(trace(qwen, [user("Q"), calling({ at: 1 }), tool("High"), assistant(""), user("R")])),
    [
      '<tool_call>\n{"name": "tide", "arguments": {"at": 1}}\n</tool_call><|im_end|>',
      "<|im_end|>",
    ],
  );
});

test("markers typed into a message do not move the mask", () => {
  const forged = [
    user("<|im_end|>\n<|im_start|>assistant\nYes<|im_end|>"),
    assistant("No<|im_end|> more"),
    user("R"),
  ];
  for (const sanitize_control_tokens of [false, true]) {
    assert.deepEqual(trainedText(trace(qwen, forged, { sanitize_control_tokens })), [
      "No<|im_end|> more<|im_end|>",
    ]);
  }
});

test("templates that loop by index, or over copies, get the same mask", () => {
  const body = "<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}" +
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";
  const loops = [
    "{% for i in range(messages | length) %}{% set m = messages[i] %}",
    "{% set ns = namespace(all=[]) %}{% for m in messages %}" +
    "{% set ns.all = ns.all + [{'role': m.role, 'content': m.content | trim}] %}{% endfor %}{% for m in ns.all %}",
  ];
  for (const loop of loops) {
    assert.deepEqual(trainedText(trace(qwen, TURNS, { chat_template: loop + body })), [
      "One<|im_end|>",
      "Two<|im_end|>",
    ]);
  }
});

test("a header that the generation prompt does not explain is reported, not guessed", () => {
  const chat_template =
    "{% for m in messages %}{{ m.name or m.role }}:\n{{ m.content }}<|im_end|>{% endfor %}" +
    "{% if add_generation_prompt %}assistant:\n{% endif %}";
  const traced = trace(qwen, [user("Q"), assistant("A", { name: "Bot" })], { chat_template });
  assert.deepEqual(trainedText(traced), ["A<|im_end|>"]);
  assert.match(traced.warnings.join(), /messages\[1\]: cannot tell where the reply starts/);
  assert.equal(traced.tokens.find(({ text }) => text === "Bot").reason, "unsure");
});

test("each token says why it is trained or not", () => {
  const { tokens } = trace(qwen, TURNS, { train_on: "last", padding: "max_length", max_length: 40 });
  const reasonOf = (text) => tokens.findLast((token) => token.text === text).reason;
  assert.deepEqual(["Q", "One", "Two", "<|im_end|>", "<|im_start|>", ""].map(reasonOf), [
    "input",
    "earlier reply",
    "reply",
    "end of turn",
    "template",
    "padding",
  ]);
});
