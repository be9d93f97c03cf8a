import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import { test } from "node:test";
import { loadTokenizer } from "../../../lib/core/tokenizer/load.ts";
import { needsShared, shared } from "../../support/inputs.ts";
import { auditRows, auditSource } from "../support.ts";

const rowsThatDiffer = ({ summary }) => summary.find(({ rule }) => rule === "python-ids-differ")?.rows;

test("worker threads keep the tokenizer variant, and still compare it with the other", async () => {
  const rows = Array.from({ length: 3000 }, (_, i) => ({ instruction: `${i}`, output: "Steps:\n\n1. Go" }));
  for (const [like, gap] of [["file", "42,1116,33"], ["python", "42,198,198,33"]]) {
    const report = await auditRows(rows, { tokenizer: await loadTokenizer("smollm2", { like }), threads: 2 });
    assert.equal(report.exported.filter(({ input_ids }) => input_ids.join().includes(gap)).length, 3000);
    assert.equal(rowsThatDiffer(report), 3000);
  }
});

test("208 of the 999 Alpaca rows have other IDs in Python on SmolLM2", needsShared, async () => {
  const file = createReadStream(shared("datasets/alpaca_en_demo.json"));
  assert.equal(rowsThatDiffer(await auditSource(file, { tokenizer: await loadTokenizer("smollm2") })), 208);
});
