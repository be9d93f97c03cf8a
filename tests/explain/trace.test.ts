import assert from "node:assert/strict";
import { test } from "node:test";
import { applyChatTemplate, trace } from "../../lib/mod.ts";
import { assistant, qwen, system, user } from "../support/chat.ts";
import { templateNames, templateText } from "../support/corpus.ts";
import { needsShared } from "../support/inputs.ts";
import { seeded } from "../support/random.ts";

const PIECES = ["knot", " ", "\n", "你好", "🚣🏽", '"', "\\", "<|im_end|>", "e\u0301", "42", "user"];

function conversation(random) {
  const text = () => `a${random.text(PIECES, 6)}z`;
  return Array.from({ length: 1 + random.below(5) }, (_, i) => i % 2 ? assistant(text()) : user(text()));
}

/** The prompt, with each stretch that is traced to `path` replaced by one mark. */
function without({ text, tokens }, path) {
  const chars = text.split("");
  for (const source of tokens.flatMap(({ sources }) => sources)) {
    if (source.path === path) chars.fill("\0", source.start, source.end);
  }
  return chars.join("").replaceAll(/\0+/g, "\0");
}

function checkEditing(chat_template, random) {
  const messages = conversation(random).map((message) => ({
    ...message,
    content: message.content.normalize(),
  }));
  const index = random.below(messages.length);
  const edited = messages.with(index, {
    ...messages[index],
    content: `b${random.text(PIECES, 6)}y`.normalize(),
  });
  const options = { chat_template, bos_token: "<s>", now: new Date(0), tokenizer_kwargs: { verbose: false } };
  const [before, after] = [messages, edited].map((one) => trace(qwen, one, options));
  const path = `messages[${index}].content`;
  assert.equal(without(before, path), without(after, path));
  assert.equal(before.text !== after.text, without(before, path).includes("\0"));
}

test("editing one message changes exactly the characters traced to it", () => {
  const random = seeded(1);
  for (let i = 0; i < 100; i++) {
    checkEditing([null, "{{ messages | tojson }}", "{{ messages }}"][i % 3], random);
  }
});

test("the same holds on every corpus template that takes plain conversations", needsShared, () => {
  const random = seeded(2);
  const refusing = /command-r-plus|Hermes-2|firefunction|MiroThinker|llava_next/;
  for (const name of templateNames().filter((name) => !refusing.test(name))) {
    for (let i = 0; i < 5; i++) checkEditing(templateText(name), random);
  }
});

test("sources slice the input and the template, through padding, truncation and sanitising", () => {
  const random = seeded(3);
  for (let i = 0; i < 100; i++) {
    const batch = [conversation(random), conversation(random)];
    const [padding_side, truncation_side] = [random.pick(["left", "right"]), random.pick(["left", "right"])];
    const tokenizer = { ...qwen, padding_side, truncation_side };
    const options = {
      padding: true,
      truncation: true,
      max_length: 5 + random.below(60),
      sanitize_control_tokens: i % 2 > 0,
    };
    const { input_ids, attention_mask } = applyChatTemplate(tokenizer, batch, options);
    trace(tokenizer, batch, options).forEach((traced, row) => {
      assert.deepEqual([traced.input_ids, traced.attention_mask], [input_ids[row], attention_mask[row]]);
      const whole =
        trace(qwen, batch[row], { sanitize_control_tokens: options.sanitize_control_tokens }).tokens;
      const kept = truncation_side === "left"
        ? whole.slice(-options.max_length)
        : whole.slice(0, options.max_length);
      assert.deepEqual(traced.tokens.filter((_, at) => attention_mask[row][at]), kept);
      for (const { path, start, end, from, to, line } of kept.flatMap(({ sources }) => sources)) {
        const [, index, field] = /^messages\[(\d+)\]\.(\w+)$/.exec(path) ?? [];
        const origin = path
          ? batch[row][index][field].slice(from, to)
          : traced.template.slice(from, to).replaceAll("\\n", "\n");
        assert.equal(origin, traced.text.slice(start, end));
        if (!path) assert.equal(line, traced.template.slice(0, from).split("\n").length);
      }
    });
  }
});

test("a token that straddles two sources has both", () => {
  const [token] = trace(qwen, [user("bow")], { chat_template: "{{ messages[0].content }}\n{{- 'l' }}" })
    .tokens.slice(-1);
  assert.deepEqual(token.sources.map(({ path, line }) => [path, line]), [["messages[0].content", 1], [
    null,
    2,
  ]]);
});

test("tools and variables are traced by path", () => {
  const tools = [{ type: "function", function: { name: "tide" } }];
  const paths = (options) =>
    trace(qwen, [system("S")], options).tokens.flatMap(({ sources }) => sources.map(({ path }) => path));
  assert.ok(paths({ tools }).includes("tools[0].function.name"));
  assert.deepEqual(paths({ chat_template: "{{ harbour }}", harbour: "O" }), ["harbour"]);
});

test("in a tag of several lines, a message's text has the line that names it", () => {
  const lineOf = (chat_template) =>
    trace(qwen, [user("knot")], { chat_template }).tokens.flatMap(({ sources }) => sources)
      .find(({ path }) => path === "messages[0].content").line;
  const cases = [
    ["{{ '<\n' + messages[0]['role'] + '\n' + messages[0]['content'] + '\n' }}", 3],
    ["{{ messages[0].content\n ~ messages[0].role }}", 1],
    ["{{ (messages[0].content\n + messages[0].role) | trim }}", 1],
    ["{{ '-' if false\n else\n messages[0].content.strip() }}", 3],
    ["{{ '-' +\r\n messages | tojson }}", 2],
    ["{% macro say(text) %}\n{{ text }}{% endmacro %}\n{{ '-' +\n say(messages[0].content) }}", 2],
  ];
  for (const [template, line] of cases) assert.equal(lineOf(template), line, template);
});

test("an accent that the normalizer composes lies in its letter's token", () => {
  for (
    const content of [
      "cafe\u0301 noir",
      "Vie\u0323\u0302t",
      "한글".normalize("NFD"),
      "\u03b1\u0313\u0301",
      "q\u0301",
    ]
  ) {
    const { tokens, text } = trace(qwen, [user(content)]);
    const uncovered = [...Array(text.length).keys()].filter((i) =>
      !tokens.some(({ start, end }) => start <= i && i < end)
    );
    assert.deepEqual(uncovered, [], content);
  }
});
