// The exported site, read in Chromium on a phone and on a projector.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { readNotebook } from "../../../scripts/verify/notebook.ts";
import { unreached } from "../../../scripts/verify/replay.ts";
import { writeSite } from "../../../scripts/verify/site.ts";
import { withFolder } from "../../support/inputs.ts";
import { writeNotebook } from "../../support/command.ts";
import { find, follow, needsChromium, openPage } from "./browser.ts";

const LONG = "unbroken_".repeat(30);
const TASK = {
  markdown: "A stray paragraph.\n\n## Exercises\n\n**Mend it.** The task.\n\nIts second paragraph.",
};

/** Two lessons. The first has a solution, an error and a failed claim. */
function writeSample(folder) {
  const exercise = { id: "mend", code: `"${LONG}"` };
  const table = { markdown: `# One \`${LONG}\`\n\n|${" column |".repeat(12)}\n|${" - |".repeat(12)}` };
  writeNotebook(join(folder, "solutions/1.ipynb"), [{ markdown: "# Solutions" }, TASK, exercise]);
  const replays = [[table, "1", TASK, exercise], [{ markdown: "# Two" }]]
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
  writeSite(folder, replays, results, { runLink: ({ name }) => `lab?path=${name}` });
}

function measure() {
  const withText = [...document.querySelectorAll("main *")].filter((element) => element.textContent.trim());
  const sizes = withText.map((element) => parseFloat(getComputedStyle(element).fontSize));
  return { width: document.documentElement.scrollWidth, smallest: Math.min(...sizes) };
}

test("the exported site", needsChromium, (t) =>
  withFolder(async (folder) => {
    writeSample(folder);
    const page = await openPage();
    try {
      const open = (name) => page.goto(pathToFileURL(join(folder, name)).href);
      const link = (name) => find(page, "a", name);
      const targetOf = (name) => link(name).map((a) => a.getAttribute("href")).wait();
      const textOf = (selector) => page.$eval(selector, ({ innerText }) => innerText);

      await t.test("no page is wider than the window, or has text under 11 px", async () => {
        for (const name of ["index.html", "1.html", "1-solutions.html"]) {
          await open(name);
          for (const width of [390, 900]) {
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
        assert.match(text, /直接运行聊天模型.*一文带你了解.*A claim is/s);
        assert.match(
          text,
          /Cell 2: Error: unbroken.*Cell 1: the claim \w+ failed.*Actual +\["<b>潮<\/b>"\]/s,
        );
        await follow(page, link("Cell 2"));
        assert.match(await textOf(":target"), /^\[2\]/);
        assert.equal(await targetOf("Run this lesson"), "lab?path=1.ipynb");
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
