// The ways in which a teacher receives a class's work.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findLearners } from "../../../scripts/verify/hand-ins.ts";
import { csvText } from "../../../scripts/verify/marks.ts";
import { readNotebook } from "../../../scripts/verify/notebook.ts";
import { writeNotebook } from "../../support/command.ts";
import { withFolder } from "../../support/inputs.ts";

const cells = (id, answer) => [{ code: `lesson.exercise("${id}", ${answer})`, tags: ["exercise"] }];

/** `files` has, by path, an exercise's ID for an answer to it, `[id]` for an unedited lesson, or `{ text }`. */
const rowsOf = (files) =>
  withFolder((folder) => {
    const lessons = [["01-add", "add"], ["02-cut", "cut"]]
      .map(([name, id]) =>
        readNotebook(writeNotebook(join(folder, `course/${name}.ipynb`), cells(id, null)))
      );
    mkdirSync(join(folder, "in"));
    for (const [name, content] of Object.entries(files)) {
      const path = writeNotebook(
        join(folder, "in", name),
        cells([content].flat()[0], Array.isArray(content) ? null : 1),
      );
      if (content.text) writeFileSync(path, content.text);
    }
    const rows = findLearners(join(folder, "in"), lessons, []);
    return Object.fromEntries(
      rows.map(({ name, handIns, notes }) => [name, [...handIns.map(({ file }) => file), ...notes]]),
    );
  });

test("a folder for each learner, with whatever else a whole copy holds", async () => {
  const rows = await rowsOf({
    "ann/01-add.ipynb": "add",
    "ann/01-add.new.ipynb": ["add"],
    "ann/solutions/02-cut.ipynb": "cut",
    "ann/.ipynb_checkpoints/01-add-checkpoint.ipynb": "add",
    "ann/Untitled.ipynb": "other",
    "李雷/tokenwalk-lessons/01-add.ipynb": ["add"],
    "李雷/tokenwalk-lessons/zh/01-add.ipynb": "add",
    "bo/homework.ipynb.txt": "cut",
    "__MACOSX/bo/._homework.ipynb": { text: "junk" },
  });
  assert.deepEqual(rows, {
    ann: ["ann/01-add.ipynb"],
    bo: ["bo/homework.ipynb.txt"],
    李雷: ["李雷/tokenwalk-lessons/zh/01-add.ipynb"],
  });
});

test("flat files, renamed in any way, and a folder for each lesson", async () => {
  const rows = await rowsOf({
    "Ann Lee - 01-add.ipynb": "add",
    "02-cut_Ann Lee.ipynb": "cut",
    "韩梅梅01-add.ipynb": "add",
    "01-add (1).ipynb": "add",
    "02-cut (1).ipynb": "cut",
    "02-cut/bo.ipynb": "cut",
    "bo-01-add.ipynb": "add",
    "group/cy.ipynb": "add",
    "group/di.ipynb": "add",
  });
  assert.deepEqual(Object.keys(rows), [
    "01-add (1)",
    "02-cut (1)",
    "Ann Lee",
    "bo",
    "group/cy.ipynb",
    "group/di.ipynb",
    "韩梅梅",
  ]);
  assert.deepEqual([rows["Ann Lee"].length, rows.bo.length], [2, 2]);
});

test("a file whose name has no lesson in it keeps the whole name", async () => {
  const rows = await rowsOf({ "+1.ipynb": "add", "-1.ipynb": "cut" });
  assert.deepEqual(rows, { "+1": ["+1.ipynb"], "-1": ["-1.ipynb"] });
});

test("nobody's work goes missing without a word", async () => {
  const rows = await rowsOf({
    "ann.zip": { text: "PK" },
    "bo/01-add.ipynb": { text: '{"cells": [' },
    "cy.ipynb": "other",
  });
  assert.match(
    JSON.stringify(rows),
    /ann.zip.*Unpack it.*"bo\/01-add.ipynb is not a notebook.*cy.ipynb has none/,
  );
});

test("a name stays text in a spreadsheet", () => {
  for (const name of ["=1+1", "+A1", "-x", "@x", "\t=1", "007", "3-1", "1e5", "202612310000000001", "TRUE"]) {
    assert.equal(csvText(name), `"'${name}"`);
  }
  assert.deepEqual(['Lee, "Ann"', "李雷", "s007"].map(csvText), ['"Lee, ""Ann"""', '"李雷"', '"s007"']);
});
