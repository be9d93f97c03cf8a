// What a report shows: its verdict, every row of a finding, and tokens as the trainer gets them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { shortPath } from "../../../lib/tools/audit/view/words.ts";
import { runAudit } from "../../../lib/tools/audit/audit.ts";
import { auditView, trace } from "../../../lib/mod.ts";
import { auditPage } from "../../../lib/tools/audit/view/page.ts";
import { assistant, qwen, user } from "../../support/chat.ts";
import { auditRows, jsonLines, streamOf } from "../support.ts";

const chat = (...texts) => ({ messages: texts.map((text, i) => (i % 2 ? assistant : user)(text)) });

async function pageOf(rows, options = {}) {
  let listed;
  const onListed = (opened) => listed = [...opened];
  const report = await runAudit(qwen, streamOf(jsonLines(rows)), options, { onListed });
  return { report, listed, html: await auditPage(report, listed) };
}

test("the verdict counts rows, and comes first", async () => {
  const [sound, broken, doubtful] = [chat("Q", "A"), chat("Q<|im_end|>", "<think>Hm"), chat("", "A")];
  const verdicts = [
    [[sound], /No findings in 1 row\./],
    [[chat("Q", "A", "Q", "A")], /No errors or warnings in 1 row, and 1 note/],
    [[sound, doubtful], /No errors, but there are warnings in 1 of 2 rows/],
    [
      [sound, broken, doubtful],
      /Not ready for training: there are errors in 1 of 3 rows, and warnings in 1 more/,
    ],
  ];
  for (const [rows, verdict] of verdicts) {
    assert.match(String(auditView(await auditRows(rows))).split("\n")[0], verdict);
  }
});

test("every row of a note is listed, and opens with the sources that trace gives", async () => {
  const rows = Array.from(
    { length: 30 },
    (_, i) => i % 3 ? chat(`Q${i}`, "A", "And?", "B") : chat(`Q${i}`, "A"),
  );
  const { report, listed, html } = await pageOf(rows);
  const expected = [...rows.keys()].filter((i) => i % 3);
  assert.deepEqual(report.summary[0].where, [{ file: "standard input", rows: expected }]);
  for (const row of expected) {
    const [, id] = new RegExp(`<button popovertarget="([^"]+)">${row}</button>`).exec(html);
    assert.match(html, new RegExp(`<div popover id="${id}"[^>]*><h3>row ${row},`));
  }
  const sources = trace(qwen, rows[1].messages).tokens
    .map(({ sources }) => sources.find(({ path }) => path)?.path ?? `template:${sources[0].line}`);
  assert.deepEqual(listed.find(({ row }) => row === 1).sides[0].tokens.map(({ source }) => source), sources);
  assert.doesNotMatch(html, /tokenwalk inspect/);
});

test("the page keeps to its size, with errors first, and gives the command for the rest", async () => {
  const long = (i, ending) => chat(`Q${i}`, "1".repeat(20_000) + ending);
  const rows = Array.from({ length: 30 }, (_, i) => long(i, i < 29 ? "</s>" : "<|im_end|>"));
  const { html } = await pageOf(rows);
  assert.ok(new TextEncoder().encode(html).length < 8.2e6);
  assert.match(html, /<h3>row 29,/);
  assert.match(html, /tokenwalk inspect FILE --row \d+ --model FOLDER/);
});

test("tokens past the maximum are lost, and the length chart has an edge there", async () => {
  const rows = [90, 100, 110].map((length) => chat("Q", "1".repeat(length - 15)));
  const { report, listed, html } = await pageOf(rows, { max_length: 100 });
  const over = report.histograms.length.filter(({ to }) => to > 100);
  assert.deepEqual([over[0].from, over.reduce((sum, { rows }) => sum + rows, 0)], [
    100,
    report.truncated_rows,
  ]);
  const { tokens } = listed.find(({ row }) => row === 2).sides[0];
  assert.deepEqual(tokens.map(({ lost }) => lost), tokens.map((_, i) => i >= 100));
  assert.match(html, /class="input lost"><small>messages\[1\]\.content × lost/);
});

test("the page names the model, and not its folder's path", async () => {
  const { html } = await pageOf([chat("Q", "A")]);
  assert.match(html, /Model: [^<]*Qwen\/Qwen3-0\.6B/);
  assert.ok(!html.includes(qwen.name_or_path));
});

test("files that share no folder are named without theirs", () => {
  const files = [{ name: "/home/ann/a.jsonl" }, { name: "/mnt/sets/b.jsonl" }];
  assert.deepEqual(files.map(({ name }) => shortPath(name, { files })), ["a.jsonl", "b.jsonl"]);
});

const popoverOf = (html, row) => new RegExp(`<div popover id="([^"]+)"[^>]*><h3>row ${row},.*`).exec(html);

test("rows are ranked worst first, and each opens: a clean one, and one that cannot be encoded", async () => {
  const rows = [chat("Q", "A"), chat("", "A"), chat("Q<|im_end|>", "A"), chat("R<|im_end|>", "<think>Hm"), {
    title: "<b>",
  }];
  const { html } = await pageOf(rows);
  const ranking = html.slice(html.indexOf("The worst rows"), html.indexOf("Every row"));
  assert.deepEqual([...ranking.matchAll(/>row (\d)<\/button>/g)].map(([, row]) => +row), [3, 2, 4, 1]);
  assert.match(popoverOf(html, 0)[0], /This row has no findings/);
  assert.match(popoverOf(html, 4)[0], /unknown-shape.*<code>.*title.*&#60;b&#62;/);
  assert.deepEqual(popoverOf(html, 2)[0].match(/class=fault>[^<]*/g), ["class=fault>◆&#60;|im_end|&#62;"]);
});

test("a duplicate's view names the finding, and opens the row that it repeats", async () => {
  const { html } = await pageOf([chat("Q", "A"), chat("R", "B"), chat("Q", "A")]);
  const link = `<button popovertarget="${popoverOf(html, 0)[1]}">row 0</button>`;
  assert.match(popoverOf(html, 2)[0], new RegExp(`<b>duplicate</b>: The row has the same tokens as ${link}`));
});
