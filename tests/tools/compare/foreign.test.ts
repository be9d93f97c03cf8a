import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { encode, loadTokenizer, readRequest, trace } from "../../../lib/mod.ts";
import { compareTokens, readTokens } from "../../../lib/tools/serving.ts";
import { tokenwalk } from "../../support/command.ts";
import { assistant, system, user } from "../../support/chat.ts";
import { SMOLLM2, withFolder } from "../../support/inputs.ts";
import { causesOf } from "./support.ts";

const tokenizer = await loadTokenizer(SMOLLM2);
const messages = [system("Be brief."), user("Name a knot ⚓, please."), assistant("The bowline.")];
const request = readRequest(tokenizer, { messages });
const { text, input_ids, labels } = trace(tokenizer, messages);
const [BOS, STOP] = [1, 2];
const compare = (value) => compareTokens(tokenizer, request, readTokens(tokenizer, value));

test("every form of the same tokens is the same", () => {
  const padded = { input_ids: [STOP, ...input_ids], attention_mask: [0, ...input_ids.map(() => 1)] };
  const forms = [text, { prompt: text }, input_ids, [input_ids], { tokens: input_ids.map((id) => ({ id })) }];
  for (const form of [...forms, { input_ids, labels }, padded]) {
    const { same, differences } = compare(form);
    assert.deepEqual([same, differences], [true, []]);
  }
  const read = readTokens(tokenizer, input_ids).tokens;
  assert.deepEqual(read.map(({ id }) => id), input_ids);
  assert.equal(readTokens(tokenizer, input_ids).text, text);
});

const FAULTS = [
  ["bos-twice", [BOS, ...input_ids]],
  ["bos-missing", input_ids.slice(1)],
  ["stop-added", [...input_ids, STOP]],
  ["padding", [...input_ids, STOP, STOP, STOP]],
  ["truncated", input_ids.slice(0, 12)],
  ["truncated", input_ids.slice(12)],
  ["edge-whitespace", text.trimEnd()],
  ["line-ends", text.replaceAll("\n", "\r\n")],
  ["reply-opened", `${text}<|im_start|>assistant\n`],
  ["control-token", encode(tokenizer, text, { split_special_tokens: true }).input_ids],
  ["other-ids", text.split(/(?<=bri)/).flatMap((piece) => encode(tokenizer, piece).input_ids)],
  ["other-vocabulary", input_ids.map((id) => id + 100_000)],
  ["input-changed", text.replace("knot", "sail"), "messages[1].content"],
  ["template-text", text.replace("assistant\n", "assistant: ")],
  ["prompt-trained", { input_ids, labels: input_ids }, "messages[0].content"],
  ["stop-masked", { input_ids, labels: labels.map((label) => label === STOP ? -100 : label) }],
  ["nothing-trained", { input_ids, labels: labels.map(() => -100) }, "messages[2].content"],
  ["labels-shifted", { input_ids, labels: [...labels.slice(1), -100] }],
  ["prompt-trained", { input_ids, completion_mask: input_ids.map(() => 1) }],
];
FAULTS.forEach(([cause, value, place], i) => {
  test(`fault ${i + 1} is named ${cause}`, () => {
    const found = compare(value);
    assert.deepEqual(causesOf(found), [cause]);
    if (place) assert.equal(found.differences[0].place, place);
  });
});

test("what is no list of IDs is refused with its place", () => {
  assert.throws(() => readTokens(tokenizer, { tokens: [1, "two"] }), /tokens\[1\] is "two"/);
  assert.throws(
    () => readTokens(tokenizer, { input_ids: [1, 2], labels: [1] }),
    /labels has 1 items for 2 IDs/,
  );
  assert.throws(() => readTokens(tokenizer, { messages }), /no tokens here/);
});

test("inspect, and either side of diff, take other programs' files", () =>
  withFolder(async (cwd) => {
    const files = {
      "chat.json": JSON.stringify(messages),
      "prompt.txt": text.replace("knot", "sail"),
      "ids.json": Buffer.from(`\ufeff${JSON.stringify(input_ids, null, 1)}\r\n`, "utf16le"),
      "row.jsonl": JSON.stringify({ input_ids, labels }),
      "both.json": JSON.stringify({ messages, input_ids: input_ids.slice(0, 3) }),
    };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
    const command = (line) => tokenwalk([...line.split(" "), "--model", "smollm2"], { cwd });
    const [changed, same, inspected] = await Promise.all(
      ["diff prompt.txt chat.json", "diff chat.json ids.json", "inspect row.jsonl"].map(command),
    );
    assert.deepEqual([changed.code, same.code, inspected.code], [1, 0, 0], changed.output + same.output);
    assert.match(changed.output, /B has " knot" from messages\[1\].content. The cause: the input's own text/);
    assert.match(inspected.output, /✓ The +·bow/);

    const [conversation, tokens, ...diffs] = await Promise.all(
      [
        "inspect both.json",
        "inspect both.json --as tokens",
        "diff chat.json both.json",
        "diff both.json --as-b tokens",
      ].map(command),
    );
    assert.match(conversation.output, /messages\[1\].content/);
    assert.match(tokens.output, /\b3 tokens/);
    assert.deepEqual(diffs.map(({ code }) => code), [1, 1]);
  }));

test("a printed tensor is IDs whatever its device, and a shortened one is refused", () =>
  withFolder(async (cwd) => {
    const inspect = (text) => {
      writeFileSync(join(cwd, "ids.txt"), text);
      return tokenwalk(["inspect", "ids.txt", "--model", "smollm2"], { cwd });
    };
    const { output } = await inspect("tensor([[   1, 4093]], device='cuda:0', dtype=torch.int32)\n");
    assert.match(output, /^2 tokens/m);
    assert.match((await inspect("tensor([[1, 4093,  ..., 198]])")).output, /shortened.*tolist/);
  }));
