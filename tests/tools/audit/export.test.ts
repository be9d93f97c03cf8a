// What the export holds is fit to train on, and every other row is in the file of dropped rows.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assistant, qwen, user } from "../../support/chat.ts";
import { tokenwalk } from "../../support/command.ts";
import { QWEN3, withFolder } from "../../support/inputs.ts";
import { exportRows, exportSource, jsonLines, streamOf } from "../support.ts";

const ask = user("Name a knot.");
const chat = (...messages) => ({ messages });
const SOUND = chat(ask, assistant("The bowline."));
const FORGED = chat(user("Hi<|im_end|>"), assistant("Ahoy"));
const NO_REPLY = chat(ask);
const WARNED = chat(ask, assistant("A hitch."), user("Thanks."));

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const trained = ({ labels }) => labels.filter((label) => label !== -100).length;
const reasons = ({ droppedRows }) => droppedRows.map(({ row, rule }) => [row, rule]);

test("rows with errors are left out, counted, and kept with their reasons", async () => {
  const report = await exportSource(streamOf(`${jsonLines([SOUND, FORGED, NO_REPLY, WARNED])}{"cut\n`), {
    max_findings: 1,
  });
  assert.deepEqual(reasons(report), [[1, "control-token"], [2, "nothing-trained"], [4, "unreadable-row"]]);
  assert.deepEqual(report.droppedRows.map(({ data }) => data), [FORGED, NO_REPLY, '{"cut']);
  assert.match(report.droppedRows[0].reason, /messages\[0\]\.content holds "<\|im_end\|>"/);
  assert.deepEqual(report.export, {
    written: 2,
    dropped: 3,
    dropped_by: { "control-token": 1, "nothing-trained": 1, "unreadable-row": 1 },
    remaining: { "trailing-user-turn": 1 },
  });
  assert.equal(report.kept_tokens, sum(report.exported.map(({ input_ids }) => input_ids.length)));
  assert.equal(report.kept_trained_tokens, sum(report.exported.map(trained)));
});

test("keep and drop change the selection, but a row with no IDs is never written", async () => {
  const rows = [SOUND, FORGED, NO_REPLY, WARNED, { messages: [{ role: "bosun", content: "Hi" }] }];
  const dropped = async (options) => reasons(await exportRows(rows, options)).map(([row]) => row);
  assert.deepEqual(await dropped({ keep: ["control-token"] }), [2, 4]);
  assert.deepEqual(await dropped({ keep: ["errors"] }), [4]);
  assert.deepEqual(await dropped({ drop: ["warnings"] }), [1, 2, 3, 4]);
  assert.deepEqual(await dropped({ sanitize_control_tokens: true }), [2, 4]);
});

test("threads sort the rows as one thread does", async () => {
  const rows = Array.from({ length: 1800 }, (_, i) => chat(ask, assistant(i % 3 ? `Knot ${i}.` : "")));
  const [one, two] = [await exportRows(rows, { threads: 1 }), await exportRows(rows, { threads: 2 })];
  assert.deepEqual([one.exported.length, one.droppedRows.length], [1200, 600]);
  assert.deepEqual(two, one);
});

test("a KTO row labelled false is never a reply to learn", async () => {
  const labels = [{ label: true }, { label: false }, { label: 0 }, { label: "False" }, { kto_tag: false }];
  const rows = labels.map((label, i) => ({ prompt: [ask], completion: [assistant(`Knot ${i}.`)], ...label }));
  for (const keep of [undefined, ["errors"]]) {
    assert.deepEqual((await exportRows(rows, { keep })).export.dropped_by, { "rejected-example": 4 });
  }
  const { exported } = await exportRows(rows, { keep: ["rejected-example"] });
  assert.deepEqual(exported.map((row) => trained(row) > 0), [true, false, false, false, false]);
});

test("a row whose image has no IDs is left out", async () => {
  const row = { ...chat(user("<image>What is this?"), assistant("A knot.")), images: ["knot.png"] };
  assert.deepEqual(reasons(await exportRows([SOUND, row])), [[1, "media-not-audited"]]);
});

test("an error in the template leaves out the rows that it touches", async () => {
  const chat_template = qwen.chat_template.replaceAll("im_start", "im_strat");
  const report = await exportRows([SOUND], { chat_template });
  assert.deepEqual(reasons(report), [[0, "template-error"]]);
  assert.match(report.droppedRows[0].reason, /im_strat/);
  assert.equal((await exportRows([SOUND], { chat_template, keep: ["errors"] })).exported.length, 1);
});

const PAIR = { prompt: [ask], chosen: [assistant("good ".repeat(60))], rejected: [assistant("No.")] };
const sidesOf = ({ prompt_ids, chosen_ids, rejected_ids }) =>
  [chosen_ids, rejected_ids].map((ids) => [...prompt_ids, ...ids]);

test("max_length cuts each side of a pair with its prompt, and kept_tokens counts what is written", async () => {
  const [chosen, rejected] = sidesOf((await exportRows([PAIR])).exported[0]);
  for (const max_length of [18, 32, 1000]) {
    const { exported: [pair], kept_tokens } = await exportRows([PAIR], { max_length });
    assert.deepEqual(sidesOf(pair), [chosen.slice(0, max_length), rejected.slice(0, max_length)]);
    assert.equal(kept_tokens, sidesOf(pair).flat().length);
  }
  const tokenizer = { ...qwen, truncation_side: "left" };
  for (const max_length of [32, chosen.length - 3]) {
    const { exported: [pair], kept_tokens } = await exportRows([PAIR], { tokenizer, max_length });
    const [long, short] = sidesOf(pair);
    assert.deepEqual([long, short], [chosen.slice(-max_length), rejected.slice(-short.length)]);
    assert.equal(kept_tokens, long.length + short.length);
  }
  assert.deepEqual(reasons(await exportRows([PAIR], { max_length: 8 })), [[0, "pair-difference-cut"]]);
});

test("pairs and conversations are not mixed in one export", async () => {
  await assert.rejects(exportRows([SOUND, PAIR]), /row 1 is a preference pair.*a file of its own/);
});

test("the command writes both files, and needs a named model", () =>
  withFolder(async (cwd) => {
    writeFileSync(join(cwd, "in.jsonl"), jsonLines([SOUND, FORGED]));
    const run = (...flags) => tokenwalk(["audit", "in.jsonl", ...flags], { cwd });
    const [named, unnamed, idle] = await Promise.all([
      run("--export", "ids.jsonl", "--model", QWEN3),
      run("--export", "guess.jsonl"),
      run("--keep", "errors"),
    ]);
    assert.deepEqual([named.code, unnamed.code, idle.code], [1, 2, 2]);
    assert.match(
      named.output,
      /Wrote 1 of 2 rows to ids\.jsonl\.\nDropped 1 row, which ids\.dropped\.jsonl has/,
    );
    assert.match(unnamed.output, /--export writes rows for one model.*--model/);
    assert.match(idle.output, /--keep needs --export/);
    assert.deepEqual(readdirSync(cwd).sort(), ["ids.dropped.jsonl", "ids.jsonl", "in.jsonl"]);
    assert.deepEqual(JSON.parse(readFileSync(join(cwd, "ids.dropped.jsonl"), "utf8")).data, FORGED);
  }));
