import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { encode } from "../../../lib/steps/encode.ts";
import { loadTokenizer } from "../../../lib/core/tokenizer/load.ts";
import { saveTokenizer } from "../../../lib/core/tokenizer/save.ts";
import { specialTokens } from "../../../lib/core/tokenizer/tokenizer.ts";
import { needsPython, PYTHON, withFolder } from "../../support/inputs.ts";
import { load } from "../../core/tokenizer/support.ts";

const RESAVE = `
import json, sys
from transformers import AutoTokenizer
t = AutoTokenizer.from_pretrained(sys.argv[1])
print(json.dumps([t.chat_template, t.special_tokens_map, t(["the", "the tide"], padding=True)["input_ids"]]))
t.save_pretrained(sys.argv[2])`;

test("Python loads what is saved here, and the reverse", needsPython, () =>
  withFolder(async (folder) => {
    const [ours, theirs] = [join(folder, "ours"), join(folder, "theirs")];
    const changes = {
      chat_template: { default: "D", rag: "R" },
      pad_token: "<|im_end|>",
      padding_side: "left",
    };
    const tokenizer = { ...await load("qwen3"), ...changes };
    const state = (
      t,
    ) => [t.chat_template, specialTokens(t), encode(t, ["the", "the tide"], { padding: true }).input_ids];
    await saveTokenizer(tokenizer, ours);
    assert.deepEqual(JSON.parse(execFileSync(PYTHON, ["-c", RESAVE, ours, theirs])), state(tokenizer));
    assert.ok(existsSync(join(theirs, "chat_template.jinja")));
    assert.deepEqual(state(await loadTokenizer(theirs)), state(tokenizer));
  }));
