// What becomes of a learner's work in JupyterLite: with two tabs, a corrected lesson, a failing host and a phone.
import assert from "node:assert/strict";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { readJson } from "../../support/command.ts";
import { ROOT } from "../../support/inputs.ts";
import { find, openPage, sees, textsOf, TIMEOUT_MS } from "./browser.ts";
import { CELL, runCell, type, untilKernelIsIdle, untilSaved } from "./notebook-page.ts";
import { serveSite } from "./support.ts";

/** Runs in the page. The code of each notebook's first cell in JupyterLite's storage, by its path. */
function readStoredCode() {
  const result = (request) => new Promise((resolve) => request.onsuccess = () => resolve(request.result));
  return result(indexedDB.open("JupyterLite Storage - /jupyter/")).then(async (database) => {
    const entries = await result(database.transaction("files").objectStore("files").getAll());
    database.close();
    return Object.fromEntries(
      entries.map(({ path, content }) => [path, [content.cells[0].source].flat().join("")]),
    );
  });
}

/** Runs in the page. Stores a notebook as commit 916f728 did, with no record of the lesson that it came from. */
async function storeAsReleased(content) {
  const result = (request) => new Promise((resolve) => request.onsuccess = () => resolve(request.result));
  const database = await result(indexedDB.open("JupyterLite Storage - /jupyter/"));
  const files = database.transaction("files", "readwrite").objectStore("files");
  await result(files.put({ ...await result(files.get("scratch.ipynb")), content }, "scratch.ipynb"));
  database.close();
  await result(indexedDB.deleteDatabase("tokenwalk choices"));
}

/** `site` has a scratch.ipynb with one cell. */
export async function testStoredWork(t, site) {
  const scratch = join(site, "jupyter/files/scratch.ipynb");
  const original = readFileSync(scratch, "utf8");
  function publish(cell) {
    const notebook = JSON.parse(original);
    Object.assign(notebook.cells[0], cell);
    writeFileSync(scratch, JSON.stringify(notebook));
  }
  const host = await serveSite(site, { isolated: false });
  const browser = (await openPage()).browser();

  /** Each step is another learner, with storage of their own. */
  const step = (name, work) =>
    t.test(name, async () => {
      const learner = await browser.createBrowserContext();
      async function open(page, viewport) {
        page ??= (await learner.newPage()).on("dialog", (dialog) => dialog.accept());
        page.setDefaultTimeout(TIMEOUT_MS);
        if (viewport) await page.setViewport(viewport);
        await page.goto(`${host.url}jupyter/lab/index.html?path=scratch.ipynb`);
        await sees(page, `${CELL} .cm-content`);
        if (!viewport) await untilKernelIsIdle(page);
        return page;
      }
      try {
        await work(open);
      } finally {
        const page = (await learner.pages()).at(-1);
        const folder = process.env.TOKENWALK_SCREENSHOTS;
        if (folder) {
          await page.bringToFront();
          await page.screenshot({ path: join(folder, `${name.slice(0, 20)}.png`) });
        }
        writeFileSync(scratch, original);
        await learner.close();
      }
    });
  async function edit(page, code) {
    await page.bringToFront();
    await type(page, code);
    await untilSaved(page);
  }
  const stored = (page) => page.evaluate(readStoredCode);

  try {
    await step("two tabs of one lesson both keep their work", async (open) => {
      const [first, second] = [await open(), await open()];
      await edit(first, '"first"');
      await edit(second, '"second"');
      await sees(second, ".jp-toast-message", "continues in scratch.copy.ipynb");
      await edit(first, '"first again"');
      await edit(second, '"second again"');
      assert.deepEqual(await stored(first), {
        "scratch.ipynb": '"first again"',
        "scratch.copy.ipynb": '"second again"',
      });
      assert.equal(await runCell(second, "6 * 7"), "42");
    });

    await step(
      "a corrected lesson replaces a copy that was only run, and is put beside an edited one",
      async (open) => {
        const page = await open();
        await runCell(page, "1");
        await untilSaved(page);
        assert.deepEqual(await stored(page), { "scratch.ipynb": "1" });
        publish({ source: "2" });
        await open(page);
        assert.deepEqual(await textsOf(page, `${CELL} .cm-content`), ["2"]);

        await edit(page, '"mine"');
        await open(page);
        assert.deepEqual(await stored(page), { "scratch.ipynb": '"mine"' });
        for (const source of ["3", "4"]) {
          publish({ source });
          await open(page);
          assert.deepEqual(await stored(page), { "scratch.ipynb": '"mine"', "scratch.new.ipynb": source });
        }
        await find(page, ".jp-toast-button", "Open it").click();
        await sees(page, `${CELL} .cm-content`, "4");
      },
    );

    await step(
      "a notebook that 916f728 stored opens whole, unless it is a lesson that nobody edited",
      async (open) => {
        const page = await open();
        await edit(page, '"stored"');
        async function openReleased(name) {
          const notebook = readJson(ROOT, "tests/fixtures/released/916f728", name);
          await page.goto(`${host.url}site.json`);
          await page.evaluate(storeAsReleased, notebook);
          await open(page);
          return notebook.cells;
        }
        await openReleased("solutions-01.ipynb");
        assert.deepEqual(await stored(page), { "scratch.ipynb": "1" });
        const cells = await openReleased("stored.ipynb");
        const [first] = cells.map(({ source }) => [source].flat().join(""));
        assert.deepEqual(await stored(page), { "scratch.ipynb": first, "scratch.new.ipynb": "1" });
        assert.equal((await textsOf(page, ".jp-Notebook .jp-Cell")).length, cells.length);
        await sees(page, ".jp-OutputArea-output");
      },
    );

    await step("on a phone the notebook fills the screen, and stored lines gain no commas", async (open) => {
      const lines = ["a\n", "b"];
      publish({
        outputs: [
          { output_type: "stream", name: "stdout", text: lines },
          { output_type: "display_data", metadata: {}, data: { "text/plain": lines } },
          { output_type: "display_data", metadata: {}, data: { "text/html": ["<pre>a\n", "b</pre>"] } },
        ],
      });
      const page = await open(undefined, { width: 320, height: 640, isMobile: true, hasTouch: true });
      await page.waitForFunction(`document.querySelector("${CELL} .cm-content").clientWidth > 200`);
      await sees(page, '.jp-NotebookPanel-toolbar > [data-jp-item-name="interrupt"]');
      // JupyterLab draws a notebook's outputs some time after its cells.
      await page.waitForFunction(
        `[...document.querySelectorAll(".jp-OutputArea-output")].filter((one) => one.textContent).length === 3`,
      );
      const outputs = await textsOf(page, ".jp-OutputArea-output");
      assert.deepEqual(outputs.map((text) => text.trim()), ["a\nb", "a\nb", "a\nb"]);
    });

    await step("a site.json that failed is asked for again", async (open) => {
      renameSync(join(site, "site.json"), join(site, "away.json"));
      const page = await open();
      const failure = await runCell(page, "1 + 1")
        .finally(() => renameSync(join(site, "away.json"), join(site, "site.json")));
      assert.match(failure, /site.json cannot be downloaded \(HTTP 404\)/);
      assert.equal(await runCell(page, "1 + 1"), "2");
    });
  } finally {
    await browser.close();
    host.close();
  }
}
