// Workbooks that openpyxl and xlwt wrote, in scripts/dev/reference/workbooks.py.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parseRow, readRows } from "../../../lib/tools/read/read.ts";
import { warningsOf } from "../../support/environment.ts";
import { fixture, streamOf } from "../support.ts";

async function read(source) {
  const rows = [];
  for await (const batch of readRows(source)) rows.push(...batch);
  return rows.map((row) => [row.line, row.problem?.message ?? parseRow(row)]);
}

test("a title, empty rows, a merged cell, notes and a hidden sheet do not change the rows", async () => {
  let rows;
  const warnings = await warningsOf(async () => rows = await read(fixture("titled.xlsx")));
  assert.deepEqual(rows, [
    [4, { Instruction: "Name a knot.", Output: " The bowline,\n潮 🚣 ", System: "Be brief." }],
    [5, { Instruction: "Name a sail.", Output: "The jib.", System: "Be brief." }],
    [7, { Instruction: "Name a fish.", Output: "Cod.", System: "" }],
  ]);
  assert.match(warnings.join(), /"Notes", "Draft".*line 1 .* title: "Questions, spring"/s);
});

test("numbers read as they are shown, dates as ISO, and a cell with no value is refused", async () => {
  const outputs = (await read(fixture("values.xlsx"))).map(([, row]) => row.output ?? row);
  assert.match(outputs.pop(), /output has the formula "=1\+1" with no result/);
  assert.match(outputs.pop(), /output has the error #N\/A/);
  assert.deepEqual(outputs, [
    ...["42", "0.3", "123456789012345", "15%", "007", "1,234.50"],
    ...["2026-02-01", "2026-02-01 13:04:05", "09:30", "TRUE"],
  ]);
});

test("an .xls file is read, also as a stream", async () => {
  const stream = streamOf(readFileSync(fixture("old.xls")), 100);
  assert.deepEqual(await read(stream), [[2, { instruction: "Café?", output: "潮" }]]);
});

test("sheets that may be splits, a cut file, and one that unpacks past the limit are refused", async () => {
  await assert.rejects(read(fixture("splits.xlsx")), /rows on the sheets "train", "test"/);
  const bytes = readFileSync(fixture("titled.xlsx"));
  await assert.rejects(read(streamOf(bytes.subarray(0, 3000))), /cannot be read as a workbook/);
  bytes.writeUInt32LE(2 ** 30, bytes.indexOf("PK\x01\x02") + 24);
  await assert.rejects(read(streamOf(bytes)), /limit of 128 MiB/);
});
