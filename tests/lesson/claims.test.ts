import assert from "node:assert/strict";
import { test } from "node:test";
import { PINNED, readData } from "../../lib/core/hub/pinned.ts";
import { interrupt } from "../../lib/core/host/interrupt.ts";
import { chooseModel } from "../../lib/lesson/choose.ts";
import { judge } from "../../lib/lesson/claims/judge.ts";
import { computeClaims } from "../../lib/lesson/claims/compute.ts";
import { claimsView } from "../../lib/lesson/claims/view.ts";
import { checkPin } from "../../lib/lesson/recognise.ts";
import { applyChatTemplate, attempt, loadModel, loadTokenizer, openLesson } from "../../lib/mod.ts";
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
  for (const name of ["claims.json", "expected/smollm2.json"]) {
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

test("every claim that needs no weights passes on the article's inputs, with no notice", async () => {
  const ids = Object.keys(readData("claims.json")).filter((id) => !id.startsWith("generate."));
  const { warn } = console;
  const notices = [];
  console.warn = (notice) => notices.push(notice);
  const computed = await computeClaims(ids, qwen).finally(() => console.warn = warn);
  assert.equal(String(claimsView(computed, QWEN)), "✓ pass: 64 claims, against Python");
  assert.deepEqual(notices, []);
  await assert.rejects(computeClaims(["generate.greedy-answer"], qwen), /needs weights/);
});

test("SmolLM2 fails no claim that needs no weights", async () => {
  const ids = Object.keys(readData("claims.json")).filter((id) => !id.startsWith("generate."));
  const computed = await computeClaims(ids, await loadTokenizer(SMOLLM2));
  assert.equal(String(claimsView(computed, SMOL)), "✓ pass: 61 claims · – not run: 3 claims, against Python");
});

test("a claim on generation is not failed by the stop button, nor by another model", async () => {
  const lesson = await withEnv({ TOKENWALK_MODEL: SMOLLM2 }, () => openLesson({ weights: true }));
  await withModel(RECIPES.llama, async (other) => {
    assert.match(String(await lesson.check(["generate.length-budgets"], other)), /^– not run/);
  });
  const model = await loadModel(lesson.source, { device: "cpu" });
  const checking = lesson.check(["generate.greedy-answer"], model);
  interrupt();
  await assert.rejects(checking, { name: "AbortError" }).finally(model.dispose);
});

test("claims fold to one line, and open by themselves only on a failure", async () => {
  const passing = claimsView({ "encode.newline-ids": [[198], [271]], "generate.dict-and-scores": [8] }, QWEN);
  assert.doesNotMatch(String(passing), /\n/);
  assert.match(await passing.toHTML(), /<details style/);
  assert.equal((await passing.toHTML()).match(/\[271\]/g).length, 1, "a value is given once");

  const failing = claimsView({ "encode.newline-ids": [[198], [272]], "generate.dict-and-scores": [8] }, QWEN);
  assert.match(
    String(failing),
    /^× fail: 1 claim.*\nencode.newline-ids\n +expected: .*271.*\n +actual: .*272\]$/,
  );
  assert.match(await failing.toHTML(), /<details open/);
});
