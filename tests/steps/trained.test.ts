// What a dataset's flags leave out of training, and that every tool agrees on it.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cutPair, pairIds } from "../../lib/tools/audit/pairs.ts";
import { decode, readConversation, trace } from "../../lib/mod.ts";
import { makeRequest, readBody } from "../../scripts/cli/common/request.ts";
import { FLAGS, randomRow } from "../tools/random.ts";
import { auditRows, auditSource, jsonLines } from "../tools/support.ts";
import { assistant, MARKED, qwen, trainedText, user } from "../support/chat.ts";
import { warningsOf } from "../support/environment.ts";
import { needsShared, sharedJson, sharedText, withFolder } from "../support/inputs.ts";
import { seeded } from "../support/random.ts";

const text = (text, more) => ({ type: "text", text, ...more });
const trainedOf = (messages, options) => trainedText(trace(qwen, readConversation(messages), options));

test("each flag counts, on a message or a part, in a conversation or in plain messages", () => {
  const chat_template = MARKED;
  for (const flag of FLAGS) {
    for (const off of [0, false, "False", "0.0"]) {
      const messages = [
        user("Q"),
        assistant("One", { [flag]: off }),
        user("R"),
        assistant("Two", { [flag]: 0.5 }),
      ];
      assert.deepEqual(trainedOf(messages, { chat_template }), ["Two<|im_end|>"]);
      assert.deepEqual(trainedText(trace(qwen, messages, { chat_template })), ["Two<|im_end|>"]);
      const parts = [text("One\n"), text("Two\n", { [flag]: off }), text("Three")];
      assert.deepEqual(trainedOf([user("Q"), assistant(parts)], { chat_template }), [
        "One\n",
        "Three<|im_end|>",
      ]);
    }
  }
  assert.throws(
    () => readConversation([assistant("A", { loss: "no way" })]),
    /messages\[0\]\.loss is "no way"/,
  );
});

test("a part outweighs its message, and reasoning or a call takes its markers with it", () => {
  const thinking = { type: "thinking", thinking: "Hm" };
  const call = { type: "tool_call", value: { name: "tide", arguments: {} } };
  const of = (parts, more) => trainedOf([user("Q"), assistant(parts, more)]);
  assert.deepEqual(of([text("One\n"), text("Two", { train: true })], { train: false }), ["Two"]);
  assert.deepEqual(of([{ ...thinking, train: false }, text("One")]), ["One<|im_end|>"]);
  assert.deepEqual(of([thinking, text("One"), { ...call, loss: false }]), [
    "<think>\nHm\n</think>\n\nOne",
    "<|im_end|>",
  ]);
  assert.deepEqual(of([text("One", { weight: 0 })]), []);
});

test("a flag on a user's message trains nothing, and the audit says so", async () => {
  const { findings, exported } = await auditRows([[user("Q", { train: true }), assistant("A")]], {
    chat_template: MARKED,
  });
  assert.equal(decode(qwen, exported[0].labels.filter((id) => id >= 0)), "A<|im_end|>");
  assert.match(findings.find(({ rule }) => rule === "input-flagged").message, /^messages\[0\]/);
});

test("the reported cases of flags and thinking parts train what they should", needsShared, () => {
  const ids = [
    "weight-zero",
    "reply-inside-prompt",
    "loss-false",
    "loss-weight",
    "part-not-trained",
    "thinking-part",
  ];
  for (const id of ids) {
    const { row, expect, template_file } = sharedJson("cases/rows.json").find((one) => one.id === id);
    const trained = trainedOf(row, {
      chat_template: template_file && sharedText("templates/templates", template_file),
    }).join("|");
    for (const wanted of expect.trained_has) assert.ok(trained.includes(wanted), id);
    for (const unwanted of expect.trained_lacks ?? []) assert.ok(!trained.includes(unwanted), id);
  }
});

test("inspect --row N equals row N of the export, for every shape", () =>
  withFolder(async (folder) => {
    const random = seeded(11);
    const file = join(folder, "rows.jsonl");
    // The export never trains a KTO row that is labelled false, so those are left out.
    const rows = Array.from({ length: 120 }, () => randomRow(random))
      .filter((row) => readConversation(row).label !== false);
    // One export holds either conversations or preference pairs.
    const kinds = [false, true].map((isPair) =>
      rows.filter((row) => Boolean(readConversation(row).rejected) === isPair)
    );
    const inParts = "{{ mood }}{% for m in messages %}<|im_start|>{{ m.role }}\n" +
      "{% for p in m.content %}{{ p.text | trim }}{% endfor %}<|im_end|>{% endfor %}";
    const settings = [
      [{}, {}],
      [{ chat_template: inParts, mood: "calm" }, { train_on: "last" }],
      [{ chat_template: MARKED, sanitize_control_tokens: true }, { max_length: 24 }],
    ];
    await warningsOf(async () => {
      for (const [rows, flagged, more] of kinds.flatMap((rows) => settings.map((one) => [rows, ...one]))) {
        writeFileSync(file, jsonLines(rows));
        const { exported } = await auditSource(file, { ...flagged, ...more });
        assert.equal(exported.length, rows.length);
        for (const [row, line] of exported.entries()) {
          const { conversation, options } = makeRequest(qwen, await readBody(file, `${row}`), flagged);
          const traced = trace(qwen, conversation, { ...options, ...more, truncation: "max_length" in more });
          const { input_ids, attention_mask, labels } = traced;
          const ids = conversation.rejected
            ? cutPair(pairIds(qwen, conversation, options), more.max_length ?? Infinity, "right")
            : { input_ids, attention_mask, labels };
          assert.deepEqual(ids, line, `row ${row}`);
        }
      }
    });
  }));

test("a fault in a check stops the audit, and is not blamed on the row", async () => {
  const broken = Object.defineProperty({ ...qwen }, "model_max_length", {
    get: () => {
      if (new Error().stack.includes("checkWindow")) throw new TypeError("a bug");
      return 1e30;
    },
  });
  await assert.rejects(
    auditRows([[user("Q"), assistant("A")]], { tokenizer: broken }),
    /a fault in tokenwalk.*a bug/,
  );
});
