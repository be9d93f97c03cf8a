import assert from "node:assert/strict";
import { test } from "node:test";
import { PINNED, readData } from "../../lib/core/hub/pinned.ts";
import { redirectWarnings } from "../../lib/core/host/options.ts";
import { chooseModel } from "../../lib/lesson/choose.ts";
import { judge } from "../../lib/lesson/claims/judge.ts";
import { checkPin } from "../../lib/lesson/recognise.ts";
import { applyChatTemplate, attempt, openLesson, render } from "../../lib/mod.ts";
import { RECIPES, withModel } from "../core/model/tiny.ts";
import { withEnv } from "../support/environment.ts";
import { qwen } from "../support/chat.ts";
import { needsRealQwen3, needsShared, QWEN3, QWEN3_EARLIER, sharedJson, SMOLLM2 } from "../support/inputs.ts";

const hashesOf = ({ hashes, template, weights }) => ({
  ...hashes,
  chat_template: template,
  "model.safetensors": weights,
});
const [QWEN, SMOL] = [hashesOf(PINNED.qwen3), hashesOf(PINNED.smollm2)];

test("Qwen3's expected values are the article's, and every claim has a statement", needsShared, () => {
  const article = Object.fromEntries(
    sharedJson("article/claims.json").map(({ id, expected }) => [id, expected]),
  );
  assert.deepEqual(readData("expected/qwen3.json"), article);
  for (const name of ["claims.json", "claims.zh.json", "expected/smollm2.json"]) {
    assert.deepEqual(Object.keys(readData(name)), Object.keys(article));
  }
});

test("expected values are chosen by hashes, and a claim without any is not run", () => {
  const status = (id, values, hashes) => judge(id, values, hashes).status;
  const newlines = [[198], [271]];
  assert.equal(status("encode.newline-ids", newlines, QWEN), "pass");
  assert.equal(status("encode.newline-ids", newlines, SMOL), "fail");
  assert.equal(status("encode.newline-ids", newlines, { ...QWEN, chat_template: "other" }), "not-run");
  assert.equal(status("generate.dict-and-scores", [8], QWEN), "pass");
  assert.match(
    judge("generate.dict-and-scores", [8], { ...QWEN, "model.safetensors": "other" }).reason,
    /these weights/,
  );
  assert.match(judge("decode.not-an-inverse", ["é"], SMOL).reason, /does not normalise/);
});

test("only float32 checks the claims on generation", () => {
  const { status, reason } = judge("generate.dict-and-scores", [8], QWEN, "q8");
  assert.deepEqual([status, reason.includes("float32")], ["not-run", true]);
  assert.equal(judge("encode.newline-ids", [[198], [271]], QWEN, "q8").status, "pass");
});

test("each expected error has a pattern, and no other error passes in its place", () => {
  const patterns = readData("expected/errors.json");
  const bug = attempt(() => undefined.x);
  const aboutErrors = Object.entries(readData("expected/qwen3.json"))
    .filter(([, values]) => values.some((value) => value?.error));
  assert.deepEqual(aboutErrors.map(([id]) => id).sort(), Object.keys(patterns).sort());
  for (const [id, expected] of aboutErrors) {
    assert.deepEqual(patterns[id].map(Boolean), expected.map((value) => value?.error === true), id);
    for (const i of expected.keys()) {
      for (const wrong of [bug, new Error(""), "text", undefined]) {
        assert.equal(judge(id, expected.with(i, wrong), QWEN).status, "fail", `${id}[${i}] with ${wrong}`);
      }
    }
  }
});

test("the error that a claim is about passes, and another claim's does not", () => {
  const messages = [{ role: "assistant", content: "Hi" }];
  const errorOf = (options) => attempt(() => applyChatTemplate(qwen, messages, options));
  const conflict = errorOf({ continue_final_message: true, add_generation_prompt: true });
  assert.equal(judge("template.continue-conflict", [conflict], QWEN).status, "pass");
  const { status, actual } = judge("batch.ragged-tensor-throws", [conflict], QWEN);
  assert.deepEqual([status, actual], ["fail", [{ error: String(conflict) }]]);
});

test("a misspelt claim is named", () => {
  assert.throws(() => judge("encode.ofsets", [], QWEN), /Did you mean encode.offsets/);
});

test("the reply that generate.stops-at-eos expects ends before its budget of 24 tokens", () => {
  // The prompts: 24 tokens of the article's on Qwen3, and 37 of the question about France on SmolLM2.
  for (const [model, prompt] of [["qwen3", 24], ["smollm2", 37]]) {
    const [[, width]] = readData(`expected/${model}.json`)["generate.stops-at-eos"];
    assert.ok(width > prompt && width < prompt + 24, model);
  }
});

