// What fix keeps of each kind of file, and what it refuses.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { movedToTop } from "../../../lib/tools/fix/column-types.ts";
import { assistant, user } from "../../support/chat.ts";
import { tokenwalk } from "../../support/command.ts";
import { needsShared, QWEN3, shared, withFolder } from "../../support/inputs.ts";
import { auditSource, fixSource, fixture, jsonLines } from "../support.ts";

const TALK = { messages: [user("Q"), assistant("A")] };
const argumentsOf = ({ messages }) => messages[1].tool_calls[0].function.arguments;

test("Parquet's bytes, decimals, times, large integers and nulls keep their values", async () => {
  const { rows, text, notices } = await fixSource(fixture("types.parquet"));
  assert.deepEqual(rows.map(({ big: _, ...row }) => row), [{
    ...TALK,
    blob: Buffer.from("\x89PNG\0", "latin1").toString("base64"),
    price: "12345678901234567.89",
    when: "2026-01-02T03:04:05.678901",
    utc: "2026-01-02T03:04:05.678901234Z",
    day: "2026-01-02",
    hour: "03:04:05.678901",
    meta: { rates: ["1.50"], note: null },
  }, {
    ...TALK,
    blob: btoa("text"),
    price: "-0.05",
    when: "1969-12-31T23:59:59.999999",
    utc: null,
    day: null,
    hour: null,
    meta: null,
  }]);
  assert.deepEqual(text.match(/(?<="big":)\d+/g).map(BigInt), [2n ** 64n - 1n, 2n ** 53n + 1n]);
  assert.match(notices[0].message, /column blob holds bytes/);
});

test("a null argument in Parquet stays if its tool requires it, and is reported if it is in doubt", async () => {
  const { rows, remaining } = await fixSource(fixture("nulls.parquet"));
  assert.deepEqual(rows.map(argumentsOf), [{ id: 7, due: null }, { id: 7 }, { port: "Oban" }]);
  assert.deepEqual(remaining, { "null-argument-unsure": 1 });
  const { findings } = await auditSource(fixture("nulls.parquet"));
  assert.deepEqual(findings.map(({ rule, row }) => [rule, row]), [["null-argument-unsure", 1]]);
});

test("rows are moved whole, wherever the chunks end", () => {
  const bytes = Buffer.from("aaBBBcDDeeeF");
  const spans = [{ start: 2, end: 5 }, { start: 6, end: 8 }, { start: 11, end: 12 }];
  for (let size = 1; size <= bytes.length; size++) {
    const chunks = [...bytes.keys()].filter((at) => at % size === 0).map((at) =>
      bytes.subarray(at, at + size)
    );
    assert.equal(String(Buffer.concat([...movedToTop(() => chunks, spans)])), "BBBDDFaaceee");
  }
});

test("a folder is refused if its splits would be mixed, or a file of rows skipped", () =>
  withFolder(async (root) => {
    let count = 0;
    function fixFolder(...names) {
      const folder = join(root, `test ${count++}`);
      mkdirSync(join(folder, "test"), { recursive: true });
      for (const name of names) writeFileSync(join(folder, name), jsonLines([TALK]));
      return fixSource(folder);
    }
    assert.equal((await fixFolder("train-0.jsonl", "train-1.jsonl", "latest.jsonl")).written, 3);
    await assert.rejects(fixFolder("train.jsonl", "validation-0.jsonl"), /several splits/);
    await assert.rejects(fixFolder("rows.jsonl", "test/rows.jsonl"), /several splits/);
    await assert.rejects(fixFolder("part1.jsonl", "part2.txt"), /part2\.txt may hold rows/);
  }));

test("the command writes nothing without a named model, from a broken file, or into its input folder", () =>
  withFolder(async (cwd) => {
    writeFileSync(join(cwd, "a.jsonl"), jsonLines([TALK]));
    writeFileSync(join(cwd, "cut.json"), JSON.stringify(Array(3000).fill(TALK), null, 1).slice(0, -9));
    const run = (...args) =>
      tokenwalk(["fix", ...args, "--output", "out.jsonl"], { cwd, env: { TOKENWALK_MODEL: "" } });
    const runs = await Promise.all([
      run("a.jsonl"),
      run("cut.json", "--model", QWEN3),
      run(".", "--model", QWEN3),
    ]);
    [/none is named/, /cut\.json, line \d+, in row 2999/, /inside \./].forEach((cause, i) => {
      assert.match(runs[i].output, cause);
      assert.equal(runs[i].code, 2);
    });
    assert.deepEqual(readdirSync(cwd).sort(), ["a.jsonl", "cut.json"]);
  }));

test("files that default settings once misread have their right results", needsShared, async () => {
  const file = (name) => shared("cases/defaults", name);
  const stored = (name) => JSON.parse(readFileSync(file(name), "utf8"));
  const rowsOf = async (name) => (await fixSource(file(name))).rows;

  assert.deepEqual(await rowsOf("valid.json"), stored("valid.json"));
  assert.equal((await auditSource(file("valid.json"))).rows, 3);
  await assert.rejects(rowsOf("cut1.json"), /cut1\.json, line 1, in row 1,/);
  await assert.rejects(rowsOf("broken.csv"), /broken\.csv, line 5: A quote opens/);
  for (const read of [fixSource, auditSource]) {
    await assert.rejects(read(file("damaged.jsonl.zst")), /checksum/);
  }
  assert.deepEqual(await rowsOf("pc.jsonl"), [stored("pc.jsonl")]);

  const errors = await fixSource(file("errors.jsonl"));
  assert.deepEqual(errors.rows, [{ messages: [user("Hi"), assistant("Hello")] }]);
  assert.deepEqual(errors.dropped_by, { "control-token": 1, "nothing-trained": 1, "half-character": 1 });

  const png = Buffer.from([0x89, ...Buffer.from("PNG\r\n\x1a\n"), ...Array(256).keys()]).toString("base64");
  const { blob, price, when } = (await rowsOf("columns.parquet"))[1];
  assert.deepEqual([blob, price, when], [png, "12345678901234567.89", "2026-01-02T03:04:05.678901"]);
  assert.deepEqual((await rowsOf("image.parquet"))[0].images, [{ bytes: png, path: null }]);
  assert.equal((await fixSource(file("nullarg.parquet"))).remaining["null-argument-unsure"], 1);
});
