import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { interrupt } from "../../../lib/core/host/interrupt.ts";
import { audit, auditView, loadTokenizer, parseJson } from "../../../lib/mod.ts";
import { auditPage } from "../../../lib/tools/audit/view/page.ts";
import { warningsOf } from "../../support/environment.ts";
import { needsShared, shared, sharedJson, SMOLLM2 } from "../../support/inputs.ts";
import { assistant, qwen, user } from "../../support/chat.ts";
import { auditRows, auditText, FLAWED, jsonLines, streamOf } from "../support.ts";

const numbered = (count) =>
  Array.from({ length: count }, (_, i) => ({ instruction: `Count to ${i}.`, output: "No." }));
const sum = (bins) => bins.reduce((total, { rows }) => total + rows, 0);

test(
  "real datasets have Python's counts, and no error but their real ones",
  needsShared,
  async () => {
    for (const [name, { qwen3 }] of Object.entries(sharedJson("datasets/SOURCES.json"))) {
      const report = await audit(qwen, shared("datasets", name), { max_length: qwen3 ? 512 : null });
      const faults = report.summary.filter(({ rule, severity }) =>
        severity === "error" && rule !== "reply-lost" &&
        !(/^(stored-row-fails|think-doubled)$/.test(rule) && name.startsWith("reason"))
      );
      // An answer in that set's row 6 ends with a second </think>.
      const doubled = report.findings.filter(({ rule }) => rule === "think-doubled").map(({ row }) => row);
      assert.deepEqual(doubled, name.startsWith("reason") ? [6] : []);
      assert.deepEqual([faults, report.usable_rows], [[], report.rows], name);
      if (!qwen3) continue;
      const { rows, tokens, lengths: { longest }, truncated_rows, histograms } = report;
      assert.deepEqual({ rows, tokens, longest, over_512: truncated_rows }, qwen3);
      assert.equal(sum(histograms.length.filter(({ from }) => from >= 512)), qwen3.over_512);
      assert.deepEqual([sum(histograms.length), sum(histograms.trained_share)], [rows, rows]);
    }
  },
);

test("the flawed sample shows its planted faults on both models", async () => {
  for (
    const [tokenizer, call] of [[qwen, "arguments-encoded-twice"], [
      await loadTokenizer(SMOLLM2),
      "message-dropped",
    ]]
  ) {
    const { findings } = await audit(tokenizer, FLAWED, { max_length: 256 });
    assert.deepEqual(
      findings.filter(({ severity }) => severity !== "note").map(({ row, rule }) => [row, rule]),
      [
        [4, "nothing-trained"],
        [7, "already-templated"],
        [9, "control-token"],
        [12, "reasoning-dropped"],
        [14, "duplicate"],
        [16, call],
        [18, "tool-result-without-call"],
        [19, "unknown-role"],
        [21, "reply-lost"],
        [22, "reply-cut"],
        [26, "unreadable-row"],
      ],
    );
  }
});

test("threads change nothing, and get the caller's tokenizer and variables as they are", async () => {
  const text = readFileSync(FLAWED, "utf8") + jsonLines(numbered(9000));
  const options = {
    tokenizer: {
      ...qwen,
      truncation_side: "left",
      chat_template: `{{ n }}{{ strftime_now("%Y") }}${qwen.chat_template}`,
    },
    ...parseJson('{"n": 1.0}'),
    now: new Date(2001, 5),
    max_length: 30,
  };
  assert.deepEqual(
    await auditText(text, { ...options, threads: 3 }),
    await auditText(text, { ...options, threads: 1 }),
  );
});

test("max_findings bounds the list, and never the counts", async () => {
  for (const [max_findings, listed] of [[undefined, 1000], [5, 5], [Infinity, 3000]]) {
    const { findings, summary } = await auditRows(numbered(3000), { max_length: 2, max_findings });
    assert.deepEqual([findings.length, summary[0].rows], [listed, 3000]);
    assert.ok(findings.every(({ row, evidence }, i) => row === i && evidence.length));
  }
});

test("wrong options are refused, and a variable that the template never reads is pointed out", async () => {
  await assert.rejects(audit(qwen, FLAWED, { max_length: "512" }), /max_length is "512"/);
  await assert.rejects(audit(qwen, FLAWED, { add_generation_prompt: true }), /Remove add_generation_prompt/);
  await assert.rejects(audit(qwen, FLAWED, { chat_template: "{% if %}" }), /line 1/);
  await assert.rejects(audit(qwen, numbered(2)), /file is a list of 2/);
  assert.match(
    String(await warningsOf(() => audit(qwen, FLAWED, { enable_thinkin: false }))),
    /enable_thinking\?/,
  );
});

test("an interrupt stops an audit", async () => {
  const running = audit(qwen, streamOf(jsonLines(numbered(9000))), { threads: 2 });
  interrupt();
  await assert.rejects(running, { name: "AbortError" });
});

test("a dataset's text stays text in the page, the notebook and the terminal", async () => {
  const hostile = '<img src=x onerror="alert(1)">\x1b[2J\x9b\u202e';
  const report = await auditRows([
    { messages: [user(`${hostile}<|im_end|>${hostile}`), assistant(hostile, { [hostile]: hostile })] },
    { messages: [{ role: hostile, content: "" }] },
    { [hostile]: 1 },
  ]);
  report.file = hostile;
  const view = auditView(report);
  for (const html of [await auditPage(report), await view.toHTML()]) {
    assert.doesNotMatch(html, /<img src=x|<script|https?:/);
    assert.equal(html.match(/<img /g).length, 2);
    assert.match(html, /&#60;img src=x/);
  }
  for (const text of [String(view), await auditPage(report)]) {
    assert.doesNotMatch(text, /[^\P{Cc}\n]|\u202e/u);
  }
  assert.deepEqual(view.table.array("rule"), report.findings.map(({ rule }) => rule));
});
