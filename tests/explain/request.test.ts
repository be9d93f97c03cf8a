// Request bodies, as servers read them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fit, readConversation, readRequest, render, trace } from "../../lib/mod.ts";
import { compareTokens, readTokens } from "../../lib/tools/serving.ts";
import { assistant, qwen, system, user } from "../support/chat.ts";
import { auditRows, fixRows } from "../tools/support.ts";

const messages = [user("Hi")];
function promptOf(body, given) {
  const { conversation, options } = readRequest(qwen, body, given);
  return render(qwen, conversation, options).text;
}

test("arguments in a string are parsed for a template that wants an object, but not for a trainer", () => {
  const chat_template = "{% for m in messages %}{{ m.content }}{% for c in m.tool_calls or [] %}" +
    "{% for k, v in c.function.arguments.items() %}<{{ k }}={{ v }}>{% endfor %}{% endfor %}{% endfor %}";
  const call = { type: "function", function: { name: "find", arguments: '{"title": "Emma"}' } };
  const body = { messages: [user("Hi"), { ...assistant(""), tool_calls: [call] }] };
  assert.equal(promptOf(body, { chat_template }), "Hi<title=Emma>");
  assert.throws(() => promptOf(body, { chat_template, as: "training" }), { name: "TemplateError" });
  call.function.arguments = '{"title": Emma}';
  assert.match(readRequest(qwen, body, { chat_template }).warnings[0], /^messages\[1\] .*Emma.*JSON object/);
});

test("a negative limit on the reply is no limit, under each server's name for it", () => {
  const limitOf = (fields) => readRequest(qwen, { messages, ...fields }).max_tokens;
  for (const n of [-1, 9]) {
    for (const fields of [{ max_tokens: n }, { n_predict: n }, { options: { num_predict: n } }]) {
      assert.equal(limitOf(fields), n < 0 ? undefined : n);
    }
  }
  assert.throws(() => limitOf({ max_tokens: -5 }), /-1 for no limit/);
});

test("think and reasoning_effort set the template's variables, unless the body sets those itself", () => {
  const thinks = (fields) => !promptOf({ messages, ...fields }).endsWith("<think>\n\n</think>\n\n");
  for (const off of [{ think: false }, { reasoning_effort: "none" }, { reasoning: { effort: "none" } }]) {
    assert.equal(thinks(off), false);
    assert.equal(thinks({ ...off, chat_template_kwargs: { enable_thinking: true } }), true);
  }
  assert.deepEqual([{ think: "low" }, { think: "First, greet." }, {}].map(thinks), [true, true, true]);
  const chat_template = "{{ reasoning_effort }} {{ messages[0].content }}";
  assert.equal(promptOf({ messages, think: "high" }, { chat_template }), "high Hi");
  assert.deepEqual(readRequest(qwen, { messages, reasoning_effort: "low" }, { chat_template }).ignored, []);
});

test("Anthropic's thinking and Gemini's budget switch thinking too", () => {
  const thinks = (body) => !promptOf(body).endsWith("<think>\n\n</think>\n\n");
  assert.deepEqual(["enabled", "disabled"].map((type) => thinks({ messages, thinking: { type } })), [
    true,
    false,
  ]);
  for (const [budget, expected] of [[0, false], [-1, true], [512, true]]) {
    assert.equal(
      thinks({ contents: "Hi", generationConfig: { thinkingConfig: { thinkingBudget: budget } } }),
      expected,
    );
    assert.equal(
      thinks({ contents: "Hi", config: { thinking_config: { thinking_budget: budget } } }),
      expected,
    );
  }
});

test("an unknown shape's columns are named once, as they were written", () => {
  assert.throws(
    () => readConversation({ Question: "Hi", answer: "Ahoy" }),
    /columns "Question", "answer", which/,
  );
});

test("Gemini's bare parts make one turn, and a call among them is the model's", () => {
  const turnsOf = (contents) =>
    readConversation({ contents }).messages.map((one) => [one.role, one.content.length]);
  assert.deepEqual(turnsOf(["a", { text: "b" }]), [["user", 2]]);
  assert.deepEqual(turnsOf([["a", "b"], ["c"]]), [["user", 2], ["user", 1]]);
  const round = ["a", { functionCall: { name: "f", args: {} } }, {
    functionResponse: { name: "f", response: "ok" },
  }];
  assert.deepEqual(turnsOf(round), [["user", 1], ["assistant", 0], ["tool", 2]]);
});

test("a request that names stored input is never the same as other tokens", () => {
  for (
    const [name, body] of Object.entries({
      previous_response_id: { input: "Hi", previous_response_id: "resp_1" },
      conversation: { input: "Hi", conversation: { id: "conv_1" } },
      "conversation ": { input: "Hi", conversation: "conv_1" },
      prompt: { input: "Hi", prompt: { id: "pmpt_1" } },
      cachedContent: { contents: "Hi", cachedContent: "cachedContents/1" },
      cached_content: { contents: "Hi", config: { cached_content: "cachedContents/1" } },
    })
  ) {
    const request = readRequest(qwen, body);
    assert.match(
      request.warnings.join(),
      new RegExp(`^${name.trim()} names input that the server has stored`),
    );
    const { same, differences } = compareTokens(qwen, request, readTokens(qwen, promptOf({ messages })));
    assert.deepEqual([same, differences.map(({ cause }) => cause)], [false, ["input-on-server"]]);
  }
});

test("a system and a developer message are joined only for a template that takes one", async () => {
  const chat_template = "{% for m in messages %}{% if m.role == 'system' and not loop.first %}" +
    "{{ raise_exception('One system message') }}{% endif %}" +
    "<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}" +
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";
  const opening = [system("A"), { role: "developer", content: "B" }, user("Hi")];
  const row = { messages: [...opening, { ...assistant("No"), weight: 0 }, user("Eh?"), assistant("Ahoy")] };
  const { text, tokens } = trace(qwen, readConversation(row), { chat_template });
  assert.ok(text.startsWith("<|im_start|>system\nA\n\nB<|im_end|>\n<|im_start|>user"));
  assert.equal(tokens.filter(({ trained }) => trained).map(({ text }) => text).join(""), "Ahoy<|im_end|>");
  assert.equal(render(qwen, readConversation(row)).messages.length, 6);
  assert.deepEqual(fit(qwen, opening, { chat_template, max_length: 99 }).messages, [
    system("A\n\nB"),
    user("Hi"),
  ]);

  const twice = { messages: [system("A"), system("B"), user("Hi"), assistant("Ahoy")] };
  assert.match((await auditRows([twice], { chat_template })).findings[0].message, /only one system message/);
  const { rows } = await fixRows([twice, row], { chat_template });
  assert.deepEqual(rows.map(({ messages }) => messages[0]), [system("A\n\nB"), system("A\n\nB")]);
  assert.deepEqual(rows[1].messages.map(({ weight }) => weight), [
    undefined,
    undefined,
    0,
    undefined,
    undefined,
  ]);
});
