import assert from "node:assert/strict";
import { test } from "node:test";
import { addTokens, checkTemplate, loadTokenizer } from "../../../lib/mod.ts";
import { embeddingsInConfig, findBeyondEmbeddings } from "../../../lib/core/tokenizer/embeddings.ts";

const smollm2 = await loadTokenizer("smollm2");
const found = (tokenizer, options) =>
  checkTemplate(tokenizer, options).filter(({ rule }) => rule === "beyond-embeddings");

test("check finds a token with no embedding, and is graver where it is sure to be used", () => {
  const extended = addTokens(smollm2, "<|turn|>", { special_tokens: true });
  const chat_template = "{% for m in messages %}{{ m.role }}{{ m.content }}\n<|turn|>{% endfor %}";
  const [{ severity, line, message }] = found(extended, { chat_template });
  assert.deepEqual([severity, line], ["error", 2]);
  assert.match(message, /"<\|turn\|>" has the ID 49152, .*vocab_size is 49152/);
  assert.equal(found({ ...extended, pad_token: "<|turn|>" })[0].severity, "warning");
  assert.equal(found(extended)[0].severity, "note");
  assert.deepEqual(found(smollm2), []);
});

test("an image's placeholder needs no embedding, and the last row counts", () => {
  const config = { text_config: { vocab_size: 100 }, image_token_index: 100, pad_token_id: 101 };
  const tokenizer = { ...smollm2, embeddings: embeddingsInConfig(config) };
  assert.equal(findBeyondEmbeddings(tokenizer, [99, 100, 101]).index, 2);
  assert.equal(embeddingsInConfig({}), null);
});
