// Python's datasets is the reference for whether the output of `fix` loads.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { assistant, calling, tool, user } from "../../support/chat.ts";
import { tokenwalk } from "../../support/command.ts";
import { needsPython, PYTHON, QWEN3, withFolder } from "../../support/inputs.ts";
import { fixRows, fixSource, fixture, jsonLines } from "../../tools/support.ts";

/** For each file, the error's name, or its rows without the column that only fills the first 10 MiB. */
const LOAD = `
import json, sys
from datasets import load_dataset
def load(file):
    try:
        rows = load_dataset("json", data_files=file, split="train", cache_dir=sys.argv[1])
    except Exception as error:
        return type(error).__name__
    return [{name: value for name, value in row.items() if name != "filler"} for row in rows]
print(json.dumps([load(file) for file in sys.argv[2:]], default=str))
`;

const talk = [user("Q"), assistant("A")];
const tools = [{ type: "function", function: { name: "tide", parameters: { type: "object" } } }];

/** What the early rows have, and what the last one has. */
const LATE = {
  "a column": [{}, { source: "web" }],
  "a type for nulls": [{ score: null }, { score: "high" }],
  "a float": [{ score: 1 }, { score: 0.5 }],
  "a string among numbers": [{ score: 1 }, { score: "high" }],
  "a string among dates": [{ day: "2026-01-02" }, { day: "unknown" }],
  "an item of a list": [{ tags: [] }, { tags: [{ name: "sea" }] }],
  "a field of a struct": [{ meta: { a: 1 } }, { meta: { a: 1, b: 2 } }],
  "a tool call": [{}, { messages: [talk[0], calling({ port: "Oban" }), tool("6"), talk[1]], tools }],
};

test(
  "load_dataset reads what fix writes, also when a type first shows late",
  needsPython,
  () =>
    withFolder(async (cwd) => {
      const filler = "a".repeat(2 ** 19);
      const files = [];
      const write = (text) => writeFileSync(join(cwd, files[files.push(`${files.length}.jsonl`) - 1]), text);
      for (const [early, late] of Object.values(LATE)) {
        const rows = [...Array(21).fill({ messages: talk, filler, ...early }), {
          messages: talk,
          filler: "",
          ...late,
        }];
        write(jsonLines(rows));
        write((await fixRows(rows)).text);
      }
      const numbers = `{"prompt":"Q","completion":"A","score":NaN,"hash":${2n ** 100n}}`;
      write((await fixSource(new Blob([numbers]))).text);
      write((await fixSource(fixture("types.parquet"))).text);
      await tokenwalk(["fix", "0.jsonl", "--output", "command.jsonl", "--model", QWEN3], { cwd });

      const { stdout, stderr } = spawnSync(PYTHON, ["-c", LOAD, "cache", ...files, "command.jsonl"], {
        cwd,
        encoding: "utf8",
        env: { ...process.env, HF_HUB_OFFLINE: "1" },
      });
      assert.match(stdout, /\]\s*$/, stderr);
      const loaded = JSON.parse(stdout.trimEnd().split("\n").at(-1));
      Object.entries(LATE).forEach(([name, [, late]], i) => {
        assert.equal(loaded[2 * i], "DatasetGenerationError", `Unfixed, ${name} should fail.`);
        assert.ok(Array.isArray(loaded[2 * i + 1]), `Fixed, ${name} should load.`);
        assert.equal(loaded[2 * i + 1].length, 22, name);
        for (const column in late) assert.deepEqual(loaded[2 * i + 1][0][column], late[column], name);
      });
      const [{ score, hash }] = loaded.at(-3);
      assert.deepEqual([score, hash], [null, String(2n ** 100n)]);
      const [{ price, when }] = loaded.at(-2);
      assert.deepEqual([price, when], ["12345678901234567.89", "2026-01-02T03:04:05.678901"]);
      assert.deepEqual(loaded.at(-1), loaded[1]);
    }),
);
