import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { spawnSync } from "node:child_process";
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
import { PRETOKENIZERS } from "../../../lib/core/tokenizer/gguf/pretokenizers.ts";
import { BYTE_SPELLINGS } from "../../../lib/core/tokenizer/vocabulary.ts";
import { warningsOf } from "../../support/environment.ts";
import { needsShared, QWEN3, shared, sharedJson, sharedText, withFolder } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";

const hasLlama = !spawnSync("llama-tokenize", ["--help"]).error;
const needsLlama = { skip: needsShared.skip || (!hasLlama && "needs llama.cpp") };

/** A header with no tensors. Numbers are written as 32-bit integers, unsigned unless they stand in a list. */
function writeGguf(path, metadata) {
  const number = (value, bytes = 4) => Buffer.from(new BigUint64Array([BigInt(value)]).buffer, 0, bytes);
  const text = (value) => Buffer.concat([number(Buffer.byteLength(value), 8), Buffer.from(value)]);
  const typed = (value) => {
    if (typeof value === "string") return [number(8), text(value)];
    if (typeof value === "boolean") return [number(7), number(value, 1)];
    if (!Array.isArray(value)) return [number(4), number(value)];
    const isText = typeof value[0] === "string";
    const items = Buffer.concat(value.map((item) => isText ? text(item) : number(item)));
    return [number(9), number(isText ? 8 : 5), number(value.length, 8), items];
  };
  const entries = Object.entries(metadata).filter(([, value]) => value !== undefined);
  const head = [Buffer.from("GGUF"), number(3), number(0, 8), number(entries.length, 8)];
  writeFileSync(
    path,
    Buffer.concat([...head, ...entries.flatMap(([key, value]) => [text(key), ...typed(value)])]),
  );
  return path;
}

/** Every two neighbouring bytes of the texts merge, so a cut in another place all but surely changes the IDs. */
function pairsOf(texts, pre, more = {}) {
  const letters = Array.from(BYTE_SPELLINGS, (code) => String.fromCharCode(code));
  const merges = new Set(texts.flatMap((text) => {
    const spelled = Array.from(Buffer.from(text), (byte) => letters[byte]);
    return spelled.slice(1).map((right, i) => `${spelled[i]} ${right}`);
  }));
  const tokens = [
    "<s>",
    "<|im_end|>",
    "<think>",
    "the",
    ...letters,
    ...[...merges].map((pair) => pair.replace(" ", "")),
  ];
  return {
    "general.architecture": "llama",
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": pre,
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": tokens.map((_, id) => [3, 1, 4][id] ?? 1),
    "tokenizer.ggml.merges": [...merges],
    "tokenizer.ggml.bos_token_id": 0,
    "tokenizer.ggml.eos_token_id": 1,
    ...more,
  };
}

/** One run for all the texts, with a control token between them. Gives the texts whose IDs differ. */
async function differences(file, texts, separator) {
  const tokenizer = await loadTokenizer(file);
  const input = texts.join(separator);
  const { stdout, stderr } = spawnSync("llama-tokenize", [
    "-m",
    file,
    "--ids",
    "--stdin",
    "--no-escape",
    "--log-disable",
  ], {
    input,
    encoding: "utf8",
  });
  assert.match(stdout, /^\[/, stderr);
  const parted = (ids) => ` ${ids.join(" ")} `.split(` ${tokenizer.pipeline.id(separator)} `);
  const [ours, theirs] = [encode(tokenizer, input, { verbose: false }).input_ids, JSON.parse(stdout)].map(
    parted,
  );
  assert.equal(ours.length, theirs.length);
  return ours.flatMap((ids, i) =>
    ids === theirs[i] ? [] : decode(tokenizer, ids.trim().split(" ").map(Number))
  );
}

function hardTexts() {
  const random = seeded(15);
  const parts = [
    ..." \n\t\raZ7é潮,.'/",
    "    ",
    "the",
    "'LL",
    "2026",
    "É",
    "Жж",
    "e\u0301",
    "🚣",
    "<think>",
    "\ufeff",
    "かな",
    "！",
  ];
  return [
    ...sharedJson("cases/hard_strings.json"),
    ...Array.from({ length: 300 }, () => random.text(parts, 12)),
  ]
    .filter((text) => text && !text.includes("\0"));
}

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

test("SentencePiece gives llama.cpp's IDs on hard strings", needsLlama, async () => {
  assert.deepEqual(await differences(shared("gguf/ggml-vocab-llama-spm.gguf"), hardTexts(), "</s>"), []);
});

test("each named pre-tokenizer cuts where llama.cpp does", needsLlama, () =>
  withFolder(async (folder) => {
    const texts = hardTexts();
    const metadata = pairsOf(texts);
    const differing = {};
    await warningsOf(async () => {
      for (const name of PRETOKENIZERS.keys()) {
        const file = writeGguf(join(folder, "v.gguf"), { ...metadata, "tokenizer.ggml.pre": name });
        const found = await differences(file, texts, "<|im_end|>");
        if (found.length) {
          differing[name] = `${found.length}: ${
            JSON.stringify(found.sort((a, b) => a.length - b.length).slice(0, 6))
          }`;
        }
      }
    });
    assert.deepEqual(differing, {});
  }));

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
