import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readConversation } from "../../../lib/mod.ts";
import { tokenwalk } from "../../support/command.ts";
import { assistant, calling, system, tool, user } from "../../support/chat.ts";
import { QWEN3, withFolder } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";
import { randomRow } from "../random.ts";
import { auditRows, auditText, fixRows, fixSource, jsonLines, streamOf } from "../support.ts";

const text = (text, more) => ({ type: "text", text, ...more });
const TALK = [user("Q"), assistant("A"), user("R"), assistant("B")];
const untrained = (message) => ({ ...message, weight: 0 });

test("parts are joined, arguments parsed, names made the usual ones, and other columns kept", async () => {
  const { rows, text: written } = await fixSource(streamOf(
    JSON.stringify({
      ID: 7,
      system: "S",
      score: "SCORE",
      conversations: [
        { from: "human", value: [text("Q"), text("?")] },
        { ...calling('{"port": "Oban"}'), content: null, reasoning: "Hm." },
        { from: "observation", value: { at: 6 } },
        { from: "gpt", value: [{ type: "thinking", thinking: "So." }, text("A")] },
      ],
    }).replace('"SCORE"', "2.0"),
  ));
  const messages = [
    system("S"),
    user("Q?"),
    { ...calling({ port: "Oban" }), reasoning_content: "Hm." },
    tool('{"at": 6}'),
    assistant("A", { reasoning_content: "So." }),
  ];
  assert.deepEqual(rows, [{ messages, ID: 7, score: 2 }]);
  assert.match(written, /"score":2\.0/);
});

test("reasoning and arguments take the form that the template reads", async () => {
  const chat_template = "{% for m in messages %}{{ m.thinking }}{{ m.content }}" +
    "{% for c in m.tool_calls %}{{ 'call ' + c.function.arguments }}{% endfor %}<|im_end|>{% endfor %}";
  const call = calling('{"port": "Oban"}');
  const { rows } = await fixRows([[user("Q"), { ...call, reasoning_content: "Hm." }]], { chat_template });
  assert.deepEqual(rows[0].messages[1], { ...call, thinking: "Hm." });
});

test("a fixed row has the tokens and the mask that it had, and a second run changes nothing", async () => {
  const random = seeded(5);
  const rows = Array.from({ length: 150 }, () => randomRow(random));
  // An export holds either pairs or conversations.
  const isPair = (row) => Boolean(readConversation(row).rejected);
  for (const some of [rows.filter(isPair), rows.filter((row) => !isPair(row))]) {
    const fixed = await fixRows(some, { keep: ["errors"] });
    assert.deepEqual((await auditText(fixed.text)).exported, (await auditRows(some)).exported);
  }
  const harsh = { split_replies: true, dedupe: true };
  for (const options of [{}, harsh, { ...harsh, completions: true }]) {
    const { text, read, added, written, dropped, rows: kept, droppedRows } = await fixRows(rows, options);
    assert.deepEqual([read, read + added, kept.length, droppedRows.length], [
      150,
      written + dropped,
      written,
      dropped,
    ]);
    const again = await fixSource(streamOf(text), options);
    assert.deepEqual([again.text.split("\n"), again.dropped], [text.split("\n"), 0]);
  }
});

test("flags are kept, and the report says which trainer reads them", async () => {
  const { rows, notices } = await fixRows([
    TALK.with(1, assistant("A", { loss: "False" })),
    TALK.with(1, assistant("A", { train: false })),
    [user("Q"), assistant([text("A", { weight: 0 }), text("B")])],
  ]);
  assert.deepEqual(rows.map(({ messages }) => messages[1]), [
    assistant("A", { loss: false, weight: 0 }),
    assistant("A", { train: false, weight: 0 }),
    assistant([text("A", { train: false }), text("B")]),
  ]);
  assert.deepEqual(notices.map(({ rows }) => rows), [2, 1]);
  assert.match(notices[0].message, /TRL ignores/);
});

