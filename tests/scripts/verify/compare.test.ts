import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { compare, describeComparison } from "../../../scripts/verify/compare.ts";
import { readResults } from "../../../scripts/verify/migrate.ts";
import { ROOT } from "../../support/inputs.ts";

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

test("one word of a template, changed in a copy of the model, is named with its place", () => {
  const [before, after] = [results(), results()];
  Object.assign(before.model, { revision: "abc", chat_template: "{{ a }}\n你 assistant" });
  Object.assign(after.model, { id: "my-copy", chat_template: "{{ a }}\n你 asistant" });
  [before.model.hashes.chat_template, after.model.hashes.chat_template] = ["1", "2"];
  const text = describeComparison(compare(before, after));
  assert.match(text, /the chat template, at line 2, column 5.*first layer that differs: template/s);
  delete before.model.chat_template; // Format 1 has only the hash.
  assert.equal(compare(before, after).first_difference, "template");
});

test("a named run is found in another cell, and a batch's difference has its row", () => {
  const [before, after] = [[[1], [2, 3]], [[1], [2, 4]]].map((input_ids, cell_id) =>
    results({ input_ids, cell_id })
  );
  for (const one of [before, after]) one.notebooks[0].runs[0].name = "batch";
  assert.match(describeComparison(compare(before, after)), /04.ipynb, batch: input_ids, at row 1, index 1/);
});

test("the files of both releases are read whole, as format 2", () => {
  for (const name of ["verify.json", "916f728/verify.json"]) {
    const { format, environment, notebooks: [notebook], claims_checked } = readResults(
      join(ROOT, "tests/fixtures/released", name),
    );
    assert.deepEqual([format, environment.dtype, notebook.partly_run, claims_checked], [2, "fp32", false, 0]);
    assert.equal(notebook.runs[0].input_ids.length, 12);
  }
});

test("format 1's unnamed runs and listed values compare with today's named ones", () => {
  const claim = (status, expected, actual) => [{ id: "encode.newline-ids", status, expected, actual }];
  const before = { ...results(), claims: claim("pass", [[198], [271]], [[198], [271]]) };
  const expected = { one: [198], two: [271] };
  const after = { ...results(), claims: claim("pass", expected, expected) };
  after.notebooks[0].runs[0].name = "greeting";
  const counts = ({ layers }) =>
    layers.slice(1).map(({ compared, differences }) => [compared, differences.length]);
  assert.deepEqual(counts(compare(before, after)), [[1, 0], [1, 0], [2, 0], [1, 0]]);
  after.claims = claim("fail", expected, { one: [198], two: [198, 198] });
  assert.deepEqual(compare(before, after).layers.at(-1).differences[0].old, expected);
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
