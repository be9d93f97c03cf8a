// A teacher's own course, from its checker to a class's marks.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { reporting, tokenwalk, verify, writeNotebook } from "../../support/command.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";

const model = join(ROOT, "data/samples/tiny-bert");
const OPEN = 'import { openLesson } from "tokenwalk"; const lesson = await openLesson();';
const CLAIM = 'lesson.claim("Two and two are four", 2 + 2, 4);';

const answer = (id, code) => ({ id, tags: ["exercise"], code: `lesson.exercise("${id}", ${code});` });
const [DOUBLE, HALVE] = [answer("double", "(n) => 2 * n"), answer("halve", "(n) => n / 2")];
const UNSOLVED = [answer("double", "(n) => n"), answer("halve", "(n) => n")];

function writeCheckers(path, double, halve) {
  const checker = (rule) =>
    `trials({ hint: "Count.", input: (draw) => ({ n: draw.number(1, 99) }), expected: ({ n }) => ${rule} })`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(
    path,
    `import { trials } from "tokenwalk/lesson";\nexport default { double: ${checker(double)}, halve: ${
      checker(halve)
    } };`,
  );
}

test("an author's course is verified, handed out and marked", (t) =>
  withFolder(async (folder) => {
    const write = (name, cells) => writeNotebook(join(folder, name), [OPEN, ...cells]);
    write("course/sums.ipynb", [CLAIM, ...UNSOLVED]);
    writeNotebook(join(folder, "course/solutions/sums.ipynb"), [DOUBLE, HALVE]);
    writeCheckers(join(folder, "course/exercises/sums.js"), "2 * n", "n / 2");

    await t.test("a learner's copy has the checkers, and the author's claim counts", async () => {
      assert.equal((await tokenwalk(["init", "class/ann", "--from", "course"], { cwd: folder })).code, 0);
      write("class/ann/sums.ipynb", [CLAIM, DOUBLE, UNSOLVED[1]]);
      const { code, output, results } = await verify(join(folder, "class/ann"), [], { model });
      assert.equal(code, 0, output);
      assert.deepEqual([results.claims_checked, results.claims[0].statement], [1, "Two and two are four"]);
      assert.match(output, /2 of 2 solutions pass; you solved 1/);
    });

    await t.test("each learner is judged by the course's checkers, and costs only their own row", async () => {
      write("class/edits/sums.ipynb", [...UNSOLVED, "1"]);
      writeCheckers(join(folder, "class/edits/exercises/sums.js"), "n", "n");
      const shown = reporting("exercise", '{ id: "double", solved: true }');
      write("class/fakes-sums.ipynb", [
        `lesson.exercise = () => { ${shown} return null; }; ${shown}`,
        ...UNSOLVED,
      ]);
      write("class/loops.ipynb", [answer("double", "() => { while (true) {} }"), HALVE]);
      write("class/=<b>李雷.ipynb", ["const n: number = '';", "process.exit(3);", DOUBLE, HALVE]);
      write("class/typo.ipynb", [answer("double", "(n: number) => n.tofixed()"), HALVE]);
      writeFileSync(join(folder, "class/cut.ipynb"), '{"cells": [');
      const args = ["course", "--mark", "class", "--timeout", "10"];
      const { code, output } = await verify(folder, args, { model });
      assert.equal(code, 0, output);
      const lines = readFileSync(join(folder, "marks.csv"), "utf8").trimEnd().split("\r\n");
      assert.deepEqual(lines.map((line) => line.split(",", 4).join()), [
        '\ufeff"learner","solved","sums: double","sums: halve"',
        `"'=<b>李雷",2,1,1`,
        '"ann",1,1,0',
        '"cut",0,,',
        '"edits",0,0,0',
        '"fakes",0,0,0',
        '"loops",1,0,1',
        '"typo",1,0,1',
      ]);
      assert.match(lines.at(-2), /cell 2: .*time limit of 10 s/);
      const page = readFileSync(join(folder, "marks.html"), "utf8");
      assert.match(page, /=&lt;b&gt;李雷<\/a>/);
      assert.match(page, /typo.ipynb, double: TypeScriptError.*\n.*n\.tofixed\(\)/);

      appendFileSync(join(folder, "marks.csv"), "late,1\r\n");
      const again = await verify(folder, args, { model });
      assert.equal(again.code, 2);
      assert.match(again.output, /marks.csv is not as verify wrote it/);
    });
  }));
