// What the lessons' files must keep to, as far as that can be told without running them.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { readData } from "../../lib/core/hub/pinned.ts";
import { readText } from "../../lib/core/hub/text.ts";
import { loadStock } from "../../lib/lesson/stock.ts";
import { applyChatTemplate, attempt, render } from "../../lib/mod.ts";
import { withSectionMap } from "../../scripts/dev/course/sections.ts";
import { ARTICLES } from "../../scripts/verify/articles.ts";
import { readTranslations, translate } from "../../scripts/dev/course/translate.ts";
import { LESSONS } from "../../scripts/paths.ts";
import { codeCells, hasTag, readNotebook, sourceOf } from "../../scripts/verify/notebook.ts";
import { qwen } from "../support/chat.ts";
import { ROOT } from "../support/inputs.ts";
import { allLessons, lessons } from "./course.ts";

const STATEMENTS = readData("claims.json");
const solutionsOf = ({ name }) => readNotebook(join(LESSONS, "solutions", name));
const recorded = JSON.parse(readText(join(ROOT, "data/samples/python.json")));

test("no cell needs more than a browser has", () => {
  for (const notebook of [...lessons, ...lessons.map(solutionsOf)]) {
    for (const cell of codeCells(notebook)) {
      assert.doesNotMatch(
        sourceOf(cell),
        /["']node:|\b(Deno|Bun|process|Buffer)\./,
        `${notebook.name}, ${cell.id}`,
      );
    }
  }
});

const claimIdsIn = (cells) =>
  cells.map(sourceOf).flatMap((source) => source.match(/(?<=")[a-z]+\.[a-z-]+(?=")/g) ?? [])
    .filter((id) => id in STATEMENTS);

test("each of the article's claims is checked once", () => {
  assert.deepEqual(claimIdsIn(allLessons.flatMap(codeCells)).sort(), Object.keys(STATEMENTS).sort());
});

test("each section of the articles leads to a lesson", () => {
  const covered = allLessons.flatMap(({ metadata }) => metadata.tokenwalk.sections ?? []);
  for (const [name, { sections }] of Object.entries(ARTICLES)) {
    for (const number of Object.keys(sections)) {
      assert.ok(
        covered.some(({ article, section }) => article === name && section === number),
        `${name} ${number}`,
      );
    }
  }
});

/** The cells, apart from what formatting changes. */
const contentOf = (cells) =>
  cells.map((cell) => [cell.id, cell.metadata, sourceOf(cell).replace(/[\s,]/g, "")]);

for (const lesson of lessons) {
  test(`${lesson.name} has a track, a current map of the article, and a recorded run`, () => {
    assert.match(lesson.metadata.tokenwalk?.track, /^(article|model|work)$/);
    assert.deepEqual(contentOf(lesson.cells), contentOf(withSectionMap(lesson)), "Run deno task lesson.");
    const withoutWeights = codeCells(lesson).filter((cell) => !hasTag(cell, "weights"));
    assert.match(withoutWeights.map(sourceOf).join(), /lesson\.record\(/);
    assert.doesNotMatch(lesson.cells.map(sourceOf).join(), /lesson\.check|red\s+notice/);
  });

  test(`${lesson.name} has a Python block for each of the article's claims`, () => {
    const blocks = lesson.cells.filter((cell) => hasTag(cell, "python"));
    const inPython = blocks.flatMap(({ metadata }) => Object.keys(metadata.claims ?? {}));
    assert.deepEqual(inPython.sort(), claimIdsIn(codeCells(lesson)).sort());
    // A block without the tag would not be run. GitHub needs the blank lines.
    assert.deepEqual(lesson.cells.filter((cell) => sourceOf(cell).includes("```python")), blocks);
    for (const cell of blocks) {
      assert.match(
        sourceOf(cell),
        /^<details><summary>The same in Python<\/summary>\n\n```python\n[^]+\n```\n\n<\/details>$/,
      );
    }
  });

  test(`${lesson.name} has a Chinese edition that follows the English`, () => {
    const chinese = ["zh", "zh/solutions"].map((folder) => readNotebook(join(LESSONS, folder, lesson.name)));
    for (const [i, english] of [lesson, solutionsOf(lesson)].entries()) {
      const built = translate(english, readTranslations(chinese));
      assert.deepEqual(
        built.missing,
        { cells: [], phrases: [] },
        "Run deno task lesson, and translate these.",
      );
      assert.deepEqual(contentOf(chinese[i].cells), contentOf(built.chinese.cells), "Run deno task lesson.");
      assert.deepEqual(chinese[i].metadata.tokenwalk, built.chinese.metadata.tokenwalk);
    }
  });
}

test("a solution stands under its exercise's own words, and nothing else of the lesson", () => {
  const taskOf = ({ cells }, id) => sourceOf(cells[cells.findIndex((cell) => cell.id === id) - 1]);
  for (const lesson of lessons) {
    for (const { id } of lesson.cells.filter((cell) => hasTag(cell, "exercise"))) {
      assert.match(taskOf(solutionsOf(lesson), id), /^\*\*/, `${lesson.name}, ${id}`);
    }
  }
});

test("each lesson links to the next", () => {
  for (const [i, { name }] of allLessons.slice(1).entries()) {
    assert.ok(sourceOf(allLessons[i].cells.at(-1)).includes(`](${name})`), name);
  }
});

test("lesson 10 is right about where the stock packages differ from Python, and we do not", async () => {
  const { Template, tokenizer } = await loadStock(qwen);
  const { templates, calls, conversation, chat_template } = recorded;
  for (const [i, { chat_template, python }] of templates.entries()) {
    assert.equal(render(qwen, conversation, { chat_template }).text, python);
    assert.equal(attempt(() => new Template(chat_template).render({})) === python, i === 0, chat_template);
  }
  const summary = ({ input_ids, assistant_masks }) =>
    `${input_ids.filter((id) => id === qwen.eos_token_id).length} ends${assistant_masks ? ", a mask" : ""}`;
  for (const { options, python } of calls) {
    assert.equal(summary(applyChatTemplate(qwen, conversation, { chat_template, ...options })), python);
    const theirs = tokenizer.apply_chat_template(conversation, {
      chat_template,
      ...options,
      return_tensor: false,
    });
    assert.equal(summary(theirs), calls[0].python, "the option is ignored");
  }
});
