// Rows of text alone, OpenAI's pairs and refusals, and labels that are classes, through the audit and fix.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadTokenizer } from "../../../lib/mod.ts";
import { assistant, user } from "../../support/chat.ts";
import { SMOLLM2 } from "../../support/inputs.ts";
import { auditRows, exportRows, exportSource, fixRows, rulesOf, streamOf } from "../support.ts";

test("a text column is trained whole, with one stop token, from JSON and from CSV", async () => {
  const options = { tokenizer: await loadTokenizer(SMOLLM2), no_template: true };
  const text = "Q: Which bird hovers?\nA: The kestrel.";
  // Python's tokenizer(text + eos_token).
  const ids = [65, 42, 10366, 5615, 294, 13337, 47, 198, 49, 42, 378, 501, 381, 2181, 30, 2];
  const report = await exportRows([{ text }, { text: `${text}<|im_end|>` }], options);
  assert.deepEqual(report.exported.map((row) => [row.input_ids, row.labels]), [[ids, ids], [ids, ids]]);
  assert.deepEqual([report.shapes, rulesOf(report)], [{ text: 2 }, ["duplicate", "pad-is-eos"]]);
  const table = await exportSource(streamOf(`body\n"${text}"\n`), { ...options, columns: { body: "text" } });
  assert.deepEqual(table.exported[0].input_ids, ids);
  const fixed = await fixRows([{ text: "a" }, { Text: "b" }, { text: "a" }], { ...options, dedupe: true });
  assert.deepEqual(fixed.rows, [{ text: "a" }, { Text: "b" }]);
  await assert.rejects(auditRows([{ text }]), /give --no-template/);
});

test("OpenAI's pair is read with its tools, and is written as TRL's", async () => {
  const tools = [{ type: "function", function: { name: "tide", parameters: {} } }];
  const [prompt, chosen, rejected] = [[user("Hi")], [assistant("Ahoy")], [assistant("No")]];
  const sides = { preferred_output: chosen, non_preferred_output: rejected };
  const input = { messages: prompt, tools };
  const { rows } = await fixRows([{ input, ...sides }, { input: JSON.stringify(input), ...sides }]);
  assert.deepEqual(rows, Array(2).fill({ prompt, chosen, rejected, tools }));
  await assert.rejects(auditRows([{ input, preferred_output: chosen }]), /non_preferred_output is missing/);
});

test("a refusal is the reply", async () => {
  const reply = (fields) => ({ messages: [user("Hi"), { role: "assistant", ...fields }] });
  const given = [{ content: null, refusal: "No." }, { refusal: "No." }, { content: "No.", refusal: null }];
  assert.deepEqual((await fixRows(given.map(reply))).rows, Array(3).fill(reply({ content: "No." })));
});

test("a label that is a class leaves no row out of the export", async () => {
  const rows = [0, 1, "0"].map((label, i) => ({ instruction: `Review ${i}`, output: "Bad", label }));
  assert.equal((await exportRows(rows)).exported.length, 3);
  assert.equal((await exportRows(rows, { columns: { label: "kto_tag" } })).exported.length, 1);
  assert.deepEqual((await fixRows(rows)).rows.map(({ label }) => label), [0, 1, "0"]);
});
