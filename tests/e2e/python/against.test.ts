import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { run } from "../../support/command.ts";
import { needsPython, needsRealQwen3, PYTHON, QWEN3, ROOT, withFolder } from "../../support/inputs.ts";
import { against, dataIn } from "../../tools/compare/against.ts";

test(
  "what real trainers do is grouped by cause",
  { skip: needsPython.skip || needsRealQwen3.skip },
  () =>
    withFolder(async (folder) => {
      const data = dataIn(folder);
      const made = await run([
        PYTHON,
        join(ROOT, "scripts/dev/reference/trl_tokens.py"),
        data,
        QWEN3,
        folder,
      ]);
      assert.equal(made.code, 0, made.output);
      const files = ["default.jsonl", "assistant.parquet", "collated.jsonl"];
      const all = [0, 1, 2];
      assert.deepEqual(await Promise.all(files.map((name) => against(data, join(folder, name)))), [
        { code: 1, same: 0, causes: { "prompt-trained": all } },
        // TRL's generation block holds the newline after the stop token too.
        { code: 0, same: 0, causes: { "framing-trained": all } },
        { code: 1, same: 0, causes: { "prompt-trained": all, "stop-masked": all } },
      ]);
    }),
);