test("Qwen3 is recognised with its commit's template and with the earlier one", needsRealQwen3, async () => {
  const templates = new Set();
  for (const model of [QWEN3, QWEN3_EARLIER]) {
    const { id, hashes } = await chooseModel({ model, weights: false });
    assert.equal(id, PINNED.qwen3.id);
    templates.add(hashes.chat_template);
  }
  assert.equal(templates.size, 2);
  const { template, hashes } = PINNED.qwen3;
  assert.deepEqual({ ...hashes, chat_template: template }, sharedJson("qwen3/hashes.json"));
});

test("files from a pinned commit that are not recognised are refused, by the hash that differs", () => {
  const { id, revision } = PINNED.qwen3;
  checkPin({ id, revision, hashes: QWEN });
  for (const name of ["tokenizer.json", "chat_template", "model.safetensors"]) {
    const hashes = { ...QWEN, [name]: "abc" };
    const message = new RegExp(`pinned: the SHA-256 of ${name} is abc, not ${QWEN[name]}\\. `);
    assert.throws(() => checkPin({ id, revision, hashes }), message);
    checkPin({ id, revision: "another commit", hashes });
  }
});

const open = (model, options) => withEnv({ TOKENWALK_MODEL: model }, () => openLesson(options));
const lesson = await open(QWEN3);
const dataOf = async (view) =>
  (await view[Symbol.for("Jupyter.display")]())["application/vnd.tokenwalk.claims+json"];

test("a claim on generation is not failed by another model", async () => {
  const lesson = await open(SMOLLM2, { weights: true });
  const values = { "generate.dict-and-scores": { steps: -1 } };
  assert.match(String(lesson.claims(values)), /steps: Python has \d+, and this cell gives -1/);
  await withModel(RECIPES.llama, (other) => assert.match(String(lesson.claims(values, other)), /^– not run/));
});

test("claims fold to one line, and tell a difference calmly, by the value's name", async () => {
  const passing = lesson.claims({ "encode.newline-ids": { one: [198], two: [271] } });
  assert.equal(String(passing), "✓ pass: 1 claim, against Python");
  assert.match(await passing.toHTML(), /<details style/);

  const failing = lesson.claims({ "encode.newline-ids": { one: [198], two: [272] } });
  assert.match(
    String(failing),
    /ids\n {2}two: the article has \[271\], and this cell gives \[272\]\.\n.*changed the input/,
  );
  assert.match(await failing.toHTML(), /<details open/);
  assert.deepEqual(await dataOf(failing), [{
    id: "encode.newline-ids",
    status: "fail",
    expected: { one: [198], two: [271] },
    actual: { one: [198], two: [272] },
  }]);
  assert.match(
    String(lesson.claims({ "encode.newline-ids": { one: [198] } })),
    /#2: the article has \[271\]/,
  );
});

test("a notebook of an earlier release may give its values as a list", () => {
  assert.match(String(lesson.claims({ "encode.newline-ids": [[198], [271]] })), /^✓ pass/);
});

test("a table of claims has the call, its result and the article's value", async () => {
  const view = lesson.claimTable({ "encode.newline-ids": { "encode(one)": [198], "encode(<two>)": [7] } });
  assert.deepEqual(view.table.objects().map(Object.values), [
    ["encode(one)", "[198]", "[198]", "✓"],
    ["encode(<two>)", "[7]", "[271]", "≠"],
  ]);
  assert.equal((await dataOf(view))[0].status, "fail");
  assert.doesNotMatch(await view.toHTML(), /<two>/);
});

test("an author's own claim passes only on an equal value", async () => {
  assert.equal(String(lesson.claim("Two IDs", [7, 8], [7, 8])), "✓ pass: Two IDs");
  for (const [actual, expected] of [[3, 4], [NaN, null], [undefined, null], ["4", 4]]) {
    assert.equal((await dataOf(lesson.claim("Four", actual, expected)))[0].status, "fail");
  }
  assert.doesNotMatch(await lesson.claim("<img src=x>", 1, 2).toHTML(), /<img/);
  assert.throws(() => lesson.claim("Four", true), /third argument/);
  assert.throws(() => lesson.record({ input_id: [1] }), /Did you mean input_ids/);
});

test("in a notebook, a repeated warning is shown once as a part of the result, in the lesson's language", async () => {
  const shown = [];
  const restore = redirectWarnings(() => {});
  globalThis[Symbol.for("tokenwalk.display")] = (bundle) => shown.push(bundle["text/plain"]);
  try {
    const chinese = await open(QWEN3, { language: "zh" });
    for (const content of "ab") render(qwen, [{ role: "user", content }], { nonsense: 1 });
    await new Promise((resolve) => setTimeout(resolve));
    assert.match(shown.join("\n"), /^模型：.*\n警告：.*nonsense.*$/);
    assert.match(String(chinese.claims({ "generate.dict-and-scores": { n: 1 } })), /未核对/);
  } finally {
    delete globalThis[Symbol.for("tokenwalk.display")];
    restore();
  }
});
