import assert from "node:assert/strict";
import { test } from "node:test";
import { exerciseView } from "../../lib/lesson/exercise.ts";
import { EXERCISES } from "../../lib/lesson/exercises/all.ts";
import { loadTokenizer } from "../../lib/mod.ts";
import { qwen } from "../support/chat.ts";
import { SMOLLM2 } from "../support/inputs.ts";
import { answersFor } from "./answers.ts";

const verdict = (id, answer, tokenizer = qwen) => String(exerciseView(id, answer, tokenizer));

for (const [name, tokenizer] of Object.entries({ Qwen3: qwen, SmolLM2: await loadTokenizer(SMOLLM2) })) {
  test(`each exercise takes its answer, and tells three wrong ones apart, on ${name}`, () => {
    const answers = answersFor(tokenizer);
    assert.deepEqual(Object.keys(answers).sort(), Object.keys(EXERCISES).sort());
    for (const [id, [right, ...wrong]] of Object.entries(answers)) {
      assert.equal(verdict(id, right, tokenizer), "✓ Solved.", id);
      const told = wrong.map(([answer]) => verdict(id, answer, tokenizer).split("\n")[0]);
      for (const [i, [, reason]] of wrong.entries()) assert.match(told[i], reason, `${id}, ${i}: ${told[i]}`);
      assert.ok(new Set(told).size >= 3, id);
    }
  });
}

test("the input that fails is shown, with expected and got", () => {
  const lines = verdict("slice-by-width", (output) => output.slice(-2)).split("\n").slice(1, -1);
  const { output, mask, expected, got } = Object.fromEntries(
    lines.map((line) => line.trim().split(": ")).map(([name, value]) => [name, JSON.parse(value)]),
  );
  assert.deepEqual([expected, got], [output.slice(mask.length), output.slice(-2)]);
  assert.notDeepEqual(expected, got);
});

test("an answer may change its arguments, and is told if it forgets to return", () => {
  assert.equal(verdict("slice-by-width", (output, mask) => output.splice(mask.length)), "✓ Solved.");
  assert.match(verdict("slice-by-width", () => {}), /gives nothing, and should give a list of numbers/);
});

test("no exercise passes, or throws, on a stray answer", () => {
  const throwing = () => assert.fail("boom");
  const strays = [
    null,
    -1,
    NaN,
    "",
    "x",
    [],
    [1],
    [null],
    {},
    [{ role: "user" }],
    () => 1,
    async () => {},
    throwing,
  ];
  for (const id of Object.keys(EXERCISES)) {
    for (const answer of strays) {
      assert.match(verdict(id, answer), /^Not yet\. .+\nHint: .+/s, `${id} with ${answer}`);
    }
  }
});

test("what an answer gives stays text", async () => {
  const html = await exerciseView("open-the-reply", () => "<img src=x>", qwen).toHTML();
  assert.doesNotMatch(html, /<img/);
});
