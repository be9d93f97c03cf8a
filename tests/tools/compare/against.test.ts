import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { trace } from "../../../lib/mod.ts";
import { run, tokenwalk } from "../../scripts/support.ts";
import { assistant, qwen, system, user } from "../../support/chat.ts";
import { needsPython, needsRealQwen3, PYTHON, QWEN3, ROOT, withFolder } from "../../support/inputs.ts";

const ROWS = [
  [user("Name a knot."), assistant("The bowline.")],
  [system("Be brief."), user("Name a sail, and its mast."), assistant("The jib, on the foremast.")],
  [user("Où est le port ? ⚓"), assistant("À Brest.")],
];

function write(folder, name, rows) {
  writeFileSync(join(folder, name), rows.map((row) => JSON.stringify(row)).join("\n"));
  return join(folder, name);
}
const dataIn = (folder) => write(folder, "data.jsonl", ROWS.map((messages) => ({ messages })));

async function against(data, file) {
  const { code, output } = await tokenwalk(["audit", data, "--against", file, "--model", QWEN3, "--json"]);
  assert.notEqual(code, 2, output);
  const { summary, same } = JSON.parse(output.slice(output.indexOf("{")));
  return { code, same, causes: Object.fromEntries(summary.map(({ cause, rows }) => [cause, rows])) };
}

test("rows are lined up again after one that the trainer dropped", () =>
  withFolder(async (folder) => {
    const [first, , last] = ROWS.map((row) => trace(qwen, row)).map(({ input_ids, labels }) => ({
      input_ids,
      labels,
    }));
    const found = await against(dataIn(folder), write(folder, "theirs.jsonl", [first, last]));
    assert.deepEqual(found, { code: 1, same: 2, causes: { "row-missing": [1] } });
    const cut = { input_ids: last.input_ids.slice(0, 5) };
    const { causes } = await against(dataIn(folder), write(folder, "cut.jsonl", [first, cut]));
    assert.deepEqual(causes, { "row-missing": [1], "truncated": [2] });
  }));

test("a file with no tokens is no pass", () =>
  withFolder(async (folder) => {
    const data = dataIn(folder);
    const { code, output } = await tokenwalk(["audit", data, "--against", data, "--model", QWEN3]);
    assert.equal(code, 2);
    assert.match(output, /data.jsonl, line 1: The row has no input_ids/);
  }));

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
