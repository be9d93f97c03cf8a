// Random messages are written by every template, and read back.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { loadTokenizer } from "../../../lib/mod.ts";
import { templateNames, templateText } from "../../support/corpus.ts";
import { needsShared, ROOT } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";
import { judge, randomMessage, writeReply } from "./replies.ts";

const bert = await loadTokenizer(`${ROOT}/data/samples/tiny-bert`);
const MESSAGES = 16;

/** Whether the template wrote calls, the replies that were read otherwise than written, and those with a problem. */
function readBack(chat_template, random) {
  const tokenizer = { ...bert, bos_token: "<s>", eos_token: "</s>", pad_token: null, chat_template };
  // One template takes its tools under this name.
  const variables = chat_template.includes("+ functions") ? { functions: "[]", datetime: "now" } : {};
  const outcome = { writesCalls: false, whole: 0, wrong: [], flagged: [] };
  for (let i = 0; i < MESSAGES; i++) {
    const reply = writeReply(tokenizer, randomMessage(random), variables);
    if (!reply) continue;
    outcome.writesCalls ||= reply.expected.calls.length > 0;
    for (const text of [reply.text, reply.unstopped]) {
      const { verdict, result } = judge(tokenizer, text, reply, variables);
      outcome.whole++;
      if (verdict !== "right") outcome[verdict].push({ text, result });
    }
    for (let cuts = 0; cuts < 4; cuts++) {
      const text = reply.unstopped.slice(0, random.below(reply.unstopped.length));
      const { verdict, result } = judge(tokenizer, text, reply, variables, true);
      if (verdict === "wrong") outcome.wrong.push({ text, result });
    }
  }
  return outcome;
}

test("the lessons' templates are read back", () => {
  for (const name of ["json", "xml", "python"]) {
    const template = readFileSync(`${ROOT}/data/samples/templates/tools-${name}.jinja`, "utf8");
    assert.deepEqual(readBack(template, seeded(1)), {
      writesCalls: true,
      whole: 2 * MESSAGES,
      wrong: [],
      flagged: [],
    });
  }
});

test("real templates' replies are read back, and none is read wrongly without a problem", needsShared, () => {
  const random = seeded(14);
  const outcomes = templateNames().map((name) => ({ name, ...readBack(templateText(name), random) }));
  const misread = outcomes.filter(({ wrong }) => wrong.length).map(({ name, wrong }) => [name, wrong[0]]);
  assert.equal(JSON.stringify(misread, null, 1), "[]");

  const calling = outcomes.filter(({ writesCalls }) => writesCalls);
  const missed = calling.filter(({ flagged }) => flagged.length).map((
    { name, flagged },
  ) => [name, flagged[0]]);
  const replies = calling.reduce((sum, { whole }) => sum + whole, 0);
  console.log(
    `${calling.length - missed.length} of ${calling.length} templates with calls, ${replies} whole replies`,
  );
  assert.ok(calling.length >= 57);
  assert.equal(JSON.stringify(missed, null, 1), "[]");
});
