// What a real build publishes. It needs JupyterLite.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { findPython } from "../../../scripts/kernel/jupyter.ts";
import { listFiles } from "../../../scripts/paths.ts";
import { tokenwalk, writeNotebook } from "../../support/command.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";
import { needsChromium, openPage, sees } from "./browser.ts";
import { serveSite } from "./support.ts";

test(
  "a site holds no stored output, and no path of this machine",
  { skip: !findPython() && "needs Python" },
  (t) =>
    withFolder(async (cwd) => {
      cpSync(join(ROOT, "data/samples/tiny-bert"), join(cwd, "final"), { recursive: true });
      writeFileSync(
        join(cwd, "final/config.json"),
        JSON.stringify({ _name_or_path: join(cwd, "runs/base") }),
      );
      const outputs = [{ output_type: "stream", name: "stdout", text: "last year's output" }];
      writeNotebook(join(cwd, "solutions/a.ipynb"), [{ code: "1", outputs }]);
      writeNotebook(join(cwd, "a.ipynb"), [
        {
          code:
            'import process from "node:process"; console.log(process.cwd(), process.env.TOKENWALK_MODEL);',
          outputs,
        },
        "throw new Error(`Nothing in ${process.cwd()}/data`);",
      ]);
      writeNotebook(join(cwd, "zh/a.ipynb"), [{ code: "1", outputs }]);
      const { code, output } = await tokenwalk(["site", "site", "a.ipynb", "--model", "./final"], { cwd });
      assert.equal(code, 1, output);

      const site = join(cwd, "site");
      assert.match(readFileSync(join(site, "lessons/index.html"), "utf8"), /Nothing in \.\/data/);
      for (const name of listFiles(site)) {
        const bytes = readFileSync(join(site, name));
        const text = String(name.endsWith(".gzipped") ? gunzipSync(bytes) : bytes);
        const leaks = [basename(cwd), `"${ROOT}`, "last year's output"].filter((word) => text.includes(word));
        assert.deepEqual(leaks, [], name);
      }

      await t.test("JupyterLite lists the edition of the lesson that was opened", needsChromium, async () => {
        const server = await serveSite(site);
        const page = await openPage();
        try {
          await page.goto(`${server.url}lessons/zh/a.html`);
          await page.goto(await page.$eval("a.button", ({ href }) => href));
          await sees(page, ".jp-BreadCrumbs-item", "zh");
        } finally {
          await page.browser().close();
          server.close();
        }
      });
    }),
);
