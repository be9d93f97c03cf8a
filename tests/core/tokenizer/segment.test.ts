import assert from "node:assert/strict";
import { test } from "node:test";
import { decode } from "../../../lib/steps/decode.ts";
import { encode, render } from "../../../lib/mod.ts";
import { segment } from "../../../lib/core/tokenizer/segment.ts";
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

test("a prompt's offsets are untrimmed unless Python's are asked for, and zero on padding", async () => {
  const tokenizer = await load("bytelevel");
  const chat_template = "{{ messages[0].content }}";
  const prompts = [" the", " the tide"].map((content) =>
    render(tokenizer, [{ role: "user", content }], { chat_template })
  );
  const options = { padding: true, padding_side: "left" };
  assert.deepEqual(encode(tokenizer, prompts, options).offset_mapping, [[[0, 0], [0, 4]], [[0, 4], [4, 9]]]);
  assert.deepEqual(encode(tokenizer, prompts[1], { return_offsets_mapping: true }).offset_mapping, [[1, 4], [
    5,
    9,
  ]]);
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
