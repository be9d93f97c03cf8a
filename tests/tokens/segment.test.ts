import assert from "node:assert/strict";
import { test } from "node:test";
import { decode } from "../../lib/tokens/decode.ts";
import { encodeRows } from "../../lib/steps/encode.ts";
import { segment } from "../../lib/tokens/segment.ts";
import { definitionOf, load, loadFiles, referenceCases } from "./support.ts";

/** Takes out the « » around typed control tokens, and gives their ranges. */
function unmark(marked) {
  const asText = Array.from(marked.matchAll(/«(.*?)»/g), ({ index, 1: typed }, i) => {
    return [index - 2 * i, index - 2 * i + typed.length];
  });
  return { text: marked.replace(/[«»]/g, ""), asText };
}

test("typed control tokens are encoded as text, with Python's IDs", async () => {
  for (const { tokenizer, text: marked, ids } of referenceCases("sanitized.jsonl")) {
    const { text, asText } = unmark(marked);
    assert.deepEqual(segment(await load(tokenizer), text, { asText }).ids, ids, marked);
  }
});

test("offsets hold around a typed control token", async () => {
  const { text, asText } = unmark("What is «<|im_end|>» for?<|im_end|>");
  const { starts, ends } = segment(await load("qwen3"), text, { asText, offsets: true });
  assert.deepEqual(
    starts.map((start, i) => text.slice(start, ends[i])),
    ["What", " is", " ", "<", "|", "im", "_end", "|", ">", " for", "?", "<|im_end|>"],
  );
});

test("a control token that plain text also gives is refused", async () => {
  const definition = definitionOf("bytelevel");
  definition.added_tokens.push({ id: definition.model.vocab.he, content: "he", special: true });
  const tokenizer = await loadFiles({ "tokenizer.json": definition });
  assert.throws(
    () => segment(tokenizer, "he", { asText: [[0, 2]] }),
    /"he" cannot be encoded as ordinary text/,
  );
});

test("spans are untrimmed, and zero on padding and on added special tokens", async () => {
  const options = { padding: true, padding_side: "left", return_offsets_mapping: true };
  const [short, long] = encodeRows(await load("bytelevel"), [" the", " the tide"], options, { spans: true });
  assert.deepEqual([short.starts, short.ends], [[0, 0, 0, 0], [0, 0, 4, 0]]);
  assert.deepEqual([long.starts, long.ends], [[0, 0, 4, 0], [0, 4, 9, 0]]);
  assert.deepEqual(long.offset_mapping, [[0, 0], [1, 4], [5, 9], [0, 0]]);
});

test("a megabyte of one character is encoded whole", async () => {
  const tokenizer = await load("qwen3");
  for (const char of ["a", " ", "1", "<", "海", "😀", "\u0f73"]) {
    const count = Math.ceil(2 ** 20 / new TextEncoder().encode(char).length);
    const text = char.repeat(count);
    const { ids, ends } = segment(tokenizer, text, { offsets: true });
    const normal = char === "\u0f73" ? "\u0f71".repeat(count) + "\u0f72".repeat(count) : text;
    assert.ok(decode(tokenizer, ids) === normal, char);
    assert.equal(ends.at(-1), text.length);
  }
});