test("rows that first show a column or a type past the first 10 MiB are moved to the top", async () => {
  const row = (id, more) => ({ messages: TALK, id, score: null, ...more });
  const early = Array.from({ length: 20 }, (_, id) => row(id, { notes: "é".repeat(2 ** 18) }));
  const late = [row(10), row(11, { source: "web" }), row(12, { source: "book" }), row(13, { score: 0.5 })];
  const { rows, notices, text } = await fixRows([...early, ...late]);
  assert.deepEqual(rows, [late[1], late[3], ...early, late[0], late[2]]);
  assert.deepEqual(notices.map(({ rule, rows }) => [rule, rows]), [["moved-to-top", 2]]);
  assert.ok((await fixSource(streamOf(text))).text === text, "A second run must move nothing.");
  assert.deepEqual((await fixRows(late)).rows, late);
});

test("a value on which load_dataset fails is respelled, or its row is left out", async () => {
  const withColumn = (json) => `{"messages":${JSON.stringify(TALK)},"x":${json}}\n`;
  const { text, droppedRows, notices } = await fixSource(streamOf([
    withColumn('{"b":NaN,"2":[-Infinity,18446744073709551616,18446744073709551615,"🚣"]}'),
    withColumn('"half \\ud83d"'),
    jsonLines([[user("Q"), calling({ port: "BIG" })]]).replace('"BIG"', "9".repeat(20)),
  ].join("")));
  assert.equal(
    text,
    withColumn('{"b":null,"2":["-Infinity","18446744073709551616",18446744073709551615,"🚣"]}'),
  );
  assert.deepEqual(droppedRows.map(({ rule }) => rule), ["half-character", "unreadable-row"]);
  assert.deepEqual(notices.map(({ rule }) => rule), ["number-respelled"]);
  const large = await fixRows([{ messages: TALK, notes: "é".repeat(500_000) }]);
  assert.deepEqual(large.notices.map(({ rule }) => rule), ["row-over-1-mb"]);
});

test("prompt and completion keep their border, whatever the completion starts with", async () => {
  const rows = [
    { prompt: TALK.slice(0, 3), completion: [TALK[3]] },
    { prompt: [TALK[0]], completion: [untrained(TALK[1]), TALK[2], TALK[3]] },
  ];
  assert.deepEqual((await fixRows(rows)).rows, rows);
  assert.deepEqual(
    (await fixRows(rows, { split_replies: true })).rows.map(Object.keys),
    rows.map(Object.keys),
  );
  assert.deepEqual((await fixRows([rows[0], rows[0], TALK])).notices.map(({ rule, rows }) => [rule, rows]), [
    ["mixed-layouts", 1],
  ]);
});

test("strings become messages with a notice, and stay strings with no template", async () => {
  const row = { prompt: "The sky is", completion: " blue.<|im_end|>", id: 1 };
  const { rows, notices } = await fixRows([{ ...row, completion: "A" }]);
  assert.deepEqual(rows, [{ prompt: [user("The sky is")], completion: [assistant("A")], id: 1 }]);
  assert.deepEqual(notices.map(({ rule }) => rule), ["strings-became-messages"]);
  const bare = await fixRows([row, { messages: TALK }], { no_template: true });
  assert.deepEqual([bare.rows, bare.dropped_by], [[row], { "unknown-shape": 1 }]);
});

