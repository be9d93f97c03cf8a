// The package as users install it: outside the checkout, with every install script off.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readJson, run, writeNotebook } from "../../support/command.ts";
import { QWEN3, ROOT, withFolder } from "../../support/inputs.ts";
import { copyWorkingTree, needsInstalls, publish, succeed } from "../../support/publish.ts";

const PROGRAM = `import { applyChatTemplate, encode, loadTokenizer } from "tokenwalk";
import * as library from "tokenwalk";
import { audit } from "tokenwalk/dataset";
import { openLesson } from "tokenwalk/lesson";
if (audit !== library.audit || openLesson !== library.openLesson) throw new Error("An entry point has its own copy.");
const tokenizer = await loadTokenizer(${JSON.stringify(QWEN3)});
const text = applyChatTemplate(tokenizer, [{ role: "user", content: "你好" }], { tokenize: false });
console.log(encode(tokenizer, text).input_ids.join());
// @ts-expect-error The types are there: a number is no tokenizer.
() => encode(1, text);
// @ts-expect-error So are those of the other entry points.
() => audit(1, "train.jsonl");
`;

/** The lesson that docs/writing.md makes, from that page's own code. */
function writeCourse(folder) {
  const page = readFileSync(join(ROOT, "docs/writing.md"), "utf8");
  const [open, claim, task, checker] = [...page.matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => code);
  const exercise = { id: "count", tags: ["exercise"], code: task };
  const solution = task.replace("text.length", "encode(tokenizer, text).input_ids.length");
  writeNotebook(join(folder, "counting.ipynb"), [open, claim, exercise]);
  writeNotebook(join(folder, "solutions/counting.ipynb"), [{ ...exercise, code: solution }]);
  mkdirSync(join(folder, "exercises"));
  writeFileSync(join(folder, "exercises/counting.js"), checker);
}

const INSTALLERS = {
  npm: { install: ["npm", "install", "--ignore-scripts", "--prefer-offline"], exec: ["npx", "--no", "--"] },
  bun: { install: ["bun", "add", "--ignore-scripts"], exec: ["bun", "--bun", "run"] },
};

async function checkInstall(project, { install, exec }, source, triesDeno) {
  mkdirSync(project);
  const write = (name, text) => writeFileSync(join(project, name), text);
  write("package.json", '{ "type": "module" }');
  write("use.js", PROGRAM);
  write("use.ts", PROGRAM);
  await succeed(project, ...install, source);

  await succeed(project, "deno", "check", "use.ts");
  for (const command of [["bun", "use.ts"], ["node", "use.js"], ["deno", "run", "-A", "use.ts"]]) {
    assert.match(await succeed(project, ...command), /^151644,872,198,108386,151645,198$/m);
  }
  const tsc = join(ROOT, "node_modules/@tslab/typescript-for-tslab/lib/tsc.js");
  const strictly = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"];
  await succeed(project, "node", tsc, ...strictly, "use.ts");

  const tokenwalk = (...args) => succeed(project, ...exec, "tokenwalk", ...args, "--model", QWEN3);
  writeNotebook(join(project, "use.ipynb"), [PROGRAM]);
  const isTarball = source.endsWith(".tgz");
  // Lesson 16 reads the package's samples. Only packing could leave those out.
  const lessons = isTarball ? ["03", "16"] : ["03"];
  const replays = [[...lessons, "use.ipynb"], ...triesDeno ? [[...lessons, "--runtime", "deno"]] : []];
  for (const args of replays) {
    await tokenwalk("verify", ...args, "--skip-generation");
    assert.ok(readJson(project, "results.json").claims.some(({ status }) => status === "pass"));
  }
  if (isTarball) {
    writeCourse(join(project, "course"));
    assert.match(await tokenwalk("site", "site", "course"), /Claims: 1 passed.*1 of 1 solutions pass/s);
    assert.ok(existsSync(join(project, "site/jupyter/files/exercises/counting.js")));
    assert.equal(readJson(project, "site/site.json").models[0].name, "Qwen/Qwen3-0.6B");
  }
  const row = (i) => ({
    messages: [{ role: "user", content: `${i} + 1?` }, { role: "assistant", content: `${i + 1}` }],
  });
  write("train.jsonl", Array.from({ length: 5000 }, (_, i) => JSON.stringify(row(i))).join("\n"));
  assert.match(await tokenwalk("audit", "train.jsonl", "--json", "--threads", "2"), /"rows": ?5000/);
}

test(
  "the installed package imports with types on every runtime, verifies and audits",
  needsInstalls,
  (t) =>
    withFolder(async (folder) => {
      for (const [kind, source] of Object.entries(await publish(folder))) {
        for (const [name, installer] of Object.entries(INSTALLERS)) {
          // Each installer's own runtime replays lessons. Deno does once for each source, and for each installer.
          const triesDeno = (kind === "a tarball") === (name === "npm");
          await t.test(`from ${kind}, with ${name}`, () =>
            checkInstall(join(folder, `${name}, ${kind}`), installer, source, triesDeno));
        }
      }
    }),
);

test(
  "after `deno install` in a clone, verify needs nothing more from the registry",
  needsInstalls,
  () =>
    withFolder(async (folder) => {
      const options = { cwd: await copyWorkingTree(folder), env: { DENO_DIR: join(folder, "deno") } };
      const cached = () => readdirSync(join(folder, "deno/npm"), { recursive: true }).sort();
      assert.equal((await run(["deno", "install"], options)).code, 0);
      const before = new Set(cached());
      const args = ["16", "--model", QWEN3, "--html", "site"];
      const { code, output } = await run(["deno", "task", "verify", ...args], options);
      assert.equal(code, 0, output);
      assert.deepEqual(cached().filter((path) => !before.has(path)), []);
    }),
);
