import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { decode } from "../../../lib/steps/decode.ts";
import { encode } from "../../../lib/steps/encode.ts";
import { loadTokenizer } from "../../../lib/core/tokenizer/load.ts";
import { compareReadings } from "../../../lib/core/tokenizer/variants.ts";
import { saveTokenizer } from "../../../lib/core/tokenizer/save.ts";
import { segment } from "../../../lib/core/tokenizer/segment.ts";
import { specialTokens } from "../../../lib/core/tokenizer/tokenizer.ts";
import { withFolder } from "../../support/inputs.ts";
import { definitionOf, fixture, hardTexts, load, loadFiles, referenceCases, rustOf } from "./support.ts";

const [TEXTS, ...CASES] = referenceCases("readings.jsonl");
const FILE = { like: "file" };

function filesOf({ base, joined, files }) {
  if (base.endsWith(".model")) return { "tokenizer.model": readFileSync(fixture(base)), ...files };
  const definition = definitionOf(base);
  if (!joined) return { "tokenizer.json": definition, ...files };
  const merges = definition.model.merges.map((pair) => `${pair.join(" ")}\n`).join("");
  return { "vocab.json": definition.model.vocab, "merges.txt": `#version: 0.2\n${merges}`, ...files };
}
const named = (name) => filesOf(CASES.find((one) => one.name === name));

function behaviour(tokenizer) {
  const ids = encode(tokenizer, TEXTS).input_ids;
  const decoded = decode(tokenizer, ids, { skip_special_tokens: true });
  return { ids, decoded, padding_side: tokenizer.padding_side, special_tokens: specialTokens(tokenizer) };
}

for (const one of CASES) {
  test(`like Python by default, also after saving: ${one.name}`, () =>
    withFolder(async (folder) => {
      const tokenizer = await loadFiles(filesOf(one));
      assert.deepEqual(behaviour(tokenizer), one.expected);
      assert.deepEqual((await rustOf(tokenizer).encode(TEXTS[4])).getIds(), one.expected.ids[4]);
      await saveTokenizer(tokenizer, folder);
      assert.deepEqual(behaviour(await loadTokenizer(folder)), one.expected);
      assert.deepEqual(behaviour(await loadTokenizer(folder, FILE)), one.expected);
    }));
}

test("the differences that are found turn one variant's IDs into the other's", async () => {
  let found = 0;
  for (const one of CASES) {
    const file = await loadFiles(filesOf(one), FILE);
    const python = await loadFiles(filesOf(one));
    for (const text of [...TEXTS, ...hardTexts(python, 30)]) {
      const differences = compareReadings(file, text);
      assert.deepEqual(compareReadings(python, text), differences);
      const [ours, theirs] = [file, python].map((tokenizer) => segment(tokenizer, text).ids);
      assert.equal(differences.length === 0, String(ours) === String(theirs), `${one.name}: ${text}`);
      const plus = (ids, side) => [...ids, ...differences.flatMap((place) => place[side])].sort();
      assert.deepEqual(plus(ours, "python"), plus(theirs, "file"));
      found += differences.length;
    }
  }
  assert.ok(found > 100);
});

test("on Llama 2's kind, the difference is the ▁ after a special token", async () => {
  const tokenizer = await loadFiles(named("Llama 2"));
  assert.deepEqual(compareReadings(tokenizer, "the tide</s>\nthe"), [
    { start: 12, end: 13, file: [tokenizer.pipeline.id("▁")], python: [] },
  ]);
});

test("saving the file's variant keeps the class that config.json chose", () =>
  withFolder(async (folder) => {
    await saveTokenizer(await loadFiles(named("DeepSeek V3"), FILE), folder);
    const { expected } = CASES.find(({ name }) => name === "DeepSeek V3");
    assert.deepEqual(encode(await loadTokenizer(folder), TEXTS[1]).input_ids, expected.ids[1]);
  }));

test("variants with the same stages need no second pipeline", async () => {
  assert.deepEqual((await load("qwen3")).variants, { python_class: "Qwen2Tokenizer", other: undefined });
});

