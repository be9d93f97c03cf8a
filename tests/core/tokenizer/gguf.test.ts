import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  applyChatTemplate,
  decode,
  encode,
  loadModel,
  loadTokenizer,
  saveTokenizer,
} from "../../../lib/mod.ts";
import { warningsOf } from "../../support/environment.ts";
import { needsShared, QWEN3, shared, sharedText, withFolder } from "../../support/inputs.ts";
import { pairsOf, writeGguf } from "./gguf.ts";

for (const name of ["gpt-2", "llama-spm"]) {
  test(`llama.cpp's ${name} vocabulary gives its expected IDs, and decodes back`, needsShared, async () => {
    const file = `ggml-vocab-${name}.gguf`;
    const tokenizer = await loadTokenizer(shared("gguf", file));
    const texts = sharedText("gguf", `${file}.inp`).split("\n__ggml_vocab_test__\n").slice(0, -1);
    const lines = sharedText("gguf", `${file}.out`).split("\n");
    assert.ok(texts.length > 40);
    for (const [i, text] of texts.entries()) {
      const { input_ids } = encode(tokenizer, text, { add_special_tokens: false });
      assert.deepEqual([input_ids.join(" "), decode(tokenizer, input_ids)], [lines[i].trim(), text]);
    }
  });
}

const TEMPLATE = "{{ bos_token }}{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}";

test("the header gives the template, the special tokens and the limit, which can be saved", () =>
  withFolder(async (folder) => {
    const file = writeGguf(
      join(folder, "sha256-blob"),
      pairsOf(["Hi"], "qwen2", {
        "llama.context_length": 512,
        "tokenizer.chat_template": TEMPLATE,
        "tokenizer.chat_template.tool_use": "tools",
        "tokenizer.ggml.add_bos_token": true,
      }),
    );
    const tokenizer = await loadTokenizer(file);
    assert.deepEqual([tokenizer.model_max_length, tokenizer.chat_template.tool_use, tokenizer.stops.ids], [
      512,
      "tools",
      [1],
    ]);
    await saveTokenizer(tokenizer, join(folder, "saved"));
    for (const one of [tokenizer, await loadTokenizer(join(folder, "saved"))]) {
      assert.deepEqual(applyChatTemplate(one, [{ role: "user", content: "Hi" }]).input_ids, [0, 260, 1]);
      assert.deepEqual(encode(one, "<think>").input_ids, [0, 2]);
    }
  }));

test("a GGUF that cannot be read is refused with its cause", () =>
  withFolder(async (folder) => {
    const file = join(folder, "m.gguf");
    const whole = readFileSync(writeGguf(file, pairsOf(["Hi"], "qwen2")));
    await assert.rejects(loadTokenizer(file, { like: "python" }), /as llama.cpp reads it/);
    await assert.rejects(loadModel(file), /only the tokenizer is read/);
    await assert.rejects(loadTokenizer(join(folder, "none.gguf")), /There is no file .*none.gguf/);
    for (
      const [bytes, cause] of [
        [whole.subarray(0, 900), /header is cut/],
        [whole.subarray(0, whole.length - 3), /header is cut/],
        ["version https://git-lfs.github.com/spec/v1\n", /Git LFS pointer/],
        ["", /does not start with GGUF/],
      ]
    ) {
      writeFileSync(file, bytes);
      await assert.rejects(loadTokenizer(file), cause);
    }
    for (
      const [change, cause] of [
        [{ "tokenizer.ggml.pre": "kimi-k2" }, /pre-tokenizer is "kimi-k2"/],
        [{ "tokenizer.ggml.model": "bert" }, /tokenizer is "bert"/],
        [{ "tokenizer.ggml.tokens": undefined }, /no vocabulary/],
      ]
    ) await assert.rejects(loadTokenizer(writeGguf(file, pairsOf(["Hi"], "qwen2", change))), cause);
  }));

test("a folder that holds only a GGUF points to that file", () =>
  withFolder(async (folder) => {
    writeGguf(join(folder, "tuned.gguf"), pairsOf(["Hi"], "qwen2"));
    await assert.rejects(
      loadTokenizer(folder),
      /no tokenizer.json. Give the GGUF file itself: .*tuned\.gguf$/,
    );
  }));

test("an adapter with no tokenizer follows its base model, and keeps its own template", () =>
  withFolder(async (parent) => {
    const folder = join(parent, "lora");
    mkdirSync(folder);
    const adapt = (base) =>
      writeFileSync(join(folder, "adapter_config.json"), JSON.stringify({ base_model_name_or_path: base }));
    adapt(QWEN3);
    const warnings = await warningsOf(async () => {
      assert.equal((await loadTokenizer(folder)).chat_template, (await loadTokenizer(QWEN3)).chat_template);
      writeFileSync(join(folder, "chat_template.jinja"), TEMPLATE);
      const { chat_template, eos_token_id } = await loadTokenizer(folder);
      assert.deepEqual([chat_template, eos_token_id], [TEMPLATE, 151645]);
    });
    assert.match(warnings[0], /is an adapter/);
    adapt(join(parent, "gone"));
    await assert.rejects(loadTokenizer(folder), /base_model_name_or_path.*cannot be followed.*gone/);
    adapt(null);
    await assert.rejects(loadTokenizer(folder), /base_model_name_or_path in its adapter_config.json is null/);
  }));
