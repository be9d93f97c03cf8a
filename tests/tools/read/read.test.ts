import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { splitterFor } from "../../../lib/tools/read/json.ts";
import { MAX_ROW_BYTES } from "../../../lib/tools/read/raw-rows.ts";
import { withFolder } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";
import { assistant, calling, user } from "../../support/chat.ts";
import { auditSource, auditText, fixture, jsonLines } from "../support.ts";

const ROWS = ["Café?", 'A "quote", a ] and a }', "A backslash \\"].map((text) => ({
  messages: [user(text), assistant("潮 🚣")],
}));
const LINES = jsonLines(ROWS);
const INDENTED = JSON.stringify(ROWS, null, 2);
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

const SAVED = {
  "a BOM": `\ufeff${LINES}`,
  "a BOM on each line, as from joined files": LINES.replace(/^\{/gm, "\ufeff{"),
  "CRLF": LINES.replaceAll("\n", "\r\n"),
  "CR alone": LINES.replaceAll("\n", "\r"),
  "blank lines": `\n \n${LINES.replaceAll("\n", "\n\t\n")}`,
  "no last newline": LINES.trimEnd(),
  "commas after its lines": LINES.replaceAll("\n", ",\n"),
  "UTF-16": utf16(LINES),
  "UTF-16, big-endian": utf16(INDENTED).swap16(),
  "gzip": gzipSync(`\ufeff${LINES}`),
  "an array on one line": JSON.stringify(ROWS),
  "an indented array, with a BOM and CRLF": `\ufeff${INDENTED.replaceAll("\n", "\r\n")}`,
  "an array with no indentation": INDENTED.replace(/^ +/gm, ""),
  "an array with a last comma": `[\n${LINES.replaceAll("\n", ",\n")}]`,
  "two arrays": JSON.stringify(ROWS.slice(0, 1)) + JSON.stringify(ROWS.slice(1)),
  "indented objects, as from jq": ROWS.map((row) => JSON.stringify(row, null, 2)).join("\n"),
  "a list of messages on each line": jsonLines(ROWS.map(({ messages }) => messages)),
  "an array of lists of messages": JSON.stringify(ROWS.map(({ messages }) => messages), null, 1),
};

for (const [name, data] of Object.entries(SAVED)) {
  test(`a file with ${name} reads as the clean one does`, async () => {
    const { exported, findings, rows } = await auditText(data);
    assert.deepEqual({ exported, findings, rows }, {
      exported: (await auditText(LINES)).exported,
      findings: [],
      rows: 3,
    });
  });
}

test("rows come out whole, wherever the chunks end and however the JSON is laid out", () => {
  const random = seeded(1);
  const text = () =>
    random.text(['"', "\\", "{", "}", "[", "]", ",", "\n", "é", "a", "NaN", "🚣", "\ud83d", "\0"], 5);
  const value = (depth) =>
    random.pick([
      text,
      () => 1.5,
      () => null,
      ...depth ? [() => [value(depth - 1), record(depth - 1)], () => record(depth - 1)] : [],
    ])();
  const record = (depth) => ({ a: value(depth), [text()]: value(depth) });
  for (let round = 0; round < 300; round++) {
    const rows = Array.from({ length: 1 + random.below(4) }, () => record(3));
    const flat = (text) => text.replace(/^ +/gm, "").replaceAll('": {', '":\n{');
    const indented = rows.map((row) => JSON.stringify(row, null, 1)).join("\n");
    const file = random.pick([
      jsonLines(rows),
      JSON.stringify(rows),
      flat(JSON.stringify(rows, null, 1)),
      indented,
      flat(indented),
    ]);
    const [splitter, bytes, found] = [splitterFor("a.json", file), Buffer.from(file), []];
    for (let at = 0; at < bytes.length;) {
      found.push(...splitter.push(bytes.subarray(at, at += 1 + random.below(9))));
    }
    assert.deepEqual(
      [...found, ...splitter.end()].map(({ bytes }) => JSON.parse(new TextDecoder().decode(bytes))),
      rows,
    );
  }
});

const places = ({ findings }) => findings.map(({ rule, row, line }) => [rule, row, line]);

test("a broken array is refused with the line where it breaks", async () => {
  const line = INDENTED.split("\n").findIndex((text) => text.includes('a }"')) + 1;
  await assert.rejects(
    auditText(INDENTED.replace('a }"', "a }")),
    RegExp(`row 1.*line ${line}, .*closing quote`),
  );
  await assert.rejects(
    auditText(INDENTED.replace('a }"', "a }\"'")),
    RegExp(`row 1.*line ${line}, .*double quotes`),
  );
  await assert.rejects(auditText(`${INDENTED}\nDone.`), RegExp(`after 3 whole rows`));
  await assert.rejects(auditText(`${INDENTED}]`), RegExp(`line ${INDENTED.split("\n").length},`));
});

test("a broken first line does not take the next ones along", async () => {
  const report = await auditText(`{"messages": [\n${LINES}`);
  assert.deepEqual([places(report), report.usable_rows], [[["unreadable-row", 0, 1]], 3]);
});

test("a file that was cut short says so", async () => {
  for (const cut of [1, 2, 30]) await assert.rejects(auditText(INDENTED.slice(0, -cut)), /line \d+.*whole/);
  assert.match((await auditText(LINES.slice(0, -9))).findings[0].message, /whole/);
  await assert.rejects(auditText(gzipSync(LINES).subarray(0, -20)), /gzip.*whole/);
  await assert.rejects(auditText(readFileSync(fixture("zstd.parquet")).subarray(0, -20)), /Parquet.*whole/);
});

test("text in another encoding is refused, not garbled", async () => {
  const report = await auditText(
    Buffer.concat([Buffer.from(LINES), Buffer.from('{"prompt":"é","completion":"a"}', "latin1")]),
  );
  assert.deepEqual(places(report), [["unreadable-row", 3, 4]]);
  assert.match(report.findings[0].message, /UTF-8/);
});

test("a row past a limit is refused by name, and the rest goes on", async () => {
  const long = JSON.stringify({ prompt: "a".repeat(MAX_ROW_BYTES), completion: "" });
  const deep = `{"messages":${"[".repeat(100_000)}${"]".repeat(100_000)}}`;
  const limitsOf = async (text) => {
    const { findings, usable_rows } = await auditText(text);
    return [...findings.map(({ message }) => /limit of \d+ \w+/.exec(message)[0]), usable_rows];
  };
  assert.deepEqual(await limitsOf(`${long}\n${deep}\n${LINES}`), [
    "limit of 16 MiB",
    "limit of 500 levels",
    3,
  ]);
  const longer = long.replace("a", "a".repeat(2 ** 18));
  assert.deepEqual(await limitsOf(`[${longer},${INDENTED.slice(1)}`), ["limit of 16 MiB", 3]);
  await assert.rejects(auditText(`[${deep},${INDENTED.slice(1)}`), /line 1, in row 0.*limit of 500 levels/);
});

test("a file with no conversation in it is an error that names the cause", async () => {
  await assert.rejects(auditText(" \n"), /has no rows/);
  await assert.rejects(auditText("[]"), /has no rows/);
  await assert.rejects(auditText("q,a\nQ,A\n"), /line 2: .*columns "q", "a".*--column/);
  await assert.rejects(auditText('{"q": "Why?"}'), /columns "q".*Alpaca/);
  await assert.rejects(auditText(`\`\`\`json\n${INDENTED}\n\`\`\``), /line 1: .*Remove the Markdown fence/);
  await assert.rejects(auditSource("no such file.jsonl"), /does not exist/);
});

test("gzip files that were joined, and Parquet inside gzip, are read whole", () =>
  withFolder(async (folder) => {
    assert.equal((await auditText(Buffer.concat([gzipSync(LINES), gzipSync(LINES)]))).rows, 6);
    const path = join(folder, "rows.parquet.gz");
    writeFileSync(path, gzipSync(readFileSync(fixture("zstd.parquet"))));
    assert.deepEqual(
      (await auditSource(path)).exported,
      (await auditSource(fixture("tools.jsonl"))).exported,
    );
  }));

test("a File is read under its own name", async () => {
  const { file, rows } = await auditSource(new File([LINES.repeat(400)], "train.jsonl"));
  assert.deepEqual([file, rows], ["train.jsonl", 1200]);
});

test("Parquet from pyarrow and from datasets gives Python's IDs for the original rows", async () => {
  const expected = JSON.parse(readFileSync(fixture("tools.ids.json"), "utf8"));
  const files = ["tools.jsonl", ...["snappy", "zstd", "lz4", "datasets"].map((name) => `${name}.parquet`)]
    .concat("tools.jsonl.zst").map(fixture);
  for (const source of [...files, createReadStream(files[1]), new Blob([readFileSync(files[2])])]) {
    const { exported, findings } = await auditSource(source);
    assert.deepEqual([exported.map(({ input_ids }) => input_ids), findings], [expected, []], String(source));
  }
});

function split(file) {
  const splitter = splitterFor("a.json", file);
  return [...splitter.push(Buffer.from(file)), ...splitter.end()].map(({ bytes }) =>
    new TextDecoder().decode(bytes).trimEnd()
  );
}

test("an array with a cut row is refused at that row, and never read as other rows", () => {
  const row = { id: 7, messages: [user('A "{"'), { id: 1, ...calling({ days: [1, 2] }) }] };
  for (const indent of [0, 2]) {
    const text = JSON.stringify(row, null, indent);
    const line = text.split("\n").length + 1;
    for (let cut = 1; cut < text.length; cut++) {
      for (const comma of ["", ","]) {
        const file = `[${text},\n${text.slice(0, cut)}${comma}\n${text},\n${text}]`;
        assert.throws(() => split(file), RegExp(`a.json, line ${line}, in row 1,`), file);
      }
    }
  }
});

test("an array keeps what Python writes and JSON.parse would lose", () => {
  const rows = [
    '{"b":NaN,"2":-Infinity,"c":1.0,"d":12345678901234567891}',
    String.raw`"In \ud83d \ud83d\udea3 潮"`,
    "7",
  ];
  assert.deepEqual(split(`[${rows.join(" , ")}]`), rows);
});

test("values that span lines, or share one, are rows", () => {
  for (const rows of [['{"id":1,"messages":\n[]}', '{"id"\n:2}'], ['{"a":1}', '{"a":2}']]) {
    assert.deepEqual(split(rows.join("")), rows);
  }
});

test("a row that lists examples like itself stays whole", () => {
  const example = { instruction: "Q", output: "A" };
  const text = JSON.stringify({ ...example, shots: [example, example], source: example });
  assert.deepEqual(split(`[${text},${text}]`), [text, text]);
  const shots = ["long ".repeat(99), "short"].map((note) => ({ id: 1, note, ...example }));
  const noted = JSON.stringify({ id: 1, ...example, shots });
  assert.deepEqual(split(`[${noted},${noted}]`), [noted, noted]);
});

test("what pandas and json.dumps write by mistake is named", async () => {
  await assert.rejects(auditText('{"instruction":{"0":"Q"},"output":{"0":"A"}}'), /orient="records"/);
  await assert.rejects(auditText(`messages\n"[{'role': 'user', 'content': 'Q'}]"\n`), /as Python prints it/);
  await assert.rejects(
    auditText(jsonLines(ROWS.map((row) => JSON.stringify(row)))),
    /where an object should be/,
  );
  await assert.rejects(auditText(Buffer.from([0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82])), /LZ4/);
});
