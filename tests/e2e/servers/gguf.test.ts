// GGUF vocabularies, against llama.cpp's own tokenizer.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { decode, encode, loadTokenizer } from "../../../lib/mod.ts";
import { PRETOKENIZERS } from "../../../lib/core/tokenizer/gguf/pretokenizers.ts";
import { warningsOf } from "../../support/environment.ts";
import { needsShared, shared, sharedJson, withFolder } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";
import { pairsOf, writeGguf } from "../../core/tokenizer/gguf.ts";

const hasLlama = !spawnSync("llama-tokenize", ["--help"]).error;

const needsLlama = { skip: needsShared.skip || (!hasLlama && "needs llama.cpp") };

function llamaTokenize(file, input, ...flags) {
  const args = ["-m", file, "--ids", "--stdin", "--no-escape", ...flags];
  return spawnSync("llama-tokenize", args, { input, encoding: "utf8" });
}

/** One run for all the texts, with a control token between them. Gives the texts whose IDs differ. */
async function differences(file, texts, separator) {
  const tokenizer = await loadTokenizer(file);
  const input = texts.join(separator);
  const { stdout, stderr } = llamaTokenize(file, input, "--log-disable");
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

test(
  "control tokens and stop tokens are those that llama.cpp finds by their spelling",
  needsLlama,
  () =>
    withFolder(async (folder) => {
      // Some of these are ordinary tokens to llama.cpp, and must be so to us.
      const fim = ["prefix", "suffix", "middle", "pad", "repo"].flatMap((
        role,
      ) => [`<|fim_${role}|>`, `<fim-${role}>`, `<fim_${role}>`, `<|code_${role}|>`, `<|${role}|>`]);
      const spellings = [
        ...fim,
        ..."<｜fim▁begin｜> <｜fim▁hole｜> <｜fim▁end｜> <PRE> <SUF> <MID> <PAD> [PAD] <REPO> <reponame> <|repo_name|>"
          .split(" "),
        ..."<|file_sep|> <|eot_id|> <|eom_id|> <|eot|> <|end|> <|return|> <|call|> <|calls|> <|flush|> <|endoftext|>"
          .split(" "),
        ..."<|end_of_text|> <end_of_turn> <end_of_utterance> </s> <eos> <turn|> <|tool_response> <EOT> _<EOT>"
          .split(" "),
        ..."[EOT] [EOS] <｜end▁of▁sentence｜> <|channel|> <|message|> <|start|> <|constrain|> <|user|> <pad>"
          .split(" "),
      ];
      const groups = [
        ...spellings.map((spelling) => [spelling]),
        ["<|end|>", "<|return|>"],
        ["<|end|>", "<|return|>", "<|call|>"],
        ["<|end|>", "<|flush|>", "<|calls|>"],
        ["</s>", "<|tool_response>"],
      ].map((group) => [group, {}]);
      groups.push([["<PAD>", "<|file_sep|>"], { "tokenizer.ggml.fim_pad_token_id": 3 }]);
      groups.push([["<PRE>"], {
        "tokenizer.ggml.prefix_token_id": 3,
        "tokenizer.ggml.eos_token_id": undefined,
      }]);
      for (const [group, more] of groups) {
        const metadata = pairsOf(["ab"], "qwen2", more);
        metadata["tokenizer.ggml.tokens"].push(...group);
        metadata["tokenizer.ggml.token_type"].push(...group.map(() => 1));
        const file = writeGguf(join(folder, "v.gguf"), metadata);
        const input = `a${group.join("b")}`;
        const { stdout, stderr } = llamaTokenize(file, input);
        const stops = Array.from(stderr.matchAll(/EOG token +=\s+(\d+)/g), ([, id]) => Number(id));
        const tokenizer = await loadTokenizer(file);
        assert.deepEqual(
          { group, ids: encode(tokenizer, input).input_ids, stops: tokenizer.stops.ids.toSorted() },
          { group, ids: JSON.parse(stdout), stops: stops.sort() },
        );
      }
    }),
);
