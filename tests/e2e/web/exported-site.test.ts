// The exported site, read in Chromium on a phone and on a projector.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { readNotebook } from "../../../scripts/verify/notebook.ts";
import { unreached } from "../../../scripts/verify/replay.ts";
import { writeSite } from "../../../scripts/verify/site.ts";
import { fromFragment } from "../../../scripts/web/playground/link.ts";
import { withFolder } from "../../support/inputs.ts";
import { writeNotebook } from "../../support/command.ts";
import { find, follow, needsChromium, openPage } from "./browser.ts";

const LONG = "unbroken_".repeat(30);
const TASK = {
  markdown: "A stray paragraph.\n\n## Exercises\n\n**Mend it.** The task.\n\nIts second paragraph.",
};

const PYTHON = {
  markdown: "<details><summary>In Python</summary>\n\n```python\ndef f(): return '<b>'\n```\n\n</details>",
};

/** Two lessons, in two languages. The first has a solution, an error and a failed claim. */
async function writeSample(folder) {
  const exercise = { id: "mend", code: `"${LONG}"` };
  const table = { markdown: `# One \`${LONG}\`\n\n|${" column |".repeat(12)}\n|${" - |".repeat(12)}` };
  writeNotebook(join(folder, "solutions/1.ipynb"), [{ markdown: "# Solutions" }, TASK, exercise]);
  const replays = [[table, "1", PYTHON, TASK, exercise], [{ markdown: "# Two" }]]
    .map((cells, i) => unreached(readNotebook(writeNotebook(join(folder, `${i + 1}.ipynb`), cells)), false));
  const claim = {
    id: LONG,
    status: "fail",
    expected: [LONG],
    actual: ["<b>潮</b>"],
    notebook: "1.ipynb",
    cell: 1,
  };
  Object.assign(replays[0].outcome, { status: "fail", errors: [{ cell: 2, message: `Error: ${LONG}` }] });
  replays[0].claims = [claim];
  const results = { started: "", environment: {}, model: null, claims: [claim], claims_checked: 1 };
  for (const { notebook } of replays) {
    const sections = [{ article: "transformers", section: "2.1", cell: "mend" }];
    notebook.metadata.tokenwalk = notebook.name === "1.ipynb"
      ? { track: "work", sections }
      : { track: "article" };
  }
  replays[0].outcome.runs.push({ cell_id: "c2", messages: [{ role: "user", content: "潮" }] });
  const chinese = ["一", "二"].map((title, i) => {
    const path = writeNotebook(join(folder, `course/zh/${i + 1}.ipynb`), [{
      markdown: `# ${title}\n\n第一行，\n第二行。`,
    }]);
    return unreached(readNotebook(path), false);
  });
  const editions = [{ replays, results }, { replays: chinese, results: { ...results, claims: [] } }];
  await writeSite(folder, editions, { playground: "play.html", run: ({ name }) => `lab?path=${name}` });
}

function measure() {
  const withText = [...document.querySelectorAll("main *")].filter((element) => element.textContent.trim());
  const sizes = withText.map((element) => parseFloat(getComputedStyle(element).fontSize));
  return { width: document.documentElement.scrollWidth, smallest: Math.min(...sizes) };
}

test("the exported site", needsChromium, (t) =>
  withFolder(async (folder) => {
    await writeSample(folder);
    const page = await openPage();
    try {
      const open = (name) => page.goto(pathToFileURL(join(folder, name)).href);
      const link = (name) => find(page, "a", name);
      const targetOf = (name) => link(name).map((a) => a.getAttribute("href")).wait();
      const textOf = (selector) => page.$eval(selector, ({ innerText }) => innerText);

      await t.test("no page is wider than the window, or has text under 11 px", async () => {
        for (const name of ["index.html", "1.html", "1-solutions.html", "zh/index.html", "zh/1.html"]) {
          await open(name);
          for (const width of [320, 390, 1920]) {
            await page.setViewport({ width, height: 800 });
            const measured = await page.evaluate(measure);
            assert.ok(
              measured.width <= width && measured.smallest >= 11,
              `${name}: ${JSON.stringify(measured)}`,
            );
          }
        }
      });

      await t.test("the index tells what a claim is, names the articles, and says why a lesson failed", async () => {
        await open("index.html");
        const text = await textOf("main");
        assert.match(text, /The article.*Two.*At work.*One.*直接运行聊天模型.*A claim is/s);
        assert.doesNotMatch(text, /from the first article/, "These claims are an author's own.");
        assert.match(
          text,
          /Cell 2: Error: unbroken.*Cell 1: the claim \w+ failed.*Actual +\["<b>潮<\/b>"\]/s,
        );
        await follow(page, link("Cell 2"));
        assert.match(await textOf(":target"), /^\[2\]/);
        assert.equal(await targetOf("Run this lesson"), "lab?path=1.ipynb");
      });

      await t.test("the map leads to a cell, Python unfolds, and a prompt opens in the playground", async () => {
        await open("index.html");
        await follow(page, find(page, ".map a", "One"));
        assert.match(await textOf(":target"), /^\[2\]\s+"unbroken/);
        await find(page, "summary", "In Python").click();
        assert.equal(await textOf("details .hljs-keyword"), "def");
        const [path, fragment] = (await targetOf("Open this prompt")).split(/(?=#)/);
        assert.equal(path, "play.html");
        assert.deepEqual(JSON.parse((await fromFragment(fragment)).messages), [{
          role: "user",
          content: "潮",
        }]);
      });

      await t.test("a Chinese browser starts in Chinese, and can stay in English", async () => {
        const { identifier } = await page.evaluateOnNewDocument(
          'Object.defineProperty(navigator, "languages", { value: ["ja", "zh-CN", "en"] })',
        );
        await open("index.html").catch(() => {}); // The page leaves before it has loaded.
        await follow(page, link("一"));
        assert.match(await textOf("main"), /课程目录.*第一行，第二行。.*由模型撰写/s);
        assert.equal(await targetOf("运行本课"), "../lab?path=1.ipynb");
        await follow(page, link("English"));
        await follow(page, link("All lessons"));
        assert.match(await textOf("main"), /A claim is/);
        await page.removeScriptToEvaluateOnNewDocument(identifier);
      });

      await t.test("a solution has its task alone, and leads to its exercise and to the next lesson", async () => {
        await open("1-solutions.html");
        assert.match(await textOf("main"), /Solutions\s+Mend it. The task.\s+Its second paragraph./);
        assert.equal(await targetOf("Two →"), "2.html");
        await follow(page, link("Back to this exercise"));
        assert.match(await textOf(":target"), /^\[2\]\s+"unbroken/);
      });
    } finally {
      await page.browser().close();
    }
  }));
