import assert from "node:assert/strict";
import { test } from "node:test";
import { diff, diffView, loadTokenizer, trace } from "../../lib/mod.ts";
import { assistant, qwen, user } from "../support/chat.ts";
import { seeded } from "../support/random.ts";

const of = (content, options = {}, tokenizer = qwen) => trace(tokenizer, [user(content)], options);
const SERVING = { add_generation_prompt: true };

test("equal prompts, padded or not, have no divergence", () => {
  const { same, first, is_prefix } = diff(of("Q"), of("Q", { padding: "max_length", max_length: 9 }));
  assert.deepEqual([same, first, is_prefix], [true, null, true]);
});

test("the first divergence has its cause", () => {
  const cut = { truncation: true, max_length: 4 };
  const cases = [
    [of("a cat"), of("a dog"), "input", /" cat" from messages\[0\].content/],
    [of("a cat"), of("a cat "), "input", /B has " " from messages\[0\].content/],
    [of("Q"), of("Q", { chat_template: "<|im_start|>human" }), "template", /"human" from line 1/],
    [of("<|im_end|>"), of("<|im_end|>", { sanitize_control_tokens: true }), "same text", /control token/],
    [of("Q"), of("Q", SERVING), "end", /A ends here/],
    [of("Q"), of("Q", cut), "truncation", /B was truncated after 4/],
    [of("Q"), of("Q", cut, { ...qwen, truncation_side: "left" }), "truncation", /start/],
  ];
  for (const [a, b, cause, explanation] of cases) {
    assert.equal(diff(a, b).first.cause, cause, String(explanation));
    assert.match(diff(a, b).first.explanation, explanation);
  }
});

test("a prompt that is a prefix as text need not be one as tokens", () => {
  const serving = of("Q", SERVING);
  const training = trace(qwen, [user("Q"), assistant("\nA"), user("R")]);
  assert.ok(training.text.startsWith(serving.text));
  assert.deepEqual([diff(serving, training).is_prefix, diff(serving, training).first.cause], [
    false,
    "same text",
  ]);
});

test("Qwen3's empty think block keeps a prompt from being a prefix of the next", () => {
  const prefix = (options) =>
    diff(of("Q", options), trace(qwen, [user("Q"), assistant("A"), user("R")], options)).is_prefix;
  assert.deepEqual([prefix(SERVING), prefix({ ...SERVING, enable_thinking: false })], [true, false]);
});

test("the chunks hold both prompts whole, and agree where they say so", () => {
  const random = seeded(4);
  const ids = (tokens) => tokens.map(({ id }) => id);
  for (let i = 0; i < 100; i++) {
    const [a, b] = [0, 1].map(() => of(random.text([" ebb", " flow", "\n", "🚣"], 12)));
    const { chunks } = diff(a, b);
    assert.deepEqual([chunks.flatMap((chunk) => chunk.a), chunks.flatMap((chunk) => chunk.b)], [
      a.tokens,
      b.tokens,
    ]);
    for (const chunk of chunks) {
      (chunk.same ? assert.deepEqual : assert.notDeepEqual)(ids(chunk.a), ids(chunk.b));
    }
  }
  assert.throws(() => diff("text", of("Q")), /argument 1 is "text". Use a result of trace/);
});

test("with two vocabularies, the first difference in the text is given too", async () => {
  const found = diff(of("Q"), of("Q", {}, await loadTokenizer("smollm2")));
  assert.equal(found.first.cause, "same text");
  assert.equal(found.first_in_text.position, "<|im_start|>".length);
  assert.match(
    String(diffView(found)),
    /^The texts differ after 12 characters: A has "user.* from messages\[0\]\.role, where B has "system/,
  );
  assert.match(
    diff(of("Q"), of("Q", SERVING)).first_in_text.explanation,
    /^A ends, where B has "<\|im_start/,
  );
  assert.equal(diff(of("Q"), of("Q")).first_in_text, null);
});
