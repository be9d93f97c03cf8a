import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { qwen } from "../../support/chat.ts";
import { FLAWED } from "../../tools/support.ts";
import { needsPython, PYTHON, QWEN3, ROOT, withFolder } from "../../support/inputs.ts";
import { run } from "../../scripts/cli/support.ts";

test("datasets loads the export, and a Trainer takes a step on it", needsPython, () =>
  withFolder((cwd) => {
    run(["audit", FLAWED, "--max-length", "48", "--export", "out/train.jsonl", "--html", "out/audit.html"], {
      cwd,
    });
    assert.deepEqual(fs.readdirSync(join(cwd, "out")).sort(), [
      "audit.html",
      "train.dropped.jsonl",
      "train.jsonl",
    ]);
    const script = join(ROOT, "scripts/dev/reference/train_step.py");
    const { stdout, stderr } = spawnSync(PYTHON, [script, "out/train.jsonl", QWEN3], {
      cwd,
      encoding: "utf8",
    });
    assert.match(stdout, /"loss"/, stderr);
    const { loss, ...step } = JSON.parse(stdout.trimEnd().split("\n").at(-1));
    // Of its 31 rows, 8 have errors at this length.
    assert.deepEqual(step, { rows: 23, columns: ["input_ids", "attention_mask", "labels"], moved: true });
    // A random model guesses evenly among the tokens.
    assert.ok(Math.abs(loss - Math.log(qwen.vocab_size)) < 0.2, `${loss}`);
  }));
