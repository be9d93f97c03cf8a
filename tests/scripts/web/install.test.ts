// A site's folder may hold a teacher's files too. These tests use small stand-ins for real builds.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeAtomic } from "../../../lib/core/host/disk.ts";
import { listFiles } from "../../../scripts/paths.ts";
import { followSiteFiles, installSite, isComplete } from "../../../scripts/web/build/install.ts";
import { serveSite } from "../../../scripts/web/serve.ts";
import { readJson, tokenwalk } from "../../support/command.ts";
import { withFolder } from "../../support/inputs.ts";

/** The layout of a site with one lesson, which is also that of commit 916f728. */
const filesFor = (lesson) => ({
  ".nojekyll": "",
  "index.html": `playground ${lesson}`,
  "site.json": '{"format": 1, "models": [], "variables": {}}',
  "app/kernel.gzipped": "kernel",
  [`app/chunk-${lesson.toUpperCase().repeat(8)}.js`]: "chunk",
  "jupyter/build/lab/bundle.js": "JupyterLite",
  "jupyter/api/contents/all.json": JSON.stringify({ content: [{ path: `${lesson}.ipynb` }] }),
  [`jupyter/files/${lesson}.ipynb`]: "{}",
  "lessons/index.html": `<main>\n<h1>tokenwalk</h1>${lesson}`,
  [`lessons/${lesson}.html`]: '<main>\n<nav><span></span><a href="index.html">All lessons</a>',
  [`models/${lesson.repeat(64)}.bin`]: "weights",
});
const TEACHERS = [
  "CNAME",
  "app/quiz.js",
  "jupyter/build/mine.js",
  "jupyter/files/homework.ipynb",
  "lessons/slides.html",
  "models/own.bin",
];

const write = (folder, files) =>
  Object.entries(files).forEach(([name, text]) => writeAtomic(join(folder, name), text));
const contents = (folder) =>
  Object.fromEntries(listFiles(folder).map((name) => [name, fs.readFileSync(join(folder, name), "utf8")]));
const install = (site, lesson) =>
  withFolder((build) => {
    write(build, filesFor(lesson));
    return installSite(build, site);
  });

const EARLIER = {
  "this version": (site) => install(site, "a"),
  "916f728": (site) => write(site, filesFor("a")),
};
for (const [version, buildEarlier] of Object.entries(EARLIER)) {
  test(`a build replaces the site of ${version}, and keeps the teacher's files`, () =>
    withFolder(async (site) => {
      await buildEarlier(site);
      assert.ok(isComplete(site));
      const own = Object.fromEntries(TEACHERS.map((name) => [name, "mine"]));
      own["lessons/copy.html"] = filesFor("a")["lessons/a.html"];
      write(site, own);
      await install(site, "b");
      const { ".tokenwalk-site.json": _, ...found } = contents(site);
      assert.deepEqual(found, { ...filesFor("b"), ...own });
    }));
}

test("a build that would replace an edited file, an added one or a link changes nothing", () =>
  withFolder(async (folder) => {
    const site = join(folder, "site");
    await install(site, "a");
    write(site, { "index.html": "edited", "lessons/b.html": "added" });
    fs.renameSync(join(site, "models"), join(folder, "elsewhere"));
    fs.symlinkSync(join(folder, "elsewhere"), join(site, "models"));
    const before = contents(folder);
    await assert.rejects(install(site, "b"), /: index.html, lessons\/b.html, models\. Nothing was changed/);
    assert.deepEqual(contents(folder), before);
  }));

test("an interrupted build is not served, and the next build replaces it", () =>
  withFolder(async (folder) => {
    const [site, other] = [join(folder, "site"), join(folder, "other")];
    await Promise.all([install(site, "a"), install(other, "b")]);
    const [files, incoming] = [site, other].map((path) => readJson(path, ".tokenwalk-site.json").files);
    write(site, {
      "index.html": "playground b",
      ".tokenwalk-site.json": JSON.stringify({ format: 1, files, incoming }),
    });
    assert.ok(!isComplete(site));
    const { code, output } = await tokenwalk(["site", site, "--serve", "--port", "0"]);
    assert.deepEqual([code, /is incomplete/.test(output)], [2, true], output);
    await install(site, "c");
    assert.deepEqual([isComplete(site), contents(site)["index.html"]], [true, "playground c"]);

    fs.rmSync(join(other, ".tokenwalk-site.json"));
    write(other, { "site.json": "{}" }); // As an interrupted build of 916f728 left it.
    assert.ok(!isComplete(other));
  }));

test("only the site's own files are served, and none through a link that leaves it", () =>
  withFolder(async (folder) => {
    const site = join(folder, "site");
    await install(site, "a");
    write(folder, { "site/grades.csv": "private", "site/notes/index.html": "private", "outside": "private" });
    fs.rmSync(join(site, "lessons/a.html"));
    fs.symlinkSync(join(folder, "outside"), join(site, "lessons/a.html"));
    const server = await serveSite(site, { files: followSiteFiles(site) });
    try {
      const expected = {
        "": 200,
        "lessons": 200,
        "lessons/?a=1": 200,
        "site.json": 200,
        "grades.csv": 404,
        "notes/": 404,
        "lessons/a.html": 404,
        "%": 404,
      };
      for (const [path, status] of Object.entries(expected)) {
        const response = await fetch(server.url + path);
        await response.arrayBuffer();
        assert.equal(response.status, status, path);
      }
    } finally {
      server.close();
    }
  }));
