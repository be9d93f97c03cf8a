import assert from "node:assert/strict";
import { test } from "node:test";
import { compare, describeComparison } from "../../../scripts/verify/compare.ts";

const results = ({ runtime = "deno", hash = "a", name = "04.ipynb", ...layers } = {}) => ({
  environment: { runtime, packages: { tslab: "1.0.22" } },
  model: { id: "m", revision: null, hashes: { "tokenizer.json": hash } },
  notebooks: [{
    name,
    runs: [{
      cell_id: "c",
      template: "hi",
      input_ids: [1],
      generated_ids: [2],
      generated_text: "b",
      ...layers,
    }],
  }],
  claims: [],
});

test("the first layer that differs is named, whatever differs after it", () => {
  const CHANGES = [
    [{}, null],
    [{ generated_text: "c" }, "generation"],
    [{ input_ids: [9], generated_ids: [9] }, "IDs"],
    [{ template: "hi\n", input_ids: [9] }, "template"],
    [{ hash: "b", template: "" }, "versions"],
    [{ runtime: "bun" }, "versions"],
  ];
  for (const [change, layer] of CHANGES) {
    assert.equal(compare(results(), results(change)).first_difference, layer);
  }
});

test("a layer that only one run recorded is not called the same", () => {
  const text = describeComparison(compare(results(), results({ name: "05.ipynb" })));
  assert.match(text, /generation: nothing that both runs recorded/);
});

test("a long value is cut to the place where it differs", () => {
  const [before, after] = ["old", "new"].map((word) =>
    results({ template: `${"x".repeat(5000)} ${word} end` })
  );
  assert.match(
    describeComparison(compare(before, after)),
    /old …x{50,60} old end"\n +new …x{50,60} new end"/,
  );
});