test("keep writes what a rule would leave out, and a rule's name outweighs its group", async () => {
  const rows = [[user("Q"), assistant("A<|im_end|>")], [user("Q")], TALK.with(1, assistant("")), "no row"];
  const droppedBy = async (options) => (await fixRows(rows, options)).droppedRows.map(({ row }) => row);
  assert.deepEqual(await droppedBy({}), [0, 1, 3]);
  assert.deepEqual(await droppedBy({ keep: ["control-token"] }), [1, 3]);
  assert.deepEqual(await droppedBy({ keep: ["errors"] }), [3]);
  assert.deepEqual(await droppedBy({ keep: ["errors"], drop: ["nothing-trained,empty-reply"] }), [1, 2, 3]);
  assert.deepEqual(await droppedBy({ drop: ["warnings"], keep: ["empty-reply"] }), [0, 1, 3]);
  await assert.rejects(droppedBy({ keep: ["errors"], drop: ["errors"] }), /both dropped and kept/);
  await assert.rejects(droppedBy({ keep: ["error"] }), /no rule "error" to keep. Did you mean errors/);
  await assert.rejects(droppedBy({ keep: "errors" }), /keep.*a list of rules/);
});

test("a table's record with the wrong number of cells is kept as text among the dropped rows", async () => {
  const { written, droppedRows } = await fixSource(
    streamOf("prompt,completion\r\nQ,A\r\nR,Yes, sure\r\nS,C\r\n"),
  );
  assert.deepEqual([written, droppedRows.map(({ line, data }) => [line, data])], [2, [[3, "R,Yes, sure"]]]);
});

test("splitting trains each reply once, and leaves out none that was trained", async () => {
  const rows = [{ messages: TALK, id: 1 }, { messages: TALK.with(3, untrained(TALK[3])), id: 2 }];
  assert.deepEqual((await fixRows(rows, { split_replies: true })).rows, [
    { messages: TALK.slice(0, 2), id: 1 },
    { messages: TALK.with(1, untrained(TALK[1])), id: 1 },
    { messages: TALK.slice(0, 2), id: 2 },
  ]);
  const { rows: completions, notices } = await fixRows([TALK], { split_replies: true, completions: true });
  assert.deepEqual(completions[1], { prompt: TALK.slice(0, 3), completion: [TALK[3]] });
  assert.deepEqual(notices, []);
});

test("pairs and KTO rows get the columns of TRL's trainers", async () => {
  const { rows } = await fixRows([
    { instruction: "Q", chosen: "A", rejected: "B", id: 1 },
    { prompt: "Q", completion: "B", label: "False" },
    { prompt: "Q", messages: TALK.slice(0, 2) },
  ]);
  assert.deepEqual(rows, [
    { prompt: [user("Q")], chosen: [assistant("A")], rejected: [assistant("B")], id: 1 },
    { prompt: [user("Q")], completion: [assistant("B")], label: false },
    { messages: TALK.slice(0, 2), original_prompt: "Q" },
  ]);
});

test("dropped rows keep their place, their reason and their data", async () => {
  const pictured = (image) => ({ instruction: "<image>Q", output: "A", images: [image] });
  const lines = [
    jsonLines([{ messages: TALK, id: 1 }, { messages: TALK, id: 2 }]),
    "{'broken'\n",
    jsonLines([[user("Q"), assistant("A<|im_end|>")], [
      user("Q"),
      calling('{"port": "Oban"}'),
      tool("6"),
      TALK[1],
    ]]),
    jsonLines([pictured("a.jpg"), pictured("b.jpg")]),
  ].join("");
  const { droppedRows, written, dropped_by } = await fixSource(streamOf(lines), {
    dedupe: true,
  });
  assert.deepEqual(droppedRows.map(({ row, line, rule }) => [row, line, rule]), [
    [1, 2, "duplicate"],
    [2, 3, "unreadable-row"],
    [3, 4, "control-token"],
  ]);
  assert.deepEqual([droppedRows[0].data.id, droppedRows[1].data], [2, "{'broken'"]);
  assert.match(droppedRows[2].reason, /<\|im_end\|>/);
  assert.deepEqual([written, Object.values(dropped_by)], [4, [1, 1, 1]]);
  assert.equal((await fixSource(streamOf(lines), { keep: ["errors"] })).remaining["control-token"], 1);
  await assert.rejects(fixRows([{ q: "Q" }]), /no row that can be read.*--column/);
});

