// Rows that other tools misread or wrongly pass, each with what must be read, trained and found.
import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { audit, loadTokenizer, readConversation, trace } from "../../../lib/mod.ts";
import { qwen, trainedText } from "../../support/chat.ts";
import { needsShared, QWEN3, shared, sharedJson, sharedText, withFolder } from "../../support/inputs.ts";
import { auditRows } from "../support.ts";

function qwenWith(files) {
  return withFolder((folder) => {
    cpSync(QWEN3, folder, { recursive: true });
    for (const [name, data] of Object.entries(files)) writeFileSync(join(folder, name), JSON.stringify(data));
    return loadTokenizer(folder);
  });
}

test("the reference rows are read, trained and flagged as they should be", needsShared, async (t) => {
  for (const { id, row, expect, files, template, template_file } of sharedJson("cases/rows.json")) {
    await t.test(id, async () => {
      const tokenizer = files ? await qwenWith(files) : qwen;
      const chat_template = template_file ? sharedText("templates/templates", template_file) : template;
      const traced = trace(tokenizer, readConversation(row), { chat_template });
      const trained = trainedText(traced).join("\0");
      for (const text of expect.text_has ?? []) assert.ok(traced.text.includes(text), traced.text);
      for (const text of expect.trained_has ?? []) assert.ok(trained.includes(text), trained);
      for (const text of expect.trained_lacks ?? []) assert.ok(!trained.includes(text), trained);

      const { findings } = await auditRows([row], { tokenizer, chat_template });
      const faults = findings.filter(({ severity }) => severity !== "note");
      if (expect.clean) assert.deepEqual(faults, []);
      if (expect.flagged) assert.notDeepEqual(faults, []);
      const said = findings.map(({ message, remedy }) => `${message} ${remedy}`).join("\n");
      for (const text of expect.mentions ?? []) assert.ok(said.includes(text), said);
    });
  }
});

test("the real sets' calls that break their schemas are found, and no other", needsShared, async () => {
  const sets = [["reason_tool_use_demo_50.jsonl", 17, /"year"/], [
    "glaive_toolcall_en_demo.json",
    259,
    /"calories_per_item"/,
  ]];
  for (const [name, row, argument] of sets) {
    const { findings } = await audit(qwen, shared("datasets", name));
    const ofCalls = findings.filter(({ rule }) => /call|tool|argument/.test(rule));
    assert.deepEqual(ofCalls.map(({ row }) => row), [row]);
    assert.match(ofCalls[0].message, argument);
  }
});
