// What the lessons' files must keep to, as far as that can be told without running them.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { readData } from "../../lib/core/hub/pinned.ts";
import { readText } from "../../lib/core/hub/text.ts";
import { loadStock } from "../../lib/lesson/stock.ts";
import { applyChatTemplate, attempt, render } from "../../lib/mod.ts";
import { LESSONS } from "../../scripts/paths.ts";
import { codeCells, hasTag, listNotebooks, readNotebook, sourceOf } from "../../scripts/verify/notebook.ts";
import { qwen } from "../support/chat.ts";
import { ROOT } from "../support/inputs.ts";

const lessons = listNotebooks(LESSONS).map(readNotebook);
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

test("each claim is checked once, on the article's inputs, by a cell that first shows something", () => {
  const checked = lessons.flatMap(codeCells).map(sourceOf).flatMap((source) => {
    assert.doesNotMatch(source, /lesson\.claims|^await lesson\.check/);
    return [...source.matchAll(/lesson\.check\(\s*\[([^\]]*)/g)].flatMap(([, list]) =>
      list.match(/[\w.-]+/g)
    );
  });
  assert.deepEqual(checked.sort(), Object.keys(readData("claims.json")).sort());
});

test("a solution stands under its exercise's own words, and nothing else of the lesson", () => {
  const taskOf = ({ cells }, id) => sourceOf(cells[cells.findIndex((cell) => cell.id === id) - 1]);
  for (const lesson of lessons) {
    for (const { id } of lesson.cells.filter((cell) => hasTag(cell, "exercise"))) {
      assert.match(taskOf(solutionsOf(lesson), id), /^\*\*/, `${lesson.name}, ${id}`);
    }
  }
});

test("each lesson links to the next", () => {
  for (const [i, { name }] of lessons.slice(1).entries()) {
    assert.ok(sourceOf(lessons[i].cells.at(-1)).includes(`](${name})`), name);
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