test("the commands write their files, and never over an input", () =>
  withFolder(async (cwd) => {
    const table = "q,a\nQ,A\nR,B<|im_end|>\n";
    writeFileSync(join(cwd, "in.csv"), table);
    writeFileSync(join(cwd, "in.dropped.jsonl"), jsonLines([TALK]));
    const run = (...args) => tokenwalk([...args, "--model", QWEN3], { cwd });
    const read = (name) => readFileSync(join(cwd, name), "utf8");
    const flags = ["in.csv", "--column", "q=prompt", "--column", "a=completion"];
    const [fixed, audited, over, misspelt] = await Promise.all([
      run("fix", ...flags, "--output", "out.jsonl"),
      run("audit", ...flags, "--export", "ids.jsonl"),
      run("fix", "in.dropped.jsonl", "--output", "in.jsonl"),
      run("fix", ...flags, "--drop", "control-tokens", "--output", "no.jsonl"),
    ]);
    assert.deepEqual([fixed.code, audited.code, over.code, misspelt.code], [0, 1, 2, 2]);
    assert.match(fixed.output, /Read 2 rows\.\nWrote 1 row to out\.jsonl\.\nDropped 1 row/);
    assert.deepEqual([read("in.csv"), read("out.jsonl")], [
      table,
      jsonLines([{ prompt: [TALK[0]], completion: [TALK[1]] }]),
    ]);
    assert.equal(JSON.parse(read("out.dropped.jsonl")).rule, "control-token");
    assert.match(audited.output, /Wrote 1 of 2 rows/);
    assert.deepEqual([JSON.parse(read("ids.jsonl"))], (await auditText(read("out.jsonl"))).exported);
    assert.match(over.output, /would overwrite an input/);
    assert.match(misspelt.output, /Did you mean control-token\?/);
  }));

test("pandas' NaN is a missing value, and never becomes text", async () => {
  const { rows, droppedRows } = await fixSource(streamOf([
    '{"instruction": "Q", "input": NaN, "output": "A"}',
    '{"instruction": "Q", "output": NaN}',
    '{"messages": [{"role": "user", "content": "Q"}, {"role": "assistant", "content": NaN}]}',
  ].join("\n")));
  assert.deepEqual(rows, [{ messages: [user("Q"), assistant("A")] }]);
  assert.deepEqual(droppedRows.map(({ row, rule }) => [row, rule]), [[1, "unknown-shape"], [
    2,
    "unknown-shape",
  ]]);
});

test("the role developer and a field of reasoning become what the template reads", async () => {
  const messages = [{ role: "developer", content: "S" }, user("Q"), assistant("A", { reasoning: "Hm." })];
  const chat_template = "{% for m in messages %}{% if m.content is string %}{{ m.content }}{% else %}" +
    "{% for p in m.content %}{{ p.thinking }}{{ p.text }}{% endfor %}{% endif %}<|im_end|>{% endfor %}";
  const { rows } = await fixRows([{ messages }], { chat_template });
  const reply = assistant([{ type: "thinking", thinking: "Hm." }, text("A")]);
  assert.deepEqual(rows, [{ messages: [system("S"), user("Q"), reply] }]);
  const named = await fixRows([{ messages }], {
    chat_template: `{{ 'developer' }}${chat_template}`,
  });
  assert.equal(named.rows[0].messages[0].role, "developer");
});

test("a call's arguments are read under Llama's name and LangChain's", async () => {
  for (const name of ["parameters", "args"]) {
    const call = { name: "tide", [name]: { port: "Oban" } };
    const { rows } = await fixRows([[user("Q"), assistant("", { tool_calls: [call] })]]);
    assert.deepEqual(rows[0].messages[1].tool_calls[0].function, {
      name: "tide",
      arguments: { port: "Oban" },
    });
  }
});