test("a class that is not known follows its file, and says so", async () => {
  const files = { ...named("Llama 3"), "tokenizer_config.json": { tokenizer_class: "WhisperTokenizer" } };
  const [said, original] = [[], console.warn];
  console.warn = (message) => said.push(message);
  try {
    const asked = await loadFiles(files, FILE);
    assert.deepEqual(said, []);
    const tokenizer = await loadFiles(files);
    assert.match(said.join(), /tokenizer\.json's IDs.*"WhisperTokenizer".*like: "file"/);
    assert.equal(tokenizer.like, "file");
    assert.deepEqual(behaviour(tokenizer), behaviour(asked));
    assert.throws(() => compareReadings(tokenizer, "the"), /not known.*"WhisperTokenizer"/);
    assert.equal((await loadFiles({ ...named("Llama 2"), "config.json": "{" })).like, "file");
    assert.match(said.at(-1), /config\.json is not a JSON object/);
  } finally {
    console.warn = original;
  }
  const demanded = loadFiles(files, { like: "python" });
  await assert.rejects(demanded, /cannot be read like Python.*"WhisperTokenizer"/);
});

test("vocab.json and merges.txt load as Windows saves them, and their faults are named", async () => {
  const files = named("vocab.json, GPT-2");
  const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`;
  const saved = await loadFiles({
    ...files,
    "merges.txt": windows(files["merges.txt"]),
    "vocab.json": windows(JSON.stringify(files["vocab.json"], null, 2)),
  });
  assert.deepEqual(behaviour(saved), CASES.find(({ name }) => name === "vocab.json, GPT-2").expected);
  await assert.rejects(
    loadFiles({ ...files, "merges.txt": "t h\nth\n" }),
    /merges\.txt.*merges\[1\] is not a pair/,
  );
  const other = { ...files, "tokenizer_config.json": { tokenizer_class: "CLIPTokenizer" } };
  await assert.rejects(loadFiles(other), /has no tokenizer\.json.*"CLIPTokenizer"/);
});

test("a SentencePiece or tiktoken file is known by its content, and its faults are named", async () => {
  const { "tokenizer.model": ranks, ...config } = named("tiktoken");
  const windows = `\ufeff${String(ranks).replaceAll("\n", "\r\n")}\r\n`;
  const saved = await loadFiles({ ...config, "tiktoken.model": windows });
  assert.deepEqual(behaviour(saved), CASES.find(({ name }) => name === "tiktoken").expected);
  await assert.rejects(
    loadFiles({ ...config, "tiktoken.model": `${ranks}dGg` }),
    /tiktoken\.model.*line \d+ is "dGg"/,
  );

  const files = named("tokenizer.model, Llama");
  const model = files["tokenizer.model"];
  for (
    const broken of [
      "",
      "<html>",
      ...[1, 500, 2000, model.length - 3].map((end) => model.subarray(0, end)),
    ]
  ) {
    await assert.rejects(
      loadFiles({ ...files, "tokenizer.model": broken }),
      /tokenizer\.model .*neither a whole/,
    );
  }
  const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\n";
  await assert.rejects(loadFiles({ ...files, "tokenizer.model": pointer }), /git lfs pull/);
  const own = { tokenizer_class: "HarbourTokenizer", auto_map: { AutoTokenizer: ["a.B", null] } };
  await assert.rejects(
    loadFiles({ ...files, "tokenizer_config.json": own }),
    /tokenizer\.model alone.*"HarbourTokenizer"/,
  );
});

test("a processor's chat_template.json gives the template only if the tokenizer has none", async () => {
  const files = { ...named("Llama 3"), "chat_template.json": { chat_template: "processor" } };
  assert.equal((await loadFiles(files)).chat_template, "processor");
  assert.equal((await loadFiles({ ...files, "chat_template.jinja": "own" })).chat_template, "own");
  await assert.rejects(
    loadFiles({ ...files, "chat_template.json": { chat_template: 7 } }),
    /chat_template\.json is 7/,
  );
});
