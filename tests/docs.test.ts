import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import * as tokenwalk from "../lib/mod.ts";
import { READMES, updateMap } from "../scripts/dev/course/readme-map.ts";
import { TABLES, updateTable } from "../scripts/dev/docs.ts";
import { listFiles } from "../scripts/paths.ts";
import { ROOT } from "./support/inputs.ts";

const PAGES = [
  ...Object.keys(READMES),
  ...readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md")).map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(ROOT, page), "utf8");
const prose = (page) => read(page).replace(/^```[^]*?^```/gm, "");
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-")
  );

for (const page of PAGES) {
  [...read(page).matchAll(/^```ts\n([^]*?)^```/gm)].forEach(([, code], i) => {
    test(`example ${i + 1} of ${page} runs`, async () => {
      assert.match(code, /\bassert\./);
      await import(`data:application/typescript,${encodeURIComponent(code)}`);
    });
  });
}

test("every link in the docs leads somewhere", () => {
  for (const page of PAGES) {
    for (const [, link, file, anchor] of prose(page).matchAll(/\]\(((?!https?:)([^)#]*)#?([^)]*))\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      assert.ok(existsSync(join(ROOT, target)), `${page}: ${link}`);
      if (anchor) assert.ok(anchorsOf(target).includes(anchor), `${page}: ${link}`);
    }
  }
});

test("the reference names every export", () => {
  assert.deepEqual(
    Object.keys(tokenwalk).filter((name) => !new RegExp(`\`${name}\\b`).test(read("docs/reference.md"))),
    [],
  );
});

test("only the contributors' page mentions the folder of third-party test files", () => {
  assert.deepEqual(PAGES.filter((page) => read(page).includes("../shared")), ["docs/architecture.md"]);
});

for (const readme of Object.keys(READMES)) {
  test(`${readme} links to every other page, and its map of the articles is the lessons'`, () => {
    assert.deepEqual(PAGES.filter((page) => !read(readme).includes(`](${page})`)), [readme]);
    assert.ok(updateMap(readme, read(readme)) === read(readme), "Run deno task docs.");
  });
}

test("the two READMEs have the same sections and commands", () => {
  const [english, chinese] = Object.keys(READMES).map((page) => ({
    sections: anchorsOf(page).length,
    commands: read(page).replaceAll(" --language zh", "").match(/(?<=deno task )(?!docs)[^#`\n]*[^#`\s]/g),
  }));
  assert.equal(chinese.sections, english.sections);
  assert.deepEqual(english.commands.filter((command) => !chinese.commands.includes(command)), []);
});

for (const [name, { page }] of Object.entries(TABLES)) {
  test(`the table of ${name} is the code's`, () => {
    const updated = updateTable(name, read(page));
    assert.ok(updated.page === read(page), `${page} is out of date. Run deno task docs.`);
    assert.deepEqual(updated.undescribed, []);
  });
}

test("a rule that is missing from its page is added, and reported until it is described", () => {
  const page = read("docs/datasets.md").replace(/^\| `duplicate` .*\n/m, "");
  const updated = updateTable("audit rules", page);
  assert.match(updated.page, /^\| `duplicate` \| warning \| {2}\| \w/m);
  assert.deepEqual(updated.undescribed, ["`duplicate`"]);
});

test("every page that the code, the tests and the lessons name exists", () => {
  const files = ["lib", "scripts", "tests", "notebooks"].flatMap((folder) =>
    listFiles(join(ROOT, folder)).map((file) => `${folder}/${file}`)
  )
    .filter((file) => /\.(ts|js|html|ipynb)$/.test(file) && !file.startsWith("tests/fixtures/"));
  const named = files.flatMap((file) =>
    (read(file).match(/\bdocs\/\w+\.md/g) ?? []).map((page) => ({ file, page }))
  );
  assert.ok(named.length > 0);
  assert.deepEqual(named.filter(({ page }) => !PAGES.includes(page)), []);
});
