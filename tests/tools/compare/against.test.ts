import assert from "node:assert/strict";
import { test } from "node:test";
import { trace } from "../../../lib/mod.ts";
import { tokenwalk } from "../../support/command.ts";
import { qwen } from "../../support/chat.ts";
import { QWEN3, withFolder } from "../../support/inputs.ts";
import { against, dataIn, ROWS, write } from "./against.ts";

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
