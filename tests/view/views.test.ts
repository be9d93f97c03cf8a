import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { test } from "node:test";
import { inspect } from "node:util";
import * as tokenwalk from "../../lib/mod.ts";
import { assistant, qwen, user } from "../support/chat.ts";

const {
  applyChatTemplate,
  barChart,
  batchMap,
  diff,
  diffView,
  encode,
  table,
  tokenStrip,
  trace,
  truncationMap,
} = tokenwalk;
const display = (value) => value[Symbol.for("Jupyter.display")]();
const svgOf = (html) => Buffer.from(/base64,([^"]+)/.exec(html)?.[1] ?? "", "base64").toString();

test("a strip's table can be filtered, and what is derived still displays", async () => {
  const { table } = tokenStrip(qwen, "<|im_start|>你好");
  assert.deepEqual(table.objects(), [
    { position: 0, id: 151644, spelling: "<|im_start|>", text: "<|im_start|>", special: true },
    { position: 1, id: 108386, spelling: "ä½łå¥½", text: "你好", special: false },
  ]);
  const bundle = await display(table.filter((row) => row.special).select("id"));
  assert.equal(bundle["text/plain"], "id\n151644");
  assert.match(bundle["text/html"], /<td[^>]*>151644<\/td>/);
});

test("a character that spans tokens is shown once and whole", async () => {
  for (const view of [tokenStrip(qwen, " 🚣"), tokenStrip(trace(qwen, [user("Row 🚣")]))]) {
    const html = await view.toHTML();
    assert.equal(html.match(/🚣/gu).length, 1);
    assert.match(html, /🚣<br>.*11162.*248.*96/u);
    assert.ok(!html.includes("\ufffd"));
  }
});

test("a traced strip shows source and mask, with the template's line on hover", async () => {
  const view = tokenStrip(trace(qwen, [user("Q"), assistant("A")]));
  assert.match(String(view), /A +false +messages\[1\]\.content +true +reply/);
  const line =
    qwen.chat_template.split("\n").findIndex((text) => text.includes("'<|im_start|>' + message.role")) + 1;
  assert.match(
    await view.toHTML(),
    RegExp(`title="[^"]*template line ${line}: \\{\\{- &#39;&#60;\\|im_start\\|`),
  );
});

test("a batch map has a cell for each position, from lists or tensors", async () => {
  const options = { padding: true, padding_side: "left" };
  const view = batchMap(encode(qwen, ["你好", "你好，世界！"], options));
  assert.deepEqual(view.table.array("mask"), [0, 0, 0, 1, 1, 1, 1, 1]);
  assert.match(await view.toHTML(), />151643</);
  assert.equal(
    String(batchMap(encode(qwen, ["你好", "你好，世界！"], { ...options, return_tensors: "pt" }))),
    String(view),
  );
});

test("a truncation map tells what each side kept, even where the ends look alike", () => {
  const whole = applyChatTemplate(qwen, [user("Q"), user("R")]).input_ids;
  const view = truncationMap(qwen, whole, { right: whole.slice(0, 4), left: whole.slice(-2) });
  assert.deepEqual(view.table.filter((row) => row.kept).array("position"), [0, 1, 2, 3, 10, 11]);
  assert.match(String(view), /right +kept +<\|im_start\|>user↵Q\nright +lost/);
});

test("the generation charts draw their numbers", async () => {
  const steps = [{
    step: 0,
    row: 0,
    id: 32,
    probability: 0.01,
    candidates: [{ id: 33, probability: 0.9 }],
    ms: 7,
    stop: null,
  }];
  const drawn = async (view) => svgOf(await view.toHTML());
  assert.match(await drawn(tokenwalk.candidatesChart(qwen, steps)), /B\s+90%.*▶ A\s+1%/s);
  assert.match(await drawn(tokenwalk.lossChart(qwen, [32], { right: [2.34] })), />2\.3</);
  assert.match(await drawn(tokenwalk.timeChart({ cached: steps })), />cached</);
  const sampling = tokenwalk.samplingChart(qwen, [Math.log(3), 0], { all: {}, one: { top_k: 1 } });
  assert.deepEqual(sampling.table.array("probability").map((share) => +share.toFixed(3)), [
    0.75,
    0.25,
    0,
    1,
    0,
    0,
  ]);
});

test("a user's text stays text in every view", async () => {
  const hostile = `"'><script>alert(1)</script>\x1b[31m\u202e\0$x$ ]}\\`;
  const traced = trace(qwen, [user(hostile, { [hostile]: 1 })], {
    chat_template: `{{ messages }}\n{# ${hostile} #}x`,
  });
  const ids = encode(qwen, hostile).input_ids;
  const views = [
    table([{ [hostile]: hostile }]),
    tokenStrip(qwen, hostile),
    tokenStrip(traced),
    diffView(diff(traced, trace(qwen, [user(hostile)]))),
    truncationMap(qwen, ids, { [hostile]: ids.slice(2) }),
    tokenwalk.fitView([user(hostile)], tokenwalk.fit(qwen, [user(hostile)], { max_length: 99 })),
    barChart([{ name: hostile, n: 1 }], { title: hostile, label: "name", value: "n" }),
    tokenwalk.lossChart(qwen, ids, { [hostile]: ids.map(() => 1) }),
  ];
  for (const view of views) {
    const { "text/html": html, "text/plain": text } = await display(view);
    for (const markup of [html, svgOf(html)]) assert.ok(!markup.includes("<script"));
    for (const output of [html, svgOf(html), text, inspect(view)]) {
      assert.ok(!["\x1b", "\u202e", "\0"].some((char) => output.includes(char)), output);
    }
  }
});

test("a chart of counts has no ticks between whole numbers", async () => {
  const ticks = async (n) => {
    const view = barChart([{ name: "a", n }], { title: "T", label: "name", value: "n" });
    return svgOf((await display(view))["text/html"]).match(/(?<=>)[\d.]+(?=<\/text>)/g);
  };
  assert.deepEqual(await ticks(2), ["0", "1", "2", "2"], "three ticks, and the bar's label");
  assert.ok((await ticks(0.5)).includes("0.1"));
});

test("a chart names a column that its rows lack", () => {
  assert.throws(() => barChart([{ a: 1 }], { title: "T", label: "a", value: "b" }), /no column "b". Use a/);
});

test("a learner's own arquero tables and Vega charts are left as they were", async () => {
  const [aq, vega] = await Promise.all([import("arquero"), import("vega")]);
  const rows = [{ name: "你好", n: 1 }];
  assert.equal(inspect(table(rows)), "name  n\n你好  1");
  assert.match(inspect(aq.from(rows)), /_names/, "arquero's own printing");
  assert.ok(!(Symbol.for("Jupyter.display") in aq.from(rows)));

  const draw = () => barChart(rows, { title: "T", label: "name", value: "n" }).toHTML();
  const alone = await draw();
  assert.deepEqual(await Promise.all([draw(), draw()]), [alone, alone]);
  assert.ok([vega.textMetrics.estimateWidth, vega.textMetrics.measureWidth].includes(vega.textMetrics.width));
});

test("every verb returns an arquero table that displays", async () => {
  const aq = await import("arquero");
  const ours = table([{ k: "a", v: 1, list: [1] }, { k: "b", v: 2, list: [2, 3] }]);
  const theirs = aq.from([{ k: "a", w: 3 }]);
  // deno-fmt-ignore
  const derived = [
    ours.groupby("k").count(), ours.rollup({ sum: aq.op.sum("v") }), ours.derive({ w: (d) => d.v + 1 }),
    ours.orderby(aq.desc("v")), ours.slice(1), ours.sample(1), ours.dedupe("k"), ours.reify(), ours.fold("v"),
    ours.pivot("k", "v"), ours.unroll("list"), ours.spread("list"), ours.rename({ k: "key" }),
    ours.join(theirs), ours.join_full(theirs), ours.cross(theirs), ours.semijoin(theirs), ours.lookup(theirs),
    ours.concat(theirs), ours.assign({ w: [1, 2] }), ours.impute({ v: () => 0 }, { expand: "k" }),
  ];
  for (const one of derived) {
    assert.ok(one instanceof aq.ColumnTable);
    assert.match((await display(one))["text/html"], /<table>/);
  }
});

test("columns line up around wide, joined and half-width characters", () => {
  const lines = inspect(table(["👩‍👩‍👧", "🇫🇷", "❤️", "ｱｲ", "你", "ab"].map((text) => ({ a: text, b: "|" }))))
    .split("\n");
  for (const line of lines.slice(1)) assert.match(line, /^\S+ {2}\|$/u);
});

test("a strip takes what each step gives", async () => {
  const messages = [user("Q"), assistant("A", { weight: 0 }), user("R"), assistant("B")];
  const prompt = tokenwalk.render(qwen, messages);
  assert.equal(tokenStrip(prompt).table.array("text").join(""), prompt.text);
  const masked = tokenwalk.mask(encode(qwen, prompt), prompt);
  const traced = tokenStrip(trace(qwen, messages));
  assert.deepEqual(tokenStrip(qwen, masked, prompt).table.objects(), traced.table.objects());
  assert.deepEqual(tokenStrip(qwen, masked).table.array("reason"), masked.reasons);
  assert.match(await traced.toHTML(), /A<br>.{0,80}>32<br>m1 left out</);
  assert.throws(() => tokenStrip(qwen, encode(qwen, ["a", "b"])), /batchMap draws a batch/);
});

test("a strip colours as input just the tokens whose reason is input, and has an element for each token", async () => {
  const view = tokenStrip(trace(qwen, [user("Row 🚣"), assistant("Aye")]));
  const html = await view.toHTML();
  const [, tint, count] = /background-color:([^"]+)">(\d+) input</.exec(html);
  assert.equal(count, "4");
  const blue = html.split("<details").slice(1).filter((chip) => chip.includes(tint));
  assert.deepEqual(blue.map((chip) => /">([^<>]+)<br>/.exec(chip)[1]), ["Row", "·🚣"]);
  assert.equal(html.match(/class="token"/g).length, view.table.numRows());
});

test("a plain strip gives each token's place in the text", async () => {
  for (const given of ["Hello world", encode(qwen, "Hello world").input_ids]) {
    assert.match(String(tokenStrip(qwen, given)), /·world +false +5:11/);
    assert.match(await tokenStrip(qwen, given).toHTML(), /position 1, text \[5:11\]/);
  }
});

test("invisible characters are shown", async () => {
  const signs = { "\u200b": "\\u200b", "\ufe0f": "\\ufe0f", "\u3164": "\\u3164", "\u{e0041}": "\\u{e0041}" };
  for (const [char, sign] of Object.entries(signs)) {
    assert.ok((await tokenStrip(qwen, char).toHTML()).includes(`${sign}<br>`), sign);
    assert.equal(inspect(table([{ text: `a${char}` }])), `text\na${sign}`);
  }
  assert.match(await tokenStrip(qwen, "\u0301").toHTML(), /◌\u0301<br>/);
  assert.match((await display(table([{ text: "a b " }])))["text/html"], />a b·</);
});

test("a batch map shows text and labels, however wide the batch is", async () => {
  const rows = [{ input_ids: [9707], labels: [-100] }, { input_ids: [9707, 1879], labels: [-100, 1879] }];
  const view = batchMap(qwen, tokenwalk.pad(rows, { pad_token_id: 151643, max_length: 500 }));
  const text = (await view.toHTML()).replace(/(<[^>]*>)+/g, " ");
  assert.match(text, /row 1: 1 read, 1 trained, 498 padding/);
  assert.match(text, /·world 1879 1 +✓/);
  assert.match(text, /96 of 500 positions/);
});

test("a large input makes a small picture, which says how to see the rest", async () => {
  const ids = Array.from({ length: 8192 }, (_, i) => 1000 + i);
  const rows = ids.map((id) => ({ id }));
  const views = [
    batchMap(qwen, {
      input_ids: Array(32).fill(ids),
      attention_mask: Array(32).fill(ids.map((id) => id % 2)),
    }),
    truncationMap(qwen, ids, Object.fromEntries(ids.slice(0, 32).map((id) => [id, ids.slice(id)]))),
    tokenStrip(qwen, ids),
    tokenwalk.lossChart(qwen, ids, { one: ids }),
    barChart(rows, { title: "T", label: "id", value: "id" }),
    table(rows),
  ];
  for (const view of views) {
    const { "text/html": html, "text/plain": text } = await display(view);
    assert.ok(html.length + text.length < 600_000, `${html.length} + ${text.length}`);
    assert.match(html, /\.table|\.slice\(80\)/);
  }
});

test("a number is written in full, or with a sign that it is rounded", async () => {
  const rows = [24051.5, 0.001, 1 / 3, 1234567.891].map((n) => ({ n }));
  const written = ["24051.5", "0.001", "≈0.3333", "≈1234567.89"];
  assert.deepEqual(inspect(table(rows)).split("\n").slice(1), written);
  const svg = svgOf(await barChart(rows, { title: "T", label: "n", value: "n" }).toHTML());
  for (const number of written) assert.ok(svg.includes(`>${number}</text>`), number);
});

test("bars with one label stay apart", async () => {
  const view = barChart([{ k: "a", n: 3 }, { k: "a", n: -2 }], { title: "T", label: "k", value: "n" });
  const tops = [...svgOf(await view.toHTML()).matchAll(/<path d="M[\d.]+,([\d.]+)h[\d.]+v16h/g)];
  assert.equal(new Set(tops.map(([, top]) => top)).size, 2);
});

test("a diff says which prompt is which, and its tokens have their template lines", async () => {
  const found = diff(trace(qwen, [user("tea")]), trace(qwen, [user("black coffee")]));
  assert.match(String(diffView(found)), /A is the first prompt \(6 tokens\), and B is the second prompt \(7/);
  const html = await diffView(found, { a: "trained", b: "served" }).toHTML();
  assert.match(html, /Only in A, trained.*tea<br>.*Only in B, served.*coffee<br>/s);
  assert.match(html, /template line \d+: \{\{/);
});

test("a chart takes a table, and names an unknown field, key or mark", async () => {
  const rows = table([{ turn: 1, tokens: 31, "p.5": 2 }]);
  const x = { field: "turn" };
  const mistakes = [
    [{ mark: "bars" }, /spec\.mark is "bars"\. Did you mean bar\?/],
    [{ layer: [{ mark: { type: "pie" } }] }, /spec\.layer\[0\]\.mark\.type is "pie"\. Use one of arc, area/],
    [{ mark: "bar", encodings: {} }, /no key "encodings"\. Did you mean encoding\?/],
    [{ mark: "bar", encoding: { colour: x } }, /no key "colour"\. Did you mean color\?/],
    [{ mark: "bar", encoding: { x: { ...x, axis: { labelAngel: 0 } } } }, /x\.axis has no key "labelAngel"/],
    [{ mark: "bar", encoding: { x: { field: "token" } } }, /no column "token"\. Did you mean "tokens"\?/],
    [{ mark: "bar", transform: [{ filter: "datum.size > 1" }] }, /no column "size"/],
    [{ mark: "bar", encoding: { x: { field: "p.5" } } }, /write the field "p\.5" as/],
  ];
  for (const [spec, message] of mistakes) assert.throws(() => tokenwalk.chart(rows, spec), message);

  const view = tokenwalk.chart(rows, {
    transform: [{ calculate: "datum.tokens * 2", as: "twice" }, { fold: ["twice"] }],
    mark: "text",
    encoding: { x, y: { aggregate: "count" }, text: { field: "value" }, color: { field: "p\\.5" } },
  });
  assert.match(svgOf(await view.toHTML()), />62</);
});

test("a verb names the column that a table lacks", async () => {
  const { desc, op } = await import("arquero");
  const rows = table([{ reason: "reply" }]);
  const slips = [
    () => rows.groupby("reasn"),
    () => rows.orderby(desc("reasn")),
    () => rows.filter((row) => row.reasn),
    () => rows.groupby("reason").rollup({ most: op.max("reasn") }),
  ];
  for (const slip of slips) assert.throws(slip, /no column "reasn"\. Did you mean "reason"\?/);
});

test("names and cells stay text in a table's own toHTML", () => {
  const rows = table([{ "<b>": "<i>", n: 1 }]);
  for (
    const html of [rows.toHTML(), rows.select("<b>").toHTML({ columns: ["<b>"], align: { "<b>": "c" } })]
  ) {
    assert.match(html, /&#60;b&#62;<\/th>.*&lt;i&gt;/);
  }
});

test("a batch's table has the text and the source of the positions that its picture leaves out", () => {
  const traces = trace(qwen, [[user(`${"a ".repeat(100)}knot${" b".repeat(100)}`)], [user("Q")]], {
    padding: true,
  });
  const knot = (batch) => batchMap(qwen, batch).table.objects().find(({ text }) => text === " knot");
  assert.deepEqual([knot(traces).position, knot(traces).source], [103, "messages[0].content"]);
  assert.equal(knot({ input_ids: traces.map(({ input_ids }) => input_ids) }).position, 103);
});

test("a chart with no mark is refused in one line", () => {
  const encoding = { x: { field: "n" } };
  const cases = [
    [{ encoding }, "spec has no mark"],
    [{ mark: { color: "red" }, encoding }, "spec.mark has no type"],
    [{ layer: [{ mark: "bar" }, { encoding }] }, "spec.layer[1] has no mark"],
  ];
  for (const [spec, problem] of cases) {
    assert.throws(
      () => tokenwalk.chart([{ n: 1 }], spec),
      ({ message }) => message.startsWith(`chart: ${problem}. Say`),
    );
  }
});
