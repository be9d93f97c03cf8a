import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";
import { encode } from "../../../lib/steps/encode.ts";
import { loadTokenizer } from "../../../lib/core/tokenizer/load.ts";
import { saveTokenizer } from "../../../lib/core/tokenizer/save.ts";
import { specialTokens } from "../../../lib/core/tokenizer/tokenizer.ts";
import { QWEN3, withFolder } from "../../support/inputs.ts";
import { definitionOf, load, loadFiles } from "./support.ts";

const DEFINITION = definitionOf("bytelevel");
const withConfig = (config, others = {}) =>
  loadFiles({ "tokenizer.json": DEFINITION, "tokenizer_config.json": config, ...others });

test("a tokenizer has Python's attributes, IDs follow their tokens, and it prints briefly", async () => {
  const tokenizer = await loadTokenizer(QWEN3, { truncation_side: "left" });
  const { vocab_size, model_max_length, padding_side, truncation_side, bos_token_id, pad_token_id } =
    tokenizer;
  assert.deepEqual(
    [vocab_size, model_max_length, padding_side, truncation_side, bos_token_id, pad_token_id],
    [151643, 131072, "right", "left", null, 151643],
  );
  tokenizer.pad_token = tokenizer.eos_token;
  assert.equal(tokenizer.pad_token_id, 151645);
  assert.deepEqual(specialTokens(tokenizer), { eos_token: "<|im_end|>", pad_token: "<|im_end|>" });
  const printed = inspect({ ...tokenizer, padding_side: "left" });
  assert.ok(printed.length < 700 && /padding_side: .left/.test(printed), printed);
});

test("a template file wins over the config, whose templates may be a list", async () => {
  const chat_template = [{ name: "default", template: "D" }, { name: "rag", template: "R" }];
  assert.deepEqual((await withConfig({ chat_template })).chat_template, { default: "D", rag: "R" });
  const filed = await withConfig({ chat_template }, { "chat_template.jinja": "\ufeffF\r\nG" });
  assert.equal(filed.chat_template, "F\nG");
  assert.equal((await withConfig({})).chat_template, null);
});

test("a config may hold the Infinity and NaN that Python writes", async () => {
  const config = '{"chat_template": "\\"NaN\\" Infinity", "model_max_length": Infinity, "mean": NaN}';
  const model = '{"time_step_limit": [-Infinity, Infinity], "eos_token_id": 2}';
  const { chat_template, model_max_length, stops } = await withConfig(config, { "config.json": model });
  assert.deepEqual([chat_template, model_max_length, stops.ids], ['"NaN" Infinity', Infinity, [2]]);
});

test("special_tokens_map.json counts only where the config has no added_tokens_decoder", async () => {
  const older = { "special_tokens_map.json": { eos_token: { content: "<pad>" } } };
  assert.equal((await withConfig({ eos_token: "</s>" }, older)).eos_token, "<pad>");
  assert.equal((await withConfig({ eos_token: "</s>", added_tokens_decoder: {} }, older)).eos_token, "</s>");
});

test("where the files name no tokens, those of Python's class apply", async () => {
  assert.equal((await withConfig({}, { "config.json": { model_type: "roberta" } })).sep_token, "</s>");
  assert.equal((await withConfig({ tokenizer_class: "LlamaTokenizerFast" })).padding_side, "left");
  assert.equal((await withConfig({ tokenizer_class: "LlamaTokenizer", unk_token: null })).unk_token, null);
});

test("tokens that only the config declares are added, and named ones reach templates", async () => {
  const tokenizer = await withConfig({
    add_bos_token: true,
    boi_token: "<s>",
    extra_special_tokens: { image_token: "<image>" },
  });
  assert.deepEqual(specialTokens(tokenizer), { boi_token: "<s>", image_token: "<image>" });
  assert.deepEqual(encode(tokenizer, "<image>", { add_special_tokens: false }).input_ids, [
    tokenizer.vocab_size,
  ]);
});

test("tokenizer.json reads the same however it was written", async () => {
  const text = 'the "tide" \\ 你好 vocab';
  const { model, ...rest } = DEFINITION;
  const { vocab, merges, type: _, ...settings } = model;
  const escape = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const forms = [
    `\ufeff${JSON.stringify(DEFINITION, null, "\t").replaceAll("\n", "\r\n")}\r\n`,
    JSON.stringify(DEFINITION).replace(/[^ -~]/g, escape),
    { model: { merges: merges.map((pair) => pair.join(" ")), vocab, ...settings }, ...rest },
  ];
  const expected = encode(await load("bytelevel"), text, { verbose: false });
  for (const form of forms) {
    assert.deepEqual(encode(await loadFiles({ "tokenizer.json": form }), text), expected);
  }
});

test("an unusable tokenizer.json is named, with the cause", async () => {
  const whole = JSON.stringify(DEFINITION);
  const causes = [
    [whole.slice(0, -500), /ends in the middle/],
    ["version https://git-lfs.github.com/spec/v1\n", /git lfs pull/],
    ["", /JSON/],
    ["{}", /no model.vocab/],
    [{ ...DEFINITION, normalizer: { type: "Novel" } }, /normalizer has the type "Novel"/],
    [{ ...DEFINITION, model: { ...DEFINITION.model, merges: [["q", "zz"]] } }, /merges\[0\], into "qzz"/],
  ];
  for (const [file, cause] of causes) {
    await assert.rejects(loadFiles({ "tokenizer.json": file }), ({ message }) => {
      return /tokenizer\.json cannot be used/.test(message) && cause.test(message);
    });
  }
});

test("saving keeps assigned fields and templates, and nothing of an earlier save", () =>
  withFolder(async (folder) => {
    const tokenizer = {
      ...await load("bytelevel"),
      pad_token: "</s>",
      mask_token: null,
      padding_side: "left",
    };
    writeFileSync(join(folder, "special_tokens_map.json"), '{"pad_token": "<unk>"}');
    assert.deepEqual(
      await saveTokenizer({ ...tokenizer, chat_template: { default: "D", rag: "R" } }, folder),
      [
        "additional_chat_templates/rag.jinja",
        "chat_template.jinja",
        "tokenizer.json",
        "tokenizer_config.json",
      ],
    );
    const saved = await loadTokenizer(folder);
    assert.deepEqual([saved.chat_template, saved.padding_side], [{ default: "D", rag: "R" }, "left"]);
    assert.deepEqual(specialTokens(saved), specialTokens(tokenizer));
    for (const chat_template of [{ tool_use: "T" }, "one", null]) {
      const changed = { ...saved, chat_template, padding_side: "right" };
      await assert.rejects(saveTokenizer(changed, folder), /additional_chat_templates\/rag\.jinja\. Move/);
      const kept = await loadTokenizer(folder);
      assert.deepEqual([kept.chat_template, kept.padding_side], [{ default: "D", rag: "R" }, "left"]);
      await withFolder(async (empty) => {
        await saveTokenizer(changed, empty);
        assert.deepEqual((await loadTokenizer(empty)).chat_template, chat_template);
      });
    }
  }));

test("a template's name cannot leave the folder, and then nothing is written", () =>
  withFolder(async (parent) => {
    const tokenizer = await load("bytelevel");
    for (const name of ["../../out", "a\\b", "/abs", ""]) {
      const saving = saveTokenizer({ ...tokenizer, chat_template: { [name]: "x" } }, join(parent, "saved"));
      await assert.rejects(saving, /a template's name/);
    }
    assert.deepEqual(readdirSync(parent), []);
  }));
