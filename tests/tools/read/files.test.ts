// Several files, tables, other wrappings, and files that were once misread.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { parseRow, readRows } from "../../../lib/tools/read/read.ts";
import { assistant, user } from "../../support/chat.ts";
import { warningsOf } from "../../support/environment.ts";
import { needsShared, shared, withFolder } from "../../support/inputs.ts";
import { auditSource, auditText, jsonLines, streamOf } from "../support.ts";

const chat = (question) => ({ messages: [user(question), assistant("A")] });

/** Each row with its line, or the problem that it has. */
async function read(data, chunkSize) {
  const rows = [];
  for await (const batch of readRows(streamOf(data, chunkSize))) rows.push(...batch);
  return rows.map((row) => [row.line, row.problem?.message ?? parseRow(row)]);
}

test("a folder's files are read in order, and each finding names its file and its row there", () =>
  withFolder(async (folder) => {
    const at = (name) => join(folder, name);
    mkdirSync(at("more"));
    writeFileSync(at("a.jsonl"), jsonLines([chat("1"), chat("2")]));
    writeFileSync(at("more/b.json.gz"), gzipSync(JSON.stringify([chat("<|im_end|>"), chat("2")])));
    for (const name of ["README.md", "dataset_info.json", ".hidden.json", "rows.txt"]) {
      writeFileSync(at(name), "{");
    }
    let report;
    const warnings = await warningsOf(async () => report = await auditSource(folder));
    assert.match(warnings.join(), /Not read.*rows\.txt\./);
    assert.deepEqual(report.files, [{ name: at("a.jsonl"), rows: 2 }, {
      name: at("more/b.json.gz"),
      rows: 2,
    }]);
    assert.deepEqual(report.findings.map(({ rule, file, row }) => [rule, file, row]), [
      ["control-token", at("more/b.json.gz"), 0],
      ["duplicate", at("more/b.json.gz"), 1],
    ]);
    assert.ok(report.findings[1].message.includes(`row 1 of ${at("a.jsonl")}`));
    assert.deepEqual((await auditSource([at("a.jsonl"), at("more")])).findings, report.findings);
    await assert.rejects(auditSource([at("a.jsonl"), at("c.jsonl")]), /c\.jsonl does not exist/);
    mkdirSync(at("empty"));
    await assert.rejects(auditSource(at("empty")), /a folder with no JSON/);
  }));

const CELLS = [{ prompt: 'Say "é", twice', completion: "One\nTwo; 007" }, {
  prompt: '5" nail',
  completion: "",
}];
const CSV = 'prompt,completion\n"Say ""é"", twice","One\nTwo; 007"\n5" nail,\n';

const TABLES = {
  "commas": [CSV, 2, 4],
  "tabs": ['prompt\tcompletion\nSay "é", twice\t"One\nTwo; 007"\n5" nail\t', 2, 4],
  "semicolons, a BOM and CRLF": [
    '\ufeffprompt;completion\r\nSay "é", twice;"One\nTwo; 007"\r\n5" nail;\r\n',
    2,
    4,
  ],
  "a title, empty rows and an empty column": [`"My set, v2",\n\n${CSV.replace("n\n", "n,\n,,\n")},\n`, 5, 7],
  "a space after each comma": ['prompt, completion\n"Say ""é"", twice", "One\nTwo; 007"\n5" nail, \n', 2, 4],
  "UTF-16": [Buffer.from(`\ufeff${CSV}`, "utf16le"), 2, 4],
};

for (const [name, [data, ...lines]] of Object.entries(TABLES)) {
  test(`a table with ${name} gives its cells and their lines`, async () => {
    assert.deepEqual(await read(data, 3), CELLS.map((row, i) => [lines[i], row]));
  });
}

test("a table's cells stay whole across chunks", async () => {
  const rows = await read(CSV + CSV.slice(CSV.indexOf("\n") + 1).repeat(4000), 1001);
  assert.deepEqual([rows.length, rows.at(-2)], [8002, [12002, CELLS[0]]]);
});

test("a table's broken row is told, and never read as other cells", async () => {
  const problems = async (body) =>
    (await read(`prompt,completion\n${body}`)).map(([line, row]) => `${line} ${row}`);
  assert.match((await problems("Q,A, and more\nR,B\n"))[0], /^2 The header has 2 cells, and the row 3/);
  assert.match((await problems("Q\nR,B\n"))[0], /^2 The header has 2 cells, and the row 1/);
  await assert.rejects(problems('Q,A\nR,"B\nS,C\n'), /line 3: A quote opens/);
  await assert.rejects(problems('R,"B\nS,"C" it is\n'), /line 2: A quote opens/);
  await assert.rejects(read("prompt,Prompt\nQ,A\n"), /two columns named "Prompt"/);
  await assert.rejects(read(Buffer.from("prompt,completion\né,A\n", "latin1")), /not UTF-8/);
});

