// A course's corrections reach a learner's copy, and cost none of their work.
import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { listFiles } from "../../../scripts/paths.ts";
import { followCourse } from "../../../scripts/verify/copy.ts";
import { chooseNotebooks } from "../../../scripts/verify/course.ts";
import { readJson, tokenwalk, writeNotebook } from "../../support/command.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";

const codeAt = (...path) => readJson(...path).cells.map(({ source }) => [source].flat().join(""));
const ASK = 'lesson.exercise("add", 1)';

/** A course of one lesson in two languages, with files that are not meant for learners. */
function writeCourse(course) {
  for (const name of ["a.ipynb", "solutions/a.ipynb", "zh/a.ipynb"]) writeNotebook(join(course, name), [ASK]);
  mkdirSync(join(course, "exercises"));
  writeFileSync(join(course, "exercises/a.js"), 'export default { "add": 1 };');
  writeFileSync(join(course, "exercises/exam.js"), 'export default { "final": 1 };');
  writeFileSync(join(course, "grades.csv"), "private");
}

const withCopy = (use) => () =>
  withFolder((folder) => {
    const [from, copy] = [join(folder, "course"), join(folder, "copy")];
    writeCourse(from);
    followCourse(copy, { from, restore: true });
    const publish = (code) => writeNotebook(join(from, "a.ipynb"), [code, ASK]);
    return use({ folder, from, copy, publish, follow: (restore = true) => followCourse(copy, { restore }) });
  });

test(
  "a copy has the lessons, solutions and checkers, and no other file of the author's",
  withCopy(({ copy }) => {
    assert.deepEqual(listFiles(copy), [
      ".tokenwalk-course.json",
      "a.ipynb",
      "exercises/a.js",
      "solutions/a.ipynb",
      "zh/a.ipynb",
    ]);
  }),
);

test(
  "a lesson that was only run follows the course, and so does its checker",
  withCopy(({ from, copy, publish, follow }) => {
    const outputs = [{ output_type: "stream", name: "stdout", text: "ran" }];
    writeNotebook(join(copy, "a.ipynb"), [{ code: [ASK], outputs }, ""]);
    assert.deepEqual(follow(), []);
    assert.match(readFileSync(join(copy, "a.ipynb"), "utf8"), /ran/);
    publish("2");
    writeFileSync(join(from, "exercises/a.js"), 'export default { "add": 2 };');
    assert.equal(follow().length, 2);
    assert.deepEqual(codeAt(copy, "a.ipynb"), ["2", ASK]);
    assert.match(readFileSync(join(copy, "exercises/a.js"), "utf8"), /2/);
  }),
);

test(
  "an edited lesson is kept, and each new version is put beside it once",
  withCopy(({ copy, publish, follow }) => {
    writeNotebook(join(copy, "a.ipynb"), ["mine"]);
    assert.deepEqual(follow(), []);
    for (const version of ["2", "3"]) {
      publish(version);
      assert.match(follow().join(), /Kept your a.ipynb.*a.new.ipynb/);
      assert.deepEqual(follow(), []);
    }
    assert.deepEqual(codeAt(copy, "a.new.ipynb"), ["3", ASK]);
    writeNotebook(join(copy, "a.new.ipynb"), ["mine too"]);
    publish("4");
    follow();
    assert.deepEqual(["a", "a.new", "a.new-2"].map((name) => codeAt(copy, `${name}.ipynb`)[0]), [
      "mine",
      "mine too",
      "4",
    ]);
    assert.deepEqual(chooseNotebooks([copy]).map(({ name }) => name), ["a.ipynb"]);
  }),
);

test(
  "a deleted lesson comes back only with init",
  withCopy(({ copy, follow }) => {
    rmSync(join(copy, "a.ipynb"));
    assert.deepEqual([false, true].map((restore) => follow(restore) && existsSync(join(copy, "a.ipynb"))), [
      false,
      true,
    ]);
  }),
);

test("a copy that 916f728 made, and that has no record, follows too", () =>
  withFolder((folder) => {
    const [from, copy] = [join(folder, "course"), join(folder, "copy")];
    const released = join(ROOT, "tests/fixtures/released/916f728/solutions-01.ipynb");
    for (const name of ["a.ipynb", "b.ipynb"]) writeNotebook(join(from, name), ["new"]);
    cpSync(released, join(copy, "a.ipynb"));
    writeFileSync(join(copy, "b.ipynb"), readFileSync(released, "utf8").replace("Solutions", "My solutions"));
    followCourse(copy, { from, restore: true });
    const isNew = (name) => codeAt(copy, `${name}.ipynb`)[0] === "new";
    assert.deepEqual(["a", "b", "b.new"].map(isNew), [true, false, true]);
  }));

test(
  "a kit brings an author's Chinese edition, and init takes it from there",
  withCopy(async ({ folder }) => {
    const model = ["--model", join(ROOT, "data/samples/tiny-bert"), "--skip-generation"];
    for (
      const args of [["kit", "kit", "course", "--language", "zh", ...model], [
        "init",
        "mine",
        "--from",
        "kit",
      ]]
    ) {
      const { code, output } = await tokenwalk(args, { cwd: folder });
      assert.equal(code, 0, output);
    }
    const inKit = Object.keys(readJson(folder, "kit/kit.json").files).filter((name) =>
      name.startsWith("lessons/")
    );
    assert.deepEqual(inKit.sort(), [
      "lessons/exercises/a.js",
      "lessons/solutions/a.ipynb",
      "lessons/zh/a.ipynb",
    ]);
    const mine = join(folder, "mine");
    assert.deepEqual(chooseNotebooks([], undefined, mine).map(({ path }) => path), [
      join(mine, "zh/a.ipynb"),
    ]);
    assert.throws(() => chooseNotebooks([], "en", mine), /has no English edition/);
  }),
);
