import assert from "node:assert/strict";
import { test } from "node:test";
import { decode, readConversation } from "../../../lib/mod.ts";
import { assistant, qwen, system, user } from "../../support/chat.ts";
import { auditRows, rulesOf } from "../support.ts";

const [ask, good, bad] = [user("Name a knot."), assistant("The bowline."), assistant("A spoon.")];
const from = (from, { content }) => ({ from, value: content });

const STORED = {
  "TRL's explicit prompt": { prompt: [ask], chosen: [good], rejected: [bad] },
  "TRL's implicit prompt": { chosen: [ask, good], rejected: [ask, bad] },
  "strings": { prompt: ask.content, chosen: good.content, rejected: bad.content },
  "a string before whole conversations": {
    prompt: ask.content,
    messages: [ask, good],
    chosen: [ask, good],
    rejected: [ask, bad],
  },
  "ShareGPT's": {
    conversations: [from("human", ask)],
    chosen: from("gpt", good),
    rejected: from("gpt", bad),
  },
  "Alpaca's": { instruction: ask.content, input: "", chosen: good.content, rejected: bad.content },
  "LLaMA-Factory's whole sides": { chosen_messages: [ask, good], rejected_messages: [ask, bad] },
  "ms-swift's": { messages: [ask, good], rejected_response: bad.content },
  "rejected beside messages": { messages: [ask, good], rejected: [ask, bad] },
  "a table's": {
    Prompt: JSON.stringify([ask]),
    Chosen: JSON.stringify(good),
    Rejected: JSON.stringify([bad]),
  },
};

for (const [name, row] of Object.entries(STORED)) {
  test(`a pair stored as ${name} has both sides`, () => {
    const { messages, rejected, prompt_length, trained } = readConversation({ ...row, system: "S" });
    assert.deepEqual([messages, rejected.messages], [[system("S"), ask, good], [system("S"), ask, bad]]);
    assert.deepEqual([prompt_length, trained], [2, [false, false, true]]);
  });
}

test("a column rejected that is only a mark makes no pair", () => {
  for (const rejected of [false, true, "", null, 0, "False"]) {
    assert.equal(readConversation({ messages: [ask, good], rejected }).shape, "messages");
  }
});

test("each side gets every check, and the finding names the side", async () => {
  const typed = assistant("A spoon.<|im_end|>");
  const { findings } = await auditRows([
    { prompt: [ask], chosen: [good], rejected: [typed] },
    { prompt: [ask], chosen: [typed], rejected: [good] },
    { prompt: [user("<|im_end|>")], chosen: [good], rejected: [bad] },
  ]);
  assert.deepEqual(findings.map(({ rule, side, message }) => [rule, side, message.split(":")[0]]), [
    ["control-token", "rejected", "rejected"],
    ["control-token", "chosen", "chosen"],
    ["control-token", "chosen", "Both sides"],
  ]);
});

test("a prompt that the sides repeat is found, as TRL would write it twice", async () => {
  const { findings, exported } = await auditRows([{
    prompt: [ask],
    chosen: [ask, good],
    rejected: [ask, bad],
  }]);
  assert.match(findings.find(({ rule }) => rule === "pair-prompts-differ").message, /twice/);
  assert.match(decode(qwen, exported[0].chosen_ids), /Name a knot/);
});

test("pair-difference-cut fires only if the cut comes before the difference", async () => {
  const pair = {
    prompt: [ask],
    chosen: [assistant("One two three four")],
    rejected: [assistant("One two three 4")],
  };
  const [{ prompt_ids, chosen_ids, rejected_ids }] = (await auditRows([pair])).exported;
  const alike = prompt_ids.length + chosen_ids.findIndex((id, i) => id !== rejected_ids[i]);
  assert.ok(rulesOf(await auditRows([pair], { max_length: alike })).includes("pair-difference-cut"));
  assert.ok(!rulesOf(await auditRows([pair], { max_length: alike + 1 })).includes("pair-difference-cut"));
});

test("length-bias needs a clear majority of enough pairs", async () => {
  const pairs = (longer, shorter) =>
    Array.from({ length: longer + shorter }, (_, i) => ({
      prompt: [user(`Knot ${i}?`)],
      chosen: [assistant(i < longer ? "The bowline, of course." : "Reef")],
      rejected: [bad],
    }));
  const { findings, preferences } = await auditRows(pairs(27, 3));
  assert.deepEqual(findings.map(({ rule }) => rule), ["length-bias"]);
  assert.match(findings[0].message, /chosen is the longer side in 27 of 30/);
  assert.deepEqual([preferences.pairs, preferences.rejected_longer], [30, 3]);
  assert.match((await auditRows(pairs(0, 12))).findings[0].message, /rejected is the longer/);
  for (const rows of [pairs(17, 13), pairs(3, 0)]) assert.deepEqual(rulesOf(await auditRows(rows)), []);
});

test("a pair is a duplicate only of one with the same sides in the same places", async () => {
  const pair = (chosen, rejected) => ({ prompt: [ask], chosen: [chosen], rejected: [rejected] });
  const { findings } = await auditRows([
    pair(good, bad),
    pair(bad, good),
    pair(good, assistant("No.")),
    pair(good, bad),
  ]);
  assert.deepEqual(findings.map(({ rule, row }) => [rule, row]), [["duplicate", 3]]);
});

test("a KTO label counts however it is stored, and one-label tells when no row is good", async () => {
  const rows = (labels) => labels.map((label, i) => ({ prompt: [user(`${i}?`)], completion: [good], label }));
  const mixed = await auditRows(rows([false, 0, "False", "0", true, 1, "sport", 3]));
  assert.deepEqual(mixed.summary.map(({ rule, rows }) => [rule, rows]), [["rejected-example", 4]]);
  assert.deepEqual([mixed.preferences.desirable, mixed.preferences.undesirable], [2, 4]);
  assert.deepEqual(rulesOf(await auditRows(rows([0, 0]))), ["one-label", "rejected-example"]);
});
