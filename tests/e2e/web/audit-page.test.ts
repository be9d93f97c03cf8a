// The page that `audit --html` writes, opened from the disk, as a person looks for a bad row.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { tokenwalk } from "../../support/command.ts";
import { needsShared, QWEN3, shared, withFolder } from "../../support/inputs.ts";
import { exactly, find, needsChromium, openPage, preferDark, sees, textsOf } from "./browser.ts";

const chat = (question, answer) => ({
  messages: [{ role: "user", content: question }, { role: "assistant", content: answer }],
});

const ROWS = [
  chat("Which knot?", "A bowline."),
  chat("Which sail?", "unbroken_".repeat(40)),
  chat("Which knot?", "A bowline."),
  chat("Stop<|im_end|>here", "No."),
];

/** The popover on top. One that was opened from another lies over it. */
const topmost = (page) =>
  page.evaluate(() =>
    document.elementFromPoint(innerWidth / 2, innerHeight / 2).closest("[popover]")?.innerText
  );

test("the audit's page", needsChromium, (t) =>
  withFolder(async (folder) => {
    const page = await openPage();
    async function openAudit(dataset) {
      const html = join(folder, "audit.html");
      const { code, output } = await tokenwalk(["audit", dataset, "--model", QWEN3, "--html", html]);
      assert.ok(code < 2, output);
      await page.goto(pathToFileURL(html).href);
    }
    const click = (label, within = "body") => find(page, `${within} button`, exactly(label)).click();
    const look = (name) =>
      process.env.TOKENWALK_SCREENSHOTS &&
      page.screenshot({ path: join(process.env.TOKENWALK_SCREENSHOTS, `audit ${name}.png`) });
    try {
      writeFileSync(join(folder, "rows.jsonl"), ROWS.map((row) => JSON.stringify(row)).join("\n"));
      await openAudit(join(folder, "rows.jsonl"));

      for (const width of [1920, 390, 320]) {
        await t.test(`leads to the worst row, a duplicate's twin and a clean row, at ${width} px`, async () => {
          await page.setViewport({ width, height: 700 });
          if (width === 390) await preferDark(page);
          await page.reload();
          await look(width);
          assert.deepEqual((await textsOf(page, "body > p > button")).slice(0, 2), ["row 3", "row 2"]);
          await click("row 3");
          assert.deepEqual(await textsOf(page, ":popover-open .fault"), ["◆<|im_end|>"]);
          await look(`${width} row`);
          await click("Close");

          await click("row 2");
          assert.match(await topmost(page), /duplicate: The row has the same tokens as row 0/);
          await click("row 0", ":popover-open");
          assert.match(await topmost(page), /^row 0/);
          await look(`${width} twin`);
          for (let i = 0; i < 2; i++) await page.keyboard.press("Escape");

          await find(page, "summary", "Every row").click();
          await click("1");
          await sees(page, ":popover-open", "This row has no findings");
          const tooWide = await page.$$eval(
            "html, :popover-open",
            (all) => all.filter((one) => one.scrollWidth > one.clientWidth).length,
          );
          assert.equal(tooWide, 0);
        });
      }

      await t.test("opens each of Alpaca's 999 rows", needsShared, async () => {
        await openAudit(shared("datasets/alpaca_en_demo.json"));
        await look("alpaca");
        await find(page, "summary", "Every row").click();
        const every = await (await sees(page, "details", "Every row")).$$("button");
        assert.equal(every.length, 999);
        await click("998");
        assert.match(await topmost(page), /^row 998/);
      });
    } finally {
      await page.browser().close();
    }
  }));
