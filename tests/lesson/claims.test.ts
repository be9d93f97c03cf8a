import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { PINNED, readData } from "../../lib/files/pinned.ts";
import { judge } from "../../lib/lesson/claims.ts";
import { exerciseView } from "../../lib/lesson/exercise.ts";
import { EXERCISES } from "../../lib/lesson/exercises/all.ts";
import { qwen } from "../support/chat.ts";
import { needsPython, needsShared, PYTHON, QWEN3, ROOT, sharedJson } from "../support/inputs.ts";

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

test("the script that made SmolLM2's values gives the article's on Qwen3", needsPython, () => {
  const script = [join(ROOT, "scripts/reference/claims.py"), "--model", QWEN3, "--skip-generation"];
  const values = JSON.parse(execFileSync(PYTHON, script, { encoding: "utf8", stdio: "pipe" }));
  const article = Object.entries(readData("expected/qwen3.json")).filter(([id]) =>
    !id.startsWith("generate.")
  );
  assert.deepEqual(values, Object.fromEntries(article));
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

test("only an error passes where one is expected", () => {
  const status = (value) => judge("template.continue-conflict", [value], QWEN).status;
  assert.deepEqual([new Error("no"), "text", undefined].map(status), ["pass", "fail", "fail"]);
  assert.throws(() => judge("encode.ofsets", [], QWEN), /Did you mean encode.offsets/);
});

test("no exercise passes, or throws, on a stray answer", () => {
  const throwing = () => assert.fail("boom");
  for (const id of Object.keys(EXERCISES)) {
    for (const answer of [null, -1, NaN, "", "x", [], [1], {}, [{ role: "user" }], () => 1, throwing]) {
      assert.match(String(exerciseView(id, answer, qwen)), /^Not yet\. .+\nHint: .+/, `${id} with ${answer}`);
    }
  }
});