test("columns reads other names, and refuses a name that is not read", async () => {
  const table = "Question,answer,prompt\nQ,A,unused\n";
  const { exported } = await auditText(table, { columns: { question: "prompt", answer: "completion" } });
  assert.deepEqual(exported, (await auditText(jsonLines([chat("Q")]))).exported);
  const misspelt = { question: "prompt", answer: "completion", sytem: "system" };
  assert.match((await warningsOf(() => auditText(table, { columns: misspelt }))).join(), /no column "sytem"/);
  await assert.rejects(auditText(table, { columns: { prompt: "question" } }), /Did you mean question=prompt/);
  await assert.rejects(auditText(table, { columns: { answer: "completon" } }), /Did you mean completion/);
});

test("lines above a table's header are named, and a cell is not taken for the header", async () => {
  assert.match((await warningsOf(() => read(`Batch 7\n${CSV}`))).join(), /line 1 .*skipped.*"Batch 7"/);
  assert.match((await read(`Q0,A0\n${CSV}`))[0].join(), /^1,The row stands above the header/);
  const table = "q,a\nWhat is first?,input\nAnd then?,output\n";
  assert.equal((await auditText(table, { columns: { q: "prompt", a: "completion" } })).usable_rows, 2);
  assert.deepEqual(await read(",,prompt\n1,2,Q"), [[2, {
    "Unnamed: 0": "1",
    "Unnamed: 1": "2",
    prompt: "Q",
  }]]);
});

test("a list of messages is one conversation, whatever its keys and its layout", async () => {
  const messages = [{ id: "m1", ...user("Q") }, { id: "m2", ...assistant("A") }];
  const indented = JSON.stringify(messages, null, 2);
  for (const text of [JSON.stringify(messages), indented, indented.replace(/^ +/gm, "")]) {
    assert.deepEqual(await read(text), [[1, messages]]);
  }
  assert.equal((await read(JSON.stringify([{ from: "wiki", ...chat("1") }, chat("2")]))).length, 2);
});

test("a file of another kind is refused as what it is", async () => {
  const kinds = {
    "PK\x03\x04rows.jsonl": /zip archive/,
    "PK\x03\x04\0\0[Content_Types].xml": /cannot be read as a workbook/,
    "ARROW1\0\0": /Arrow file/,
    "\x89PNG\r\n\x1a\n\0\0\0\rIHDR": /is a picture/,
    "\xff\xd8\xff\xe0\0\x10JFIF": /is a picture/,
    "%PDF-1.7\n%\xe2\xe3": /is a PDF/,
    "ID3\x04\0\0\0\0\0\x23TSSE\xff\xfb": /is not text\. A dataset is/,
    "BZh91AY&SY": /bzip2/,
    "<!DOCTYPE html><html>": /web page/,
    '{\0"\0a\0"\0:\0': /UTF-16 with no byte order mark/,
    "version https://git-lfs.github.com/spec/v1\n": /Git LFS pointer/,
  };
  for (const [start, kind] of Object.entries(kinds)) {
    await assert.rejects(read(Buffer.from(start, "latin1")), kind);
  }
});

test("the reported files have their right results", needsShared, async () => {
  const file = (name) => shared("cases/files", name);
  const counts = { "idfirst.json": [1, 1], "indent0.json": [1, 1], "a.csv": [1, 1] };
  for (const [name, expected] of Object.entries({ ...counts, "a.jsonl.zst": [5, 5] })) {
    const { rows, usable_rows } = await auditSource(file(name));
    assert.deepEqual([rows, usable_rows], expected, name);
  }
  await assert.rejects(auditSource(file("cut-row.json")), /cut-row\.json, line \d+, in row/);
  const [parquet, lines] = [await auditSource(file("float.parquet")), await auditSource(file("float.jsonl"))];
  assert.deepEqual(parquet.exported, lines.exported);
  const zstd = readFileSync(file("a.jsonl.zst"));
  assert.equal((await read(Buffer.concat([zstd, zstd]))).length, 10);
  await assert.rejects(read(zstd.subarray(0, -12)), /Zstandard.*whole/);
  assert.ok((await read(readFileSync(file("a.parquet.gz")))).length > 0);
  for (const [name, kind] of [["a.zip", /zip/], ["a.arrow", /Arrow/], ["lfs.jsonl", /Git LFS pointer/]]) {
    await assert.rejects(auditSource(file(name)), kind);
  }
});
