import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { checkerFolders, findChecker, loadCheckers } from "../../lib/lesson/exercises/find.ts";
import { exerciseView } from "../../lib/lesson/exercises/view.ts";
import { loadTokenizer, render } from "../../lib/mod.ts";
import { hasTag } from "../../scripts/verify/notebook.ts";
import { qwen } from "../support/chat.ts";
import { SMOLLM2, withFolder } from "../support/inputs.ts";
import { casesOf, checkersPath, lessons } from "./course.ts";

const TOKENIZERS = { Qwen3: qwen, SmolLM2: await loadTokenizer(SMOLLM2) };
const throwing = () => assert.fail("boom");
const STRAYS = [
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

const verdict = (checker, answer, tokenizer = qwen, language = "en") =>
  String(exerciseView("id", checker, answer, tokenizer, language));
const ours = (id) => findChecker(id, checkerFolders());

for (const lesson of lessons) {
  const checkers = loadCheckers(checkersPath(lesson));
  const { answers } = await casesOf(lesson);

  test(`${lesson.name}: each exercise takes its answer, and tells three wrong rules apart`, () => {
    const ids = lesson.cells.filter((cell) => hasTag(cell, "exercise")).map(({ id }) => id);
    assert.deepEqual(Object.keys(checkers), ids);
    for (const [model, tokenizer] of Object.entries(TOKENIZERS)) {
      assert.deepEqual(Object.keys(answers(tokenizer)), ids);
      for (const [id, [right, ...wrong]] of Object.entries(answers(tokenizer))) {
        const place = `${id} on ${model}`;
        assert.equal(verdict(checkers[id], right, tokenizer), "✓ Solved.", place);
        const told = wrong.map(([answer]) => verdict(checkers[id], answer, tokenizer).split("\n")[0]);
        for (const [i, [, reason]] of wrong.entries()) {
          assert.match(told[i], reason, `${place}, ${i}: ${told[i]}`);
        }
        assert.ok(new Set(told).size >= 3 && !told.includes("✓ Solved."), place);
      }
    }
  });

  test(`${lesson.name}: no exercise passes, or throws, on a stray answer`, () => {
    for (const [id, checker] of Object.entries(checkers)) {
      for (const answer of STRAYS) {
        assert.match(verdict(checker, answer), /^Not yet\. .+\nHint: .+/s, `${id} with ${answer}`);
      }
    }
  });

  test(`${lesson.name}: no constant solves an exercise, not even one that a refusal prints`, () => {
    for (const tokenizer of Object.values(TOKENIZERS)) {
      for (const [id, [right, ...wrong]] of Object.entries(answers(tokenizer))) {
        const checker = checkers[id];
        const refusals = [throwing, ...wrong.map(([answer]) => answer)].map((one) =>
          checker.check(one, tokenizer)
        );
        assert.ok(refusals.some(({ values }) => values), `${id} must be tried on inputs: use trials.`);
        const constants = refusals.flatMap(({ values = {} }) => Object.values(values));
        // A template is the same for all inputs, by its nature. Any other answer must be a function.
        if (typeof right !== "string") {
          assert.equal(typeof right, "function", `${id} is solved by a fixed value. Ask for a function.`);
          checker.check((...input) => constants[constants.push(right(...input)) - 1], tokenizer);
        }
        for (const constant of constants) {
          for (const answer of [constant, () => constant]) {
            assert.match(
              verdict(checker, answer, tokenizer),
              /^Not yet/,
              `${id}: ${JSON.stringify(constant)}`,
            );
          }
        }
      }
    }
  });

  test(`${lesson.name}: hints and explanations have Chinese`, () => {
    for (const [id, [, ...wrong]] of Object.entries(answers(qwen))) {
      assert.match(checkers[id].hint.zh ?? "", /\p{Script=Han}/u, id);
      for (const [answer] of wrong) {
        const [told] = verdict(checkers[id], answer, qwen, "zh").split("\n");
        // The library's errors stay in English, and so does quoted input.
        assert.doesNotMatch(told.replace(/运行时报错.*|".*"/g, ""), /([a-z]+,? ){4}/i, id);
      }
    }
  });
}

test("the input that fails is shown, with expected and got", () => {
  const told = verdict(ours("open-the-reply"), () => "Hi");
  assert.match(told, /\n {2}messages: \[.+\n {2}expected: "<\|im_start.+\n {2}got: "Hi"\nHint/);
});

test("an answer may change its arguments, and is told if it forgets to return", () => {
  const emptying = (messages) => render(qwen, messages.splice(0), { add_generation_prompt: true }).text;
  assert.equal(verdict(ours("open-the-reply"), emptying), "✓ Solved.");
  assert.match(verdict(ours("open-the-reply"), () => {}), /gives nothing, and should give a string/);
});

test("a misspelt option in an answer is named", () => {
  const misspelt = (messages) => render(qwen, messages, { add_generation_promt: true }).text;
  assert.match(verdict(ours("open-the-reply"), misspelt), /add_generation_promt.*add_generation_prompt/);
});

test("what an answer gives stays text", async () => {
  const html = await exerciseView("id", ours("open-the-reply"), () => "<img src=x>", qwen).toHTML();
  assert.doesNotMatch(html, /<img/);
});

test("an author's checker is found before the package's, and a fault in its file is named", () =>
  withFolder((folder) => {
    mkdirSync(join(folder, "exercises"));
    const write = (text) => writeFileSync(join(folder, "exercises/mine.js"), text);
    const folders = [join(folder, "exercises"), ...checkerFolders()];
    write(`\uFEFFimport {\r\n  trials as tried,\r\n} from 'tokenwalk/lesson'\r\nexport default {
      "open-the-reply": tried({ hint: "", input: (draw) => ({ n: draw.number(1, 9) }), expected: ({ n }) => 2 * n }),
    }`);
    assert.equal(verdict(findChecker("open-the-reply", folders), (n) => n + n), "✓ Solved.");
    assert.ok(findChecker("keep-the-prefill-open", folders));
    assert.throws(() => findChecker("absent", folders), /no exercise "absent".*exercises/);
    write(`import { trails } from "tokenwalk/lesson"; export default { twice: 1 }`);
    assert.throws(() => findChecker("twice", folders), /mine.js cannot import trails .*trials/);
    write(`export default { twice: (n: number) => n }`);
    assert.throws(() => findChecker("twice", folders), /mine.js cannot be run.*plain JavaScript/);
  }));
