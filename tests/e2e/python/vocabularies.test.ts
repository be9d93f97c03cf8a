// Published SentencePiece files, each alone in a folder, against what Python converts them to.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { encode, loadTokenizer } from "../../../lib/mod.ts";
import { HARD_STRINGS } from "../../core/tokenizer/rust.ts";
import { needsPython, PYTHON, withFolder } from "../../support/inputs.ts";

const ENCODE = `
import json, shutil, sys
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer
model, file, folder = sys.argv[1:]
shutil.copy(hf_hub_download(model, file), folder)
print(json.dumps(AutoTokenizer.from_pretrained(folder)(json.load(sys.stdin))["input_ids"]))`;

const TEXTS = ["The ferry leaves at 10:45.", "  渡轮几点开？ 🚢\n", "ﬁne café</s> x", ...HARD_STRINGS]
  .filter((text) => text.isWellFormed());

for (
  const [model, file, tokenizer_class] of [
    ["google-t5/t5-small", "spiece.model", "T5Tokenizer"],
    ["FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model", "XLMRobertaTokenizer"],
  ]
) {
  test(`${file} of ${model} gives Python's IDs`, needsPython, () =>
    withFolder(async (folder) => {
      writeFileSync(join(folder, "tokenizer_config.json"), JSON.stringify({ tokenizer_class }));
      const input = JSON.stringify(TEXTS);
      const expected = JSON.parse(execFileSync(PYTHON, ["-c", ENCODE, model, file, folder], { input }));
      const tokenizer = await loadTokenizer(folder);
      TEXTS.forEach((text, i) => {
        assert.deepEqual(
          encode(tokenizer, text, { verbose: false }).input_ids,
          expected[i],
          JSON.stringify(text),
        );
      });
    }));
}
