import assert from "node:assert/strict";
import { test } from "node:test";
import { encode } from "../../../lib/steps/encode.ts";
import { convertIdsToTokens, convertTokensToIds, tokenize } from "../../../lib/core/tokenizer/lookup.ts";
import { load, referenceCases, warnings } from "./support.ts";

const HELLO = "你好，世界！";
const HELLO_IDS = [108386, 3837, 99489, 6313];

/** As JSON text, so that the order of the keys counts. */
const asJson = (value) =>
  JSON.stringify(value, (_, v) => v?.tolist?.() ?? (typeof v === "bigint" ? Number(v) : v));

test("padding, truncation, pairs, overflow and shapes equal Python's over a grid of options", async () => {
  for (
    const { tokenizer: name, text, options, truncation_side, expected, error } of referenceCases(
      "encode.jsonl",
    )
  ) {
    const tokenizer = { ...await load(name), truncation_side };
    const call = () => encode(tokenizer, text, { ...options, verbose: false });
    const label = JSON.stringify({ name, text, options, truncation_side });
    // Python checks a stride even where no overflow is returned. Here that is a warning.
    if (error?.startsWith("`stride`") && !options.return_overflowing_tokens) continue;
    if (error) assert.throws(call, /Use |Raise /, label);
    else assert.equal(asJson(call()), asJson(expected), label);
  }
});

test("tensors are transformers.js's own, in int64, and keep the batch dimension", async () => {
  const { input_ids } = encode(await load("qwen3"), HELLO, { return_tensors: "np" });
  const { Tensor } = await import("@huggingface/transformers");
  assert.ok(input_ids instanceof Tensor);
  assert.deepEqual([input_ids.type, input_ids.dims, input_ids.tolist()], ["int64", [1, 4], [
    HELLO_IDS.map(BigInt),
  ]]);
});

test("a batch of pairs can be given as lists of two", async () => {
  const tokenizer = await load("wordpiece");
  assert.deepEqual(encode(tokenizer, [["a", "b"]]).token_type_ids, [[0, 0, 0, 1, 1]]);
});

test("targets alone are encoded as inputs are", async () => {
  assert.deepEqual(encode(await load("qwen3"), null, { text_target: HELLO }).input_ids, HELLO_IDS);
});

test("an option that has no effect says so, unless verbose is false", async () => {
  const tokenizer = await load("sentencepiece");
  const idle = [
    ["max_length", { padding: true, max_length: 10 }],
    ["max_length", { truncation: false, max_length: 1 }],
    ["truncation", { truncation: true }],
    ['padding: "max_length"', { padding: "max_length" }],
    ["padding_side", { padding_side: "left" }],
    ["pad_to_multiple_of", { pad_to_multiple_of: 8 }],
    ["stride", { max_length: 8, stride: 1 }],
    ["return_overflowing_tokens", { return_overflowing_tokens: true }],
    ["text_pair_target", { text_pair_target: "b" }],
  ];
  for (const [name, options] of idle) {
    const said = warnings(() => encode(tokenizer, "a", options));
    assert.deepEqual(said.map((line) => line.split(" has no effect")[0]), [`tokenwalk: ${name}`]);
    assert.deepEqual(warnings(() => encode(tokenizer, "a", { ...options, verbose: false })), []);
  }
  assert.deepEqual(
    warnings(() => encode(tokenizer, "a", { padding: true, truncation: true, max_length: 8 })),
    [],
  );
});

test("text beyond the model's limit is reported on each call", async () => {
  const tokenizer = await load("wordpiece");
  const said = warnings(() => [1, 2].map(() => encode(tokenizer, "a ".repeat(30))));
  assert.equal(said.length, 2);
  assert.match(said[0], /32 tokens .* limit of 24/);
});

test("bad input is refused with its place and a remedy", async () => {
  const tokenizer = await load("wordpiece");
  const refusals = [
    [["a", { maxLength: 3 }], /no option "maxLength". Did you mean max_length\?/],
    [["a", { padding: "left" }], /padding is "left". Use true or/],
    [[undefined], /text is undefined. Use a string/],
    [[["a", 7]], /text\[1\] is 7. Use a string/],
    [[[{ role: "user" }]], /text\[0\] is an object/],
    [[[["a", "b", "c"]]], /is_split_into_words: true/],
    [["a", { is_split_into_words: true }], /Use a list of words/],
    [[["a", "b"], { text_pair: "c" }], /text_pair is "c". Use a list of 2/],
    [[["a", "a a"], { return_tensors: "pt" }], /row 0 has 3 tokens and row 1 has 4. Use padding/],
    [["a", { max_length: 1 }], /special tokens alone take 2/],
  ];
  for (const [args, message] of refusals) assert.throws(() => encode(tokenizer, ...args), message);
  assert.throws(() => encode(Promise.resolve(tokenizer), "a"), /await loadTokenizer/);
  assert.throws(() => encode({ ...tokenizer, pad_token: null }, "a", { padding: true }), /pad_token is null/);
  assert.throws(
    () => encode({ ...tokenizer, padding_side: "Left" }, "a", { padding: true }),
    /side is "Left"/,
  );
});

test("look-ups give the vocabulary's spellings and do not segment", async () => {
  const [qwen, bert] = [await load("qwen3"), await load("wordpiece")];
  const spellings = ["ä½łå¥½", "ï¼Į", "ä¸ĸçķĮ", "ï¼ģ"];
  assert.deepEqual(tokenize(qwen, HELLO), spellings);
  assert.deepEqual(convertIdsToTokens(qwen, HELLO_IDS), spellings);
  assert.deepEqual(convertIdsToTokens(qwen, [151645, 151935], { skip_special_tokens: true }), [null]);
  assert.equal(convertIdsToTokens(qwen, 151645n), "<|im_end|>");
  assert.deepEqual(convertTokensToIds(qwen, ["<|im_start|>", HELLO]), [151644, null]);
  assert.equal(convertTokensToIds(bert, HELLO), bert.unk_token_id);
});
