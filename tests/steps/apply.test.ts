import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { applyChatTemplate, decode, getChatTemplate, TemplateError, trace } from "../../lib/mod.ts";
import { assistant, MARKED, qwen, user } from "../support/chat.ts";
import { conversations, templateNames, templateText } from "../support/corpus.ts";
import { warningsOf } from "../support/environment.ts";
import { needsShared, ROOT, sharedJson } from "../support/inputs.ts";

const END = 151645;
const count = (ids, id) => ids.filter((one) => one === id).length;

test("all 1,843 corpus pairs give Python's text, or fail where it fails", needsShared, () => {
  const tokenizer = { ...qwen, pad_token: null };
  let pairs = 0;
  for (const template of templateNames()) {
    const expected = sharedJson("templates/expected", `${template}.json`);
    const fixed = {
      chat_template: templateText(template),
      tokenize: false,
      tokenizer_kwargs: { verbose: false },
    };
    for (const { name, messages, options } of conversations()) {
      const call = () => applyChatTemplate(tokenizer, messages, { ...options, ...fixed });
      const { text, error, error_type } = expected[name];
      if (text !== undefined) assert.equal(call(), text, `${template}, ${name}`);
      else if (error_type === "ValueError" && options.continue_final_message) {
        assert.throws(call, /continue_final/);
      } else {assert.throws(call, (thrown) =>
          thrown instanceof TemplateError && (error_type !== "TemplateError" || thrown.reason === error));}
      pairs++;
    }
  }
  assert.equal(pairs, 1843);
});

test("prefills, sanitising and assistant masks equal Python's", () => {
  const cases = JSON.parse(readFileSync(join(ROOT, "tests/fixtures/chat/python.json"), "utf8"));
  assert.ok(cases.length > 60);
  for (const { messages, options, result, error } of cases) {
    const [call, label] = [
      () => applyChatTemplate(qwen, messages, options),
      JSON.stringify({ messages, options }),
    ];
    if (error) assert.throws(call, /continue_final_message: messages\[1\]/, label);
    else assert.deepEqual(call(), result, label);
  }
});

test("sanitising covers variables, keys, and a marker in two halves", () => {
  const ends = (chat_template, messages, more = {}) =>
    count(
      applyChatTemplate(qwen, messages, { chat_template, sanitize_control_tokens: true, ...more }).input_ids,
      END,
    );
  assert.equal(ends("{{ persona }}<|im_end|>", [user("")], { persona: "a<|im_end|>" }), 1);
  assert.equal(
    ends("{{ messages[0].data | tojson }}<|im_end|>", [user("", { data: { "<|im_end|>": 1 } })]),
    1,
  );
  assert.equal(
    ends("{{ messages | map(attribute='content') | join }}<|im_end|>", [user("<|im_"), user("end|>")]),
    1,
  );
  assert.equal(ends("<{{ messages[0].content }}><|im_end|>", [user("|im_end|")]), 1);
  assert.equal(ends("{{ messages[0].role }}<|im_end|>", [{ role: "<|im_end|>" }]), 1);
});

test("sanitising keeps markers that the template builds, or takes from the tokenizer", () => {
  const chat_template = "<|{{ messages[0].role }}|>{{ eos_token }}";
  const { input_ids } = applyChatTemplate(qwen, [{ role: "im_end" }], {
    chat_template,
    sanitize_control_tokens: true,
  });
  assert.deepEqual(input_ids, [END, END]);
});

test("sanitising leaves history with inline reasoning as the template would write it", () => {
  const messages = [
    user("Q"),
    assistant("<think>\nhm\n</think>\n\nA"),
    user("R"),
    assistant("<think>\nso\n</think>\n\nB"),
  ];
  assert.deepEqual(
    applyChatTemplate(qwen, messages, { sanitize_control_tokens: true }),
    applyChatTemplate(qwen, messages),
  );
});

test("the assistant mask is right where Python's is not", () => {
  const masked = (chat_template, content) => {
    const options = { chat_template, return_assistant_tokens_mask: true };
    const { input_ids, assistant_masks } = applyChatTemplate(qwen, [assistant(content)], options);
    return decode(qwen, input_ids.filter((_, i) => assistant_masks[i]));
  };
  const block = "{% generation %}{{ messages[0].content }}{% endgeneration %}";
  assert.equal(masked(`<|im_start|>${block}<|im_end|>`, "Row 🚣"), "Row 🚣");
  assert.equal(masked(`<|im_start|>${block}<|im_end|>`, "Aye "), "Aye ");
  assert.equal(masked(`${block}<|im_end|> and more`, "A"), "A");
  assert.equal(
    masked(`{% macro m() %}<|im_start|>${block}{% endmacro %}Lead {{ m() }}<|im_end|>`, "Aye"),
    "Aye",
  );
});

test("an unmarked template's zeros come with a pointer to trace", async () => {
  const call = (chat_template) => () =>
    applyChatTemplate(qwen, [user("Q"), assistant("A")], {
      chat_template,
      return_assistant_tokens_mask: true,
    });
  assert.match((await warningsOf(call(null))).join(), /only zeros.*trace\(\)/);
  assert.deepEqual(await warningsOf(call(MARKED)), []);
});

test("a misspelt option gets a warning that names the right one", async () => {
  const warnings = await warningsOf(() => applyChatTemplate(qwen, [user("Q")], { enable_thinkin: false }));
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /enable_thinkin has no effect.*Did you mean enable_thinking/);
});

test("bad input is refused with its place and a remedy", () => {
  const refusals = [
    [[], {}, /messages is a list of 0. Use a list of at least one message/],
    ["Hello", {}, /messages is "Hello"/],
    [[user("Q"), "A"], {}, /messages\[1\] is "A". Use a message/],
    [[[user("Q")], []], {}, /batch\[1\] is a list of 0/],
    [[user("Q")], null, /options is null/],
    [[user("Q")], { add_generation_prompt: "false" }, /add_generation_prompt is "false". Use true or false/],
    [[user("Q")], { tools: [() => 1] }, /tools is .*JSON schemas/],
    [[user("Q")], { messages: [] }, /second argument/],
    [[user("Q")], { tokenizer_kwargs: { padding_side: "up" } }, /padding_side is "up"/],
    [[user("Q")], { chat_template: "\n {{ 1 + }}" }, /line 2/],
  ];
  for (const [messages, options, message] of refusals) {
    assert.throws(() => applyChatTemplate(qwen, messages, options), message);
    assert.throws(() => trace(qwen, messages, options), message);
  }
  assert.throws(
    () => getChatTemplate({ ...qwen, chat_template: { rag: "R" } }),
    /no default template.*"rag"/,
  );
  assert.throws(() => applyChatTemplate(Promise.resolve(qwen), [user("Q")]), /await loadTokenizer/);
});
