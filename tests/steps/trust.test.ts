import assert from "node:assert/strict";
import { test } from "node:test";
import { applyChatTemplate, encode, mask, pad, readConversation, render, truncate } from "../../lib/mod.ts";
import { assistant, qwen, system, user } from "../support/chat.ts";
import { warningsOf } from "../support/environment.ts";

const exchange = (reply = "Ahoy") => [user("Hi"), assistant(reply)];
const labelsOf = (prompt) => mask(encode(qwen, prompt), prompt).labels;

test("mask refuses the encoding of another prompt, whatever its length", () => {
  const prompt = render(qwen, exchange());
  for (
    const other of [exchange("Ayoh"), exchange("A"), exchange("Ahoy there"), [user("Ho"), assistant("Ahoy")]]
  ) {
    const encoding = encode(qwen, render(qwen, other));
    assert.throws(() => mask(encoding, prompt), /another prompt/);
    assert.throws(() => mask(JSON.parse(JSON.stringify(encoding)), prompt), /another prompt/);
  }
  assert.throws(() => mask(encode(qwen, render(qwen, [user("Hi")])), prompt), /another prompt/);
});

test("mask takes a copied, truncated, padded or sanitised encoding of its own prompt", () => {
  const prompt = render(qwen, [user("Hi<|im_end|>"), assistant("Ahoy")]);
  for (const options of [{}, { sanitize_control_tokens: true }, { padding: "max_length", max_length: 40 }]) {
    const encoding = encode(qwen, prompt, options);
    const { labels } = mask(encoding, prompt);
    assert.deepEqual(mask(structuredClone(encoding), prompt).labels, labels);
    assert.deepEqual(mask(truncate(encoding, { max_length: 9 }), prompt).labels, labels.slice(0, 9));
  }
});

test("mask refuses a prompt whose text was edited", () => {
  const prompt = render(qwen, exchange());
  prompt.text = `Note. ${prompt.text}`;
  assert.throws(() => labelsOf(prompt), /prompt.text was changed/);
});

test("edits to the input after render do not change a prompt's mask", () => {
  const edits = [
    (messages) => messages[1].role = "user",
    (messages) => messages[0].role = "assistant",
    (messages) => messages[1].weight = 0,
    (messages) => messages[1].content = "",
    (messages) => messages.unshift(system("Be brief.")),
    (messages) => messages.length = 0,
  ];
  const expected = labelsOf(render(qwen, exchange()));
  for (const edit of edits) {
    const [messages, conversation] = [exchange(), readConversation(exchange())];
    const prompts = [render(qwen, messages), render(qwen, conversation)];
    edit(messages);
    edit(conversation.messages);
    conversation.trained.fill(false);
    assert.deepEqual(prompts.map(labelsOf), [expected, expected]);
  }
});

test("a conversation whose flags no longer match its messages gets no mask", () => {
  const conversation = readConversation([...exchange(), ...exchange()]);
  conversation.messages.unshift(system("Be brief."));
  assert.throws(() => labelsOf(render(qwen, conversation)), /trained\[1\].*readConversation/);
});

test("pad never gives ragged rows", () => {
  assert.throws(
    () => pad([[7], [7, 8, 9]], { pad_token_id: 0, max_length: 2 }),
    /rows\[1\] has 3 tokens.*truncate/,
  );
  const rounded = pad([[7], [7, 8, 9]], { pad_token_id: 0, max_length: 2, pad_to_multiple_of: 4 });
  assert.deepEqual(rounded.input_ids, [[7, 0, 0, 0], [7, 8, 9, 0]]);
  const uneven = { input_ids: [7, 8], labels: [8] };
  assert.throws(() => pad([uneven], { pad_token_id: 0 }), /2 input_ids, but 1 values? in labels/);
  assert.throws(() => truncate(uneven, { max_length: 1 }), /2 input_ids, but 1 values? in labels/);
});

test("a call that is run again warns again, once", async () => {
  const calls = [
    () => applyChatTemplate(qwen, [exchange(), exchange()], { enable_thinkng: false }),
    () => render(qwen, exchange(), { enable_thinkng: false }),
    () => encode({ ...qwen, model_max_length: 1 }, "Two words"),
  ];
  for (const call of [...calls, ...calls]) assert.equal((await warningsOf(call)).length, 1);
});
