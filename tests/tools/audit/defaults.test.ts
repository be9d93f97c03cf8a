// The reference files that default settings once misread, lost or passed on.
import assert from "node:assert/strict";
import { test } from "node:test";
import { audit } from "../../../lib/mod.ts";
import { qwen } from "../../support/chat.ts";
import { needsShared, shared } from "../../support/inputs.ts";
import { exportSource } from "../support.ts";

const file = (name) => shared("cases/defaults", name);
const faults = ({ findings }) =>
  findings.filter(({ severity }) => severity !== "note").map(({ row, rule }) => [row, rule]);

test("a valid JSON array has its three rows", needsShared, async () => {
  const { rows, usable_rows } = await audit(qwen, file("valid.json"));
  assert.deepEqual([rows, usable_rows], [3, 3]);
});

test("documents and a system column that never reach the prompt are found", needsShared, async () => {
  const report = await audit(qwen, file("vanishes.jsonl"));
  assert.deepEqual(faults(report), [[0, "column-dropped"], [1, "column-dropped"]]);
  assert.match(report.findings.map(({ message }) => message).join("\n"), /documents[^]*system/);
});

test("a damaged Zstandard file is refused for its checksum", needsShared, async () => {
  await assert.rejects(audit(qwen, file("damaged.jsonl.zst")), /checksum/);
});

test("only the sound row, and only the desirable reply, is exported", needsShared, async () => {
  for (const [name, dropped] of [["errors.jsonl", [1, 2, 3]], ["kto.jsonl", [1]]]) {
    const { exported, droppedRows, export: counts } = await exportSource(file(name));
    assert.deepEqual([exported.length, droppedRows.map(({ row }) => row)], [1, dropped], name);
    assert.deepEqual([counts.written, counts.dropped], [1, dropped.length], name);
  }
});

test("no side of an exported pair passes the maximum length", needsShared, async () => {
  const { exported: [pair], kept_tokens } = await exportSource(file("pair.jsonl"), { max_length: 32 });
  const lengths = [pair.chosen_ids, pair.rejected_ids].map((ids) => pair.prompt_ids.length + ids.length);
  assert.equal(Math.max(...lengths), 32);
  assert.equal(kept_tokens, lengths[0] + lengths[1]);
});

test("arguments that break a recursive schema are found at any depth", needsShared, async () => {
  const report = await audit(qwen, file("expr.jsonl"));
  assert.deepEqual(faults(report), [[0, "arguments-break-schema"], [1, "arguments-break-schema"]]);
});
