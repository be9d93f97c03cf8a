// The advice on training. tests/e2e/python/trl.test.ts gives the same settings to TRL itself.
import assert from "node:assert/strict";
import { test } from "node:test";
import { auditView } from "../../../lib/mod.ts";
import { auditPage } from "../../../lib/tools/audit/view/page.ts";
import { assistant, qwen, user } from "../../support/chat.ts";
import { auditRows, rulesOf } from "../support.ts";

const [ask, answer] = [user("Name a knot."), assistant("The bowline.")];
const SHORT = { messages: [ask, answer] };
const LONG = { messages: [user("knot ".repeat(1100)), answer] };

async function onRows(rows, options) {
  const { trainer } = await auditRows(rows, options);
  return trainer.setups.find(({ dataset }) => dataset === "rows");
}

test("every form of the report says what the defaults would do, and which settings match it", async () => {
  const report = await auditRows([SHORT, LONG]);
  assert.match(report.findings[0].message, /keeps the first 1024, which loses all of its/);
  const view = auditView(report);
  for (const shown of [String(view), await view.toHTML(), await auditPage(report)]) {
    assert.match(shown, /cuts 1 row to 1,024 tokens, and trains 2 rows whole/);
    assert.ok(shown.includes("SFTConfig(max_length=None)"));
    assert.ok(shown.includes("SFTConfig(max_length=None, assistant_only_loss=True)"));
  }
});

test("a given maximum length takes the place of the trainer's default", async () => {
  assert.deepEqual(rulesOf(await auditRows([LONG], { max_length: 2048 })), []);
  const tokenizer = { ...qwen, truncation_side: "left" };
  const { config } = await onRows([{ prompt: [ask], completion: [answer] }], { tokenizer, max_length: 64 });
  assert.deepEqual(config, { max_length: 64, truncation_mode: "keep_end" });
});

test("pairs and labelled rows are never sent to SFTTrainer as they are", async () => {
  assert.equal(
    (await onRows([{ prompt: [ask], chosen: [answer], rejected: [assistant("No.")] }])).trainer,
    "DPO",
  );
  assert.equal((await onRows([{ prompt: [ask], completion: [answer], label: false }])).trainer, "KTO");
});

test("each way in which TRL would still differ is a caveat", async () => {
  const cases = [
    [{ instruction: "Name a knot.", output: "The bowline." }, {}, /tokenwalk fix/],
    [SHORT, {}, /no \{% generation %\} block/],
    [SHORT, { enable_thinking: false }, /enable_thinking/],
    [{ ...SHORT, documents: [{ text: "Knots." }] }, {}, /no documents column/],
    [SHORT, { train_on: "last" }, /only the last reply/],
    [SHORT, { sanitize_control_tokens: true }, /control tokens/],
    [{ messages: [ask, { ...answer, weight: 0 }, ask, answer] }, {}, /trainer-ignores-flags/],
  ];
  for (const [row, options, caveat] of cases) {
    assert.match(String((await onRows([row], options)).caveats), caveat);
  }
  assert.deepEqual((await onRows([{ prompt: "Q:", completion: " A" }], { no_template: true })).caveats, []);
});

test("too-long uses the window in config.json, where the tokenizer states a larger one", async () => {
  const tokenizer = { ...qwen, model_window: 20 };
  for (const max_length of [null, 100, 21]) {
    const { findings } = await auditRows([SHORT], { tokenizer, max_length });
    assert.match(findings[0].message, /22 tokens, and the model takes 20/);
  }
});
